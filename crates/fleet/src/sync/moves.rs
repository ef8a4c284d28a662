//! Keeps Flux from deleting an object that has moved to another directory of its site.
//!
//! A Kustomization deletes what it no longer lists, unless another has applied that object since. Which of
//! the two runs first is chance. So the one that gave the object away goes on listing it, as a stub that
//! Flux is told not to apply. A cluster may be any number of commits behind, so the stub stays for as long
//! as the site has the object.

use std::collections::BTreeMap;

use foldhash::HashMap;
use sdk::{Resource, path};
use serde_json::{Value as Json, json};

use super::Parts;
use crate::objects::{Key, key_of};
use crate::site::SiteState;

const DIRECTORY: &str = "moved";
const STUBS_FILE: &str = "stubs.yaml";
const APPLY_POLICY: &str = "kustomize.toolkit.fluxcd.io/ssa";

/// By the name of the directory that they have left: the objects as they are now.
pub struct Moves<'s>(BTreeMap<&'s str, BTreeMap<Key<'s>, &'s Resource>>);

/// Where a giver's stubs are, from `sync/<site id>/`.
pub fn directory_of(giver: &str) -> String {
    path::join(DIRECTORY, giver)
}

impl<'s> Moves<'s> {
    /// Those that the site's stubs in `directory` speak of, and those from `before` to `now`.
    pub fn of(site: &'s SiteState, directory: &str, before: &Parts<'s>, now: &Parts<'s>) -> Self {
        let mut moves = BTreeMap::<_, BTreeMap<_, _>>::new();
        // No Kustomization has applied anything yet.
        if site.sync.is_empty() {
            return Self(moves);
        }
        let listed = |parts: &Parts<'s>| -> Vec<(&'s str, &'s Resource)> {
            parts.iter().flat_map(|(part, objects)| objects.iter().map(|object| (*part, *object))).collect()
        };
        let places: HashMap<_, _> = listed(now)
            .into_iter()
            .map(|(part, object)| (key_of(object.identity()), (part, object)))
            .collect();
        let moved = path::join(directory, DIRECTORY);
        let stubs = site.sync.iter().filter_map(|stub| {
            let (giver, file) = path::below(&moved, stub.file())?.split_once('/')?;
            (file == STUBS_FILE).then_some((giver, stub))
        });
        for (giver, old) in stubs.chain(listed(before)) {
            let has_it = |object: &&Resource| key_of(object.identity()) == key_of(old.identity());
            if let Some((key, (part, object))) = places.get_key_value(&key_of(old.identity()))
                && *part != giver
                && !now.get(giver).is_some_and(|own| own.iter().any(has_it))
            {
                moves.entry(giver).or_default().insert(*key, *object);
            }
        }
        Self(moves)
    }

    pub fn givers(&self) -> impl Iterator<Item = &'s str> {
        self.0.keys().copied()
    }

    /// The stubs and what lists them, each with its file in `sync/<site id>/`. `others` are the files of the Kustomizations.
    pub fn files(&self, others: &[String], parts: &Parts) -> Vec<(String, Json)> {
        let recipe = |version: &str, kind: &str, resources: Json| {
            let version = format!("kustomize.config.k8s.io/{version}");
            json!({"apiVersion": version, "kind": kind, "metadata": {"name": "sync"}, "resources": resources})
        };
        let mut files = Vec::new();
        for (giver, objects) in &self.0 {
            let file = |name| path::join(&directory_of(giver), name);
            files.extend(objects.values().map(|object| (file(STUBS_FILE), stub(object))));
            if parts.contains_key(giver) {
                files
                    .push((file("kustomization.yaml"), recipe("v1alpha1", "Component", json!([STUBS_FILE]))));
            }
        }
        // Without a list, the cluster's own Kustomization would take the stubs too.
        if !files.is_empty() {
            files.push(("kustomization.yaml".into(), recipe("v1beta1", "Kustomization", others.into())));
        }
        files
    }
}

fn stub(object: &Resource) -> Json {
    let identity = object.identity();
    let mut stub = json!({"apiVersion": &*identity.api_version, "kind": &*identity.kind, "metadata": {"name": &*identity.name}});
    if !identity.namespace.is_empty() {
        stub["metadata"]["namespace"] = identity.namespace.as_str().into();
    }
    // Flux applies these first, and waits until they exist. On a new cluster the giver must create them,
    // since the deployment that has them now may come after it.
    let is_awaited =
        identity.is("rbac.authorization.k8s.io", "ClusterRole") || identity.kind.ends_with("Class");
    if is_awaited && !object.is_encrypted() {
        let metadata = stub["metadata"].take();
        stub = object.root().to_json();
        stub["metadata"] = metadata;
        stub["metadata"]["annotations"] = json!({APPLY_POLICY: "IfNotPresent"});
    } else {
        stub["metadata"]["annotations"] = json!({APPLY_POLICY: "Ignore"});
    }
    stub
}
