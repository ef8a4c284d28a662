//! `schedule.yaml`: each deployment's state, why it waits, and the infra.

use foldhash::HashMap;
use nephio::Infra;
use sdk::{Context, GROUP, Resource, Result, path};
use yaml::{Node, Value};

use super::infra::{Uses, is_infra};
use super::{Member, Site};
use crate::fleet::Fleet;

const KIND: &str = "ScheduleStatus";
const FILE: &str = "schedule.yaml";

fn place_of(fleet: &Fleet, others: &[Resource]) -> Option<usize> {
    let file = path::join(fleet.root(), FILE);
    others.iter().position(|resource| resource.is(GROUP, KIND) && resource.path() == Some(&file))
}

/// What the last run wrote about each deployment, by its ID.
fn recorded(status: &Resource) -> impl Iterator<Item = (String, Node<'_>)> {
    let sites = status.root().get("sites").ok().flatten().into_iter().flat_map(Node::entries);
    sites.flat_map(|site| {
        let deployments = site.value.get("deployments").ok().flatten().into_iter().flat_map(Node::entries);
        deployments.map(move |deployment| (path::join(site.key, deployment.key), deployment.value))
    })
}

pub fn recorded_uses(fleet: &Fleet, others: &[Resource]) -> Result<HashMap<String, Uses>> {
    let Some(status) = place_of(fleet, others)
        .filter(|_| fleet.settings.infra == Infra::Enforce)
        .map(|place| &others[place])
    else {
        return Ok(HashMap::default());
    };
    let uses = recorded(status).filter_map(|(id, entry)| Some((id, entry.get("uses").ok()??)));
    uses.map(|(id, uses)| Ok((id, yaml::deserialize(uses).on(status)?))).collect()
}

/// The entries of the deployments that are held back, if `resource` is a ScheduleStatus.
#[cfg(feature = "cli")]
pub fn held_in(resource: &Resource) -> impl Iterator<Item = (String, Node<'_>)> {
    let entries = resource.is(GROUP, KIND).then(|| recorded(resource)).into_iter().flatten();
    entries.filter(|(_, entry)| entry.text_at(&["state"]) == Ok(Some(super::State::Held.name())))
}

/// Why the last run held deployments back, by their IDs.
#[cfg(feature = "cli")]
pub fn recorded_holds(fleet: &Fleet, others: &[Resource]) -> HashMap<String, String> {
    let held = place_of(fleet, others).into_iter().flat_map(|place| held_in(&others[place]));
    held.filter_map(|(id, entry)| Some((id, entry.text_at(&["reason"]).ok()??.into()))).collect()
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
        let entry = Value::present([
            ("state", Some(member.standing.state.name().into())),
            ("reason", Some(&member.standing.reason).filter(|reason| !reason.is_empty()).map(Into::into)),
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
