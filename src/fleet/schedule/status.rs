//! `schedule.yaml`: each deployment's state, why it waits, and the infra.

use sdk::{GROUP, Resource, Result, path};
use yaml::Value;

use super::infra::is_infra;
use super::ledger::{FILE, KIND};
use super::{Member, Site};
use crate::fleet::Fleet;

fn place_of(fleet: &Fleet, others: &[Resource]) -> Option<usize> {
    let file = path::join(fleet.root(), FILE);
    others.iter().position(|resource| resource.is(GROUP, KIND) && resource.path() == Some(&file))
}

fn infra_entry<'a>(resource: &'a Resource, deployment: Option<&'a str>) -> Value<'a> {
    let spec = resource.root().get("spec").ok().flatten().filter(|spec| !spec.is_empty());
    Value::present([
        ("deployment", deployment.map(Into::into)),
        ("kind", Some(resource.identity().kind.as_str().into())),
        ("name", Some(resource.name().into())),
        ("spec", spec.map(|spec| spec.to_json().into())),
    ])
}

fn site_entry<'a>(site: &'a Site, fleet: &'a Fleet) -> Value<'a> {
    let name = |member: &'a Member| path::file_name(&member.package.id);
    let deployment = |member: &'a Member| {
        let uses = member.uses.iter().map(|(field, amounts)| (field, Value::sequence(amounts)));
        let scheduled_template = if member.standing.is_scheduled() {
            member.package.spec_field("templateId")
        } else {
            fleet.scheduled_template(&member.package.id)
        };
        let entry = Value::present([
            ("state", Some(member.standing.state.name().into())),
            ("reason", Some(&member.standing.reason).filter(|reason| !reason.is_empty()).map(Into::into)),
            ("scheduledTemplate", scheduled_template.map(Into::into)),
            ("uses", Value::mapping(uses).unless_empty()),
        ]);
        (name(member), entry)
    };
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
        ("deployments", Value::mapping(site.members.iter().map(deployment)).unless_empty()),
        ("infra", infra.unless_empty()),
    ])
}

pub fn write<'a>(
    fleet: &'a Fleet,
    sites: impl Iterator<Item = &'a Site<'a>>,
    others: &mut Vec<Resource>,
) -> Result<()> {
    let sites = Value::mapping(sites.map(|site| (site.id, site_entry(site, fleet))));
    let status = Resource::local(KIND, "schedule", [("sites", sites)])?;
    match place_of(fleet, others) {
        Some(place) => others[place] = others[place].replaced_by(&status)?,
        None => others.push(status.with_path(path::join(fleet.root(), FILE))),
    }
    Ok(())
}
