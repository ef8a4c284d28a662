//! `sync/<site id>/`: the Flux Kustomizations that apply a site's directories one by one, in order.
//!
//! They follow from the site's objects and from the `after` that each output was shipped with.

pub mod bootstrap;
mod moves;

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use nephio::annotations::{DEPLOYMENT, SYNC};
use nephio::{Area, SyncTool};
use sdk::{Host, Report, Resource, Result, path};
use serde_json::{Value as Json, json};
use yaml::{Digest, Document, Node};

use self::moves::Moves;
use crate::model::Fleet;
use crate::objects::{SHARED, is_encrypted_file};
use crate::order::Order;
use crate::site::SiteState;

pub const DIRECTORY: &str = "sync";
/// The host's option that has the top directory of the Git repository. Flux takes its paths from there.
pub const REPOSITORY: &str = "repository";

const FLUX_VERSION: &str = "kustomize.toolkit.fluxcd.io/v1";
const FLUX_NAMESPACE: &str = "flux-system";
/// The name of the GitRepository or OCIRepository.
const SOURCE: &str = "fleet";
/// Flux puts a Kustomization's name into a label.
const LONGEST_NAME: usize = 63;

/// The objects in each directory that a cluster applies by itself, by that directory's name.
type Parts<'s> = BTreeMap<&'s str, Vec<&'s Resource>>;

pub fn directory_of(site: &str, fleet: &Fleet) -> String {
    path::join(&path::join(fleet.root(), DIRECTORY), site)
}

/// The site that kweave wrote this resource for, if it is one of `sync/` in the fleet at `root`.
pub fn site_of<'r>(resource: &'r Resource, root: &str) -> Option<&'r str> {
    let file = path::below(DIRECTORY, path::below(root, resource.file())?)?;
    resource.annotation(SYNC).ok()?.filter(|site| !site.is_empty() && path::below(site, file).is_some())
}

/// Brings the site's `sync` up to date with its objects. `before` are those that it had.
pub fn update(
    site: &mut SiteState,
    before: &[Resource],
    fleet: &Fleet,
    host: &Host,
    report: &mut Report,
) -> Result<()> {
    if fleet.settings.sync != Some(SyncTool::Flux) {
        site.sync.clear();
        return Ok(());
    }
    let (directory, (parts, outside)) = (directory_of(&site.id, fleet), parts_of(&site.objects, site, fleet));
    if let Some(object) = outside.filter(|_| !parts.is_empty()) {
        report.add(object.warning(format!(
            "it is in no deployment's directory, so no Kustomization in {DIRECTORY}/ applies it; make it a deployment"
        )));
    }
    let writer = Writer { site, root: root_in_repository(site, fleet, host), parts: &parts };
    let moves = Moves::of(site, &directory, &parts_of(before, site, fleet).0, &parts);
    let mut new = Vec::new();
    for (file, data) in writer.files(&moves) {
        let resource = Resource::new(Document::new(&data.into())?)?.annotated(&[(SYNC, Some(&site.id))])?;
        let resource = resource.with_path(path::join(&directory, &file));
        let is_same =
            |old: &&Resource| old.file() == resource.file() && old.identity() == resource.identity();
        new.push(
            site.sync.iter().find(is_same).map_or(Ok(resource.clone()), |old| old.replaced_by(&resource))?,
        );
    }
    site.sync = new;
    Ok(())
}

/// Also gives the first object that is in none of them.
fn parts_of<'s>(
    objects: &'s [Resource],
    site: &SiteState,
    fleet: &Fleet,
) -> (Parts<'s>, Option<&'s Resource>) {
    let (directory, mut parts) = (fleet.directory_of(Area::Clusters, &site.id), Parts::new());
    for object in objects {
        let file = path::below(&directory, object.file()).unwrap_or_default();
        parts.entry(file.split_once('/').map_or("", |(name, _)| name)).or_default().push(object);
    }
    let is_foreign = |name: &&str, objects: &mut Vec<&Resource>| {
        // An encrypted file names no owner.
        let is_ours = |object: &&Resource| object.is_encrypted() || object.annotation(DEPLOYMENT) != Ok(None);
        name.is_empty() || !objects.iter().any(is_ours)
    };
    let foreign: Vec<_> = parts.extract_if(.., is_foreign).flat_map(|(_, objects)| objects).collect();
    (parts, foreign.first().copied())
}

/// The fleet's directory, from the top of its repository. A function is not told that, and neither is a
/// run on a copy without Git, so they keep what the site's files say.
fn root_in_repository(site: &SiteState, fleet: &Fleet, host: &Host) -> String {
    let told = host.override_of::<PathBuf>(REPOSITORY).and_then(|top| {
        let names = host.directory.strip_prefix(top).ok()?.iter().map(|name| name.to_string_lossy());
        Some(Vec::from_iter(names).join("/"))
    });
    let below_root = format!("/{}/{}/", Area::Clusters.directory(), site.id);
    let stored = |old: &Resource| {
        let (root, _) = old.root().text_at(&["spec", "path"]).ok()??.rsplit_once(&below_root)?;
        Some(path::clean(root))
    };
    told.or_else(|| site.sync.iter().find_map(stored)).unwrap_or_else(|| fleet.root().into())
}

/// The name of the Kustomization for a directory of a site. It must never change: Flux deletes the
/// objects of a Kustomization that is gone.
fn name_for(part: &str) -> String {
    let wanted = format!("kweave-{part}");
    let name = as_label(&wanted);
    if name == wanted && name.len() <= LONGEST_NAME {
        return name;
    }
    let digits = Digest::of_text(part).short(8);
    format!("{}-{digits}", &name[..name.len().min(LONGEST_NAME - digits.len() - 1)])
}

