//! From a site's deployments to their objects: through schedule plugins, charts and overrides.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use nephio::{Area, Kinds, Plugin, PluginType};
use sdk::{Host, Report, Resource, Result, path};

use crate::difference;
use crate::helm::Charts;
use crate::model::Fleet;
use crate::objects::{Object, is_object};
use crate::overrides::{self, WithoutTarget};
use crate::package::Package;
use crate::plugins::Call;
use crate::record::Hidden;
use crate::site::SiteState;

/// Where a schedule plugin sees the site's own resources.
const SITE_DIRECTORY: &str = "_site";

#[derive(Default)]
pub struct Made {
    pub objects: Vec<Object>,
    /// By the deployment's ID.
    pub hidden: BTreeMap<String, Hidden>,
}

pub struct Maker<'a> {
    pub fleet: &'a Fleet,
    pub charts: Charts<'a>,
    pub host: &'a Host,
    pub applies_overrides: bool,
}

/// The resources that go to a cluster, with each HelmChart's objects in its place. Without `charts`,
/// a HelmChart stands for itself.
pub fn objects_among(
    resources: &[Resource],
    charts: Option<&Charts>,
    report: &mut Report,
) -> Result<Vec<Resource>> {
    let mut objects = Vec::with_capacity(resources.len());
    for resource in resources {
        let identity = resource.identity();
        if is_object(resource)? {
            if identity.is_namespace() && identity.name == "_" {
                report.add(resource.warning("no cluster accepts this placeholder; add a Namespace.workload.plugin.nephio.org to name it"));
            }
            objects.push(resource.clone());
        } else if identity.is_helm_chart() && !resource.is_local() {
            match charts {
                Some(charts) => objects.extend(charts.objects(resource, resources, report)?),
                None => objects.push(resource.clone()),
            }
        }
    }
    Ok(objects)
}

impl<'a> Maker<'a> {
    /// The schedule plugins that the site or one of these deployments triggers, each with its trigger.
    pub fn plugins<'p>(&self, site: &str, packages: &[&'p Package]) -> Vec<(&'a Plugin, &'p Resource)>
    where
        'a: 'p,
    {
        let own = self.fleet.sites.get(site).map(|entry| &entry.package);
        let triggered = self.fleet.settings.plugins_of(PluginType::Schedule).filter_map(|plugin| {
            let mut resources =
                own.into_iter().chain(packages.iter().copied()).flat_map(|package| &package.resources);
            Some((plugin, resources.find(|resource| plugin.is_triggered_by(resource.identity()))?))
        });
        triggered.collect()
    }

    /// The objects of these deployments of the site, and those that its schedule plugins add.
    pub fn objects(&self, site: &SiteState, packages: &[&Package], report: &mut Report) -> Result<Made> {
        let (plugins, mut made) = (self.plugins(&site.id, packages), Made::default());
        if plugins.is_empty() {
            for package in packages {
                self.add(&package.id, &package.resources, &mut made, report)?;
            }
            return Ok(made);
        }
        let directory = self.fleet.directory_of(Area::Deployments, &site.id);
        let mut by_name: BTreeMap<String, Vec<Resource>> =
            packages.iter().map(|package| (path::file_name(&package.id).into(), Vec::new())).collect();
        for item in self.through_plugins(site, packages, plugins, report)? {
            let (name, file) = (
                item.file().split('/').next().unwrap_or_default().to_owned(),
                path::join(&directory, item.file()),
            );
            by_name.entry(name).or_default().push(item.with_path(file));
        }
        by_name.remove(SITE_DIRECTORY);
        for (name, resources) in by_name {
            self.add(&path::join(&site.id, &name), &resources, &mut made, report)?;
        }
        Ok(made)
    }

    /// Adds the objects among one owner's `resources`.
    fn add(&self, owner: &str, resources: &[Resource], made: &mut Made, report: &mut Report) -> Result<()> {
        let directory = self.fleet.directory_of(Area::Deployments, owner);
        let mut own = objects_among(resources, Some(&self.charts), report)?;
        if self.applies_overrides && self.fleet.overrides.has_any(owner) {
            let (from, before) = (self.fleet.directory_of(Area::Overrides, owner), own.clone());
            overrides::apply(
                self.fleet.overrides.of(owner),
                (&from, &directory),
                &mut own,
                WithoutTarget::Fails,
            )?;
            made.hidden.insert(owner.into(), difference::old_values(&before, &own)?);
        }
        let owner = Arc::from(owner);
        for resource in own {
            let file = path::below(&directory, resource.file()).unwrap_or(resource.file());
            made.objects.push(Object::new(&owner, file, resource.clone())?);
        }
        Ok(())
    }

    /// What the plugins make of the site's resources and the deployments', each in a directory of its name.
    fn through_plugins(
        &self,
        site: &SiteState,
        packages: &[&Package],
        plugins: Vec<(&Plugin, &Resource)>,
        report: &mut Report,
    ) -> Result<Vec<Resource>> {
        let entry = self.fleet.sites.get(&site.id).map(|entry| &**entry);
        let below = |name: &str, package: &Package| -> Vec<Resource> {
            let moved =
                |resource: &Resource| resource.clone().with_path(path::join(name, package.file_of(resource)));
            package.resources.iter().map(moved).collect()
        };
        let mut items = entry.map(|entry| below(SITE_DIRECTORY, &entry.package)).unwrap_or_default();
        let of_site: HashSet<_> = items.iter().map(Resource::digest).collect();
        items.extend(packages.iter().flat_map(|package| below(path::file_name(&package.id), package)));
        let mut names: HashSet<_> = packages.iter().map(|package| path::file_name(&package.id)).collect();
        for (plugin, trigger) in plugins {
            if site.deployments.contains_key(&path::join(&site.id, &plugin.name)) {
                return Err(trigger.error(format!(
                    "the plugin {} has the name of a deployment of this site; rename one",
                    plugin.name
                )));
            }
            names.insert(&plugin.name);
            // What is in none of these deployments' directories is the plugin's own.
            let adopt = |item: Resource| match item.file().split_once('/') {
                Some((name, _))
                    if names.contains(name)
                        || (name == SITE_DIRECTORY && of_site.contains(&item.digest())) =>
                {
                    item
                }
                _ => item.clone().with_path(path::join(&plugin.name, item.file())),
            };
            let call = Call { plugin, trigger, deployment: None, sites: entry.as_slice(), host: self.host };
            items = call.transform(&items, report)?.into_iter().map(adopt).collect();
        }
        Ok(items)
    }
}
