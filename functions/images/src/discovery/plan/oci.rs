//! Charts and other files that are pulled from OCI registries, and so can move to a mirror like images.

use sdk::path;

use super::{Outcome, Plan};
use crate::discovery::links::{Holding, OciAddress};
use crate::discovery::{Cause, Inventory, Location, Note};
use crate::image::{Image, Rewrite, Tag};
use crate::reference::{is_digest, is_name};

pub struct OciChart {
    /// Its tag is unknown if only a range of versions is written.
    pub image: Image,
    /// About its address. It has no message yet.
    pub note: Note,
}

/// A chart's version is its tag, with `_` for `+`, which no tag can hold.
fn chart_image(name: &str, version: &str) -> Image {
    let mut image = Image::named(name);
    let is_range = version.split('.').any(|part| part.eq_ignore_ascii_case("x"));
    if is_digest(version) {
        (image.tag, image.digest) = (Tag::Absent, Some(version.into()));
    } else if !is_range {
        image.tag = Tag::of(&version.replace('+', "_"));
    }
    image
}

impl Inventory {
    fn oci_addresses(&self) -> impl Iterator<Item = (usize, &OciAddress)> {
        let sources = self.sources.iter().enumerate().filter(|(source, _)| self.is_reached[*source]);
        // The dependencies of an archive are in the archive.
        let sources = sources.filter(|(_, source)| !source.file.contains(".tgz/"));
        sources.flat_map(|(number, source)| source.oci_addresses.iter().map(move |address| (number, address)))
    }

    fn charts_at(&self, address: &OciAddress) -> Vec<Image> {
        let start = address.slot.text.trim_end_matches('/');
        let mut images = match &address.holds {
            Holding::Whole { version } => vec![chart_image(start, version)],
            Holding::Chart { name, version } => vec![chart_image(&path::join(start, name), version)],
            Holding::Repository(own) => {
                let declared = self.sources.iter().flat_map(|source| &source.declarations);
                let of_release = declared.filter_map(|release| {
                    let (_, version) = release.repository.as_ref().filter(|(name, _)| name == own)?;
                    Some(chart_image(&path::join(start, release.content.text()), version))
                });
                of_release.collect()
            }
        };
        images.retain(|image| is_name(&image.name));
        images
    }

    pub fn oci_charts(&self) -> Vec<OciChart> {
        let mut charts = Vec::new();
        for (source, address) in self.oci_addresses() {
            let at = address.slot.at.clone().unwrap_or_default();
            let note =
                Note { source, line: address.line, at, message: String::new(), cause: Cause::UnknownTag };
            charts.extend(
                self.charts_at(address).into_iter().map(|image| OciChart { image, note: note.clone() }),
            );
        }
        charts
    }

    /// Adds to a plan the edits that point each address at the rewritten charts.
    pub fn plan_oci_charts(&self, rewrite: &dyn Rewrite, plan: &mut Plan) {
        for (source, address) in self.oci_addresses() {
            let charts = self.charts_at(address);
            let changes: Vec<_> =
                charts.iter().filter_map(|old| Some((old.clone(), rewrite.rewrite(old)?))).collect();
            let Some((old, new)) = changes.first() else { continue };
            let start = address.slot.text.trim_end_matches('/');
            let outcome = match new.name.strip_suffix(&old.name[start.len()..]) {
                _ if !self.is_named(source) => {
                    Outcome::left(start, (Cause::WrittenElsewhere, "it is written outside the paths"))
                }
                Some(new_start) if changes.len() == charts.len() => Outcome {
                    edits: address.slot.edit(new_start).into_iter().collect(),
                    changes: changes.clone(),
                    note: None,
                },
                _ => Outcome::left(start, (Cause::Unwritable, "not all of its charts can follow it")),
            };
            let at = address.slot.at.clone().unwrap_or_default();
            if self.sources[source].chart.is_some() && !outcome.edits.is_empty() {
                let message =
                    "a dependency moves, so `helm dependency update` must renew the chart's lock file".into();
                plan.cautions.push(Note {
                    source,
                    line: address.line,
                    at: Location::default(),
                    message,
                    cause: Cause::SideEffect,
                });
            }
            self.record(plan, source, address.line, &at, outcome);
        }
    }
}
