//! One rule as the user wrote it.

use serde::Deserialize;

use crate::reference::{self, Reference};

#[derive(Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ImageRule {
    /// With a tag, it matches that tag only.
    pub name: String,
    pub new_name: Option<String>,
    /// Drops an old digest. `TAG@DIGEST` sets both.
    pub new_tag: Option<String>,
    /// Drops an old tag.
    pub digest: Option<String>,
    /// Added to a tag that does not end in it yet. Drops an old digest.
    pub tag_suffix: Option<String>,
    /// Set by `NAME=@DIGEST`, which changes the digest alone.
    #[serde(skip)]
    pub keeps_tag: bool,
}

impl ImageRule {
    /// `NAME=REFERENCE`, `NAME=:TAG` or `NAME=@DIGEST`.
    pub fn from_pair(name: &str, text: &str) -> Result<Self, String> {
        let is_part = text.starts_with([':', '@']);
        let whole = if is_part { format!("x{text}") } else { text.into() };
        let new = Reference::parse(&whole).ok_or_else(|| {
            let form =
                if is_part { ":TAG or @sha256:DIGEST" } else { "[host/]path[:tag][@digest] in lower case" };
            format!("the new image for {name:?}, {text:?}, is not an image reference; write {form}")
        })?;
        Ok(Self {
            name: name.into(),
            new_name: (!is_part).then(|| new.name.into()),
            new_tag: new.tag.map(Into::into),
            digest: new.digest.map(Into::into),
            tag_suffix: None,
            keeps_tag: text.starts_with('@'),
        })
    }

    /// Advice for a pair such as `web=v2`, which names the image `v2`.
    pub fn mistaken_version(name: &str, text: &str) -> Option<String> {
        if text.starts_with("sha256:") {
            return Some(format!(
                "{text:?} would be the image's new name; for a digest, write {name}=@{text}"
            ));
        }
        let is_numbered = text.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
        let is_commit = text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_channel = ["latest", "stable", "main", "master", "edge", "nightly"].contains(&text);
        (reference::is_tag(text) && (is_numbered || is_commit || is_channel))
            .then(|| format!("{text:?} would be the image's new name; for a tag, write {name}=:{text}"))
    }

    /// With `TAG@DIGEST` taken apart, and with the new tag of a rule for one tag written out.
    pub(crate) fn spelt_out(mut self) -> Self {
        let both = self.new_tag.as_deref().and_then(|tag| tag.split_once('@'));
        if let Some((tag, digest)) = both.filter(|_| self.digest.is_none()) {
            (self.new_tag, self.digest) = (Some(tag.into()), Some(digest.into()));
        }
        let own_tag = Reference::parse(&self.name).and_then(|matched| matched.tag);
        if let Some(tag) = own_tag.filter(|_| self.new_tag.is_none()) {
            if self.keeps_tag {
                self.new_tag = Some(tag.into());
            } else if self.digest.is_none() {
                self.new_tag = self.tag_suffix.take().map(|suffix| [tag, &suffix].concat());
            }
        }
        self
    }

    /// Gives the name and tag that the rule matches.
    pub(crate) fn check(&self) -> Result<Reference<'_>, String> {
        const TAG_ADVICE: &str = "use at most 128 letters, digits, _, . and -";
        let name = &self.name;
        let matched = Reference::parse(name).filter(|matched| matched.digest.is_none());
        let matched = matched
            .ok_or_else(|| format!("{name:?} is not an image name; write [host/]path[:tag] in lower case"))?;
        let check =
            |field: &str, value: &Option<String>, is_valid: fn(&str) -> bool, advice: &str| match value {
                Some(value) if !is_valid(value) => {
                    Err(format!("the {field} {value:?} of {name:?} is not valid; {advice}"))
                }
                _ => Ok(()),
            };
        let name_advice = "write [host/]path in lower case, and put a tag in newTag";
        check("newName", &self.new_name, reference::is_name, name_advice)?;
        check("newTag", &self.new_tag, reference::is_tag, TAG_ADVICE)?;
        check("digest", &self.digest, reference::is_digest, "write sha256: and 64 hexadecimal digits")?;
        check("tagSuffix", &self.tag_suffix, |suffix| reference::is_tag(&format!("1{suffix}")), TAG_ADVICE)?;

        let sets_version = self.new_tag.is_some() || self.digest.is_some();
        if sets_version && self.tag_suffix.is_some() {
            return Err(format!(
                "the rule for {name:?} has a tagSuffix beside a newTag or a digest; keep one"
            ));
        }
        if !sets_version && self.tag_suffix.is_none() && self.new_name.is_none() {
            return Err(format!(
                "the rule for {name:?} changes nothing; give it a newName, a newTag or a digest"
            ));
        }
        Ok(matched)
    }
}
