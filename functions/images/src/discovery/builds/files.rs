//! Finds the sources and builds that a path in a kustomization stands for.

use foldhash::HashMap;
use sdk::kustomize::is_kustomization_file;
use sdk::path;

use super::Id;
use crate::discovery::source::Source;

pub struct Files<'s> {
    /// Each source's path and number, sorted.
    by_path: Vec<(&'s str, usize)>,
    kustomizations: HashMap<&'s str, Id>,
}

impl<'s> Files<'s> {
    pub fn of(sources: &'s [Source]) -> Self {
        let mut files = Self { by_path: Vec::new(), kustomizations: HashMap::default() };
        for (number, source) in sources.iter().enumerate() {
            files.by_path.push((&source.file, number));
            if is_kustomization_file(&source.file) && !source.builds.is_empty() {
                files.kustomizations.insert(path::directory(&source.file), (number, 0));
            }
        }
        files.by_path.sort_unstable();
        files
    }

    pub fn kustomization_in(&self, directory: &str) -> Option<Id> {
        self.kustomizations.get(directory).copied()
    }

    /// In a function, each resource of a file is a source.
    pub fn named(&self, path: &str) -> Vec<usize> {
        self.starting_at(path, |file| file == path && !path.is_empty())
    }

    pub fn below(&self, directory: &str) -> Vec<usize> {
        let start = if directory.is_empty() { String::new() } else { format!("{directory}/") };
        self.starting_at(&start, |file| file.starts_with(&start))
    }

    fn starting_at(&self, start: &str, goes_on: impl Fn(&str) -> bool) -> Vec<usize> {
        let first = self.by_path.partition_point(|(file, _)| *file < start);
        self.by_path[first..]
            .iter()
            .take_while(|(file, _)| goes_on(file))
            .map(|(_, number)| *number)
            .collect()
    }
}
