//! An image by its parts, wherever they were written.

use std::fmt;

use crate::reference::{self, Reference};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Image {
    /// As it was spelt.
    pub name: String,
    pub tag: Tag,
    pub digest: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tag {
    /// There is none, which without a digest means `latest`.
    Absent,
    /// Something out of sight gives it: a chart, a variable or a remote base.
    Unknown,
    Is(String),
}

impl Tag {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Is(text) => Some(text),
            Self::Absent | Self::Unknown => None,
        }
    }

    /// A tag that is not valid is a placeholder for one.
    pub(crate) fn of(text: &str) -> Self {
        if reference::is_tag(text) { Self::Is(text.into()) } else { Self::Unknown }
    }
}

impl Image {
    pub fn parse(text: &str) -> Option<Self> {
        Reference::parse(text).map(Self::from)
    }

    pub(crate) fn named(name: &str) -> Self {
        Self { name: name.into(), tag: Tag::Unknown, digest: None }
    }

    /// An unknown tag is the empty one, which no rule for a single tag matches.
    pub(crate) fn as_reference(&self) -> Reference<'_> {
        let tag = if self.tag == Tag::Unknown { Some("") } else { self.tag.text() };
        Reference { name: &self.name, tag, digest: self.digest.as_deref() }
    }

    /// With its host, and with Docker Hub's `library/`.
    pub fn full_name(&self) -> String {
        reference::full_name(&self.name)
    }

    /// The tag that a registry is asked for, if it is known and the digest does not stand alone.
    pub fn pulled_tag(&self) -> Option<&str> {
        if self.tag == Tag::Absent && self.digest.is_none() { Some("latest") } else { self.tag.text() }
    }

    /// Whether ko builds it, so that no registry has it.
    pub fn is_built_by_ko(&self) -> bool {
        self.name.starts_with("ko://")
    }
}

impl From<Reference<'_>> for Image {
    fn from(reference: Reference) -> Self {
        let tag = reference.tag.map_or(Tag::Absent, Tag::of);
        Self { name: reference.name.into(), tag, digest: reference.digest.map(Into::into) }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Reference { tag: self.tag.text(), ..self.as_reference() }.fmt(f)
    }
}

/// A change to images, such as rules or pins. It must leave its own results alone.
pub trait Rewrite: Sync {
    /// The new image, if it differs.
    fn rewrite(&self, old: &Image) -> Option<Image>;

    /// Whether the user named this image, which settles any doubt that it is one.
    fn names(&self, image: &Image) -> bool;

    /// Whether it is meant for images that the user did not name, so that each one out of reach is a miss.
    fn is_sweeping(&self) -> bool;

    /// Whether it may be meant for an image of which only the end of the name is known.
    fn may_concern(&self, _name_end: &str) -> bool {
        self.is_sweeping()
    }

    /// Whether it is meant for this image, even if it cannot say what becomes of it.
    fn concerns(&self, image: &Image) -> bool {
        self.rewrite(image).is_some()
    }
}
