//! An entry of kustomize's `images`, or Argo CD's string for one.
//!
//! kustomize matches an entry's `name` as it is spelt, as a regular expression. When the images that reach an entry change, it
//! must go on matching them, and give what it gave before with the requested change.

use regex_lite::Regex;
use serde_json::Value as Json;
use yaml::{Node, Step};

use super::location::{Action, Edit, Location};
use crate::image::{Image, Tag};
use crate::reference::{self, take_apart};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Override {
    /// With a tag, it matches that tag only.
    pub name: String,
    pub new_name: Option<String>,
    /// It may end in `@DIGEST`.
    pub new_tag: Option<String>,
    pub digest: Option<String>,
    pub tag_suffix: Option<String>,
    /// Whether it is one string, `[name=]newName[:newTag][@digest]`.
    pub is_text: bool,
    /// Its name, if that is more than a literal text.
    pub pattern: Option<Pattern>,
}

#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Pattern {
    /// The expression is kustomize's own. A name with a variable in it is not meant as one.
    fn of(name: &str) -> Option<Self> {
        if !name.contains(['*', '+', '?', '[', '(', '|', '\\']) || super::text::is_templated(name) {
            return None;
        }
        Regex::new(&format!("^{name}(:[a-zA-Z0-9_.{{}}-]*)?(@sha256:[a-zA-Z0-9_.{{}}-]*)?$")).ok().map(Self)
    }
}

/// An image that reaches an entry, after the change, and what the entry should make of it.
#[derive(Clone)]
pub struct Wish {
    pub input: Image,
    pub output: Image,
}

impl Override {
    /// One that changes nothing yet.
    pub fn new(name: &str, is_text: bool) -> Self {
        Self { is_text, ..Self::default() }.with_name(name)
    }

    pub fn with_name(&self, name: &str) -> Self {
        Self { name: name.into(), pattern: Pattern::of(name), ..self.clone() }
    }

    pub fn with_prefix(&self, prefix: &str) -> Self {
        let is_choice = self.name.contains('|') && !prefix.is_empty();
        self.with_name(&if is_choice {
            format!("{prefix}({})", self.name)
        } else {
            [prefix, &self.name].concat()
        })
    }

    pub fn read(node: Node) -> Option<Self> {
        if let Some(text) = node.text_if_string() {
            let (name, new) = text.split_once('=').map_or((None, text), |(name, new)| (Some(name), new));
            let (new_name, new_tag, digest) = take_apart(new);
            return Some(Self {
                name: name.unwrap_or(new_name).into(),
                new_name: name.and(Some(new_name.into())),
                new_tag: new_tag.map(Into::into),
                digest: digest.map(Into::into),
                tag_suffix: None,
                is_text: true,
                pattern: Pattern::of(name.unwrap_or(new_name)),
            });
        }
        let text = |key| node.text_at(&[key]).ok()?.filter(|text| !text.is_empty()).map(String::from);
        let name = text("name")?;
        Some(Self {
            pattern: Pattern::of(&name),
            name,
            new_name: text("newName"),
            new_tag: text("newTag"),
            digest: text("digest"),
            tag_suffix: text("tagSuffix"),
            is_text: false,
        })
    }

    /// What it matches, as far as its own text tells.
    pub fn matched(&self) -> Image {
        let (name, tag, digest) = take_apart(&self.name);
        Image { name: name.into(), tag: tag.map_or(Tag::Unknown, Tag::of), digest: digest.map(Into::into) }
    }

    pub fn matches(&self, image: &Image) -> bool {
        if let Some(Pattern(pattern)) = &self.pattern {
            return pattern.is_match(&image.to_string());
        }
        let (name, tag, digest) = take_apart(&self.name);
        name == image.name
            && tag.is_none_or(|tag| image.tag.text() == Some(tag) || image.tag == Tag::Unknown)
            && digest.is_none_or(|digest| image.digest.as_deref() == Some(digest))
    }

    /// Argo CD's `*` keeps what the kustomization has.
    fn own_name(&self) -> Option<&str> {
        self.new_name.as_deref().filter(|name| *name != "*")
    }

    pub fn apply(&self, input: &Image) -> Image {
        let name = self.own_name().unwrap_or(&input.name);
        let (name, tag_in_name, digest_in_name) = take_apart(name);
        let mut output = Image { name: name.into(), ..input.clone() };
        if tag_in_name.or(digest_in_name).is_some() {
            (output.tag, output.digest) =
                (tag_in_name.map_or(Tag::Absent, Tag::of), digest_in_name.map(Into::into));
        }
        if let Some(new_tag) = &self.new_tag {
            let (tag, digest) =
                new_tag.split_once('@').map_or((&**new_tag, None), |(tag, digest)| (tag, Some(digest)));
            (output.tag, output.digest) = (Tag::of(tag), self.digest.as_deref().or(digest).map(Into::into));
        } else if self.digest.is_some() {
            (output.tag, output.digest) = (Tag::Absent, self.digest.clone());
        } else if self.tag_suffix.is_some() {
            // kustomize adds it once or twice, depending on the kind.
            (output.tag, output.digest) = (Tag::Unknown, None);
        }
        output
    }

