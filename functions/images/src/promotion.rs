//! Relates the images of two environments, to show where they differ and to make one follow the other.

use std::collections::{BTreeMap, BTreeSet};

use sdk::path;

use crate::discovery::BuiltImage;
use crate::image::{Image, Rewrite, Tag};

/// An image of the first environment, of the second, or of both in different versions.
pub type Contrast = (Option<Image>, Option<Image>);

/// Whether two names are of one image, perhaps in two registries.
fn is_one_image(first: &BuiltImage, second: &BuiltImage) -> bool {
    let (own, other) = (first.image.full_name(), second.image.full_name());
    // A mirror puts its own name before the whole of the old one, or before its path.
    let is_copy = |copy: &str, original: &str| {
        let path = original.split_once('/').map_or(original, |(_, path)| path);
        copy.strip_suffix(path).is_some_and(|start| start.ends_with('/'))
    };
    is_copy(&own, &other)
        || is_copy(&other, &own)
        || (first.role == second.role && path::file_name(&own) == path::file_name(&other))
}

/// The images among `others` that stand for `image`: those in the same role, or else all of its name.
fn counterparts<'o>(image: &BuiltImage, others: &'o [BuiltImage]) -> BTreeSet<&'o Image> {
    let same: Vec<_> = others.iter().filter(|other| is_one_image(image, other)).collect();
    let rank =
        |other: &BuiltImage| (other.role == image.role, other.image.full_name() == image.image.full_name());
    let best = same.iter().map(|other| rank(other)).max();
    same.into_iter().filter(|other| Some(rank(other)) == best).map(|other| &other.image).collect()
}

fn is_same_version(first: &Image, second: &Image) -> bool {
    (first.pulled_tag(), &first.digest) == (second.pulled_tag(), &second.digest)
}

/// Where two environments differ, sorted.
pub fn contrasts(first: &[BuiltImage], second: &[BuiltImage]) -> BTreeSet<Contrast> {
    let mut contrasts = BTreeSet::new();
    for (own, others, is_first) in [(first, second, true), (second, first, false)] {
        for built in own {
            let found = counterparts(built, others);
            if found.iter().any(|other| {
                is_same_version(other, &built.image) && other.full_name() == built.image.full_name()
            }) {
                continue;
            }
            let pair = |other: Option<Image>| {
                if is_first { (Some(built.image.clone()), other) } else { (other, Some(built.image.clone())) }
            };
            contrasts.extend(found.is_empty().then(|| pair(None)));
            contrasts.extend(found.into_iter().map(|other| pair(Some(other.clone()))));
        }
    }
    contrasts
}

/// Gives the target's images the versions that the source builds, under the names that they have.
pub struct Promotion(BTreeMap<Image, Image>);

impl Promotion {
    /// Without `names` it takes every image that both have.
    pub fn new(source: &[BuiltImage], target: &[BuiltImage], names: &[String]) -> Result<Self, String> {
        let is_called = |image: &Image, name: &String| image.full_name() == Image::named(name).full_name();
        let (mut wanted, mut met) = (BTreeMap::<&Image, BTreeSet<Image>>::new(), BTreeSet::new());
        for built in target {
            for other in counterparts(built, source) {
                let mut called = names
                    .iter()
                    .filter(|name| is_called(other, name) || is_called(&built.image, name))
                    .peekable();
                if called.peek().is_none() && !names.is_empty() {
                    continue;
                }
                met.extend(called);
                if other.tag == Tag::Unknown && other.digest.is_none() && built.image.tag != Tag::Unknown {
                    return Err(format!(
                        "the source leaves the tag of {other} to a chart or a variable; write it there"
                    ));
                }
                let tag = if other.tag == Tag::Absent && other.digest.is_none() {
                    Tag::of("latest")
                } else {
                    other.tag.clone()
                };
                let new = Image { name: built.image.name.clone(), tag, digest: other.digest.clone() };
                wanted.entry(&built.image).or_default().insert(if is_same_version(&new, &built.image) {
                    built.image.clone()
                } else {
                    new
                });
            }
        }
        if let Some(name) = names.iter().find(|name| !met.contains(name)) {
            return Err(format!(
                "the two do not both build {name}; `kweave images diff` shows what each has"
            ));
        }
        if wanted.is_empty() {
            return Err("the two have no image in common; `kweave images diff` shows what each has".into());
        }
        let mut changes = BTreeMap::new();
        for (old, versions) in &wanted {
            let Some(new) = versions.first().filter(|_| versions.len() == 1) else {
                let versions = Vec::from_iter(versions.iter().map(Image::to_string)).join(" and ");
                return Err(format!(
                    "{old} would have to become both {versions}; name the other images, and set this one by hand"
                ));
            };
            changes.extend((new != *old).then(|| ((*old).clone(), new.clone())));
        }
        if let Some((old, new)) = changes.iter().find(|(_, new)| changes.contains_key(new)) {
            return Err(format!(
                "{old} would become {new}, which is itself to change; set these two by hand"
            ));
        }
        Ok(Self(changes))
    }
}

impl Rewrite for Promotion {
    fn rewrite(&self, old: &Image) -> Option<Image> {
        self.0.get(old).cloned()
    }

    fn names(&self, _: &Image) -> bool {
        false
    }

    fn is_sweeping(&self) -> bool {
        false
    }
}
