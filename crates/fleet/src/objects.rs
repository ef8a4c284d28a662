//! The objects that a cluster gets, and the digests by which they are known again.

use std::collections::BTreeSet;
use std::sync::Arc;

use kweave_images::discovery::{Inventory, Role, Source};
use nephio::annotations::{self as marks, APPLY, DEPLOYMENT};
use nephio::{Kinds, PluginType, Settings};
use sdk::annotations::LOCAL_CONFIG;
use sdk::{GROUP, Identity, Resource, Result};
use yaml::Digest;

use crate::package::{Package, is_state};
use crate::{file_names, hints};

/// The directory of a site's Namespaces, CRDs and objects with several owners. It sorts first, so
/// `kubectl apply -R` creates them first.
pub const SHARED: &str = "00-shared";

#[derive(Clone)]
pub struct Object {
    /// A deployment's ID, or `<site id>/<plugin>` for what a schedule plugin added.
    pub owner: Arc<str>,
    /// From the owner's directory. `None` for a kept object that is in `00-shared`.
    pub file: Option<String>,
    pub resource: Resource,
    /// The digest of its data on the cluster, the owners aside.
    pub digest: Digest,
    /// Whether it is the last output of a deployment that waits.
    pub is_kept: bool,
    /// Whether it is spelt otherwise than in its deployment.
    pub is_respelt: bool,
}

/// What makes two objects the same one on a cluster: the group, kind, namespace and name.
pub type Key<'a> = (&'a str, &'a str, &'a str, &'a str);

pub fn key_of(identity: &Identity) -> Key<'_> {
    // The server ignores the namespace of a cluster-scoped object.
    let is_stray = !identity.namespace.is_empty() && identity.is_cluster_scoped();
    (identity.group(), &identity.kind, if is_stray { "" } else { &identity.namespace }, &identity.name)
}

/// Whether this text is a whole file that SOPS has encrypted and signed, in any of its formats.
pub fn is_encrypted_file(text: &str) -> bool {
    ["mac: ENC[", "\"mac\": \"ENC[", "\"mac\":\"ENC[", "sops_mac=ENC[", " = ENC["]
        .iter()
        .any(|mark| text.contains(mark))
        && text.contains("lastmodified")
}

pub(crate) fn is_left_off(annotation: &str) -> bool {
    marks::is_kweaves(annotation) || annotation == LOCAL_CONFIG
}

impl Object {
    pub fn new(owner: &Arc<str>, file: &str, mut resource: Resource) -> Result<Self> {
        // A real recipe, as a hand-written deployment may have, works only under its own name.
        let is_recipe = resource.identity().group() == "kustomize.config.k8s.io";
        let file =
            if is_recipe { file.into() } else { file_names::for_cluster(file, resource.is_encrypted()) };
        // kubectl reads a file that starts with a brace as JSON, whatever its name. SOPS signs the values
        // and their order, and not the style.
        if resource.root().is_in_flow_style() {
            resource = sdk::secrets::mark_as(&pipeline::in_block_style(&resource)?, &resource)?;
        }
        let digest = resource.digest_without(is_left_off);
        Ok(Self {
            owner: owner.clone(),
            file: Some(file),
            digest,
            resource,
            is_kept: false,
            is_respelt: false,
        })
    }

    /// Takes another spelling of the same object.
    pub fn respell(&mut self, resource: Resource) {
        (self.digest, self.is_respelt) = (resource.digest_without(is_left_off), true);
        self.resource = resource;
    }

    /// A copy without kweave's annotations, but for the one that names its `owners`.
    pub fn for_cluster(&self, owners: Option<&str>) -> Result<Resource> {
        // SOPS signs every field, so any edit would keep the file from being decrypted.
        if self.resource.is_encrypted() {
            return self.resource.copy();
        }
        let unwanted =
            self.resource.annotations()?.filter(|entry| is_left_off(entry.key) && entry.key != DEPLOYMENT);
        let edits: Vec<_> = unwanted.map(|entry| (entry.key, None)).chain([(DEPLOYMENT, owners)]).collect();
        self.resource.annotated(&edits)?.copy()
    }
}

/// Whether the resource goes to a cluster as it is.
pub fn is_object(resource: &Resource) -> Result<bool> {
    Ok(resource.get(&APPLY)? || !(resource.identity().is_intent() || resource.is_local()))
}

/// The digest of an object in `clusters/`, whoever owns it and whichever hints it has.
pub fn digest_of_output(output: &Resource) -> Digest {
    // An encrypted object arrives with all its annotations, since SOPS has signed them.
    if output.is_encrypted() {
        return output.digest_without(is_left_off);
    }
    hints::without(output).digest_without(|key| key == DEPLOYMENT)
}

/// The digest of a deployment's output, from those of its objects. One that is given twice counts once.
pub fn seal_of(digests: impl IntoIterator<Item = Digest>) -> Digest {
    Digest::of_all(foldhash::HashSet::from_iter(digests))
}

/// The digest of the resources that decide a deployment's objects. Unless a chart, a schedule
/// plugin or an override is involved, those are the objects, and this is their seal.
pub fn source_of(package: &Package, settings: &Settings) -> Result<Digest> {
    let has_chart = package.has_chart();
    let has_plugins = settings.plugins_of(PluginType::Schedule).next().is_some();
    let mut digests = Vec::new();
    for resource in package.resources.iter().filter(|resource| !is_state(resource)) {
        let identity = resource.identity();
        let may_shape_chart = identity.is_helm_chart() || identity.group() == GROUP || !identity.is_intent();
        if has_plugins || is_object(resource)? || (has_chart && may_shape_chart) {
            digests.push(resource.digest_without(is_left_off));
        }
    }
    Ok(seal_of(digests))
}

/// The images that these objects name. No secret is searched.
pub fn images_of<'r>(objects: impl IntoIterator<Item = &'r Resource>) -> BTreeSet<String> {
    let documents: Vec<_> = objects
        .into_iter()
        .filter(|object| !object.is("", "Secret"))
        .filter_map(|object| match sdk::secrets::Veiled::if_secret(object.document()) {
            Some(veiled) => veiled.to_document().ok(),
            None => Some(object.document().clone()),
        })
        .collect();
    let inventory = Inventory::new(vec![Source::of_documents("", &documents, &Role::Manifests)]);
    inventory.uses().iter().map(|used| used.image.to_string()).collect()
}
