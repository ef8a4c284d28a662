//! From a site's approved deployments to the objects that its cluster applies.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use nephio::annotations::{self as marks, APPLY, DEPLOYMENT};
use nephio::{Area, Kinds, PluginType};
use sdk::annotations::LOCAL_CONFIG;
use sdk::{Report, Resource, Result, path};
use yaml::Digest;

use super::helm::Charts;
use super::{Scheduler, Site};
use crate::Package;
use crate::plugins::Call;

/// Where a schedule plugin sees the site's own resources.
const SITE_DIRECTORY: &str = "_site";

pub struct Object {
    /// A deployment's ID, or `<site id>/<plugin>` for what a schedule plugin added.
    pub owner: Arc<str>,
    /// From the owner's directory. `None` for a kept object that is in `00-shared`.
    pub file: Option<String>,
    pub resource: Resource,
    /// Of its data on the cluster, the owners aside.
    pub digest: Digest,
    /// Whether it is the last output of a deployment that waits.
    pub is_kept: bool,
}

pub fn is_left_off(annotation: &str) -> bool {
    marks::is_kweaves(annotation) || annotation == LOCAL_CONFIG
}

impl Object {
    fn new(owner: &Arc<str>, file: &str, resource: Resource) -> Self {
        // kpt must find no `Kptfile` here, and a JSON file cannot hold several objects.
        let json_stem = file.strip_suffix(".json").filter(|_| !resource.is_encrypted());
        let file = match json_stem.or(Some(file).filter(|file| path::file_name(file) == "Kptfile")) {
            Some(stem) => format!("{stem}.yaml"),
            None => file.into(),
        };
        Self {
            owner: owner.clone(),
            file: Some(file),
            digest: resource.digest_without(is_left_off),
            resource,
            is_kept: false,
        }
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
        let copy = self.resource.annotated(&edits)?.copy()?;
        // kubectl reads a file that starts with a brace as JSON, whatever its name.
        let mut lines =
            copy.document().text().lines().map(|line| line.trim_start_matches("---").trim_start());
        let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
        if first.is_some_and(|line| line.starts_with('{')) {
            pipeline::in_block_style(&copy)
        } else {
            Ok(copy)
        }
    }
}

/// Whether the resource goes to a cluster as it is.
pub fn is_object(resource: &Resource) -> Result<bool> {
    Ok(resource.get(&APPLY)? || !(resource.identity().is_intent() || resource.is_local()))
}

/// The objects among one owner's `resources`, whose paths are below `directory`.
fn of_resources(
    owner: &str,
    directory: &str,
    resources: &[Resource],
    helm: &Charts,
    report: &mut Report,
) -> Result<Vec<Object>> {
    let (owner, mut objects) = (Arc::from(owner), Vec::new());
    for resource in resources {
        let (identity, file) = (resource.identity(), resource.file());
        let file = path::below(directory, file).unwrap_or(file);
        if is_object(resource)? {
            if identity.is_namespace() && identity.name == "_" {
                report.add(resource.warning("no cluster accepts this placeholder; add a Namespace.workload.plugin.nephio.org to name it"));
            }
            objects.push(Object::new(&owner, file, resource.clone()));
        } else if identity.is_helm_chart() && !resource.is_local() {
            objects.extend(
                helm.objects(resource, resources, report)?
                    .into_iter()
                    .map(|made| Object::new(&owner, file, made)),
            );
        }
    }
    Ok(objects)
}

pub fn of_package(package: &Package, helm: &Charts, report: &mut Report) -> Result<Vec<Object>> {
    of_resources(&package.id, &package.directory, &package.resources, helm, report)
}

/// Where Helm would have to run: each HelmChart stands for its objects.
pub fn with_unrendered_charts(package: &Package) -> Result<Vec<Object>> {
    let (owner, mut objects) = (Arc::from(&*package.id), Vec::new());
    for resource in &package.resources {
        if is_object(resource)? || (resource.identity().is_helm_chart() && !resource.is_local()) {
            objects.push(Object::new(&owner, package.file_of(resource), resource.clone()));
        }
    }
    Ok(objects)
}

impl Scheduler<'_> {
    /// Those of the deployments that are scheduled, through the site's schedule plugins.
    pub(super) fn objects_of(&self, site: &Site, report: &mut Report) -> Result<Vec<Object>> {
        let packages: Vec<_> = site
            .members
            .iter()
            .filter(|member| member.standing.is_scheduled())
            .map(|member| member.package)
            .collect();
        let entry = self.fleet.sites.get(site.id);
        let own = entry.map(|entry| (SITE_DIRECTORY, &entry.package));
        let all =
            || own.into_iter().chain(packages.iter().map(|&package| (path::file_name(&package.id), package)));
        let plugins = self.fleet.settings.plugins_of(PluginType::Schedule).filter_map(|plugin| {
            let mut resources = all().flat_map(|(_, package)| &package.resources);
            Some((plugin, resources.find(|resource| plugin.is_triggered_by(resource.identity()))?))
        });
        let plugins: Vec<_> = plugins.collect();
        let mut objects = Vec::new();
        if plugins.is_empty() {
            for package in packages {
                objects.extend(of_package(package, &self.helm, report)?);
            }
            return Ok(objects);
        }

        let below = |(name, package): (&str, &Package)| -> Vec<Resource> {
            package
                .resources
                .iter()
                .map(|resource| resource.clone().with_path(path::join(name, package.file_of(resource))))
                .collect()
        };
        let mut items: Vec<_> = all().flat_map(below).collect();
        let of_site: HashSet<_> = own.into_iter().flat_map(below).map(|resource| resource.digest()).collect();
        let mut names: HashSet<_> = packages.iter().map(|package| path::file_name(&package.id)).collect();
        for (plugin, trigger) in plugins {
            let call = Call { plugin, trigger, deployment: None, sites: entry.as_slice(), host: self.host };
            if site.members.iter().any(|member| path::file_name(&member.package.id) == plugin.name) {
                return Err(trigger.error(format!(
                    "the plugin {} has the name of a deployment of this site; rename one",
                    plugin.name
                )));
            }
            names.insert(&plugin.name);
            // What is in no approved deployment's directory is the plugin's own.
            let adopt = |item: Resource| match item.file().split_once('/') {
                Some((name, _))
                    if names.contains(name)
                        || (name == SITE_DIRECTORY && of_site.contains(&item.digest())) =>
                {
                    item
                }
                _ => item.clone().with_path(path::join(&plugin.name, item.file())),
            };
            items = call.transform(&items, report)?.into_iter().map(adopt).collect();
        }

        let mut by_name: HashMap<&str, Vec<Resource>> = HashMap::default();
        let directory = self.fleet.directory_of(Area::Deployments, site.id);
        for item in &items {
            let name = item.file().split('/').next().unwrap_or_default();
            by_name
                .entry(name)
                .or_default()
                .push(item.clone().with_path(path::join(&directory, item.file())));
        }
        let mut owners: Vec<_> = by_name.into_iter().filter(|(name, _)| *name != SITE_DIRECTORY).collect();
        owners.sort_by_key(|(name, _)| *name);
        for (name, resources) in owners {
            objects.extend(of_resources(
                &path::join(site.id, name),
                &path::join(&directory, name),
                &resources,
                &self.helm,
                report,
            )?);
        }
        Ok(objects)
    }
}
