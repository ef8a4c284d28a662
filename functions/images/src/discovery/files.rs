//! Finds the sources and builds that a path stands for.

use foldhash::HashMap;
use sdk::kustomize::is_kustomization_file;
use sdk::path;

use super::builds::Id;
use super::links::Link;
use super::source::Source;
use crate::patterns::matching_paths;

#[derive(Default)]
pub struct Files {
    /// Each source's path and number, sorted.
    by_path: Vec<(Box<str>, usize)>,
    kustomizations: HashMap<Box<str>, Id>,
}

impl Files {
    pub fn of(sources: &[Source]) -> Self {
        let mut files = Self::default();
        for (number, source) in sources.iter().enumerate() {
            files.by_path.push((source.file.as_str().into(), number));
            if is_kustomization_file(&source.file) && !source.builds.is_empty() {
                files.kustomizations.insert(path::directory(&source.file).into(), (number, 0));
            }
        }
        files.by_path.sort_unstable();
        files
    }

    pub fn kustomization_in(&self, directory: &str) -> Option<Id> {
        self.kustomizations.get(directory).copied()
    }

    /// In a function, each resource of a file is a source.
    pub fn named(&self, path: &str) -> impl Iterator<Item = usize> {
        self.starting_at(path)
            .take_while(move |(file, _)| **file == *path && !path.is_empty())
            .map(|found| found.1)
    }

    pub fn below(&self, directory: &str) -> impl Iterator<Item = usize> + use<'_> {
        let start = if directory.is_empty() { String::new() } else { format!("{directory}/") };
        self.starting_at(&start).take_while(move |(file, _)| file.starts_with(&start)).map(|found| found.1)
    }

    fn starting_at(&self, start: &str) -> std::slice::Iter<'_, (Box<str>, usize)> {
        self.by_path[self.by_path.partition_point(|(file, _)| **file < *start)..].iter()
    }

    pub fn has(&self, path: &str) -> bool {
        self.kustomizations.contains_key(path)
            || self.named(path).next().is_some()
            || self.below(path).next().is_some()
    }

    /// The file or directory that a link in `file` leads to. A deployer's path to the top of a repository
    /// says nothing about which repository that is, so it leads nowhere.
    pub fn follow(&self, link: &Link, file: &str) -> Option<String> {
        if matches!(link, Link::FromTop(path) if path::clean(path).is_empty()) {
            return None;
        }
        link.candidates(file).into_iter().rev().find(|candidate| self.has(candidate))
    }

    /// The sources of a link to values files, which may hold wildcards.
    pub fn matching(&self, link: &Link, file: &str) -> Vec<usize> {
        let found = link.candidates(file).into_iter().map(|pattern| {
            let places = matching_paths(&pattern, &self.by_path, |(path, _)| path);
            Vec::from_iter(places.into_iter().map(|place| self.by_path[place].1))
        });
        found.into_iter().find(|sources| !sources.is_empty()).unwrap_or_default()
    }
}
