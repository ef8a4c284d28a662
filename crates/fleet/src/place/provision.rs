//! Sites that a Site resource makes from a site template and merges.

use std::collections::BTreeMap;
use std::sync::Arc;

use kweave_merge::{Source, merge_all};
use nephio::Area;
use sdk::{Finding, GROUP, Report, Resource, Result, path};
use yaml::{Change, Digest, Digester, Value};

use super::versions::template_by_id;
use crate::catalog::Entry;
use crate::id::parse_id;
use crate::model::Fleet;
use crate::package::{Package, data_digest_of};
use crate::topology::{SiteSpec, Sources, Stated, Topology};

pub const MARK_KIND: &str = "ProvisionedSite";
const MARK_FILE: &str = "provisioned-site.yaml";
/// The field of the mark that has the digest of the site's other resources, as they were made.
pub const DATA_DIGEST: &str = "dataDigest";

/// A field of the mark that a provisioned site carries.
fn marked<'e>(site: &'e Entry, field: &str) -> Option<&'e str> {
    let mark = site.package.resources.iter().find(|resource| resource.is(GROUP, MARK_KIND))?;
    mark.root().text_at(&["spec", field]).ok()?
}

/// The Site resource that made this site, if one did.
pub fn provisioner_of(site: &Entry) -> Option<&str> {
    marked(site, "site")
}

fn data_of(resources: &[Resource]) -> Digest {
    Digest::of_all(resources.iter().filter(|resource| !resource.is(GROUP, MARK_KIND)).map(data_digest_of))
}

/// Whether it is a provisioned site that is no longer as it was made.
pub fn is_edited(site: &Entry) -> bool {
    marked(site, DATA_DIGEST)
        .and_then(Digest::parse)
        .is_some_and(|made| made != data_of(&site.package.resources))
}

/// Says what to do about a provisioned site that [`is_edited`].
pub fn refusal_to_lose_edit(site: &Entry) -> String {
    let directory = &site.package.directory;
    format!(
        "{directory} was edited by hand, and provisioning it anew would lose that; put the edit into the Site's merges \
         and delete that directory, or delete its {MARK_FILE} and name the site by siteId"
    )
}

/// The ID of the site that this Site provisions and follows, if it does.
pub fn wanted_id(site: &Stated<SiteSpec>, topology: &Topology, fleet: &Fleet) -> Result<Option<String>> {
    if !site.spec.provision_if_not_found || (site.spec.site_id.is_some() && site.spec.select.is_some()) {
        return Ok(None);
    }
    let default_id = || format!("provisioned/{}-{}", topology.package.id, site.resource.name());
    let id = parse_id(&site.spec.site_id.clone().unwrap_or_else(default_id))?;
    let owner = fleet.owner_name(topology.package, site.resource);
    let existing = fleet.sites.get(&id);
    let is_own = existing.is_some_and(|existing| marked(existing, "site") == Some(&owner));

    let is_found = match &site.spec.select {
        Some(select) => {
            let keeps_own = is_own
                && fleet.chosen_by(site, topology.package)? == Some(&id)
                && existing.is_some_and(|own| own.matches(&select.0));
            !keeps_own && fleet.sites.select(&select.0).any(|found| marked(found, "site").is_none())
        }
        None => site.spec.site_id.is_some() && existing.is_some() && !is_own,
    };
    if !is_found && existing.is_some() && !is_own {
        return Err(format!(
            "sites/{id} exists, and this Site did not make it; rename the Site, or name that site by siteId"
        )
        .into());
    }
    Ok((!is_found).then_some(id))
}

/// The sites of `parents` that are new, or whose inputs have changed. Of two Sites that name one
/// new ID, the first makes it and the second then finds it.
pub fn provision<'p>(
    parents: impl IntoIterator<Item = &'p Package>,
    fleet: &Fleet,
    report: &mut Report,
) -> Vec<Package> {
    let made = report.map(parents, |parent, report| {
        let mut made = Vec::new();
        for wanted in provisionings(parent, fleet, report) {
            let package = wanted.renewed(fleet, report);
            made.extend(report.check(package).flatten().map(|package| (package, wanted.site)));
        }
        Ok(made)
    });
    let mut by_id = BTreeMap::new();
    for (package, site) in made.into_iter().flatten().flatten() {
        by_id.entry(package.id.clone()).or_insert((package, site));
    }

    let all_ids = fleet
        .sites
        .entries()
        .iter()
        .map(|entry| entry.id())
        .chain(by_id.keys().map(String::as_str))
        .filter(|_| !by_id.is_empty());
    for (inner, outer) in all_ids.flat_map(|id| path::ancestors(id).map(move |outer| (id, outer))) {
        if let Some((_, site)) =
            by_id.get(outer).or(by_id.get(inner).filter(|_| fleet.sites.get(outer).is_some()))
        {
            report.add(site.error(format!("sites/{inner} would lie inside sites/{outer}, and one site cannot hold another; choose another siteId")));
        }
    }
    by_id.into_values().map(|(package, _)| package).collect()
}

