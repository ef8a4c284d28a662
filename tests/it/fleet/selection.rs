//! Which templates and sites a topology means, and what it is told if there are none.

use super::builder::*;
use crate::support::Scratch;

fn placing(template: &str, kind: &str, sites: &str) -> String {
    stated("Template", "t", template)
        + &stated(kind, "s", sites)
        + &stated("Placement", "p", "templates: [{template: t, sites: [s]}]")
}

#[test]
fn selectors_take_wildcards_and_expressions() {
    let fleet = Fleet::simple("");
    fleet.site("c", "region: eu-west, retired: true").site("d", "region: asia, version: 1.10");
    for (select, sites) in [
        ("metadata: {Site.region: 'eu*'}", "a c"),
        ("metadata: {Site.region: 'eu*', Site.tier: edge}", "a"),
        ("metadata: {Site.version: 1.10}", "d"),
        ("metadata: {Site.retired: true}", "c"),
        ("expression: 'Site.region in (eu-west, us, asia), !Site.retired'", "b d"),
        ("expression: 'Site.region != eu', metadata: {Site.tier: '*'}", "b"),
        ("", "a b c d"),
    ] {
        fleet.topology(&placing("templateId: app", "Sites", &format!("select: {{{select}}}"))).render();
        assert_eq!(fleet.deployments().join(" ").replace("/p-t", ""), sites, "{select}");
    }
}

#[test]
fn the_latest_matching_template_is_followed() {
    let fleet = Fleet::simple("");
    let add = |version: &str| {
        let text = metadata("App", "type: web") + &config_map("settings", "", &format!("version: {version}"));
        fleet.template(&format!("nf/web/{version}"), &text).render();
    };
    fleet.topology(&placing("select: {metadata: {App.type: web}}", "Site", "siteId: a"));
    for (added, chosen) in [("v1.9", "v1.9"), ("v1.10", "v1.10"), ("v1.2", "v1.10")] {
        add(added);
        assert_eq!(fleet.applied("a")["version"], chosen);
    }
    fleet.topology(&placing("templateId: 'nf/web:v1.2'", "Site", "siteId: a")).render();
    assert_eq!(fleet.applied("a")["version"], "v1.2");
}

#[test]
fn a_site_keeps_its_choice_while_that_matches() {
    let fleet = Fleet::simple("");
    fleet.topology(&placing("templateId: app", "Site", "select: {metadata: {Site.region: us}}")).render();
    fleet.site("a", "region: us").render();
    assert_eq!(fleet.get("topologies", "Site/s")["status"]["siteId"], "b");
    fleet.site("b", "region: eu").render();
    assert_eq!(fleet.get("topologies", "Site/s")["status"]["siteId"], "a");
    assert_eq!(fleet.deployments(), ["a/p-t"]);
}

#[test]
fn the_overlay_wins_where_metadata_selects_and_in_expressions() {
    let fleet = Fleet::of(&config_map("settings", EXPAND, "region: \"{{ site.metadata['Site.region'] }}\""));
    fleet.render();
    let packages = "packages: {sites/a: {Site.region: mars}, sites/b: {Site.tier: core}}";
    fleet.write("metadata-overlay.yaml", resource(KWEAVE, "MetadataOverlay", "overlay", "", packages));
    fleet.render();
    assert_eq!(fleet.deployments(), ["a/p-app"]);
    assert_eq!(fleet.applied("a")["region"], "mars");
}

#[test]
fn each_error_names_the_placement_and_the_way_out() {
    let fleet = Fleet::simple("");
    fleet.render();
    for (template, site, way_out) in [
        ("templateId: nope", "siteId: a", "add templates/nope/"),
        ("templateId: ../x", "siteId: a", "without \"..\""),
        ("select: {metadata: {a: b}}", "siteId: a", "correct the selector"),
        ("", "siteId: a", "either spec.templateId or spec.select"),
        ("templateId: app", "siteId: nowhere", "add sites/nowhere/"),
        ("templateId: app", "siteId: /etc", "must stay inside"),
        ("templateId: app", "siteId: ../x, provisionIfNotFound: true", "must stay inside"),
        ("templateId: app", "select: {metadata: {a: b}}", "provisionIfNotFound: true"),
        ("templateId: app", "siteId: a, select: {}", "keep one"),
        ("templateId: app", "", "add spec.siteId"),
        ("templateId: app", "provisionIfNotFound: true, provisionTemplateId: nope", "add templates/nope/"),
        (
            "templateId: app",
            "provisionIfNotFound: true, merge: [{kind: X, name: z}]",
            "correct the reference",
        ),
    ] {
        fleet.topology(&placing(template, "Site", site)).refuses(&[
            "topologies/main/topology.yaml",
            "the Placement p",
            way_out,
        ]);
    }
    for (old, new, way_out) in [
        ("template: app", "template: ap", "did you mean"),
        ("sites: [edge]", "sites: [egde]", "did you mean"),
        ("sites: [edge]", "site: [edge]", "did you mean"),
        ("sites: [edge]", "sites: [edge], merge: [{kind: X, name: z}]", "correct the reference"),
    ] {
        fleet
            .topology(&on_edge("app", "").replace(old, new))
            .refuses(&["Placement.topology.nephio.org p", way_out]);
    }
}

#[test]
fn all_errors_are_reported_at_once() {
    Fleet::simple("")
        .topology(&placing("templateId: nope", "Site", "siteId: nowhere"))
        .refuses(&["no template", "no site"]);
}

#[test]
fn directories_that_clash_are_refused() {
    let fleet = Fleet::simple("");
    fleet.write("topologies/other/topology.yaml", on_edge("app", ""));
    fleet.refuses(&["topologies/main/p", "both claim deployments/a/p-app", "rename"]);
    fleet.remove("topologies/other").write("deployments/a/stray.yaml", pod("web", "nginx"));
    fleet.refuses(&["Placement.topology.nephio.org p", "clashes with deployments/a", "move those files"]);
}

#[test]
fn a_template_with_a_kustomization_is_refused() {
    let fleet = Fleet::simple("");
    fleet.write(
        "templates/app/kustomization.yaml",
        "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
    );
    fleet.refuses(&["templates/app/kustomization.yaml", "kustomize build"]);
}

#[test]
fn without_a_fleet_each_function_says_how_to_make_one() {
    for function in ["place", "prepare", "schedule"] {
        Scratch::new()
            .pipe(&format!("kweave-{function}"), pod("web", "nginx"))
            .failure(&["kweave init", "kind: Fleet"]);
    }
}

#[test]
fn strict_turns_a_selector_without_matches_into_an_error() {
    let fleet = Fleet::simple("");
    fleet.remove("sites").warns(&["no site matches Site.tier=edge"]);
    fleet.unchanged_by("kweave eval place strict=true").failure(&["no site matches"]);
}
