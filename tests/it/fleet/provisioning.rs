//! Sites that a Site resource makes.

use super::builder::*;

fn provisioning(spec: &str) -> Fleet {
    let fleet = Fleet::of(&config_map("settings", EXPAND, "region: \"{{ site.metadata['Site.region'] }}\""));
    fleet.template("site/small", &metadata("Site", "tier: edge, region: none"));
    let annotations = format!("{OVERRIDE}, nephio.org/metadata: Postpone");
    let region =
        resource("metadata.nephio.org/v1alpha1", "Site", "metadata", &annotations, "spec: {region: mars}");
    let merge = "merge: [{apiVersion: metadata.nephio.org/v1alpha1, kind: Site, name: metadata}]";
    let site = stated(
        "Site",
        "new",
        &format!("provisionIfNotFound: true, provisionTemplateId: 'site:small', {merge}, {spec}"),
    );
    fleet.write("topologies/lab/site.yaml", site + &region);
    fleet
}

#[test]
fn a_provisioned_site_is_seen_by_all_follows_its_inputs_and_stays() {
    let fleet = provisioning("");
    fleet.renders_quietly();
    assert_eq!(fleet.get("topologies/lab", "Site/new")["status"]["siteId"], "provisioned/lab-new");
    assert_eq!(fleet.get("sites", "ProvisionedSite/provisioned")["spec"]["site"], "topologies/lab/new");
    assert_eq!(fleet.applied("provisioned/lab-new")["region"], "mars");
    fleet.edit("topologies/lab/site.yaml", "mars", "venus");
    fleet.render();
    assert_eq!(fleet.applied("provisioned/lab-new")["region"], "venus");
    fleet.remove("topologies/lab").render();
    assert_eq!(fleet.applied("provisioned/lab-new")["region"], "venus");
}

#[test]
fn a_site_without_the_mark_is_never_written() {
    for spec in ["siteId: a", "select: {metadata: {Site.region: eu}}"] {
        let fleet = provisioning(spec);
        let before = fleet.resources("sites");
        fleet.render();
        assert_eq!(fleet.resources("sites"), before);
        assert_eq!(fleet.get("topologies/lab", "Site/new")["status"]["siteId"], "a");
    }
    provisioning("").site("provisioned/lab-new", "").refuses(&["this Site did not make it"]);
    provisioning("siteId: a/inner").refuses(&["would lie inside sites/a"]);
}

#[test]
fn a_missing_id_or_match_is_provisioned() {
    for (spec, id) in [
        ("siteId: 'far:away'", "far/away"),
        ("select: {metadata: {Site.region: mars}}", "provisioned/lab-new"),
    ] {
        let fleet = provisioning(spec);
        fleet.render();
        assert_eq!(fleet.applied(id)["region"], "mars");
    }
}

#[test]
fn another_provisioned_site_does_not_count_as_found() {
    let fleet = provisioning("select: {metadata: {Site.region: mars}}");
    let text = fleet.read("topologies/lab/site.yaml");
    fleet.render();
    fleet.write("topologies/twin/site.yaml", text);
    fleet.render();
    assert_eq!(fleet.deployments()[2..], ["provisioned/lab-new/p-app", "provisioned/twin-new/p-app"]);
}

#[test]
fn provisioning_waits_for_its_merge_sources() {
    let fleet = provisioning("");
    fleet.edit("topologies/lab/site.yaml", OVERRIDE, "nephio.org/prepared: 'false'");
    fleet.warns(&["provisioning waits until the merge source"]);
    assert!(!fleet.has("sites/provisioned"));
}

#[test]
fn a_site_that_a_nested_placement_provisions_is_selected_above_it() {
    let fleet = provisioning("siteId: c");
    fleet.run("mv topologies/lab templates/lab").success();
    let placement = stated("Template", "lab", "templateId: lab")
        + &stated("Placement", "q", "templates: [{template: lab}]");
    fleet.write("topologies/outer/topology.yaml", placement);
    fleet.render();
    assert_eq!(fleet.applied("c")["region"], "mars");
}

const SITE: &str = "sites/provisioned/lab-new";

#[test]
fn a_hand_edit_is_never_lost_to_new_inputs() {
    for is_of_earlier_release in [false, true] {
        let fleet = provisioning("");
        fleet.render();
        if is_of_earlier_release {
            fleet.run(&format!("sed -i /dataDigest/d {SITE}/provisioned-site.yaml")).success();
            fleet.render();
            assert!(!fleet.read(&format!("{SITE}/provisioned-site.yaml")).contains("dataDigest"));
        }
        fleet.write(&format!("{SITE}/own.yaml"), metadata("Hardware", "gpu: a100"));
        fleet.render();
        fleet.edit("topologies/lab/site.yaml", "mars", "venus");
        fleet.refuses(&[SITE, "edited by hand"]);
        fleet.remove(SITE).render();
        assert_eq!(fleet.applied("provisioned/lab-new")["region"], "venus");
    }
}

#[test]
fn an_edit_that_the_new_inputs_give_too_is_no_obstacle() {
    let fleet = provisioning("");
    fleet.render();
    fleet.run(&format!("sed -i s/mars/venus/ {SITE}/*.yaml topologies/lab/site.yaml")).success();
    fleet.render();
    fleet.edit("topologies/lab/site.yaml", "venus", "pluto").render();
    assert_eq!(fleet.applied("provisioned/lab-new")["region"], "pluto");
}

#[test]
fn a_merge_of_two_provisionings_is_no_hand_edit_and_a_conflict_with_one_is_left_to_a_person() {
    let fleet = provisioning("");
    fleet.render();
    fleet.start_git();
    let on_branch = |name: &str, edit: &str| {
        let branch = format!(
            "git checkout -qb {name} start && {edit} && kweave render && git add -A && git commit -qm {name}"
        );
        fleet.run(&branch).success();
    };
    let replace = |files: &str, new: &str| format!("sed -i s/mars/{new}/ {files}");
    fleet.run("git add -A && git commit -qm start && git tag start").success();
    on_branch("by-hand", &replace(&format!("{SITE}/*.yaml"), "ceres"));
    on_branch("other", &replace("topologies/lab/site.yaml", "pluto"));
    on_branch("one", &replace("topologies/lab/site.yaml", "venus"));

    fleet.run("! git merge by-hand").success();
    fleet.refuses(&[SITE, "resolve it"]);
    fleet
        .run("git merge --abort && ! git merge other && git checkout --theirs topologies/lab/site.yaml")
        .success();
    fleet.run("kweave reset '*' && kweave render").success();
    assert_eq!(fleet.applied("provisioned/lab-new")["region"], "pluto");
}

#[test]
fn a_hand_edit_keeps_a_fleet_from_moving_to_a_shipped_branch() {
    let fleet = provisioning("");
    fleet.render();
    fleet.write(&format!("{SITE}/own.yaml"), metadata("Hardware", "gpu: a100"));
    fleet.render();
    fleet.start_git();
    fleet.run("kweave ship --init").failure(&[SITE, "edited by hand"]);
}
