//! Preparation: runs each resource's preparer until nothing in the package is left to do.

mod merge;
mod namespace;
mod preparers;
mod records;

use foldhash::HashSet;
use nephio::annotations::{PREPARE, PREPARED, When};
use nephio::{Area, PluginType, Preparer};
use sdk::{Identity, Report, Resource, Result};

pub use self::preparers::is_config_of_a_pipeline;
pub use self::records::{fingerprint_of_program, surroundings, validation_digest};
use crate::catalog::Entry;
use crate::model::Fleet;
use crate::options::Options;
use crate::package::{Package, is_state};
use crate::plugins::Call;
use crate::record::Record;
use crate::topology::states_topology;
use crate::{approval, limits, place};

/// Where a package is prepared.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub area: Area,
    /// What the last run recorded of it, if it is a deployment.
    pub record: Option<&'a Record>,
    pub fleet: &'a Fleet,
    pub options: &'a Options<'a>,
}

/// Records the choices of a package's Sites and, if the run prepares, prepares it and settles its approval.
pub fn prepare(package: &mut Package, setting: Setting, report: &mut Report) -> Result<()> {
    let is_parent = states_topology(package);
    let is_unedited_parent =
        is_parent && package.state.generated.is_some() && !package.differs_from_generated();
    if is_parent {
        place::record_choices(package, setting.fleet)?;
    }
    let state = &package.state;
    if setting.options.steps.prepares() && !state.is_removed && !state.has_conflict && !state.is_shell() {
        package.state.failure = None;
        Preparation::of(package, setting).prepare(package, report)?;
    }
    // A generated parent follows the sites that it selects, and that is not a hand edit.
    if is_unedited_parent {
        package.state.generated = package.state.is_prepared.then(|| package.data_digest());
    }
    Ok(())
}

/// The sites that a package's preparers see: its own, and then those that it selects.
pub fn sites_concerned<'f>(package: &Package, area: Area, fleet: &'f Fleet) -> Vec<&'f Entry> {
    let own = own_site(package, area, fleet);
    let selected = if states_topology(package) { place::selected_sites(package, fleet) } else { Vec::new() };
    let others =
        selected.into_iter().map(|site| &**site).filter(|site| own.is_none_or(|own| own.id() != site.id()));
    own.into_iter().chain(others).collect()
}

fn own_site<'f>(package: &Package, area: Area, fleet: &'f Fleet) -> Option<&'f Entry> {
    if area == Area::Deployments { Some(fleet.sites.get(package.site_id()?)?) } else { None }
}

/// The first resource that keeps a package from being prepared.
pub fn first_unprepared<'p>(package: &'p Package, fleet: &Fleet) -> Result<Option<&'p Resource>> {
    let mut unprepared = Vec::new();
    for resource in package.resources.iter().filter(|resource| !is_state(resource)) {
        if !nephio::is_prepared(resource, &fleet.settings)? {
            unprepared.push((Preparer::of(resource, &fleet.settings)?, resource));
        }
    }
    // Later preparers only wait behind the earliest.
    Ok(unprepared.into_iter().min_by_key(|(preparer, _)| *preparer).map(|(_, resource)| resource))
}

/// One package's preparation.
struct Preparation<'a> {
    id: String,
    area: Area,
    site: Option<&'a Entry>,
    /// Its own site, and those that it selects.
    sites: Vec<&'a Entry>,
    is_hand_written: bool,
    /// Whether it is prepared again in place. Any other package is generated anew instead.
    is_live: bool,
    fleet: &'a Fleet,
    record: Option<&'a Record>,
    options: &'a Options<'a>,
}

/// Names a resource while preparers change the resources around it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Due {
    identity: Identity,
    file: String,
}

impl Due {
    fn of(resource: &Resource) -> Self {
        Self { identity: resource.identity().clone(), file: resource.file().into() }
    }

    /// A plugin may have given it a namespace or another file.
    fn find(&self, resources: &[Resource]) -> Option<usize> {
        let is_open = |resource: &Resource| resource.get(&PREPARED) != Ok(true);
        let is_named = |resource: &Resource| {
            resource.is(self.identity.group(), &self.identity.kind) && resource.name() == self.identity.name
        };
        let exact = resources.iter().position(|resource| {
            *resource.identity() == self.identity && resource.file() == self.file && is_open(resource)
        });
        exact.or_else(|| resources.iter().position(|resource| is_named(resource) && is_open(resource)))
    }
}

impl<'a> Preparation<'a> {
    fn of(package: &Package, Setting { area, record, fleet, options }: Setting<'a>) -> Self {
        let is_hand_written = package.state.placement.is_none();
        Self {
            id: package.id.clone(),
            area,
            site: own_site(package, area, fleet),
            sites: sites_concerned(package, area, fleet),
            is_hand_written,
            is_live: is_hand_written || states_topology(package),
            fleet,
            record,
            options,
        }
    }

