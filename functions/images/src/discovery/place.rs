//! What the search finds.

use compact_str::CompactString;

use super::builds::Id;
use super::links::Target;
use super::location::{Location, Turn};
use super::naming::is_known_registry;
use super::notes::Cause;
use super::overrides::Override;
use super::parts::{Parts, Slot};
use super::shapes;
use crate::image::{Image, Tag};
use crate::reference::{split_host, take_apart};

#[derive(Clone, Debug)]
pub struct Place {
    pub line: usize,
    pub at: Location,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Reference(Written),
    /// Images' names that must not get a tag, such as repositories to watch, perhaps with ranges of versions.
    Names(Slot),
    /// The beginning of several images' names.
    Prefix(Slot),
    Override(Box<Override>),
    /// By a resourceSelector.
    Denied,
    /// It has turned out to be no image.
    Ignored,
    /// Something that cannot be changed safely, with its image if that much is clear.
    Unclear {
        text: String,
        image: Option<Image>,
        cause: Cause,
        why: &'static str,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Written {
    /// They may lack a repository until the chart's own values have been seen.
    pub parts: Parts,
    /// The container whose image it is. Only those are overridden by kustomize's `images`.
    pub container: Option<Box<Container>>,
    /// Whether it may be something else, such as a disk's image.
    pub is_doubtful: bool,
    pub in_values: Option<Box<InValues>>,
    /// The place in a lower layer of values from which it takes the parts that it leaves out.
    pub base: Option<Id>,
}

#[derive(Clone, Debug, Default)]
pub struct Container {
    /// The kind and the name of its resource.
    pub kind: CompactString,
    pub resource: CompactString,
    /// Its list, such as `initContainers`, and its place there.
    pub list: CompactString,
    pub index: Option<usize>,
    /// Empty in a JSON patch that gives only its place.
    pub name: CompactString,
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
    /// The name of the HelmRelease that it is in, which its patches share.
    pub release: Option<String>,
    /// Whether its parts are keys of a mapping, which can take more.
    pub is_mapping: bool,
}

impl Place {
    /// Its image, if it spells one out beyond doubt.
    pub(super) fn sure_image(&self) -> Option<Image> {
        match &self.shape {
            Shape::Reference(written) if !written.is_doubtful => written.image(),
            _ => None,
        }
    }

    /// What holds an image's place without being a valid reference, as `gcr.io/PROJECT_ID/web` does.
    pub(super) fn stand_in(&self) -> Option<Image> {
        let Shape::Unclear { text, cause: Cause::Invalid, .. } = &self.shape else { return None };
        let (name, tag, digest) = take_apart(text);
        Some(Image {
            name: name.into(),
            tag: tag.map_or(Tag::Absent, Tag::of),
            digest: digest.map(Into::into),
        })
    }

    pub(super) fn written(&self) -> Option<&Written> {
        if let Shape::Reference(written) = &self.shape { Some(written) } else { None }
    }

    pub(super) fn entry(&self) -> Option<&Override> {
        if let Shape::Override(entry) = &self.shape { Some(entry) } else { None }
    }

    pub(super) fn in_values(&self) -> Option<&InValues> {
        self.written()?.in_values.as_deref()
    }

    fn container(&self) -> Option<&Container> {
        self.written()?.container.as_deref()
    }

    pub(super) fn is_reached_by_entries(&self) -> bool {
        self.written().is_none_or(|written| written.container.is_some())
    }

    /// Where its image runs, in words that do not depend on the file.
    pub(super) fn role(&self) -> String {
        match (self.container(), self.in_values()) {
            (_, Some(values)) => format!("values {}", values.path),
            (Some(container), _) => format!("{} {} {}", container.kind, container.resource, container.name),
            _ => self.at.to_string(),
        }
    }

    /// Whether its resource may be the target. A name that is a pattern may match any.
    pub(super) fn may_be_in(&self, target: &Target) -> bool {
        let fits = |wanted: &str, own: &str| {
            wanted.is_empty() || wanted.contains(own) || wanted.contains(['*', '|'])
        };
        self.container().is_some_and(|own| fits(&target.kind, &own.kind) && fits(&target.name, &own.resource))
    }

    /// Whether this place in a patch surely takes the place of `old`.
    pub(super) fn replaces(&self, old: &Self, target: Option<&Target>) -> bool {
        if let (Some(new), Some(old)) = (self.in_values(), old.in_values()) {
            let release = target.map(|target| target.name.as_str()).or(new.release.as_deref());
            return new.path == old.path
                && release.is_some()
                && release == old.release.as_deref()
                && self.sure_image().is_some();
        }
        let (Some(new), Some(old)) = (self.container(), old.container()) else { return false };
        let fits = |wanted: &str, own: &str| wanted.is_empty() || wanted == own;
        let is_of_resource = match target {
            Some(target) => {
                !target.is_narrower && fits(&target.kind, &old.kind) && fits(&target.name, &old.resource)
            }
            None => (&new.kind, &new.resource) == (&old.kind, &old.resource),
        };
        let is_same = if new.name.is_empty() {
            new.index.is_some() && new.index == old.index
        } else {
            new.name == old.name
        };
        is_of_resource && new.list == old.list && is_same
    }

    /// A secret such as `user:password` has the form of an image, and must be neither changed nor printed.
    /// So among secrets only what could be nothing else counts.
    pub(super) fn treat_as_secret(&mut self) {
        let is_plain = |image: &Image, name: &str| {
            let has_version = image.tag.text().is_some() || image.digest.is_some();
            let is_named_so = sdk::select::contains_word(name, "image") && !sdk::secrets::is_secret_key(name);
            match split_host(&image.name) {
                (Some(host), _) => is_known_registry(host) || (has_version && is_named_so),
                // `postgres:password` is a login.
                (None, path) => {
                    let is_version =
                        |tag: &str| tag == "latest" || tag.starts_with(|first: char| first.is_ascii_digit());
                    is_named_so
                        && shapes::WELL_KNOWN.contains(&path)
                        && image.tag.text().is_none_or(is_version)
                }
            }
        };
        match &mut self.shape {
            Shape::Reference(written) => {
                let Some(image) = written.image() else { return };
                let name = match (written.parts.slots.repository.as_deref(), self.at.0.last()) {
                    (Some(slot), _) if !slot.frame.0.is_empty() => {
                        slot.frame.0.trim_end_matches(['=', '"', '\''])
                    }
                    (_, Some(Turn::Key(key))) => key,
                    _ => "",
                };
                let is_structured = written.container.is_some()
                    || (written.in_values.is_some() && written.parts.slots.tag.is_some());
                if written.is_doubtful || !(is_structured || is_plain(&image, name)) {
                    self.shape = Shape::Ignored;
                }
            }
            Shape::Unclear { text, image: Some(image), .. } if is_plain(image, "") => {
                *text = image.to_string()
            }
            Shape::Unclear { .. } => self.shape = Shape::Ignored,
            _ => {}
        }
    }

    /// An image that a script or other text mentions.
    pub(super) fn in_text(line: usize, at: Location, image: Image) -> Self {
        let (text, why) = (image.to_string(), "it is inside other text");
        Self { line, at, shape: Shape::Unclear { text, image: Some(image), cause: Cause::InText, why } }
    }
}

/// The form of [`InValues::path`].
pub fn values_path(squeezed: &str) -> CompactString {
    squeezed.strip_suffix("image").unwrap_or(squeezed).into()
}
