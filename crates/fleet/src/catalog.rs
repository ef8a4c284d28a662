//! A fleet's templates, or its sites: found by ID or by metadata without a scan.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use kweave_merge::copy_for_merge;
use nephio::Preparer;
use nephio::annotations::RENAME;
use nephio::metadata::{self, Metadata, Overlay};
use sdk::select::{Requirement, Selector};
use sdk::{Report, Resource, Result, path};
use yaml::{Digest, Digester};

use crate::id::{suggestion, version_order};
use crate::package::{self, Package};

pub struct Entry {
    pub package: Package,
    /// Gathered, with the overlay on it.
    pub metadata: Metadata,
    digest: OnceLock<Digest>,
    copies: OnceLock<Result<Vec<Resource>>>,
}

#[derive(Default)]
pub struct Catalog {
    /// In version order of their IDs.
    entries: Vec<Arc<Entry>>,
    by_id: HashMap<String, usize>,
    /// For each key and value, the places of the entries that have it.
    by_metadata: HashMap<String, HashMap<String, Vec<usize>>>,
    /// A nested Placement asks the same question once for each of its parents.
    selections: Mutex<HashMap<Selector, Arc<[usize]>>>,
}

impl Clone for Catalog {
    fn clone(&self) -> Self {
        let (entries, by_id, by_metadata) =
            (self.entries.clone(), self.by_id.clone(), self.by_metadata.clone());
        Self { entries, by_id, by_metadata, selections: Mutex::default() }
    }
}

impl Catalog {
    /// Adds packages, in the place of any that have their IDs.
    pub fn insert(&mut self, packages: Vec<Package>, overlay: &Overlay, report: &mut Report) {
        let new = report.map(packages, |package, report| {
            let metadata =
                overlay.laid_over(metadata::gather(&package.resources, report), &package.directory);
            Ok(Arc::new(Entry { package, metadata, digest: OnceLock::new(), copies: OnceLock::new() }))
        });
        let mut entries: Vec<_> = new.into_iter().flatten().chain(std::mem::take(self).entries).collect();
        entries.sort_by(|first, second| version_order(&first.package.id, &second.package.id));
        entries.dedup_by(|later, earlier| later.package.id == earlier.package.id);
        for (place, entry) in entries.iter().enumerate() {
            self.by_id.insert(entry.package.id.clone(), place);
            for (key, value) in &entry.metadata {
                let values = self.by_metadata.entry(key.clone()).or_default();
                values.entry(value.clone()).or_default().push(place);
            }
        }
        self.entries = entries;
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Entry>> {
        self.by_id.get(id).map(|&place| &self.entries[place])
    }

    /// The entry whose ID a user typed. `what` is "template" or "site".
    pub fn find(&self, what: &str, text: &str) -> Result<&Arc<Entry>> {
        let id = super::parse_id(text)?;
        let missing = || {
            format!("there is no {what} {text:?}{}; `kweave query {what}s` lists them", self.suggestion(&id))
        };
        Ok(self.get(&id).ok_or_else(missing)?)
    }

    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.entries.iter().map(|entry| &entry.package)
    }

    /// The matches, in version order.
    pub fn select(&self, selector: &Selector) -> impl DoubleEndedIterator<Item = &Arc<Entry>> + use<'_> {
        let mut selections = self.selections.lock().unwrap_or_else(PoisonError::into_inner);
        let places = selections.entry(selector.clone()).or_insert_with(|| self.search(selector)).clone();
        (0..places.len()).map(move |position| &self.entries[places[position]])
    }

    fn search(&self, selector: &Selector) -> Arc<[usize]> {
        let postings = |requirement: &Requirement| {
            let having = |value| self.by_metadata.get(&requirement.key).and_then(|values| values.get(value));
            Some(requirement.exact_values()?.iter().filter_map(having).collect::<Vec<_>>())
        };
        let narrowest = selector
            .0
            .iter()
            .filter_map(postings)
            .min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let mut places: Vec<_> = narrowest.map_or_else(
            || (0..self.entries.len()).collect(),
            |lists| lists.into_iter().flatten().copied().collect(),
        );
        places.sort_unstable();
        places.dedup();
        places.into_iter().filter(|&place| self.entries[place].matches(selector)).collect()
    }

    /// The selector, for saying that nothing matches it, with a guess at a mistyped key or value.
    pub fn describe(&self, selector: &Selector) -> String {
        let guess = |key: &str| nearest_key(key, self.keys()).filter(|_| !self.by_metadata.contains_key(key));
        if let Some(key) = selector.0.iter().find_map(|requirement| guess(&requirement.key)) {
            return format!("{selector} (did you mean the key {key}?)");
        }
        match selector
            .0
            .iter()
            .find_map(|requirement| Some((&requirement.key, self.nearest_value(requirement)?)))
        {
            Some((key, value)) => format!("{selector} (the nearest is {key}={value})"),
            None => selector.to_string(),
        }
    }

    /// For a requirement whose key is in use, but never with one of its values.
    fn nearest_value(&self, requirement: &Requirement) -> Option<&str> {
        let (wanted, known) = (requirement.exact_values()?, self.by_metadata.get(&requirement.key)?);
        let first = wanted.first().filter(|_| !wanted.iter().any(|value| known.contains_key(value)))?;
        known.keys().min_by_key(|value| (strsim::osa_distance(first, value), *value)).map(String::as_str)
    }

    /// Every key that some entry has.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.by_metadata.keys().map(String::as_str)
    }

    /// " (did you mean …?)" for an ID that is not here, or nothing.
    pub fn suggestion(&self, id: &str) -> String {
        suggestion(id, self.entries.iter().map(|entry| entry.id()))
    }
}