    fn prepare(&self, package: &mut Package, report: &mut Report) -> Result<()> {
        let before = self.is_live.then(|| package.resources.clone());
        let mut runs_program = false;
        if self.is_live {
            approval::bind(package);
            runs_program = self.reopen_changed(package)?;
        }
        if self.next_due(&package.resources, &HashSet::default())?.is_some() {
            let directory = package.directory.clone();
            pipeline::within(&directory, &mut package.resources, report, |resources, report| {
                self.run_preparers(resources, report)
            })?;
            if report.has_errors() {
                return Ok(());
            }
        }
        if let Some(before) = before {
            self.record_fingerprints(package)?;
            // kweave's own preparers can run again at every render, so a run that changes nothing
            // leaves no trace. A program's run is recorded, to spare the next one.
            if !runs_program && records::differ_in_fingerprints_alone(&before, &package.resources)? {
                package.resources = before;
            }
        }
        self.conclude(package, report)
    }

    /// The preparer of a resource that is to be prepared here.
    fn preparer_of(&self, resource: &Resource) -> Result<Option<Preparer>> {
        match resource.get(&PREPARE)? {
            When::Here if !is_state(resource) => Preparer::of(resource, &self.fleet.settings),
            _ => Ok(None),
        }
    }

    /// The earliest preparer that has work, and its resources. In a deployment, what comes after a
    /// plugin waits for it, so that it also reaches what the plugin will add.
    fn next_due(
        &self,
        resources: &[Resource],
        waiting: &HashSet<Due>,
    ) -> Result<Option<(Preparer, Vec<Due>)>> {
        let mut due = Vec::new();
        for resource in resources {
            let is_open =
                |_: &Preparer| resource.get(&PREPARED) != Ok(true) && !waiting.contains(&Due::of(resource));
            due.extend(
                self.preparer_of(resource)?.filter(is_open).map(|preparer| (preparer, Due::of(resource))),
            );
        }
        let may_run = |preparer: &Preparer| {
            *preparer <= Preparer::Plugin || waiting.is_empty() || self.area == Area::Topologies
        };
        let Some(first) = due.iter().map(|(preparer, _)| *preparer).min().filter(may_run) else {
            return Ok(None);
        };
        Ok(Some((
            first,
            due.into_iter().filter(|(preparer, _)| *preparer == first).map(|(_, due)| due).collect(),
        )))
    }

    /// Paths are from the package's directory.
    fn run_preparers(&self, resources: &mut Vec<Resource>, report: &mut Report) -> Result<()> {
        let (mut waiting, mut rounds, mut previous) = (HashSet::default(), 1, None);
        while let Some((preparer, mut all_due)) = self.next_due(resources, &waiting)? {
            rounds += usize::from(previous.replace(preparer).is_some_and(|previous| preparer <= previous));
            if let Some(place) =
                all_due[0].find(resources).filter(|_| rounds > limits::PREPARATION_ROUNDS.get())
            {
                return Err(resources[place].error(format!(
                    "preparers keep adding work: {}",
                    limits::PREPARATION_ROUNDS.exceeded()
                )));
            }
            if preparer == Preparer::Expressions {
                self.expand_all(resources, report)?;
                continue;
            }
            // As under kpt, a subpackage's pipeline runs before its parent's.
            all_due.sort_by_key(|due| {
                std::cmp::Reverse(if preparer == Preparer::Pipeline {
                    due.file.matches('/').count()
                } else {
                    0
                })
            });
            for due in all_due {
                let Some(place) = due.find(resources) else { continue };
                let is_done = self.run(preparer, place, resources, report)?;
                if report.has_errors() {
                    return Ok(());
                }
                match due.find(resources) {
                    Some(place) if is_done => resources[place].annotate(&[PREPARED.is(true)])?,
                    Some(place) => _ = waiting.insert(Due::of(&resources[place])),
                    None => {}
                }
            }
        }
        Ok(())
    }

    fn validations<'p>(&'p self, package: &'p Package) -> Result<Vec<Call<'p>>> {
        let mut calls = Vec::new();
        for plugin in
            self.fleet.settings.plugins_of(PluginType::Validate).filter(|plugin| !plugin.is_external())
        {
            for trigger in
                package.resources.iter().filter(|resource| plugin.is_triggered_by(resource.identity()))
            {
                calls.extend((trigger.get(&PREPARE)? == When::Here).then(|| self.call(plugin, trigger)));
            }
        }
        Ok(calls)
    }

    fn call<'p>(&'p self, plugin: &'p nephio::Plugin, trigger: &'p Resource) -> Call<'p> {
        Call { plugin, trigger, deployment: Some(&self.id), sites: &self.sites, host: self.options.host }
    }
}
