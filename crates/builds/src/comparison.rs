//! Compares two outputs of one environment, and keeps the differences that a change of images does not explain.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use kweave_images::discovery::{Cause, Changed, Searcher, edited_documents};
use kweave_images::{Image, Rewrite};
use regex_lite::Regex;
use serde_json::Value as Json;
use yaml::Document;

use crate::Fault;
use crate::output::{Output, kind_of, text_at, title};

/// Many charts repeat the tag in this label, so it follows a bump.
const VERSION_LABEL: &str = "app.kubernetes.io/version";

/// A field that differs. It holds no value, since that may be a secret.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Difference {
    /// Its object's place in the earlier output.
    object: Option<usize>,
    field: String,
    pub message: String,
}

impl Difference {
    pub fn is_at_one_of(&self, others: &[Self]) -> bool {
        others.iter().any(|other| (other.object, &other.field) == (self.object, &self.field))
    }
}

/// An image that the rewrite is meant for, and that is still built as it was.
pub struct Stay {
    pub image: Image,
    pub place: String,
}

pub fn stays(output: &Output, rewrite: &dyn Rewrite, searcher: &Searcher) -> Result<Vec<Stay>, Fault> {
    let inventory = output.search(searcher)?;
    let uses =
        inventory.uses().into_iter().filter(|used| !used.is_placeholder).map(|used| (used.image, used.at));
    let all =
        uses.chain(inventory.unclear_images(Cause::InText)).filter(|(image, _)| rewrite.concerns(image));
    Ok(all.map(|(image, at)| Stay { image, place: output.describe(at) }).collect())
}

/// An output, and the changes that a rewrite may make to it.
pub struct Expectation<'e> {
    before: &'e Output,
    /// The objects with their images rewritten as if they were files.
    edited: Vec<Document>,
    changes: Vec<(Image, Image)>,
}

impl<'e> Expectation<'e> {
    pub fn none(before: &'e Output) -> Self {
        Self { before, edited: before.objects.clone(), changes: Vec::new() }
    }

    /// `planned` are the changes to the files, which also reach an image that an entry has renamed.
    pub fn of(
        before: &'e Output,
        rewrite: &dyn Rewrite,
        planned: &[Changed],
        searcher: &Searcher,
    ) -> Result<Self, Fault> {
        let inventory = before.search(searcher)?;
        let edits = inventory.plan(rewrite).edits.remove(&0).unwrap_or_default();
        let edited = if edits.is_empty() { None } else { edited_documents(&before.objects, &edits).ok() };
        let mentioned = inventory.unclear_images(Cause::InText).map(|(image, _)| image);
        let images: HashSet<_> =
            inventory.uses().into_iter().map(|used| used.image).chain(mentioned).collect();
        let mut changes: Vec<_> =
            images.iter().filter_map(|old| Some((old.clone(), rewrite.rewrite(old)?))).collect();
        let planned = planned.iter().filter(|change| images.iter().any(|image| is_same(image, &change.old)));
        changes.extend(planned.map(|change| (change.old.clone(), change.new.clone())));
        Ok(Self { before, edited: edited.unwrap_or_else(|| before.objects.clone()), changes })
    }

    pub fn differences(&self, after: &Output) -> Vec<Difference> {
        let (mut differences, mut unpaired) = (Vec::new(), Vec::from_iter(after.objects.iter().map(Some)));
        let mut by_key = HashMap::<_, Vec<usize>>::default();
        for (number, object) in after.objects.iter().enumerate().rev() {
            by_key.entry(key_of(object)).or_default().push(number);
        }
        let mut partner = |object: &Document| unpaired[by_key.get_mut(&key_of(object))?.pop()?].take();
        let partners: Vec<_> = self.before.objects.iter().map(&mut partner).collect();
        for (number, (old, partner)) in self.before.objects.iter().zip(partners).enumerate() {
            // A name that is drawn at random is all that parts these two.
            let of_kind =
                || unpaired.iter_mut().find_map(|new| new.take_if(|new| kind_of(new) == kind_of(old)));
            let Some(new) = partner.or_else(of_kind) else {
                let message = format!("{} would be gone", title(old));
                differences.push(Difference { object: Some(number), field: String::new(), message });
                continue;
            };
            // What is added to a release that could not be built cannot be judged.
            if old.text() == new.text() || matches!(kind_of(old).1, "HelmRelease" | "HelmChart") {
                continue;
            }
            let sides = [old, &self.edited[number], new].map(|document| document.root().to_json());
            self.compare([&sides[0], &sides[1], &sides[2]], "", &mut |field, what| {
                let message = format!("{} {field} {what}", title(old));
                differences.push(Difference { object: Some(number), field: field.into(), message });
            });
        }
        let added = |new: &Document| Difference {
            object: None,
            field: kind_of(new).1.into(),
            message: format!("{} would be new", title(new)),
        };
        differences.extend(unpaired.into_iter().flatten().map(added));
        differences
    }

