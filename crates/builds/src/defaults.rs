//! Moves the images that a remote chart gives by default. It tries the values that may give each image, and
//! keeps those with which Helm then renders the moved image and nothing else new.

use std::fs;

use directory::FileChange;
use kweave_images::discovery::{Cause, Changed, Content, Edit, Environment, GUARD, Kind, Note, Plan};
use kweave_images::{Image, Rewrite};
use sdk::{Report, path};
use serde_json::{Value as Json, json};

use crate::comparison::{self, Expectation, Stay};
use crate::output::Output;
use crate::release::{Release, Values};
use crate::workshop::Workshop;
use crate::{Builder, Fault, cache, proof, tree};

/// How many sets of values are rendered for one image before it is given up.
const MOST_TRIALS: usize = 12;

/// Values, each with the keys that lead to it.
type Settings = Vec<(Vec<String>, Json)>;

#[derive(Default)]
struct Found {
    settings: Settings,
    /// Entries for a Flux post-renderer.
    entries: Vec<Json>,
    moved: Vec<Image>,
}

impl Builder<'_> {
    /// Adds the edits to `plan`. Gives the failures of the programs and of downloads.
    pub fn move_defaults(&self, rewrite: &dyn Rewrite, plan: &mut Plan) -> Vec<Note> {
        let inventory = self.inventory;
        let lacks_chart = |environment: &Environment| {
            let charts = inventory.contents([environment]).charts;
            let mut dependencies = charts
                .iter()
                .filter_map(|chart| inventory.chart(chart))
                .flat_map(|chart| &chart.dependencies);
            matches!(environment.content, Content::UnseenChart(_))
                || dependencies.any(|own| own.directory.is_none())
        };
        let wanted = inventory.environments().iter().filter(|found| {
            found.is_selected
                && found.is_of_chart()
                && !(found.kind == Kind::Chart && found.is_part)
                && lacks_chart(found)
        });
        // A chart's own values go first, since all that installs the chart gets them.
        let (charts, others): (Vec<_>, Vec<_>) =
            wanted.partition(|found| found.kind == Kind::Chart && found.values_files.is_empty());
        let mut failures = Vec::new();
        for environments in [charts, others].into_iter().filter(|round| !round.is_empty()) {
            let changes = self.repository.changes(plan, &mut Report::default());
            for (environment, found) in self.search_all(&environments, &changes, rewrite) {
                match found {
                    Ok(found) => self.record(environment, found, rewrite, plan),
                    // The check that follows reports each of these.
                    Err(Fault::Unbuildable(..)) => {}
                    Err(failure) => failures.push(failure.note(environment)),
                }
            }
        }
        failures
    }

    fn search_all<'e>(
        &'e self,
        environments: &[&'e Environment],
        changes: &[FileChange],
        rewrite: &dyn Rewrite,
    ) -> Vec<(&'e Environment, Result<Found, Fault>)> {
        let workshops = Workshop::new(self, environments, &[])
            .and_then(|before| Ok((before, Workshop::new(self, environments, changes)?)));
        self.each("rendering charts", environments, |environment| {
            let (before, after) = workshops.as_ref().map_err(Fault::clone)?;
            let original = before.release_of(environment)?;
            let old = before.render(&original)?;
            let search = Search {
                workshop: after,
                release: after.release_of(environment)?,
                expectation: Expectation::of(&old, rewrite, &[], self.searcher)?,
                old: &old,
                rebuild: &|| before.render(&original),
                rewrite,
            };
            search
                .run(self.inventory.values_home(environment).is_some(), environment.kind == Kind::HelmRelease)
        })
    }

    fn record(&self, environment: &Environment, found: Found, rewrite: &dyn Rewrite, plan: &mut Plan) {
        let Some((source, top)) = self.inventory.values_home(environment) else { return };
        for (keys, value) in found.settings {
            if keys == GUARD {
                let message = format!(
                    "{} is set, since the chart refuses images from another registry without it",
                    GUARD.join(".")
                );
                plan.cautions.push(crate::note(environment, Cause::SideEffect, message));
            }
            plan.add(source, Edit::put(&top, &keys, value));
        }
        if !found.entries.is_empty() && self.inventory.is_named(environment.source) {
            let list = environment.object.below(&["spec", "postRenderers"]);
            plan.add(environment.source, Edit::append(list, json!({"kustomize": {"images": found.entries}})));
        }
        let change = |old: Image| Some(Changed { source, at: top.clone(), new: rewrite.rewrite(&old)?, old });
        plan.changes.extend(found.moved.into_iter().filter_map(change));
    }
}

