//! A fleet in version 1 of the stored format. Never render the fixture anew: it stands for the
//! fleets that users have committed.

use super::builder::*;
use crate::support::Scratch;

const STATES: [(&str, &str); 4] = [
    ("paris/shops-web", "Scheduled"),
    ("paris/notes", "Scheduled"),
    ("provisioned/shops-lab/shops-web", "AwaitingApproval"),
    ("rome/shops-web", "AwaitingRemoval"),
];

fn stored() -> Fleet {
    Fleet(Scratch::copy_of("testdata/fleet/stored-v1"))
}

#[test]
fn nothing_is_regenerated_and_every_approval_holds() {
    let fleet = stored();
    let packages = || {
        Vec::from_iter(
            fleet.files().into_iter().filter(|(path, _)| path.contains('/') && !path.starts_with('.')),
        )
    };
    let before = packages();
    fleet.renders_quietly();
    assert!(packages() == before, "a package was written anew");
    STATES.into_iter().for_each(|(id, state)| fleet.expect(id, state, ""));
}

#[test]
fn what_is_generated_anew_comes_out_as_it_was_approved() {
    let fleet = stored();
    let (outputs, inputs) = (fleet.resources("clusters"), fleet.annotations("paris/shops-web"));
    fleet.edit("sites/paris/site.yaml", "spec:\n", "spec:\n  note: new\n");
    fleet.renders_quietly();
    assert_ne!(fleet.annotations("paris/shops-web"), inputs);
    assert_eq!(fleet.resources("clusters"), outputs);
    STATES.into_iter().for_each(|(id, state)| fleet.expect(id, state, ""));
}

#[test]
fn the_kept_expressions_and_the_provisioned_site_still_follow_their_inputs() {
    let fleet = stored();
    fleet.edit("sites/paris/site.yaml", "region: eu", "region: fr");
    fleet.edit("topologies/shops/topology.yaml", "region: lab", "region: moon");
    fleet.renders_quietly();
    assert_eq!(fleet.get("deployments/paris/notes", "ConfigMap/notes")["data"]["region"], "fr");
    assert_eq!(fleet.get("deployments/provisioned", "ConfigMap/settings")["data"]["region"], "moon");
    fleet.expect("paris/notes", "AwaitingApproval", "");
}