    /// Whether it makes of the wish's input an image that is pulled as the wished one is.
    pub fn gives(&self, Wish { input, output }: &Wish) -> bool {
        let result = self.apply(input);
        self.matches(input)
            && (&result.name, result.pulled_tag(), &result.digest)
                == (&output.name, output.pulled_tag(), &output.digest)
    }

    pub fn grants(&self, wishes: &[Wish]) -> bool {
        wishes.iter().all(|wish| self.matches(&wish.input) && self.apply(&wish.input) == wish.output)
    }

    /// The entry that grants all of `wishes`, of which there is at least one, as far as one can. The
    /// second value says what it cannot do.
    pub fn granting(&self, wishes: &[Wish]) -> (Self, Option<&'static str>) {
        let Wish { input, output } = &wishes[0];
        let mut entry = self.clone();
        let (_, tag, digest) = take_apart(&self.name);
        entry.name = if tag.or(digest).is_some() {
            let tag = if tag.is_some() { input.tag.clone() } else { Tag::Absent };
            Image { name: input.name.clone(), tag, digest: digest.and(input.digest.clone()) }.to_string()
        } else {
            input.name.clone()
        };
        if self.own_name().is_some_and(|name| take_apart(name).0 != name) && self.new_tag.is_none() {
            entry.new_name = Some(output.to_string());
        } else if self.own_name().is_some() || output.name != input.name {
            entry.new_name = Some(output.name.clone());
        }
        if entry.grants(wishes) {
            return (entry, None);
        }
        if self.tag_suffix.is_some() && self.new_tag.is_none() && self.digest.is_none() {
            return (entry, output.digest.is_some().then_some("its tagSuffix drops a digest"));
        }
        if self.new_tag.as_deref().is_some_and(|tag| !reference::is_tag(tag.split('@').next().unwrap_or(tag)))
        {
            return (entry, Some("its newTag is templated"));
        }
        let versioned = entry.with_version(output);
        if wishes.iter().all(|wish| versioned.gives(wish)) {
            return (versioned, None);
        }
        (entry, Some("the images that it matches need different results; give it a newTag"))
    }

    pub fn with_version(&self, output: &Image) -> Self {
        let (mut new_tag, mut digest) = (output.pulled_tag().map(String::from), output.digest.clone());
        let has_digest_in_tag =
            self.digest.is_none() && self.new_tag.as_ref().is_some_and(|tag| tag.contains('@'));
        if let Some(tag) = new_tag.as_mut().filter(|_| has_digest_in_tag)
            && let Some(digest) = digest.take()
        {
            *tag = format!("{tag}@{digest}");
        }
        Self { new_tag, digest, ..self.clone() }
    }

    fn fields(&self) -> [(&'static str, Option<&String>); 5] {
        [
            ("name", Some(&self.name)),
            ("newName", self.new_name.as_ref()),
            ("newTag", self.new_tag.as_ref()),
            ("digest", self.digest.as_ref()),
            ("tagSuffix", self.tag_suffix.as_ref()),
        ]
    }

    fn as_text(&self) -> String {
        let mut text = self.name.clone();
        for (sign, part) in [("=", &self.new_name), (":", &self.new_tag), ("@", &self.digest)] {
            text.extend(part.iter().flat_map(|part| [sign, part]));
        }
        text
    }

    /// The edits that make `new` of this entry, which is `at` that location.
    pub fn edits(&self, new: &Self, at: &Location) -> Vec<Edit> {
        if self == new {
            return Vec::new();
        }
        if self.is_text {
            return vec![Edit::set(at.clone(), new.as_text())];
        }
        let changed = self.fields().into_iter().zip(new.fields()).filter(|(old, new)| old != new);
        let edit = |(_, (key, value)): (_, (&str, Option<&String>))| Edit {
            at: at.with(&[Step::Key(key)]),
            action: value.map_or(Action::Remove, |value| Action::Put(value.clone().into())),
        };
        changed.map(edit).collect()
    }

    /// As an item of its list.
    pub fn to_json(&self) -> Json {
        let present = self.fields().into_iter().filter_map(|(key, value)| Some((key, value?.clone())));
        if self.is_text { self.as_text().into() } else { present.collect() }
    }

    /// The edit that adds this entry after the one `at` that location.
    pub fn added_after(&self, at: &Location) -> Edit {
        Edit { at: at.clone(), action: Action::AddAfter(self.to_json()) }
    }
}