struct Search<'s> {
    workshop: &'s Workshop<'s>,
    /// With the edits that needed no rendering.
    release: Release,
    old: &'s Output,
    expectation: Expectation<'s>,
    rebuild: &'s dyn Fn() -> Result<Output, Fault>,
    rewrite: &'s dyn Rewrite,
}

impl Search<'_> {
    fn run(&self, takes_values: bool, takes_post_renderer: bool) -> Result<Found, Fault> {
        let searcher = self.workshop.builder.searcher;
        let mut found = Found::default();
        let mut guard = Settings::new();
        let as_it_is = self.workshop.render(&self.release);
        if as_it_is.as_ref().is_ok_and(|output| {
            comparison::stays(output, self.rewrite, searcher).is_ok_and(|stays| stays.is_empty())
        }) {
            return Ok(found);
        }
        let values = self.all_values()?;
        if GUARD.iter().fold(&values, |parent, key| &parent[key]) == false {
            guard.push((GUARD.map(Into::into).into(), true.into()));
        }
        let first = match as_it_is {
            Ok(output) => output,
            Err(_) => {
                found.settings = std::mem::take(&mut guard);
                self.render(&found.settings, &[])?
            }
        };
        let mut stays = comparison::stays(&first, self.rewrite, searcher)?;
        let mut images: Vec<_> = stays.iter().map(|stay| stay.image.clone()).collect();
        images.sort_unstable();
        images.dedup();
        let mut leaves = Vec::new();
        collect_leaves(&values, &mut Vec::new(), &mut leaves);
        for image in &images {
            let Some(new) = self.rewrite.rewrite(image).filter(|_| takes_values) else { continue };
            for proposal in proposals(image, &new, &leaves).into_iter().take(MOST_TRIALS) {
                if stays.iter().all(|stay| stay.image != *image) {
                    break;
                }
                let trial = [found.settings.clone(), proposal, guard.clone()].concat();
                if let Some(fewer) = self.improves(&trial, &[], &stays)? {
                    (found.settings, stays, guard) = (trial, fewer, Settings::new());
                }
            }
        }
        let entry = |stay: &Stay| {
            Some(json!({"name": stay.image.name, "newName": self.rewrite.rewrite(&stay.image)?.name}))
        };
        for entry in Vec::from_iter(stays.iter().filter_map(entry).filter(|_| takes_post_renderer)) {
            let trial = [found.entries.clone(), vec![entry.clone()]].concat();
            if !found.entries.contains(&entry)
                && let Some(fewer) = self.improves(&found.settings, &trial, &stays)?
            {
                (found.entries, stays) = (trial, fewer);
            }
        }
        found.moved =
            images.into_iter().filter(|image| stays.iter().all(|stay| stay.image != *image)).collect();
        Ok(found)
    }

    fn render(&self, settings: &Settings, entries: &[Json]) -> Result<Output, Fault> {
        let (mut release, mut values) = (self.release.clone(), json!({}));
        for (keys, value) in settings {
            *keys.iter().fold(&mut values, |parent, key| &mut parent[key]) = value.clone();
        }
        release.values.extend(Values::inline(&values));
        release.post_renderers.extend((!entries.is_empty()).then(|| json!({"images": entries})));
        self.workshop.render(&release)
    }

    /// The images that stay with these values and entries, if those are fewer and nothing else changes.
    fn improves(
        &self,
        settings: &Settings,
        entries: &[Json],
        stays: &[Stay],
    ) -> Result<Option<Vec<Stay>>, Fault> {
        let output = match self.render(settings, entries) {
            Err(Fault::Unbuildable(..)) => return Ok(None),
            output => output?,
        };
        let fewer = comparison::stays(&output, self.rewrite, self.workshop.builder.searcher)?;
        let is_harmless =
            || proof::without_random(self.expectation.differences(&output), self.old, self.rebuild);
        Ok((fewer.len() < stays.len() && is_harmless()?.is_empty()).then_some(fewer))
    }

    /// The values as the templates see them, with those of the dependencies. A copy of the chart prints them.
    fn all_values(&self) -> Result<Json, Fault> {
        const PRINTER: &str = "templates/kweave-values.yaml";
        let scratch = self.workshop.tree.temporary()?;
        let chart = if self.release.chart.is_dir() {
            tree::copy_directory(&self.release.chart, scratch.path()).map(|()| scratch.path().into())?
        } else {
            cache::unpack(&self.release.chart, scratch.path())?
        };
        fs::create_dir_all(chart.join("templates"))?;
        fs::write(chart.join(PRINTER), "apiVersion: v1\nkind: Values\nvalues: {{ toJson .Values }}\n")?;
        // A chart that guards its registry would refuse the images that have moved already.
        _ = fs::remove_file(chart.join("templates/NOTES.txt"));
        let printing = Release { chart, post_renderers: Vec::new(), ..self.release.clone() };
        let printed = self.workshop.render_with(&printing, &["--show-only", PRINTER])?;
        Ok(printed.objects.last().map(|object| object.root().to_json()["values"].take()).unwrap_or_default())
    }
}

