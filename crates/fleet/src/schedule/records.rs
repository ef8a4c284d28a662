//! What is remembered of a site once it is scheduled.

use foldhash::HashMap;
use nephio::{Area, PluginType};
use sdk::{Resource, Result, path};
use serde_json::{Map, Value as Json};
use yaml::Digest;

use super::infra::is_infra;
use super::members::{Leaving, Member, Site};
use super::output::Written;
use crate::approval;
use crate::judge::{self, Tampering};
use crate::model::Fleet;
use crate::objects::{Object, seal_of, source_of};
use crate::record::{Output, Record, SiteRecord};
use crate::standing::{Phase, Standing};

/// Brings each member up to date with the site's final objects.
pub fn note_output(site: &mut Site, objects: &[Object], written: &[Written], fleet: &Fleet) -> Result<()> {
    let mut digests: HashMap<&str, Vec<Digest>> = HashMap::default();
    objects.iter().for_each(|object| digests.entry(&object.owner).or_default().push(object.digest));
    let clusters = fleet.directory_of(Area::Clusters, "");
    for member in &mut site.members {
        let own = digests.remove(member.id()).unwrap_or_default();
        if member.ships() {
            let is_respelt = objects.iter().any(|object| object.is_respelt && *object.owner == *member.id());
            note_shipped(member, own, is_respelt, fleet)?;
        } else if !member.is_mixed && member.standing.phase != Phase::Failed && member.output.seal.is_none() {
            if own.is_empty() {
                member.output = Output { uses: std::mem::take(&mut member.output.uses), ..Output::default() };
            } else if member.needs_person {
                // It was shipped while its approval was automatic.
                member.output.seal = Some(seal_of(own));
            }
        }
        let is_own = |object: &&Written| {
            object.resource.is_encrypted() && object.owners.split(',').any(|owner| owner == member.id())
        };
        let files =
            written.iter().filter(is_own).filter_map(|object| path::below(&clusters, object.resource.file()));
        member.output.encrypted = files.map(Into::into).collect();
        member.output.encrypted.sort_unstable();
        member.output.encrypted.dedup();
    }
    Ok(())
}

fn note_shipped(member: &mut Member, digests: Vec<Digest>, is_respelt: bool, fleet: &Fleet) -> Result<()> {
    let (package, output) = (member.package, &mut member.output);
    let is_indirect = is_respelt
        || package.has_chart()
        || fleet.overrides.has_any(&package.id)
        || fleet.settings.plugins_of(PluginType::Schedule).next().is_some();
    let old_seal = std::mem::replace(&mut output.seal, member.needs_person.then(|| seal_of(digests)));
    output.source =
        (member.needs_person && is_indirect).then(|| source_of(package, &fleet.settings)).transpose()?;
    output.template = package.template_id().map(Into::into);
    output.after = package.state.after.clone();
    member.is_mixed = false;
    // A run that only assumes the approval must not seem to have had it.
    if member.approval.is_given {
        approval::give(&mut member.approval, package.data_digest().into());
        // An approval that had nothing to change is used up too. Only a deployment from a release that
        // kept no such record is left as it is.
        let is_recorded = member.approval.used.is_some() || old_seal != output.seal;
        if output.seal.is_some_and(|seal| seal != member.present || is_recorded) {
            member.approval.used = Some(package.data_digest());
        }
    }
    Ok(())
}

