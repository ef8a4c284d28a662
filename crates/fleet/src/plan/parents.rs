//! The parents of a plan while it is made, and the steps that any deployment takes, parent or not.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use nephio::Area;
use nephio::annotations::DETACH;
use sdk::{Report, Result, path};

use crate::approval;
use crate::fault::{self, Attempt, OnFault};
use crate::follow::{self, Followed};
use crate::id::{parse_id, site_of};
use crate::model::Fleet;
use crate::package::Package;
use crate::place::Child;
use crate::prepare::{Setting, prepare};
use crate::prune::Presence;
use crate::record::Record;
use crate::site::SiteState;

/// Gives the stored state of the site with this ID.
pub type Load<'a> = &'a (dyn Fn(&str, &Fleet) -> Result<SiteState> + Sync);

/// A package on one level of nesting.
#[derive(Clone)]
pub struct Member {
    pub area: Area,
    pub id: String,
    /// The IDs of the templates that it is nested in, its own last.
    pub lineage: Arc<[String]>,
}

/// What the store has besides a parent's package.
pub struct Stored {
    pub record: Option<Record>,
    pub presence: Presence,
}

pub struct Parents<'a> {
    pub load: Load<'a>,
    /// By ID.
    pub packages: BTreeMap<String, Package>,
    /// By ID, for each deployment that has been asked for.
    pub stored: HashMap<String, Stored>,
}

impl<'a> Parents<'a> {
    pub fn new(load: Load<'a>) -> Self {
        Self { load, packages: BTreeMap::new(), stored: HashMap::default() }
    }

    /// Reads what the store has of these deployments, unless that was done before.
    pub fn fetch<'i>(&mut self, ids: impl IntoIterator<Item = &'i str>, fleet: &Fleet) -> Result<()> {
        let mut by_site: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for id in ids.into_iter().filter(|id| !self.stored.contains_key(*id)) {
            by_site.entry(site_of(id)).or_default().push(id);
        }
        let fetched = yaml::parallel::map(by_site, |(site, ids)| -> Result<Vec<_>> {
            let mut site = (self.load)(site, fleet)?;
            let outputs = site.outputs(fleet)?;
            let with_output: HashSet<_> = outputs.ours.iter().flat_map(|object| object.owners()).collect();
            let fetch = |id: &str| {
                let presence =
                    Presence { has_output: with_output.contains(id), revision: site.revision_of(id) };
                let stored = Stored { record: site.record_of(id).cloned(), presence };
                (id.to_owned(), site.deployments.remove(id), stored)
            };
            Ok(ids.into_iter().map(fetch).collect())
        });
        for found in fetched {
            for (id, package, stored) in found? {
                self.packages.extend(package.map(|package| (id.clone(), package)));
                self.stored.insert(id, stored);
            }
        }
        Ok(())
    }

    /// The topologies, and the parents that no Placement governs.
    pub fn roots(
        &mut self,
        stored: &BTreeSet<String>,
        fleet: &mut Fleet,
        report: &mut Report,
    ) -> Result<Vec<Member>> {
        self.fetch(stored.iter().map(String::as_str), fleet)?;
        let topologies = fleet.topologies.values_mut().map(|package| (Area::Topologies, package));
        let by_hand = self.packages.values_mut().filter(|package| !package.state.is_placed());
        let roots = report.map(
            topologies.chain(by_hand.map(|package| (Area::Deployments, package))),
            |(area, package), _| {
                adopt(package, area).map(|()| Member { area, id: package.id.clone(), lineage: Arc::new([]) })
            },
        );
        Ok(roots.into_iter().flatten().collect())
    }

    pub fn package<'p>(&'p self, member: &Member, fleet: &'p Fleet) -> &'p Package {
        &(if member.area == Area::Topologies { &fleet.topologies } else { &self.packages })[&member.id]
    }

    pub fn record_of(&self, area: Area, id: &str) -> Option<&Record> {
        if area == Area::Deployments { self.stored.get(id)?.record.as_ref() } else { None }
    }
}

/// Gives a package that no Placement governs a Deployment resource.
pub fn adopt(package: &mut Package, area: Area) -> Result<()> {
    approval::cancel_removal(package);
    let site = if area == Area::Deployments { package.site_id().map(str::to_owned) } else { None };
    let stated = package.spec_field("siteId");
    if let (Area::Deployments, Some(resource), Some(stated)) = (area, package.deployment_resource(), stated)
        && parse_id(stated).ok() != site
    {
        let name = path::file_name(&package.id);
        let message = format!(
            "its directory decides a deployment's site; move it to deployments/{stated}/{name}/, or remove this field"
        );
        return Err(resource.error(message).at("spec.siteId"));
    }
    match site {
        Some(site) if stated.is_none() => package.set_spec(&[("siteId", Some(&site))]),
        _ => package.set_spec(&[]),
    }
}

/// The child as it should be. After a fault in a run that keeps going, it is as it was, with the fault on record.
pub fn follow_or_fail(
    child: &Child,
    existing: Option<Package>,
    setting: Setting,
    report: &mut Report,
) -> Result<Followed> {
    if let Some(package) = existing.as_ref().filter(|package| !package.state.is_placed()) {
        if !package.state.is_detached {
            report.add(child.recipe.placement.warning(format!(
                "{} was written by hand, and stays in the place of this Placement's deployment; \
                 move it, or annotate its Deployment resource {}: \"true\"",
                package.directory, DETACH.key
            )));
        }
        return Ok(Followed { package: package.clone(), is_settled: false });
    }
    let on_fault = setting.options.on_fault_of(&child.id, setting.fleet);
    let before = if on_fault == OnFault::KeepGoing { existing.clone() } else { None };
    let fault = match on_fault.attempt(report, |report| follow::follow(child, existing, setting, report))? {
        Attempt::Done(followed) => return Ok(followed),
        Attempt::Failed(fault) => fault,
    };
    let (recipe, directory) = (&child.recipe, setting.fleet.directory_of(Area::Deployments, &child.id));
    let before = before
        .map_or_else(|| follow::shell(&child.id, &recipe.owner, Some(&recipe.template_id), directory), Ok)?;
    Ok(Followed { package: fault::recorded_in(&before, &fault), is_settled: true })
}

/// Prepares the package. After a fault in a run that keeps going, it is as it was, with the fault on record.
pub fn prepare_or_fail(package: &mut Package, setting: Setting, report: &mut Report) -> Result<()> {
    // A topology's fault is not one deployment's.
    if setting.area == Area::Topologies
        || setting.options.on_fault_of(&package.id, setting.fleet) == OnFault::Stop
    {
        return prepare(package, setting, report);
    }
    let before = package.clone();
    if let Attempt::Failed(fault) =
        OnFault::KeepGoing.attempt(report, |report| prepare(package, setting, report))?
    {
        *package = fault::recorded_in(&before, &fault);
    }
    Ok(())
}
