//! What the kustomizations say of the files around them: which are resources, which are patches, and
//! what a build may yet add to a resource.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use foldhash::{HashMap, HashSet};
use sdk::{kustomize, read_file};
use yaml::{Document, Node, Stream, parallel};

#[derive(Default)]
pub struct Kustomizations {
    /// By directory.
    all: HashMap<PathBuf, Kustomization>,
    /// By a file or directory: the directories of the kustomizations that list it as a resource.
    listed_by: HashMap<PathBuf, Vec<PathBuf>>,
    patches: HashSet<PathBuf>,
    /// The kustomizations themselves, and what their generators and transformers read.
    inputs: HashSet<PathBuf>,
}

struct Kustomization {
    document: Document,
    components: Vec<PathBuf>,
    /// The files of its patches, replacements and transformers.
    amendments: Vec<PathBuf>,
}

fn list<'a>(node: Node<'a>, key: &str) -> impl Iterator<Item = Node<'a>> + use<'a> {
    node.get(key).ok().flatten().into_iter().flat_map(Node::items)
}

fn resolve(directory: &Path, relative: &str) -> PathBuf {
    let mut resolved = directory.to_owned();
    for component in Path::new(relative).components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    resolved
}

impl Kustomizations {
    /// Those among `files`, and those above the `named` paths. One that cannot be read says nothing.
    pub(super) fn around(files: &[PathBuf], named: &[PathBuf]) -> Self {
        let above: BTreeSet<_> = named.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        let above =
            above.into_iter().flat_map(|directory| kustomize::FILE_NAMES.map(|name| directory.join(name)));
        let among = files.iter().filter(|file| kustomize::FILE_NAMES.iter().any(|name| file.ends_with(name)));
        let read = parallel::map(BTreeSet::from_iter(among.cloned().chain(above)), |file| {
            let documents = Stream::parse(read_file(&file).ok()?).ok()?.documents;
            Some((documents.into_iter().find(|document| document.root().is_mapping())?, file))
        });
        let mut this = Self::default();
        read.into_iter().flatten().for_each(|(document, file)| this.add(document, file));
        this
    }

    fn add(&mut self, document: Document, file: PathBuf) {
        let (root, directory) = (document.root(), file.parent().unwrap_or(&file).to_owned());
        // Flux's own Kustomization is often saved under this name too.
        if matches!(root.get("spec"), Ok(Some(_))) {
            return;
        }
        let paths = |keys: &[&str]| -> Vec<_> {
            let entries = keys.iter().flat_map(|key| list(root, key));
            let named = entries.filter_map(|entry| entry.text().or(entry.text_at(&["path"]).ok()?));
            named.map(|path| resolve(&directory, path)).collect()
        };
        for resource in paths(&["resources", "bases", "components"]) {
            self.listed_by.entry(resource).or_default().push(directory.clone());
        }
        let patches = paths(&["patches", "patchesStrategicMerge", "patchesJson6902"]);
        let configs =
            paths(&["replacements", "transformers", "generators", "validators", "configurations", "crds"]);
        let generators = list(root, "configMapGenerator").chain(list(root, "secretGenerator"));
        let data = generators.flat_map(|generator| list(generator, "files")).filter_map(Node::text);
        self.inputs
            .extend(data.map(|source| resolve(&directory, source.rsplit('=').next().unwrap_or(source))));
        self.inputs.extend(configs.iter().cloned().chain([file]));
        self.patches.extend(patches.iter().cloned());
        let (components, amendments) = (paths(&["components"]), [patches, configs].concat());
        self.all.insert(directory, Kustomization { document, components, amendments });
    }

    pub fn lists_as_resource(&self, file: &Path) -> bool {
        self.listed_by.contains_key(file)
    }

    pub(super) fn lists_as_patch(&self, file: &Path) -> bool {
        self.patches.contains(file)
    }

    pub(super) fn lists_as_input(&self, file: &Path) -> bool {
        self.inputs.contains(file)
    }

    /// The directories of those that list this file or directory.
    pub fn listing(&self, path: &Path) -> &[PathBuf] {
        self.listed_by.get(path).map_or(&[], Vec::as_slice)
    }

    /// The namespaces that the builds of a file give its resources. `None` stands for a build that sets none.
    pub fn namespaces_of(&self, file: &Path) -> BTreeSet<Option<&str>> {
        let (mut found, mut seen, mut open) = (BTreeSet::new(), HashSet::default(), vec![(file, None)]);
        while let Some((path, namespace)) = open.pop() {
            if self.listing(path).is_empty() {
                found.insert(namespace);
            }
            for directory in self.listing(path) {
                let own = self.all[directory].document.root().text_at(&["namespace"]).ok().flatten();
                let next = (directory.as_path(), own.filter(|own| !own.is_empty()).or(namespace));
                open.extend(seen.insert(next).then_some(next));
            }
        }
        if found.is_empty() { BTreeSet::from([None]) } else { found }
    }

    /// Whether something that builds on `file` names this field, and so may give it to a resource there.
    pub fn may_add(&self, file: &Path, field: &str) -> bool {
        let names_it =
            |text: &str| text.split(|next: char| !next.is_alphanumeric()).any(|word| word == field);
        let (mut seen, mut open) = (HashSet::default(), Vec::from_iter(self.listing(file)));
        while let Some(directory) = open.pop() {
            let Some(found) = self.all.get(directory).filter(|_| seen.insert(directory)) else { continue };
            let root = found.document.root();
            let sets_selectors = matches!(root.get("commonLabels"), Ok(Some(_)))
                || list(root, "labels")
                    .any(|labels| labels.text_at(&["includeSelectors"]) == Ok(Some("true")));
            let inline = ["patches", "patchesStrategicMerge", "patchesJson6902", "replacements"]
                .map(|key| list(root, key));
            let mut inline =
                inline.into_iter().flatten().map(|entry| entry.to_json().to_string().replace("\\n", " "));
            let mut files = found.amendments.iter().filter_map(|file| std::fs::read_to_string(file).ok());
            let sets_namespaces = matches!(root.get("namespace"), Ok(Some(_)));
            if (sets_selectors && field == "selector")
                || (sets_namespaces && field == "namespace")
                || inline.any(|text| names_it(&text))
                || files.any(|text| names_it(&text))
            {
                return true;
            }
            open.extend(self.listing(directory).iter().chain(&found.components));
        }
        false
    }
}
