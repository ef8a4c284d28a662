//! The same fleet under `kpt fn render`, `kpt fn eval` and `kweave render`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::builder::*;
use crate::support::has_tools;

const KPT_RENDER: &str = "kpt fn render --allow-exec --truncate-output=false";
const KPT_EVAL: &str = "kpt fn eval --exec kweave-prepare -- allowExec=true && kpt fn eval --exec kweave-metadata \
                        && kpt fn eval --exec kweave-schedule";
const KWEAVE_RENDER: &str = "kweave render --allow-exec";
const PIPELINE: &str = "pipeline:\n  mutators:\n  - {exec: kweave-prepare, configMap: {allowExec: 'true'}}\n  \
                        - exec: kweave-metadata\n  - exec: kweave-schedule";

fn kptfile(body: &str) -> String {
    resource("kpt.dev/v1", "Kptfile", "package", "config.kubernetes.io/local-config: 'true'", body)
}

/// With what kpt treats specially: anchors, JSON, subpackages, a dormant pipeline and a plugin's path.
fn awkward() -> Fleet {
    let anchors = "data: &data {log: info, 'on': 'yes', note: \"two\\nlines\\n\"}\nmore: {<<: *data, mode: 0644, ratio: 1.10, day: 2024-01-02}";
    let fleet = Fleet::of(
        &(resource("v1", "ConfigMap", "settings", MANUAL, anchors)
            + &namespace_preparer("", "namespace: 'shop-{{ site.id | length }}'")),
    );
    fleet.settings("plugins: [{name: mine, exec: ./plugin, triggers: [{apiVersion: v1, kind: Pod}]}]");
    fleet.write("plugin", "#!/bin/sh\nsed s/nginx/httpd/\n").run("chmod +x plugin").success();
    fleet.write(
        "templates/app/secret.json",
        r#"{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}}"#,
    );
    fleet.write("templates/app/Kptfile", kptfile("")).write("sites/a/Kptfile", kptfile(""));
    fleet.write("templates/app/inner/pod.yaml", pod("web", "nginx"));
    fleet.write(
        "templates/app/inner/Kptfile.yaml",
        kptfile("pipeline: {mutators: [{exec: kweave-labels, configMap: {team: shop}}]}"),
    );
    fleet.template("site", &metadata("Site", "tier: edge")).write("templates/site/Kptfile", kptfile(""));
    let site = stated("Site", "new", "provisionIfNotFound: true, provisionTemplateId: site");
    fleet.topology(
        &(on_edge("app", "merge: [{kind: ConfigMap, name: extra}]") + &config_map("extra", "", "") + &site),
    );
    fleet.write("topologies/main/Kptfile", kptfile(""));
    fleet.write("deployments/a/mine/app.yaml", config_map("mine", EXPAND, "site: '{{ site.id }}'"));
    fleet.write("deployments/a/mine/Kptfile", kptfile(""));
    fleet
}

#[track_caller]
fn assert_same(found: &BTreeMap<String, Vec<Value>>, expected: &BTreeMap<String, Vec<Value>>, command: &str) {
    assert_eq!(Vec::from_iter(found.keys()), Vec::from_iter(expected.keys()), "{command}");
    found.iter().for_each(|(path, data)| assert_eq!(*data, expected[path], "{path} after {command}"));
}

/// Takes a fleet in `directory` through a first render, an approval, and a change with a removal.
fn live(fleet: &Fleet, directory: &str, commands: [&str; 3]) -> Vec<BTreeMap<String, Vec<Value>>> {
    let changes = [
        "true",
        "sed -i.old '/nephio.org.approved:/s/false/true/' deployments/a/p-app/nephio-deployment.yaml && rm deployments/a/p-app/*.old",
        "rm -r sites/b && sed s/info/warn/ templates/app/app.yaml > new && mv new templates/app/app.yaml",
    ];
    let step = |(change, command)| {
        fleet.run(&format!("(cd {directory} && {change}) && {command}")).success();
        fleet.data()
    };
    changes.into_iter().zip(commands).map(step).collect()
}

fn agree(make: impl Fn() -> Fleet, directory: &str, histories: &[[&str; 3]]) {
    if !has_tools(&["kpt"]) {
        return;
    }
    let reference = make();
    let expected = live(&reference, directory, [KWEAVE_RENDER; 3]);
    let clusters = format!("{directory}/clusters/a").replace("./", "");
    assert_eq!(reference.get(&clusters, "ConfigMap/settings")["data"]["log"], "info");
    let pod = reference.get(&clusters, "Pod/web");
    assert!(
        pod["metadata"]["labels"]["team"] == "shop" && pod["spec"]["containers"][0]["image"] == "httpd",
        "{pod}"
    );
    let secret = format!("{clusters}/p-app/secret.yaml");
    for commands in histories {
        let fleet = make();
        for ((found, expected), command) in
            live(&fleet, directory, *commands).iter().zip(&expected).zip(commands)
        {
            assert_same(found, expected, command);
        }
        assert!(fleet.read(&secret).starts_with("apiVersion: v1\n"), "{}", fleet.read(&secret));
        fleet.unchanged_by(KWEAVE_RENDER).success();
    }
}