/// A site that a Site resource provisions, and what it is made from.
pub struct Provisioning {
    pub id: String,
    site: Resource,
    /// The Site, as the site's mark names it.
    owner: String,
    pub template: Option<Arc<Entry>>,
    pub sources: Vec<Source>,
}

/// Those that the Sites of `parent` ask for, and whose merge sources are prepared.
pub fn provisionings(parent: &Package, fleet: &Fleet, report: &mut Report) -> Vec<Provisioning> {
    let Some(topology) = Topology::of(parent, &mut Report::default()) else { return Vec::new() };
    let mut wanted = Vec::new();
    for site in &topology.sites {
        // An ID's faults are reported when the topology is planned.
        let Ok(Some(id)) = wanted_id(site, &topology, fleet) else { continue };
        let found = Provisioning::of(id, site, &topology, fleet, report);
        wanted.extend(report.check(found.map_err(|error| topology.blame(error, site.resource))).flatten());
    }
    wanted
}

impl Provisioning {
    fn of(
        id: String,
        site: &Stated<SiteSpec>,
        topology: &Topology,
        fleet: &Fleet,
        report: &mut Report,
    ) -> Result<Option<Self>> {
        let template = site
            .spec
            .provision_template_id
            .as_deref()
            .map(|id| template_by_id(id, fleet).cloned())
            .transpose()?;
        let sources = match topology.sources(&site.spec.merge, &fleet.settings)? {
            Sources::Ready(sources) => sources,
            Sources::Waiting(source) => {
                let message =
                    format!("provisioning waits until the merge source {} is prepared", source.identity());
                report.add(topology.blame(Finding::warning(message), site.resource));
                return Ok(None);
            }
        };
        let owner = fleet.owner_name(topology.package, site.resource);
        Ok(Some(Self { id, site: site.resource.clone(), owner, template, sources }))
    }

    pub fn inputs_digest(&self) -> Digest {
        let mut digester = Digester::default();
        if let Some(template) = &self.template {
            digester.digest(template.digest());
        }
        for source in &self.sources {
            digester.digest(source.digest(Default::default()));
        }
        digester.finish()
    }

    /// The digest in the mark of the site as it is.
    pub fn recorded_digest(&self, fleet: &Fleet) -> Option<Digest> {
        Digest::parse(marked(fleet.sites.get(&self.id)?, "inputsDigest")?)
    }

    /// The site as it must be written, unless it can stay.
    fn renewed(&self, fleet: &Fleet, report: &mut Report) -> Result<Option<Package>> {
        let Some(site) = fleet.sites.get(&self.id) else { return self.make(fleet, report).map(Some) };
        if self.recorded_digest(fleet) == Some(self.inputs_digest()) {
            return self.with_edit_noticed(site, fleet);
        }
        let made = self.make(fleet, report)?;
        if is_edited(site) && data_of(&made.resources) != data_of(&site.package.resources) {
            return Err(self.site.error(refusal_to_lose_edit(site)));
        }
        Ok(Some(made))
    }

    /// A mark may lack the digest of the data. While its inputs are the same, making the site again shows an edit.
    fn with_edit_noticed(&self, site: &Entry, fleet: &Fleet) -> Result<Option<Package>> {
        if marked(site, DATA_DIGEST).is_some() {
            return Ok(None);
        }
        let (made, mut package) =
            (data_of(&self.make(fleet, &mut Report::default())?.resources), site.package.clone());
        if made == data_of(&package.resources) {
            return Ok(None);
        }
        for mark in package.resources.iter_mut().filter(|resource| resource.is(GROUP, MARK_KIND)) {
            *mark = mark.edited(&Change::set(made.to_string()).at(&["spec", DATA_DIGEST]))?;
        }
        Ok(Some(package))
    }

    pub fn make(&self, fleet: &Fleet, report: &mut Report) -> Result<Package> {
        let directory = fleet.directory_of(Area::Sites, &self.id);
        let mut resources =
            self.template.as_ref().map_or(Ok(Vec::new()), |template| template.instantiate(&directory))?;
        merge_all(&self.sources, &mut resources, |_| true, &directory, report);
        resources.retain(|resource| !resource.is(GROUP, MARK_KIND));
        let spec = Value::mapping([
            ("site", self.owner.clone()),
            ("inputsDigest", self.inputs_digest().to_string()),
            (DATA_DIGEST, data_of(&resources).to_string()),
        ]);
        let mark = Resource::local(MARK_KIND, "provisioned", [("spec", spec)])?;
        resources.push(mark.with_path(path::join(&directory, MARK_FILE)));
        resources.sort_by(|first, second| first.position().cmp(&second.position()));
        Ok(Package::new(self.id.clone(), directory, resources))
    }
}
