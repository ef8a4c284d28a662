//! Scheduling: works out what one site's cluster applies.
//!
//! A deployment that is prepared and approved gives its objects. Any other gives the objects that
//! it gave last. Only a deployment that is gone gives none.

mod members;

mod definitions;
mod encrypted;
mod foundations;
mod gate;
mod hinting;
mod infra;
mod making;
mod output;
mod pitfalls;
mod records;
mod settling;
mod spelling;
mod unreached;
mod waiting;

use std::collections::BTreeSet;

use nephio::{HelmMode, PluginType};
use sdk::{Host, Report, Resource, Result};

use self::encrypted::EncryptedFiles;
pub use self::foundations::is_needed;
pub use self::gate::Proposal;
pub use self::infra::is_infra;
use self::making::Maker;
use self::members::Site;
use self::unreached::Unreached;
use crate::helm::Charts;
use crate::model::Fleet;
use crate::objects::Object;
use crate::options::Options;
use crate::order::Order;
use crate::package::Package;
use crate::site::{Outputs, SiteState};
use crate::sync;
use crate::validation::SchemaCache;

pub struct Scheduler<'a> {
    fleet: &'a Fleet,
    options: &'a Options<'a>,
    maker: Maker<'a>,
    unreached: Unreached<'a>,
    encrypted: EncryptedFiles<'a>,
    pub(crate) schemas: SchemaCache,
}

impl<'a> Scheduler<'a> {
    pub fn new(fleet: &'a Fleet, options: &'a Options<'a>) -> Self {
        let charts = Charts::new(options.helm.unwrap_or(fleet.settings.helm), options.host);
        Self {
            fleet,
            options,
            maker: Maker { fleet, charts, host: options.host, applies_overrides: true },
            unreached: Unreached::new(fleet),
            encrypted: EncryptedFiles::of(fleet),
            schemas: SchemaCache::default(),
        }
    }

    /// Warns of what belongs to no site. `stored` are the IDs of the deployments that the store has.
    pub fn check_fleet(&self, stored: &BTreeSet<&str>, report: &mut Report) {
        self.unreached.check_fleet(stored, report);
    }

    /// Brings the site's objects, its record and its deployments' approvals up to date.
    pub fn schedule(&self, state: &mut SiteState, report: &mut Report) -> Result<Vec<Proposal>> {
        self.unreached.check_site(state, report);
        let Outputs { ours, mut foreign } = state.outputs(self.fleet)?;
        let mut site = Site::of(state, ours, self.fleet, self.options, report)?;
        let (mut written, proposals) = settling::settle(&mut site, self, report)?;
        let record = records::of_site(&site, self.fleet);
        if let Some(written) = &mut written {
            let order = Order::of(record.as_ref());
            hinting::add(written, &site, &order, self.fleet)?;
            pitfalls::check(written, &site, &order, self.fleet, report);
        }
        let changed = written.as_ref().filter(|_| self.fleet.settings.ship.is_some());
        let mut changed =
            changed.map(|written| output::changed_owners(&site.previous, written)).unwrap_or_default();
        // What a plugin adds is part of every approval on the site, so a change of it uses those up.
        if changed.keys().any(|owner| gate::is_plugin(owner, &site, self.fleet)) {
            for member in site.members.iter().filter(|member| member.needs_person && member.ships()) {
                changed.entry(member.id().into()).or_insert(member.present);
            }
        }
        let settled = site.settled;
        let approvals: Vec<_> = site.members.into_iter().map(|member| member.approval).collect();

        for (package, approval) in state.deployments.values_mut().zip(approvals) {
            package.state.approval = approval;
        }
        let mut before = Vec::new();
        if let Some(written) = written {
            foreign.extend(written.into_iter().map(|object| object.resource));
            before = std::mem::replace(&mut state.objects, foreign);
        }
        changed.into_iter().for_each(|(owner, seal)| state.note_change(&owner, seal));
        state.conflicted.retain(|owner| !settled.contains(owner));
        state.record = record;
        sync::update(state, &before, self.fleet, self.options.host, report)?;
        Ok(proposals)
    }
}

/// The objects that a prepared deployment's overrides are applied to, each with its file in the
/// deployment's directory. This runs its charts and its site's schedule plugins.
pub fn without_overrides(
    package: &Package,
    site: &SiteState,
    fleet: &Fleet,
    host: &Host,
    report: &mut Report,
) -> Result<Vec<Resource>> {
    let maker =
        Maker { fleet, charts: Charts::new(fleet.settings.helm, host), host, applies_overrides: false };
    let mut packages = vec![package];
    if fleet.settings.plugins_of(PluginType::Schedule).next().is_some() {
        let is_candidate =
            |other: &&Package| other.id != package.id && other.state.is_prepared && !other.state.is_removed;
        packages.extend(site.deployments.values().filter(is_candidate));
        packages.sort_by_key(|package| &package.id);
    }
    let own = maker
        .objects(site, &packages, report)?
        .objects
        .into_iter()
        .filter(|object| *object.owner == *package.id);
    own.map(|object| Ok(object.for_cluster(None)?.with_path(object.file.unwrap_or_default()))).collect()
}

/// What a deployment would put on its cluster, without its overrides. No program is run for it, so
/// under `helm: template` each HelmChart stands for its objects.
pub fn preview(package: &Package, mode: HelmMode) -> Result<Vec<Resource>> {
    let host = Host::default();
    let charts = (mode == HelmMode::Flux).then(|| Charts::new(mode, &host));
    let objects = making::objects_among(&package.resources, charts.as_ref(), &mut Report::default())?;
    let owner = package.id.as_str().into();
    let for_cluster = |object: Resource| Object::new(&owner, "", object)?.for_cluster(None);
    objects.into_iter().map(for_cluster).collect()
}
