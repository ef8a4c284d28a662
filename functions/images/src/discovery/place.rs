//! What the search finds.

use compact_str::CompactString;

use super::location::Location;
use super::overrides::Override;
use super::parts::{Parts, Slot};
use crate::image::Image;

#[derive(Clone, Debug)]
pub struct Place {
    pub line: usize,
    pub at: Location,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Reference(Written),
    /// An image's name that must not get a tag, such as a repository to watch.
    Name(Slot),
    /// The beginning of several images' names.
    Prefix(Slot),
    Override(Box<Override>),
    /// By a resourceSelector.
    Denied,
    /// Something that cannot be changed safely, with its image if that much is clear.
    Unclear {
        text: String,
        image: Option<Image>,
        why: &'static str,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Written {
    /// They may lack a repository until the chart's own values have been seen.
    pub parts: Parts,
    /// Whether it is a container's image, which kustomize's `images` overrides.
    pub is_of_container: bool,
    /// Whether it may be something else, such as a disk's image.
    pub is_doubtful: bool,
    pub in_values: Option<Box<InValues>>,
}

impl Written {
    pub fn image(&self) -> Option<Image> {
        self.parts.slots.repository.as_ref().and_then(|_| self.parts.image())
    }
}

/// Where in Helm values a reference stands.
#[derive(Clone, Debug)]
pub struct InValues {
    /// The keys that lead to it, squeezed and joined, without a last `image`.
    pub path: CompactString,
    pub owner: Owner,
    /// Whether its parts are keys of a mapping, which can take more.
    pub is_mapping: bool,
}

/// Whose values they are, as far as that is known.
#[derive(Clone, Debug, Default)]
pub struct Owner {
    /// The chart's path, from the repository's root or a directory above the file.
    pub chart: Option<String>,
    /// The HelmRelease's name, which its patches share.
    pub release: Option<String>,
}

impl Place {
    /// Its image, if it spells one out beyond doubt.
    pub(super) fn sure_image(&self) -> Option<Image> {
        match &self.shape {
            Shape::Reference(written) if !written.is_doubtful => written.image(),
            _ => None,
        }
    }

    pub(super) fn unclear(
        line: usize,
        at: Location,
        text: &str,
        image: Option<Image>,
        why: &'static str,
    ) -> Self {
        Self { line, at, shape: Shape::Unclear { text: text.into(), image, why } }
    }
}

/// The form of [`InValues::path`].
pub fn values_path(squeezed: &str) -> CompactString {
    squeezed.strip_suffix("image").unwrap_or(squeezed).into()
}