    fn compare(&self, [old, edited, new]: [&Json; 3], field: &str, report: &mut dyn FnMut(&str, String)) {
        match (old, new) {
            _ if new == old || new == edited => {}
            (Json::Object(olds), Json::Object(news)) => {
                for key in olds.keys().chain(news.keys().filter(|key| !olds.contains_key(*key))) {
                    let below = if field.is_empty() { key.clone() } else { format!("{field}.{key}") };
                    self.compare([&old[key], &edited[key], &new[key]], &below, report);
                }
            }
            (Json::Array(olds), Json::Array(news)) if olds.len() == news.len() => {
                for index in 0..olds.len() {
                    self.compare(
                        [&old[index], &edited[index], &new[index]],
                        &format!("{field}[{index}]"),
                        report,
                    );
                }
            }
            (Json::String(old), Json::String(new)) => {
                let change = Image::parse(old)
                    .and_then(|old| self.changes.iter().find(|change| is_same(&change.0, &old)));
                match (change, Image::parse(new)) {
                    (Some((old, _)), Some(new)) if self.allows(old, &new) => {}
                    (Some((_, wanted)), _) => report(field, format!("would be {new}, and not {wanted}")),
                    (None, _) if self.explains(old, new, field) => {}
                    (None, _) => report(field, "would change too".into()),
                }
            }
            _ => report(field, "would change too".into()),
        }
    }

    fn allows(&self, old: &Image, new: &Image) -> bool {
        is_same(old, new)
            || self.changes.iter().any(|change| is_same(&change.0, old) && is_same(&change.1, new))
    }

    /// Whether two texts differ only in images that change, and in hashes.
    fn explains(&self, old: &str, new: &str, field: &str) -> bool {
        if field.ends_with(VERSION_LABEL) && !field.contains("selector") {
            return self
                .changes
                .iter()
                .any(|change| (change.0.tag.text(), change.1.tag.text()) == (Some(old), Some(new)));
        }
        let words = |text| {
            Vec::from_iter(str::split(text, |letter: char| {
                letter.is_whitespace() || "\"'=,;<>[]()".contains(letter)
            }))
        };
        let (olds, news) = (words(old), words(new));
        let is_alike = |(old, new): (&&str, &&str)| match Image::parse(old).zip(Image::parse(new)) {
            _ if old == new => true,
            // A tag or a digest looks like a hash, and is none.
            Some((old, new)) if old.tag.text().is_some() || old.digest.is_some() => self.allows(&old, &new),
            Some((old, new)) if self.allows(&old, &new) => true,
            _ => without_hashes(old) == without_hashes(new),
        };
        olds.len() == news.len() && olds.iter().zip(&news).all(is_alike)
    }
}

/// Whether a node pulls the same for both. Beside a digest, a tag does not count.
fn is_same(first: &Image, second: &Image) -> bool {
    let is_same_tag = first.pulled_tag() == second.pulled_tag() || first.digest.is_some();
    is_same_tag && first.digest == second.digest && first.full_name() == second.full_name()
}

/// Without the suffixes of kustomize's generated names, and without long hexadecimal numbers.
fn without_hashes(text: &str) -> std::borrow::Cow<'_, str> {
    static HASH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"-[245-9bcdfghkmt]{10}\b|\b[0-9a-f]{7,}\b").expect("the expression is valid")
    });
    HASH.replace_all(text, "#")
}

fn key_of(object: &Document) -> String {
    let metadata = |key| text_at(object, &["metadata", key]);
    [kind_of(object).1, metadata("namespace"), &without_hashes(metadata("name"))].join("/")
}
