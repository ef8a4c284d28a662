//! `schedule.yaml`: each deployment's state, why it waits, and the infra.

use sdk::{Resource, Result, path};
use yaml::{Digest, Value};

use super::infra::is_infra;
use super::ledger::{FILE, KIND, Ledger, Output, SEAL_FIELD, VERSION, VERSION_FIELD};
use super::{Member, Site, Standing};
use crate::Fleet;

fn infra_entry<'a>(resource: &'a Resource, deployment: Option<&'a str>) -> Value<'a> {
    let spec = resource.root().get("spec").ok().flatten().filter(|spec| !spec.is_empty());
    Value::present([
        ("deployment", deployment.map(Into::into)),
        ("kind", Some(resource.identity().kind.as_str().into())),
        ("name", Some(resource.name().into())),
        ("spec", spec.map(|spec| spec.to_json().into())),
    ])
}

fn member_entry<'a>(member: &'a Member, fleet: &Fleet) -> Value<'a> {
    let Member { package, standing, output, .. } = member;
    let waits = !standing.is_scheduled() || fleet.is_frozen(&package.id);
    let waiting_template = package.spec_field("templateId").filter(|_| waits);
    deployment_entry(&package.id, &standing.clone().into_shown(package, fleet), waiting_template, output)
}

fn deployment_entry<'a>(
    id: &str,
    standing: &Standing,
    waiting_template: Option<&'a str>,
    output: &'a Output,
) -> Value<'a> {
    let uses = output.uses.iter().map(|(field, amounts)| (field, Value::sequence(amounts)));
    let digest = |digest: Option<Digest>| digest.map(|digest| digest.to_string().into());
    Value::present([
        ("state", Some(standing.state.name().into())),
        ("reason", Some(standing.reason(id)).filter(|reason| !reason.is_empty()).map(Into::into)),
        ("template", waiting_template.map(Into::into)),
        ("scheduledTemplate", output.template.as_deref().map(Into::into)),
        (SEAL_FIELD, digest(output.seal)),
        ("approvedSource", digest(output.source)),
        ("deferredObjects", digest(output.deferred)),
        ("encryptedFiles", Value::sequence(&output.encrypted).unless_empty()),
        ("uses", Value::mapping(uses).unless_empty()),
    ])
}

fn site_entry<'a>(site: &'a Site, fleet: &'a Fleet) -> Value<'a> {
    let name = |member: &'a Member| path::file_name(&member.package.id);
    let mut deployments: Vec<_> =
        site.members.iter().map(|member| (name(member), member_entry(member, fleet))).collect();
    if fleet.freezes.contains_key(site.id) {
        // The output of a deployment that is gone stays too, and so must what is known of it.
        let records = fleet.ledger.records().range(format!("{}/", site.id)..);
        for (id, record) in records.take_while(|(id, _)| path::below(site.id, id).is_some()) {
            let is_member = site.members.iter().any(|member| member.package.id == *id);
            if !is_member && site.previous.iter().any(|old| old.owners().any(|owner| owner == id)) {
                let entry = deployment_entry(id, &Standing::SCHEDULED.frozen(), None, &record.output);
                deployments.push((path::file_name(id), entry));
            }
        }
        deployments.sort_by_key(|(name, _)| *name);
    }
    let offers = fleet
        .sites
        .get(site.id)
        .into_iter()
        .flat_map(|entry| &entry.package.resources)
        .filter(|resource| is_infra(resource));
    let needs = site.members.iter().flat_map(|member| {
        member
            .package
            .resources
            .iter()
            .filter(|resource| is_infra(resource))
            .map(move |need| infra_entry(need, Some(name(member))))
    });
    let offers = Value::sequence(offers.map(|offer| infra_entry(offer, None)));
    let infra =
        Value::present([("offers", offers.unless_empty()), ("needs", Value::sequence(needs).unless_empty())]);
    Value::present([
        ("deployments", Value::mapping(deployments).unless_empty()),
        ("infra", infra.unless_empty()),
    ])
}

pub fn write<'a>(
    fleet: &'a Fleet,
    sites: impl Iterator<Item = &'a Site<'a>>,
    others: &mut Vec<Resource>,
) -> Result<()> {
    let sites = Value::mapping(sites.map(|site| (site.id, site_entry(site, fleet))));
    let status = Resource::local(KIND, "schedule", [(VERSION_FIELD, VERSION.into()), ("sites", sites)])?;
    match Ledger::place(fleet.root(), others) {
        Some(place) => others[place] = others[place].replaced_by(&status)?,
        None => others.push(status.with_path(path::join(fleet.root(), FILE))),
    }
    Ok(())
}