/// `None` if there is nothing to say about the site.
pub fn of_site(site: &Site, fleet: &Fleet) -> Option<SiteRecord> {
    let has_broken_freeze = site.state.has_broken_freeze(fleet);
    let mut record = SiteRecord { infra: infra_of(site, fleet), has_broken_freeze, ..SiteRecord::default() };
    for member in &site.members {
        let name = path::file_name(member.id()).into();
        record.deployments.insert(name, of_member(member, site, has_broken_freeze, fleet));
    }
    // The output of a frozen deployment that is gone stays, and so must what is known of it.
    for (id, old) in site.state.records().filter(|(id, _)| site.member(id).is_none() && fleet.is_frozen(id)) {
        if site.previous.iter().any(|object| object.owners().any(|owner| owner == id)) {
            let reason = Some(judge::frozen(Standing::SCHEDULED, has_broken_freeze).reason(&id));
            let kept = Record {
                phase: Some(Phase::Frozen),
                reason,
                output: old.output.clone(),
                ..Record::default()
            };
            record.deployments.insert(path::file_name(&id).into(), kept);
        }
    }
    for (id, leaving) in &site.leaving {
        record.deployments.entry(path::file_name(id).into()).or_insert_with(|| of_leaving(id, leaving, site));
    }
    let is_trigger = |resource: &Resource| {
        fleet
            .settings
            .plugins_of(PluginType::Schedule)
            .any(|plugin| plugin.is_triggered_by(resource.identity()))
    };
    let has_plugins =
        fleet.sites.get(site.id()).is_some_and(|entry| entry.package.resources.iter().any(is_trigger));
    (record != SiteRecord::default() || has_plugins || fleet.freezes.contains_key(site.id()))
        .then_some(record)
}

fn of_member(member: &Member, site: &Site, has_broken_freeze: bool, fleet: &Fleet) -> Record {
    // A freeze accepts the output as it is.
    let is_mixed = member.is_mixed && !member.is_frozen;
    let standing = judge::shown(
        member.standing.clone(),
        member.package,
        Tampering { is_mixed, has_broken_freeze },
        fleet,
    );
    let other_side = site.state.record_of(member.id()).and_then(|record| record.other_side.clone());
    Record {
        phase: Some(standing.phase),
        reason: Some(standing.reason(member.id())).filter(|reason| !reason.is_empty()),
        template: if member.ships() { None } else { member.package.template_id().map(Into::into) },
        output: Box::new(member.output.clone()),
        is_mixed,
        other_side: if member.is_mixed { other_side } else { None },
    }
}

fn of_leaving(id: &str, leaving: &Leaving, site: &Site) -> Record {
    let mut output = site.state.record_of(id).map(|old| old.output.clone()).unwrap_or_default();
    let had = site.previous.iter().filter(|old| old.owners().any(|owner| owner == id));
    let is_mixed = output.seal.is_some_and(|seal| seal != seal_of(had.map(|old| old.digest)));
    if output.seal.is_some() && !is_mixed {
        output.seal = Some(leaving.seal);
    }
    Record {
        phase: Some(Phase::Held),
        reason: Some(leaving.reason.clone()),
        output,
        is_mixed,
        ..Record::default()
    }
}

fn infra_of(site: &Site, fleet: &Fleet) -> Option<Json> {
    let describe = |resource: &Resource, deployment: Option<&str>| -> Json {
        let spec = resource.root().get("spec").ok().flatten().filter(|spec| !spec.is_empty());
        let fields = [
            ("deployment", deployment.map(Json::from)),
            ("kind", Some(resource.identity().kind.as_str().into())),
            ("name", Some(resource.name().into())),
            ("spec", spec.map(|spec| spec.to_json())),
        ];
        fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    };
    let own = fleet.sites.get(site.id()).into_iter().flat_map(|entry| &entry.package.resources);
    let offers: Vec<_> =
        own.filter(|resource| is_infra(resource)).map(|offer| describe(offer, None)).collect();
    let mut needs = Vec::new();
    for member in &site.members {
        let own = member.package.resources.iter().filter(|resource| is_infra(resource));
        needs.extend(own.map(|need| describe(need, Some(path::file_name(member.id())))));
    }
    let lists = [("offers", offers), ("needs", needs)].into_iter().filter(|(_, list)| !list.is_empty());
    let infra: Map<_, _> = lists.map(|(key, list)| (key.to_owned(), list.into())).collect();
    (!infra.is_empty()).then(|| infra.into())
}
