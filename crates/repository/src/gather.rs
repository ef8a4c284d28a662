//! Reads the named paths, and then whatever they are built from or may change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashSet;
use indicatif::ProgressBar;
use kweave_images::discovery::{CHART_FILE, Scope};
use sdk::{Finding, Report, kustomize, path};
use yaml::parallel;

use crate::file::{File, Reader};
use crate::paths::{Paths, common, relative};
use crate::walk::{self, Choice, Excluded, Listed};
use crate::{Search, archives, roles};

pub struct Gathered {
    /// The directory that holds them all.
    pub top: PathBuf,
    /// Sorted by their paths from there.
    pub files: Vec<File>,
}

/// What is wrong with the listing goes into the report, with paths from the root of `paths`.
pub fn gather(
    paths: &Paths,
    search: &Search,
    is_editing: bool,
    progress: &ProgressBar,
    report: &mut Report,
) -> Result<Gathered> {
    let named = walk::list(paths, &search.excluded, report)?;
    let mut top = paths.top();
    loop {
        let reader = Reader { root: &top, searcher: &search.searcher, is_editing, progress };
        let mut gathering = Gathering::new(paths, search, &reader)?;
        let root = relative(&top, &paths.root);
        gathering
            .add(named.iter().map(|file| Listed { path: path::join(&root, &file.path), ..file.clone() }));
        match gathering.follow_links()? {
            Some(higher) => top = higher,
            None => {
                let (listed, files): (Vec<_>, Vec<_>) = gathering.files.into_values().unzip();
                let mut files = roles::read_claimed(&listed, files, &reader);
                files.append(&mut gathering.broken_archives);
                files.sort_by(|first, second| first.source.file.cmp(&second.source.file));
                return Ok(Gathered { top, files });
            }
        }
    }
}

struct Gathering<'g> {
    paths: &'g Paths,
    reader: &'g Reader<'g>,
    /// The patterns of `--exclude`, from the root of the paths and from the top.
    excluded: [Excluded; 2],
    /// A file that is no YAML is read only once another gives it a role. It is large, and moves often.
    files: BTreeMap<String, (Listed, Option<Box<File>>)>,
    charts: HashSet<String>,
    broken_archives: Vec<File>,
    /// The paths that the files read so far name, and that have not been looked at.
    links: Vec<String>,
    needs_repository: bool,
}

impl<'g> Gathering<'g> {
    fn new(paths: &'g Paths, search: &Search, reader: &'g Reader<'g>) -> Result<Self> {
        let whole = Paths::new(&[reader.root.into()])?;
        Ok(Self {
            paths,
            reader,
            excluded: [Excluded::new(&search.excluded, paths)?, Excluded::new(&search.excluded, &whole)?],
            files: BTreeMap::new(),
            charts: HashSet::default(),
            broken_archives: Vec::new(),
            links: Vec::new(),
            // An edit may reach whatever builds on the paths, and that can be anywhere.
            needs_repository: reader.is_editing,
        })
    }

    fn add(&mut self, listed: impl IntoIterator<Item = Listed>) {
        let mut new: Vec<_> =
            listed.into_iter().filter(|file| !self.files.contains_key(&file.path)).collect();
        let charts = new.iter().filter(|file| path::file_name(&file.path) == CHART_FILE);
        let archives: Vec<_> = charts
            .flat_map(|chart| archives::of_chart(self.reader.root, path::directory(&chart.path)))
            .map(|archive| (archives::unpack(self.reader.root, &archive), archive))
            .collect();
        for (unpacked, archive) in archives {
            match unpacked {
                Ok(files) => {
                    let scope = self.scope_outside(&archive);
                    new.extend(files.into_iter().map(|file| Listed { scope, ..file }));
                }
                Err(error) => {
                    let fault = Finding::warning(format!("this archive is passed over: {error}"));
                    self.broken_archives.push(File::broken(&archive, fault));
                }
            }
        }
        let charts = new.iter().filter(|file| path::file_name(&file.path) == CHART_FILE);
        self.charts.extend(charts.map(|file| path::directory(&file.path).to_owned()));
        let read =
            parallel::map(&new, |file| roles::read_by_name(file, &self.charts, self.reader).map(Box::new));
        for (listed, file) in new.into_iter().zip(read) {
            if let Some(file) = file.as_ref().filter(|_| listed.unpacked.is_none()) {
                self.links.extend(file.source.linked_paths());
                self.needs_repository |= file.source.needs_repository();
            }
            self.files.insert(listed.path.clone(), (listed, file));
        }
    }

    fn scope_outside(&self, file: &str) -> Scope {
        let real = self.reader.root.join(file);
        if self.excluded.iter().any(|patterns| patterns.hides(&real, false)) {
            Scope::Excluded
        } else {
            Scope::Context
        }
    }

    fn add_context(&mut self, places: Vec<PathBuf>) -> Result<()> {
        let paths = Paths { root: self.reader.root.into(), named: places, prefix: String::new() };
        // Nobody asked for these files. One that matters and cannot be read is named by what links to it.
        let listed = walk::list(&paths, &[], &mut Report::default())?;
        let as_context =
            |file: Listed| Listed { choice: Choice::Found, scope: self.scope_outside(&file.path), ..file };
        self.add(Vec::from_iter(listed.into_iter().map(as_context)));
        Ok(())
    }

    fn has(&self, link: &str) -> bool {
        let has_file = |name: &str| self.files.contains_key(&path::join(link, name));
        self.files.contains_key(link)
            || has_file(CHART_FILE)
            || kustomize::FILE_NAMES.into_iter().any(has_file)
    }

    /// Gives a higher directory to start from, if a link leads above this one.
    fn follow_links(&mut self) -> Result<Option<PathBuf>> {
        let (root, repository) = (self.reader.root, self.paths.top());
        let mut has_repository = self.paths.named.contains(&repository) && self.excluded[0].is_empty();
        let mut seen = HashSet::default();
        loop {
            if self.needs_repository && !has_repository {
                has_repository = true;
                self.add_context(vec![repository.clone()])?;
            }
            let mut links = std::mem::take(&mut self.links);
            links.retain(|link| !self.has(link) && seen.insert(link.clone()));
            let mut places = Vec::new();
            for link in links {
                let Ok(real) = root.join(&link).canonicalize() else { continue };
                if !real.is_file() && !is_built(&real) {
                    continue;
                }
                if !link.starts_with("..") {
                    places.push(root.join(link));
                } else if !real.starts_with(root) {
                    return Ok(Some(common(root, &real).into()));
                } else if let Some(parent) = root.parent() {
                    return Ok(Some(parent.into()));
                }
            }
            if places.is_empty() {
                return Ok(None);
            }
            self.add_context(places)?;
        }
    }
}

fn is_built(directory: &Path) -> bool {
    kustomize::FILE_NAMES.into_iter().chain([CHART_FILE]).any(|name| directory.join(name).is_file())
}