#[test]
fn kpt_and_kweave_give_the_same_data_and_follow_each_other() {
    let make = || {
        let fleet = awkward();
        fleet.write("Kptfile", kptfile(PIPELINE));
        fleet
    };
    agree(make, ".", &[[KPT_RENDER; 3], [KPT_EVAL; 3], [KWEAVE_RENDER, KPT_RENDER, KPT_EVAL]]);
}

fn as_subpackage(outer: &str, inner: &str) -> Fleet {
    let fleet = awkward();
    fleet.run("mkdir .edge && mv * .edge && mv .edge edge").success();
    fleet.write("Kptfile", kptfile(outer)).write("edge/Kptfile", kptfile(inner));
    fleet
}

#[test]
fn a_fleet_may_be_a_subpackage_with_its_own_pipeline() {
    agree(|| as_subpackage("", PIPELINE), "edge", &[[KPT_RENDER; 3]]);
}

#[test]
fn a_fleet_may_be_a_subpackage_of_the_pipelines_package() {
    agree(|| as_subpackage(PIPELINE, ""), "edge", &[[KPT_RENDER; 3], [KPT_EVAL; 3]]);
}

#[test]
fn a_failure_under_kpt_loses_nothing() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let fleet = awkward();
    fleet.write("Kptfile", kptfile(&PIPELINE.replace("'true'", "'false'")));
    fleet.unchanged_by(KPT_RENDER).failure(&["allowExec=true"]);
    fleet.settings("maxPrune: 0").run(KPT_RENDER).success();
    fleet.remove("sites/b").unchanged_by(KPT_RENDER).failure(&["maxPrune=1"]);
    fleet.run("kpt fn eval --exec kweave-place -- maxPrune=1").success();
    assert_eq!(fleet.deployments(), ["a/mine", "a/p-app", "provisioned/main-new/p-app"]);
}

#[test]
fn readiness_gates_follow_the_deployments() {
    let fleet = Fleet::simple(MANUAL);
    let gates = "info: {readinessGates: [{conditionType: kweave.dev/Prepared}, {conditionType: kweave.dev/Approved}]}";
    fleet.write("Kptfile", kptfile(&format!("{gates}\n{PIPELINE}")));
    let statuses = || {
        let kptfile = &crate::support::data(&fleet.read("Kptfile"))[0];
        [0, 1].map(|index| kptfile["status"]["conditions"][index]["status"].clone())
    };
    fleet.render();
    assert_eq!(statuses(), ["True", "False"]);
    fleet.claim("a/p-app").claim("b/p-app").render();
    assert_eq!(statuses(), ["True", "True"]);
}

/// Without a Kptfile the command reads one site at a time, and with one it runs the functions.
#[test]
fn site_by_site_a_pipeline_and_kpt_agree_through_a_fleets_life() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let steps = [
        "true",
        "kweave approve '*'",
        "mkdir -p overrides/a/p-app && cp patch.txt overrides/a/p-app/log.yaml",
        "kweave approve '*'",
        "kweave site freeze b && sed -i s/small/large/ templates/app/app.yaml",
        "kweave approve '*'",
        "sed -i s/large/mine/ deployments/eu/c/p-app/app.yaml",
        "sed -i 's/tier: edge/&, owner: new/' sites/a/site.yaml sites/eu/c/site.yaml",
        "sed -i s/large/mixed/ clusters/a/p-app/app.yaml && sed -i s/small/mixed/ clusters/b/p-app/app.yaml",
        "sed -i s/info/warn/ templates/app/app.yaml",
        "kweave site thaw b && kweave reset --keep eu/c/p-app",
        "kweave approve '*'",
        "sed -i 's,^  annotations:,&\\n    fn.kweave.dev/detach: \"true\",' deployments/a/p-app/nephio-deployment.yaml",
        "rm -r sites/b",
        "kweave approve '*'",
        "kweave approve '*'",
    ];
    let ways = [(KWEAVE_RENDER, false), (KWEAVE_RENDER, true), (KPT_RENDER, true)];
    let fleets = ways.map(|(command, has_kptfile)| {
        let nested = stated("Template", "leaf", "templateId: leaf")
            + &stated("Placement", "inner", "templates: [{template: leaf}]");
        let fleet =
            Fleet::of(&config_map("settings", EXPAND, "log: info, size: small, site: '{{ site.id }}'"));
        fleet.settings("autoApprove: false, validate: true").site("eu/c", "tier: edge");
        fleet.template("leaf", &pod("leaf", "busybox")).write("templates/app/nested.yaml", nested);
        fleet.write("patch.txt", config_map("settings", OVERRIDE, "log: debug"));
        if has_kptfile {
            fleet.write("Kptfile", kptfile(PIPELINE));
        }
        (fleet, command)
    });
    for step in steps {
        let [by_site, others @ ..] = fleets.each_ref().map(|(fleet, command)| {
            fleet.run(step).success();
            fleet.settle(command);
            fleet.data()
        });
        others.iter().for_each(|found| assert_same(found, &by_site, step));
    }
    let (fleet, _) = &fleets[0];
    assert_eq!([&fleet.applied("a")["log"], &fleet.applied("eu/c")["size"]], ["debug", "mine"]);
    assert!(fleet.names("clusters/b").is_empty());
}
