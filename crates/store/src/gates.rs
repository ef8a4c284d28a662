//! Porch's readiness gates, kept true to the deployments in a package.

use fleet::state::State;
use fleet::{FleetState, Package};
use sdk::{Context, Resource, Result, path};
use yaml::{Change, Digest, Document, Node, Step, Value};

/// Sets the condition of each gate of ours that a live Kptfile above or in a fleet lists.
pub fn update(resources: &mut [Resource], fleets: &[&FleetState]) -> Result<()> {
    for kptfile in
        resources.iter_mut().filter(|resource| resource.path().map(path::file_name) == Some("Kptfile"))
    {
        let directory = path::directory(kptfile.file()).to_owned();
        let is_inside = |package: &&Package| path::below(&directory, &package.directory).is_some();
        let deployments = || fleets.iter().flat_map(|state| state.deployments()).filter(is_inside);
        let topologies = fleets.iter().flat_map(|state| state.fleet.topologies.values()).filter(is_inside);
        set_condition(kptfile, "Prepared", |state| state.is_prepared, topologies.chain(deployments()))?;
        set_condition(kptfile, "Approved", |state| state.approval.is_given, deployments())?;
    }
    Ok(())
}

fn set_condition<'p>(
    kptfile: &mut Resource,
    name: &str,
    holds: fn(&State) -> bool,
    packages: impl Iterator<Item = &'p Package>,
) -> Result<()> {
    let gate = format!("kweave.dev/{name}");
    let list = |keys| {
        kptfile
            .root()
            .at(keys)
            .on(kptfile)
            .map(|list| list.into_iter().flat_map(Node::items).collect::<Vec<_>>())
    };
    let is_gate = |item: &Node, field| item.text_at(&[field]) == Ok(Some(&gate));
    if !list(&["info", "readinessGates"])?.iter().any(|item| is_gate(item, "conditionType")) {
        return Ok(());
    }
    let waiting: Vec<_> = packages
        .filter(|package| !holds(&package.state) || package.state.failure.is_some())
        .map(|package| package.id.as_str())
        .collect();
    let (status, reason, message) = match (waiting.first(), name.to_lowercase()) {
        (None, state) => ("True", name.to_owned(), format!("every deployment is {state}")),
        (Some(first), state) => {
            ("False", format!("Not{name}"), format!("{} not {state} yet, such as {first}", waiting.len()))
        }
    };
    let condition = Document::new(&Value::mapping([
        ("type", gate.as_str()),
        ("status", status),
        ("reason", &reason),
        ("message", &message),
    ]))?;

    let conditions = list(&["status", "conditions"])?;
    let change = match conditions.iter().position(|item| is_gate(item, "type")) {
        Some(place) if Digest::of(conditions[place]) == Digest::of(condition.root()) => return Ok(()),
        Some(place) => Change::set(condition.root()).along(&[Step::Index(place)]),
        None => {
            Change::Items { changed: Vec::new(), inserted: vec![(conditions.len(), condition.root().into())] }
        }
    };
    *kptfile = kptfile.edited(&change.at(&["status", "conditions"]))?;
    Ok(())
}
