//! Recognises a kustomization and its patches, which look like resources and are parts of a build.

use foldhash::HashSet;
use yaml::Node;

use super::{Identity, Resource, path};

impl Identity {
    pub fn is_kustomization(&self) -> bool {
        self.group() == "kustomize.config.k8s.io"
    }
}

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Such a file needs no `apiVersion`.
pub fn is_kustomization_file(file: &str) -> bool {
    FILE_NAMES.contains(&path::file_name(file))
}

/// The files that the kustomization in `file` lists as patches.
pub fn patch_files(kustomization: Node, file: &str) -> Vec<String> {
    let list = |key| kustomization.get(key).ok().flatten().into_iter().flat_map(Node::items);
    let entries = list("patches").chain(list("patchesStrategicMerge")).chain(list("patchesJson6902"));
    let named = entries.filter_map(|entry| entry.text().or(entry.text_at(&["path"]).ok()?));
    named.filter_map(|patch| path::resolve(path::directory(file), patch)).collect()
}

/// Marks the resources in `files`, and in those that the kustomizations among them list.
pub fn mark_patches(resources: &mut [Resource], mut files: Vec<String>) {
    for kustomization in resources.iter().filter(|resource| resource.identity().is_kustomization()) {
        files.extend(patch_files(kustomization.root(), kustomization.file()));
    }
    if files.is_empty() {
        return;
    }
    let files: HashSet<_> = files.into_iter().collect();
    for resource in resources {
        resource.is_patch = files.contains(resource.file());
    }
}