/// In lower case, with `-` for whatever is no letter or digit, and not at either end.
fn as_label(text: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    text.chars().map(allowed).collect::<String>().trim_matches('-').into()
}

/// A Kustomization that applies and prunes `directory`, which is a path from the top of the repository.
fn kustomization(name: &str, directory: &str, source_kind: &str) -> Json {
    json!({
        "apiVersion": FLUX_VERSION,
        "kind": "Kustomization",
        "metadata": {"name": name, "namespace": FLUX_NAMESPACE},
        "spec": {
            "sourceRef": {"kind": source_kind, "name": SOURCE},
            "path": format!("./{directory}"),
            "interval": "10m",
            "retryInterval": "1m",
            "timeout": "5m",
            "prune": true,
        },
    })
}

/// A Kustomization's `decryption` for these objects, if they need any. A cloud's key service needs no Secret.
fn decryption<'r>(objects: impl IntoIterator<Item = &'r Resource>) -> Option<Json> {
    let (mut is_needed, mut has_age, mut has_pgp) = (false, false, false);
    for object in objects {
        if object.is_encrypted() {
            let has =
                |keys| matches!(object.root().at(&["sops", keys]), Ok(Some(found)) if !found.is_empty());
            (is_needed, has_age, has_pgp) = (true, has_age || has("age"), has_pgp || has("pgp"));
        }
        for file in encrypted_values(object) {
            let has = |armour| file.contains(&format!("-----BEGIN {armour}"));
            (is_needed, has_age, has_pgp) = (true, has_age || has("AGE"), has_pgp || has("PGP"));
        }
    }
    match (is_needed, has_age, has_pgp) {
        (false, ..) => None,
        (_, true, _) => Some(json!({"provider": "sops", "secretRef": {"name": "sops-age"}})),
        (_, _, true) => Some(json!({"provider": "sops", "secretRef": {"name": "sops-gpg"}})),
        _ => Some(json!({"provider": "sops"})),
    }
}

/// Flux also decrypts a whole file that is a value in a Secret's `data`.
fn encrypted_values(object: &Resource) -> impl Iterator<Item = String> {
    let data = if object.is("", "Secret") { object.root().get("data").ok().flatten() } else { None };
    let decoded =
        |value: Node| String::from_utf8(base64::prelude::BASE64_STANDARD.decode(value.text()?).ok()?).ok();
    let values = data.into_iter().flat_map(Node::entries).filter_map(move |entry| decoded(entry.value));
    values.filter(|text| is_encrypted_file(text))
}

/// Whether it is ready whatever else the cluster runs.
fn is_ready_by_itself(object: &Resource) -> bool {
    let identity = object.identity();
    let is_running = ["apps", "batch", "apiregistration.k8s.io"].contains(&identity.group())
        || ["Pod", "PersistentVolumeClaim", "Service", "PodDisruptionBudget"]
            .contains(&identity.kind.as_str());
    identity.is_built_in() && !is_running
}

struct Writer<'a> {
    site: &'a SiteState,
    /// The fleet's directory in its repository.
    root: String,
    parts: &'a Parts<'a>,
}

impl Writer<'_> {
    /// The site's resources, each with its file in `sync/<site id>/`.
    fn files(&self, moves: &Moves) -> Vec<(String, Json)> {
        let order = Order::of(self.site.record.as_ref());
        let emptied = moves.givers().filter(|giver| !self.parts.contains_key(giver));
        let mut files = Vec::new();
        for part in self.parts.keys().copied().chain(emptied) {
            let data = match self.parts.get(part) {
                Some(objects) => self.applying(part, objects, &order, moves),
                None => self.kustomization(
                    part,
                    &path::join(&self.own(DIRECTORY), &moves::directory_of(part)),
                    [],
                ),
            };
            files.push((format!("{}.yaml", name_for(part)), data));
        }
        files.extend(moves.files(&Vec::from_iter(files.iter().map(|(file, _)| file.clone())), self.parts));
        files
    }

    /// The site's directory in one of the fleet's, from the top of the repository.
    fn own(&self, directory: &str) -> String {
        path::join(&path::join(&self.root, directory), &self.site.id)
    }

    fn kustomization<'n>(
        &self,
        part: &str,
        directory: &str,
        needs: impl IntoIterator<Item = &'n str>,
    ) -> Json {
        let mut data = kustomization(&name_for(part), directory, "GitRepository");
        // The list is there even if it is empty, because the cluster's own Kustomization adds itself to it.
        data["spec"]["dependsOn"] = needs.into_iter().map(|need| json!({"name": name_for(need)})).collect();
        data
    }

    fn applying(&self, part: &str, objects: &[&Resource], order: &Order, moves: &Moves) -> Json {
        // A deployment whose every object is shared has no directory, and passes its own needs on.
        let is_applied = |name: &str| self.parts.contains_key(name);
        let needs = [SHARED].into_iter().chain(order.before(part, is_applied));
        let directory = path::join(&self.own(Area::Clusters.directory()), part);
        let mut data =
            self.kustomization(part, &directory, needs.filter(|need| *need != part && is_applied(need)));
        let spec = &mut data["spec"];
        // Every deployment waits for what is shared, so that must not wait for a deployment in turn.
        spec["wait"] = (part != SHARED || objects.iter().copied().all(is_ready_by_itself)).into();
        if let Some(decryption) = decryption(objects.iter().copied()) {
            spec["decryption"] = decryption;
        }
        if moves.givers().any(|giver| giver == part) {
            let to_root = "../".repeat(self.site.id.split('/').count() + 2);
            spec["components"] =
                json!([format!("{to_root}{DIRECTORY}/{}/{}", self.site.id, moves::directory_of(part))]);
        }
        data
    }
}
