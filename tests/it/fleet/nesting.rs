//! Templates that hold Placements.

use super::builder::*;

/// Places `template` on the parent's own site.
fn beside(template: &str) -> String {
    stated("Template", template, &format!("templateId: {template}"))
        + &stated("Placement", "n", &format!("templates: [{{template: {template}}}]"))
}

fn nested(parent: &str) -> Fleet {
    let fleet = Fleet::of(parent);
    fleet.template("leaf", &config_map("settings", EXPAND, "site: '{{ site.id }}'"));
    fleet
}

#[test]
fn children_go_to_their_parents_site_and_leave_with_it() {
    let fleet = nested(&beside("leaf"));
    fleet.renders_quietly();
    let ids = fleet.deployments();
    assert!(
        ids[0].starts_with("a/n-leaf-") && ids[2].starts_with("b/n-leaf-") && ids[0][2..] != ids[2][2..],
        "{ids:?}"
    );
    let child = fleet.get(&format!("deployments/{}", ids[0]), "Deployment/deployment");
    assert_eq!(child["spec"]["parentDeploymentId"], "a/p-app");
    assert_eq!(fleet.applied("b")["site"], "b");
    fleet.remove("sites/b").render();
    assert_eq!(fleet.deployments(), ids[..2]);
}

#[test]
fn a_topologys_entry_without_sites_is_unsited() {
    let fleet = Fleet::simple("");
    fleet.topology(&beside("app")).render();
    fleet.expect("_unsited/n-app", "Unsited", "no site");
    assert!(fleet.names("clusters").is_empty());
}

#[test]
fn children_stay_while_their_parents_removal_waits() {
    let fleet = nested(&(beside("leaf") + &config_map("parent", MANUAL, "")));
    fleet.remove("sites/b").render();
    fleet.claim("a/p-app").render();
    fleet.remove("topologies").render();
    assert_eq!(fleet.names("clusters"), ["ConfigMap/parent", "ConfigMap/settings"]);
    fleet.claim("a/p-app").render();
    assert!(fleet.deployments().is_empty() && fleet.names("clusters").is_empty());
}

#[test]
fn a_generated_parent_follows_the_sites_that_it_selects() {
    let peers = config_map("peers", EXPAND, "all: \"{{ sites | map(attribute='id') | join(' ') }}\"");
    let fleet = nested(&(stated("Site", "hub", "select: {metadata: {Site.tier: hub}}") + &peers));
    fleet.site("h1", "tier: hub").site("h2", "tier: hub").render();
    assert_eq!(fleet.get("clusters/a", "ConfigMap/peers")["data"]["all"], "a h1");
    fleet.remove("sites/h1").render();
    assert_eq!(fleet.get("clusters/a", "ConfigMap/peers")["data"]["all"], "a h2");
    // That was no hand edit, so it still follows its template.
    fleet.edit("templates/app/app.yaml", "join(' ')", "join('+')");
    fleet.renders_quietly();
    assert_eq!(fleet.get("clusters/a", "ConfigMap/peers")["data"]["all"], "a+h2");
}

#[test]
fn a_cycle_is_named() {
    let fleet = nested(&beside("leaf"));
    fleet.template("leaf", &beside("app")).refuses(&[
        "Placement.topology.nephio.org n",
        "app -> leaf -> app",
        "take a Placement out",
    ]);
}

#[test]
fn placements_that_multiply_or_go_too_deep_are_refused() {
    let fleet = Fleet::of(&on_edge("t0", ""));
    (0..20)
        .for_each(|level| _ = fleet.template(&format!("t{level}"), &on_edge(&format!("t{}", level + 1), "")));
    let render = "ulimit -v 4000000; KWEAVE_MAX_DEPLOYMENTS=200 timeout 120 kweave render";
    fleet.unchanged_by(render).failure(&["too many deployments", "KWEAVE_MAX_DEPLOYMENTS"]);
    fleet.remove("sites/b").refuses(&["nested too deeply", "16 levels", "KWEAVE_MAX_PLACEMENT_DEPTH"]);
    fleet.template("t14", &pod("web", "nginx")).render();
    assert_eq!(fleet.deployments().len(), 16);
}

#[test]
fn a_detached_parent_keeps_its_children() {
    let fleet = nested(&beside("leaf"));
    fleet.render();
    let ids = fleet.deployments();
    fleet.detach("a/p-app").renders_quietly();
    assert_eq!(fleet.deployments(), ids);
    fleet.template("leaf", &config_map("settings", "", "site: any")).render();
    assert_eq!(fleet.applied("a")["site"], "any");
}
