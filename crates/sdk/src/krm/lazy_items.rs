//! A ResourceList or a `List` whose items are read one at a time, as a stream's documents are.

use std::io::{self, Write};
use std::path::PathBuf;

use foldhash::HashSet;
use memchr::memmem::Finder;
use yaml::{Change, Document, LazyList, LazyStream, Piece};

use super::annotations::PACKAGE_PATH;
use super::resource::Head;
use super::resource_list::{Marks, add_results, common_directory};
use super::{Report, Resource, Result, kustomize};

pub struct LazyItems {
    pub list: LazyList,
    pub reader: ItemReader,
}

/// What one item's place depends on in the others. It is taken from their text, and checked as each is read.
pub struct ItemReader {
    is_resource_list: bool,
    /// Finds the annotation that names an item's package, if any item has it.
    package_key: Option<Finder<'static>>,
    /// The directory that holds every item's package.
    root: Option<String>,
    /// The files that the kustomizations among the items list as patches.
    patches: HashSet<String>,
}

const KUSTOMIZE: &str = "kustomize.config.k8s.io";

impl LazyItems {
    /// `None` unless the stream is such a list, and all around its items is in order.
    pub fn of(stream: &LazyStream) -> Option<Self> {
        let mut list = LazyList::cut(stream)?;
        let shell = list.shell();
        let identity = &Head::of_document(shell).ok()??.identity;
        let is_resource_list = identity.is("config.kubernetes.io", "ResourceList");
        // The shell's lines are not the input's, so an error that names one must come from the whole list.
        let [config, results] = shell.root().get_each(["functionConfig", "results"]).ok()?;
        let is_sound = config
            .is_none_or(|config| config.is_empty() || Resource::new(shell.part(config)).is_ok())
            && results.is_none_or(|results| results.is_null() || results.is_sequence());
        if !is_sound || !(is_resource_list || identity.kind == "List") {
            return None;
        }
        let [has_packages, has_kustomizations] =
            [PACKAGE_PATH, KUSTOMIZE].map(|word| is_resource_list && list.mentions(word));
        let package_key = has_packages.then(|| Finder::new(PACKAGE_PATH));
        let mut reader =
            ItemReader { is_resource_list, package_key, root: None, patches: HashSet::default() };
        reader.root =
            list.texts().filter_map(|text| reader.package_in(text)).reduce(common_directory).map(Into::into);
        if has_kustomizations {
            let patches = list.filter_map(0..list.count(), |piece| Some(reader.patches_of(&piece)));
            reader.patches = patches.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
        }
        Some(Self { list, reader })
    }

    pub fn is_resource_list(&self) -> bool {
        self.reader.is_resource_list
    }

    pub fn directory(&self) -> Option<PathBuf> {
        self.reader.root.as_ref().map(|root| PathBuf::from(format!("{root}/")))
    }

    pub fn function_config(&self) -> Option<Document> {
        let config =
            self.list.shell().root().get("functionConfig").ok()?.filter(|config| !config.is_empty())?;
        Some(self.list.shell().part(config))
    }

    /// What stands around the items, with the findings added to its results.
    pub fn shell_with(&self, report: &Report) -> Result<Document> {
        let shell = self.list.shell();
        match add_results(shell.root().get("results")?, &report.findings)? {
            Some(change) => Ok(shell.apply(&Change::entries([("results", change)]))?),
            None => Ok(shell.clone()),
        }
    }

    pub fn write(&self, shell: &Document, out: &mut dyn Write) -> io::Result<()> {
        self.list.write(shell, out)
    }
}

impl ItemReader {
    /// `None` if the item is anything but one ordinary resource. The whole list must then be parsed.
    pub fn resource(&self, piece: &Piece) -> Option<Resource> {
        let document = piece.document()?;
        let resource = Resource::alone(document.clone())?;
        if !self.is_resource_list {
            return Some(resource);
        }
        let marks = Marks::of(document.root());
        let is_unnoticed = resource.identity().is_kustomization() && !document.text().contains(KUSTOMIZE);
        if marks.package != self.package_in(document.text()) || is_unnoticed {
            return None;
        }
        let mut resource = marks.place(resource, 0, self.root.as_deref());
        resource.is_patch = !self.patches.is_empty() && self.patches.contains(resource.file());
        Some(resource)
    }

    /// The value of the annotation, if it is written in the simplest way.
    fn package_in<'t>(&self, text: &'t str) -> Option<&'t str> {
        let after_key = self.package_key.as_ref()?.find(text.as_bytes())? + PACKAGE_PATH.len();
        let value = text[after_key..].trim_start_matches(['"', ':', ' ']).trim_start_matches('\'');
        value.split(['"', '\'', '\r', '\n']).next()
    }

    fn patches_of(&self, piece: &Piece) -> Option<Vec<String>> {
        if !piece.original_text()?.contains(KUSTOMIZE) {
            return Some(Vec::new());
        }
        let item = self.resource(piece)?;
        Some(if item.identity().is_kustomization() {
            kustomize::patch_files(item.root(), item.file())
        } else {
            Vec::new()
        })
    }
}
