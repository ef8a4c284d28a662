//! The image that an entry of a pipeline names with `image` and `tag`.

use std::fmt;

use kweave_images::Reference;
use semver::{Version, VersionReq};

use super::catalog::StandIn;
use super::external::setting;

/// The registries of the kpt catalog, the present one first.
const CATALOG: [&str; 2] = ["ghcr.io/kptdev/krm-functions-catalog", "gcr.io/kpt-fn"];
const PACKAGE_CONTEXT: &str = "builtins/gen-pkg-context";

pub struct ImageName {
    repository: String,
    tag: Option<String>,
    digest: Option<String>,
}

impl ImageName {
    pub fn resolve(image: &str, tag: Option<&str>) -> Result<Self, String> {
        let given = split(image);
        let mut repository = given.name.to_owned();
        if repository.is_empty() || repository.starts_with('-') {
            return Err(format!("{image:?} is not an image reference"));
        }
        // A container engine would look for a short name on Docker Hub.
        if !repository.contains('/') {
            let prefix = setting("KPT_IMAGE_PREFIX").unwrap_or(CATALOG[0].into());
            repository = format!("{}/{repository}", prefix.trim_end_matches('/'));
        }
        let name = Self { repository, tag: given.tag.map(Into::into), digest: given.digest.map(Into::into) };
        match tag {
            Some(tag) => Ok(Self { tag: Some(name.exact_tag(tag)?), digest: None, ..name }),
            None => Ok(name),
        }
    }

    /// A range gives the newest version in it that kweave stands in for.
    fn exact_tag(&self, tag: &str) -> Result<String, String> {
        if is_exact(tag) {
            return Ok(tag.into());
        }
        let range =
            Range::parse(tag).ok_or_else(|| format!("{tag:?} is not a tag or a range of versions"))?;
        let tags = self.name_in_catalog().into_iter().flat_map(StandIn::tags_of);
        let versions = tags.filter_map(|tag| Version::parse(tag.strip_prefix('v')?).ok());
        let newest = versions.filter(|version| range.contains(version)).max();
        newest.map(|version| format!("v{version}")).ok_or_else(|| {
            format!(
                "kweave stands in for no version of {} in the range {tag:?}; give an exact tag",
                self.repository
            )
        })
    }

    /// kpt runs this function itself, and it has no image.
    pub fn is_built_into_kpt(&self) -> bool {
        self.repository == PACKAGE_CONTEXT
    }

    pub fn is_in_former_registry(&self) -> bool {
        sdk::path::below(CATALOG[1], &self.repository).is_some()
    }

    fn name_in_catalog(&self) -> Option<&str> {
        CATALOG.iter().find_map(|registry| sdk::path::below(registry, &self.repository))
    }

    /// Its name and tag there. Nothing tells which version a digest is, so that gives `None`.
    pub fn in_catalog(&self) -> Option<(&str, &str)> {
        let name = self.name_in_catalog().filter(|_| self.digest.is_none())?;
        Some((name, self.tag.as_deref().unwrap_or("latest")))
    }
}

impl fmt::Display for ImageName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Reference { name: &self.repository, tag: self.tag.as_deref(), digest: self.digest.as_deref() }.fmt(f)
    }
}

/// Unlike [`Reference::parse`], it takes any text, as kpt and its catalog do.
pub fn split(text: &str) -> Reference<'_> {
    let (rest, digest) = text.split_once('@').map_or((text, None), |(rest, digest)| (rest, Some(digest)));
    match rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, tag)) => Reference { name, tag: Some(tag), digest },
        None => Reference { name: rest, tag: None, digest },
    }
}

/// `v0.4` is a tag, and `0.4.x` a range.
fn is_exact(tag: &str) -> bool {
    let has_wildcard =
        tag.split('.').any(|part| part.eq_ignore_ascii_case("x")) && Range::parse(tag).is_some();
    let is_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    !has_wildcard
        && tag.len() <= 128
        && tag.starts_with(is_word)
        && tag.chars().all(|character| is_word(character) || ".-".contains(character))
}

/// kpt's ranges: alternatives between `||`, each with conditions between commas or spaces. A
/// condition is a requirement, and whether the version must meet it.
struct Range(Vec<Vec<(VersionReq, bool)>>);

impl Range {
    fn parse(text: &str) -> Option<Self> {
        text.split("||").map(Self::conditions).collect::<Option<_>>().map(Self)
    }

    fn conditions(text: &str) -> Option<Vec<(VersionReq, bool)>> {
        let text = text.split_once(" - ").map_or(text.into(), |(low, high)| format!(">={low} <={high}"));
        let (mut conditions, mut operator) = (Vec::new(), String::new());
        for word in text.split([' ', ',']) {
            let version = word.trim_start_matches(['<', '>', '=', '!', '~', '^']);
            operator += &word[..word.len() - version.len()];
            if version.is_empty() {
                continue;
            }
            let sign = match operator.as_str() {
                "" | "!=" if !version.starts_with(['*', 'x', 'X']) => "=",
                "~>" => "~",
                other => other,
            };
            let requirement =
                VersionReq::parse(&format!("{sign}{}", version.trim_start_matches('v'))).ok()?;
            conditions.push((requirement, std::mem::take(&mut operator) != "!="));
        }
        (!conditions.is_empty() && operator.is_empty()).then_some(conditions)
    }

    fn contains(&self, version: &Version) -> bool {
        let holds = |(requirement, must): &(VersionReq, bool)| requirement.matches(version) == *must;
        self.0.iter().any(|conditions| conditions.iter().all(holds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_is_exact_or_the_newest_in_its_range() {
        let resolved = |tag| {
            ImageName::resolve("gcr.io/kpt-fn/starlark:old@sha256:0", Some(tag)).map(|name| name.to_string())
        };
        for (tag, wanted) in [
            ("v0.4", "v0.4"),
            ("nightly", "nightly"),
            ("~0.4", "v0.4.3"),
            ("^v0.4.1", "v0.4.3"),
            ("0.4.x", "v0.4.3"),
            ("*", "v0.5.5"),
            (">= 0.4.0 < 0.4.2", "v0.4.1"),
            (">=0.4, !=0.5.5", "v0.5.4"),
            ("0.3 - 0.4.2", "v0.4.2"),
            ("~0.3 || ~0.9", "v0.3.0"),
        ] {
            assert_eq!(resolved(tag), Ok(format!("gcr.io/kpt-fn/starlark:{wanted}")), "{tag}");
        }
        assert!(resolved(">9").unwrap_err().contains("give an exact tag"));
        assert!(resolved("a b").unwrap_err().contains("is not a tag"));
    }
}