/// A text among the values. Null is an empty one.
struct Leaf<'v> {
    keys: Vec<String>,
    text: &'v str,
    parent: &'v Json,
}

/// A list is left out, since values can only replace it whole. So are a dependency's copies of `global`.
fn collect_leaves<'v>(parent: &'v Json, keys: &mut Vec<String>, leaves: &mut Vec<Leaf<'v>>) {
    for (key, value) in parent.as_object().into_iter().flatten() {
        keys.push(key.clone());
        match value {
            Json::String(text) => leaves.push(Leaf { keys: keys.clone(), text, parent }),
            Json::Null => leaves.push(Leaf { keys: keys.clone(), text: "", parent }),
            _ if key == "global" && keys.len() > 1 => {}
            _ => collect_leaves(value, keys, leaves),
        }
        keys.pop();
    }
}

/// The settings that may make `new` of `old`, the likeliest first. Each replaces a text that begins the
/// image, or fills an empty registry.
fn proposals(old: &Image, new: &Image, leaves: &[Leaf]) -> Vec<Settings> {
    let (old_text, new_text) = (old.to_string(), new.to_string());
    let full = old.full_name();
    let path =
        if old.name == full { path::below(full.split('/').next().unwrap_or_default(), &full) } else { None };
    let path = path.unwrap_or(&old.name);
    let mut ranked = Vec::new();
    for leaf in leaves {
        let is_registry = leaf.keys.last().is_some_and(|key| key.to_lowercase().contains("registry"));
        let rest = match old_text.strip_prefix(leaf.text.trim_end_matches('/')) {
            Some(_) if leaf.text.is_empty() && is_registry => {
                format!("/{path}{}", &old_text[old.name.len()..])
            }
            Some(rest) if !leaf.text.is_empty() && (rest.is_empty() || rest.starts_with(['/', ':', '@'])) => {
                rest.into()
            }
            _ => continue,
        };
        let mut siblings = leaf.parent.as_object().into_iter().flatten();
        let path_key = siblings.find(|(_, value)| {
            value.as_str().is_some_and(|text| text != leaf.text && old.name.ends_with(text) && text.len() > 1)
        });
        let slash = if leaf.text.ends_with('/') { "/" } else { "" };
        let settings = match (new_text.strip_suffix(&rest), path_key) {
            (Some(start), _) => vec![(leaf.keys.clone(), [start, slash].concat().into())],
            // A flat mirror also drops the middle of the name, which the key beside this one holds.
            (None, Some((key, _))) => {
                let beside = [&leaf.keys[..leaf.keys.len() - 1], std::slice::from_ref(key)].concat();
                let start = [path::directory(&new.name), slash].concat();
                vec![(leaf.keys.clone(), start.into()), (beside, path::file_name(&new.name).into())]
            }
            (None, None) => continue,
        };
        let holds_name = leaf.text.len() >= old.name.len();
        ranked.push((std::cmp::Reverse((holds_name || path_key.is_some(), leaf.text.len())), settings));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, settings)| settings).collect()
}
