//! What a site offers, against what its deployments need.

use serde_json::json;

use super::builder::*;

fn infra(kind: &str, spec: &str) -> String {
    resource("infra.nephio.org/v1alpha1", kind, "main", "", &format!("spec: {{{spec}}}"))
}

fn offering(mode: &str) -> Fleet {
    let fleet = Fleet::new(&format!("infra: {mode}"));
    fleet.write(
        "sites/a/infra.yaml",
        infra("Compute", "cpu: 2, memory: 4Gi, arch: arm64, cni: [sriov, macvlan]"),
    );
    fleet
}

fn need(fleet: &Fleet, name: &str, kind: &str, spec: &str) {
    fleet.write(&format!("deployments/a/{name}/app.yaml"), infra(kind, spec) + &config_map(name, "", spec));
    fleet.render();
}

#[test]
fn collect_lists_both_sides_and_holds_nothing() {
    let fleet = offering("Collect");
    need(&fleet, "big", "Compute", "cpu: 64");
    fleet.expect("a/big", "Scheduled", "");
    let listed = &fleet.data()["schedule.yaml"][0]["sites"]["a"]["infra"];
    assert_eq!(
        listed["needs"],
        json!([{"deployment": "big", "kind": "Compute", "name": "main", "spec": {"cpu": 64}}])
    );
    assert_eq!(listed["offers"][0]["spec"]["memory"], "4Gi");
}

#[test]
fn enforce_holds_back_what_the_site_cannot_meet() {
    for (kind, spec, state, reason) in [
        ("Compute", "cpu: 2000m, memory: 4096Mi, arch: arm64, cni: sriov", "Scheduled", ""),
        ("Gpu", "count: 1", "Held", "offers no Gpu"),
        ("Compute", "arch: amd64", "Held", "\"amd64\" for Compute/main.arch"),
        ("Compute", "cni: [sriov, ipvlan]", "Held", "ipvlan"),
        ("Compute", "disk: 1Gi", "Held", "offers none"),
        ("Compute", "memory: 4.1Gi", "Held", "over the 4Gi"),
    ] {
        let fleet = offering("Enforce");
        need(&fleet, "app", kind, spec);
        fleet.expect("a/app", state, reason);
        assert_eq!(fleet.names("clusters").is_empty(), state != "Scheduled");
    }
}

#[test]
fn quantities_are_summed_and_a_newcomer_displaces_nothing() {
    let fleet = offering("Enforce");
    need(&fleet, "old", "Compute", "cpu: 1500m");
    need(&fleet, "new", "Compute", "cpu: 1");
    fleet.expect("a/new", "Held", "over the 2");
    need(&fleet, "old", "Compute", "cpu: 3");
    assert_eq!(fleet.get("clusters", "ConfigMap/old")["data"]["cpu"], "1500m");
    fleet.expect("a/new", "Held", "");
    need(&fleet, "old", "Compute", "cpu: 1");
    assert_eq!(fleet.names("clusters"), ["ConfigMap/new", "ConfigMap/old"]);
}

#[test]
fn what_was_scheduled_before_enforce_counts_first() {
    let fleet = offering("Collect");
    need(&fleet, "old", "Compute", "cpu: 2");
    fleet.settings("infra: Enforce");
    need(&fleet, "new", "Compute", "cpu: 1");
    assert_eq!(fleet.names("clusters"), ["ConfigMap/old"]);
}
