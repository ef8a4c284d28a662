//! Traces a deployment's fields through the history, to tell what Git has mixed from what a person wrote.
//!
//! A merge can leave one branch's records beside data from both. Such data match no digest, just as
//! a hand edit does not. But each of their fields comes from a revision in which kweave generated
//! it, by a step that Git takes. A field that cannot be traced like that counts as edited.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;
use nephio::annotations::PREPARED_DIGEST;

use super::deployments::packages_at;
use super::fields::{Field, Fields};
use super::{ByDirectory, History, Origin};
use crate::Package;

/// How many revisions one run reads.
const MOST_REVISIONS: usize = 100;

/// A deployment in one revision.
#[derive(Default)]
struct Version {
    fields: Fields,
    /// The digest of the data that it was generated with.
    record: Option<String>,
    is_edited_or_mixed: bool,
}

/// The fields that a person may have set or removed. `None` stands for all.
type Edits = Option<Rc<BTreeSet<Field>>>;

/// One of the versions that another was made from.
struct Source {
    version: Rc<Version>,
    edits: Edits,
}

pub struct Lineage<'a> {
    history: &'a dyn History,
    area: &'a str,
    directories: BTreeSet<String>,
    /// By revision.
    versions: HashMap<String, ByDirectory<Rc<Version>>>,
    origins: HashMap<Option<String>, Rc<[Origin]>>,
    /// By revision and directory.
    edits: HashMap<(String, String), Edits>,
}

impl Version {
    fn of(package: &Package) -> Self {
        let fields = Fields::of(package);
        Self {
            is_edited_or_mixed: fields.is_err() || !package.is_as_generated(),
            fields: fields.unwrap_or_default(),
            record: package.recorded(PREPARED_DIGEST).ok().flatten().map(Into::into),
        }
    }
}

impl Source {
    /// Whether it has the field as `result` has it.
    fn gives(&self, field: &Field, result: &Version) -> bool {
        self.version.fields.agrees_with(&result.fields, field)
    }

    fn gives_edit(&self, field: &Field, result: &Version) -> bool {
        self.gives(field, result) && self.edits.as_ref().is_none_or(|edits| edits.contains(field))
    }
}

impl<'a> Lineage<'a> {
    pub fn new(history: &'a dyn History, area: &'a str) -> Self {
        let (directories, versions, origins, edits) = Default::default();
        Self { history, area, directories, versions, origins, edits }
    }

    /// Not outside a repository, nor before its first commit.
    pub fn exists(&mut self) -> bool {
        !self.origins(None).is_empty()
    }

    /// Names the deployments that will be asked about, so that each revision is read once.
    pub fn follow(&mut self, directories: BTreeSet<String>) {
        self.directories = directories;
    }

    /// Whether a deployment on disk, which has no conflict, is wholly kweave's and Git's work.
    pub fn is_unedited(&mut self, package: &Package) -> bool {
        let origins = self.origins(None);
        self.fewest_edits(&Version::of(package), &package.directory, &origins)
            .is_some_and(|edits| edits.is_empty())
    }

    /// The same for a deployment whose conflicts are resolved for one side, or `None` if the history
    /// knows of no merge. No render has run since Git left those, so any field may be either branch's.
    pub fn is_unedited_side(&mut self, side: &Package) -> Option<bool> {
        let (version, pending) = (Version::of(side), self.origins(None));
        if !version.is_edited_or_mixed {
            return Some(true);
        }
        let is_committed = pending.iter().all(|origin| origin.theirs.is_none());
        let origins = if is_committed { self.origins(Some("HEAD")) } else { pending };
        let merge = origins.iter().find(|origin| origin.theirs.is_some())?;
        let [ours, theirs] = self.sources(merge, &side.directory)?;
        Some(edits_after_merge(&version, &ours, &theirs, |_| true).is_empty())
    }

    fn fewest_edits(&mut self, version: &Version, directory: &str, origins: &[Origin]) -> Edits {
        let mut fewest: Edits = None;
        for origin in origins {
            let Some([ours, theirs]) = self.sources(origin, directory) else { continue };
            let bases: Vec<_> =
                origin.bases.iter().filter_map(|base| self.version(base, directory)).collect();
            for (kept, other) in [(&ours, &theirs), (&theirs, &ours)] {
                // With another record, a render has written it since, and any difference is a person's.
                if kept.version.record != version.record {
                    continue;
                }
                // Git settles every conflict for one side, whose record it has kept. It takes a field
                // from the other side only if the first has left that field as it was.
                let was_left = |field: &Field| {
                    bases.iter().any(|base| base.fields.agrees_with(&kept.version.fields, field))
                };
                let edits = edits_after_merge(version, kept, other, was_left);
                if fewest.as_ref().is_none_or(|fewest| edits.len() < fewest.len()) {
                    fewest = Some(edits.into());
                }
            }
            if fewest.as_ref().is_some_and(|edits| edits.is_empty()) {
                break;
            }
        }
        fewest
    }

    /// Ours and theirs. Where nothing was merged, they are the same.
    fn sources(&mut self, origin: &Origin, directory: &str) -> Option<[Source; 2]> {
        let theirs = origin.theirs.as_ref().unwrap_or(&origin.ours);
        Some([self.source(&origin.ours, directory)?, self.source(theirs, directory)?])
    }

    fn source(&mut self, revision: &str, directory: &str) -> Option<Source> {
        let version = self.version(revision, directory)?;
        if !version.is_edited_or_mixed {
            return Some(Source { version, edits: Some(Rc::default()) });
        }
        let key = (revision.to_owned(), directory.to_owned());
        if !self.edits.contains_key(&key) {
            // A rebased commit and its original each look like the other's origin.
            self.edits.insert(key.clone(), None);
            let origins = self.origins(Some(revision));
            let edits = self.fewest_edits(&version, directory, &origins);
            self.edits.insert(key.clone(), edits);
        }
        Some(Source { version, edits: self.edits[&key].clone() })
    }

    /// An empty one if the revision lacks the deployment. `None` once enough revisions have been read.
    fn version(&mut self, revision: &str, directory: &str) -> Option<Rc<Version>> {
        if !self.versions.contains_key(revision) && self.versions.len() < MOST_REVISIONS {
            let packages = packages_at(self.history, revision, self.area, &self.directories);
            let versions = yaml::parallel::map(packages, |(found, package)| (found, Version::of(&package)));
            let versions = versions.into_iter().map(|(found, version)| (found, Rc::new(version)));
            self.versions.insert(revision.into(), versions.collect());
        }
        Some(self.versions.get(revision)?.get(directory).cloned().unwrap_or_default())
    }

    fn origins(&mut self, revision: Option<&str>) -> Rc<[Origin]> {
        let entry = self.origins.entry(revision.map(Into::into));
        entry.or_insert_with(|| self.history.origins(revision, self.area).into()).clone()
    }
}

/// The fields of `result` that are a hand edit of either source, or that come from neither.
fn edits_after_merge(
    result: &Version,
    first: &Source,
    second: &Source,
    may_be_of_second: impl Fn(&Field) -> bool,
) -> BTreeSet<Field> {
    let mut fields = Fields::union([&result.fields, &first.version.fields, &second.version.fields]);
    fields.retain(|field| {
        let is_traced =
            first.gives(field, result) || (may_be_of_second(field) && second.gives(field, result));
        !is_traced || first.gives_edit(field, result) || second.gives_edit(field, result)
    });
    fields
}