impl Entry {
    pub fn id(&self) -> &str {
        &self.package.id
    }

    pub fn for_expressions(&self) -> expressions::Site<'_> {
        expressions::Site { id: self.id(), metadata: &self.metadata, resources: &self.package.resources }
    }

    pub fn matches(&self, selector: &Selector) -> bool {
        selector.matches(|key| self.metadata.get(key).map(String::as_str))
    }

    /// Of its ID, files, data and metadata.
    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| {
            let mut digester = Digester::default();
            digester.text(self.id());
            let mut resources: Vec<_> = self.package.resources.iter().collect();
            resources.sort_by_key(|resource| resource.position());
            for resource in resources {
                digester.text(self.package.file_of(resource)).digest(resource.digest());
            }
            for (key, value) in &self.metadata {
                digester.text(key).text(value);
            }
            digester.finish()
        })
    }

    /// A template's resources as they start out in `directory`. The copying is done once.
    pub fn instantiate(&self, directory: &str) -> Result<Vec<Resource>> {
        let copies = self.copies.get_or_init(|| self.make_copies()).as_ref().map_err(Clone::clone)?;
        Ok(copies.iter().map(|copy| copy.clone().with_path(path::join(directory, copy.file()))).collect())
    }

    fn make_copies(&self) -> Result<Vec<Resource>> {
        let mut copies = Vec::new();
        for resource in &self.package.resources {
            if resource.identity().group() == "kustomize.config.k8s.io" {
                return Err(resource.error(
                    "a template cannot hold a Kustomization, since only resources are copied; \
                     build it first, with `kustomize build`, and keep the output as the template",
                ));
            }
            let mut file = self.package.file_of(resource).to_owned();
            if path::file_name(&file) == "Kptfile" {
                file = path::join(path::directory(&file), Preparer::KPTFILE);
                if self.package.resources.iter().any(|other| self.package.file_of(other) == file) {
                    continue;
                }
            }
            let mut copy = copy_for_merge(&package::without_state(resource)?)?;
            // One that is to be renamed is a source for the template's own merges.
            if resource.annotation(RENAME)?.is_none() {
                copy = package::named_as_state(copy)?;
            }
            copies.push(copy.with_path(file));
        }
        Ok(copies)
    }

    /// The Kptfiles whose pipelines kpt runs in the template itself.
    pub fn live_pipelines(&self) -> impl Iterator<Item = &Resource> {
        let is_live = |resource: &&Resource| {
            resource.path().map(path::file_name) == Some("Kptfile") && Preparer::has_pipeline(resource)
        };
        self.package.resources.iter().filter(is_live)
    }
}

/// The `known` key that is a slip of the finger away from `key`, or is the same key of another kind.
pub fn nearest_key<'k>(key: &str, known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    let without_kind = |key: &str| key.split_once('.').map_or(key, |(_, rest)| rest).to_lowercase();
    let (name, ending) = (without_kind(key), format!(".{key}"));
    let most = if name.len() < 5 { 1 } else { 2 };
    let ranked = known.map(|known| {
        let distance =
            if known.ends_with(&ending) { 0 } else { strsim::osa_distance(&name, &without_kind(known)) };
        (distance, strsim::osa_distance(key, known), known)
    });
    ranked.min().filter(|(distance, ..)| *distance <= most).map(|(.., known)| known)
}
