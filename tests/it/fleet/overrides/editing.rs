//! `kweave edit`.

use super::*;
use crate::support::Outcome;

/// Edits `a/p-app` with a script for sed.
fn edit(fleet: &Fleet, script: &str) -> Outcome {
    fleet.write("script.sed", script).run(
        "TMPDIR=$PWD/.kweave; mkdir -p $TMPDIR; export TMPDIR
        VISUAL='sed -i -f script.sed' EDITOR=false kweave edit a/p-app",
    )
}

#[test]
fn it_saves_only_the_difference_so_that_the_rest_follows_the_template() {
    let fleet = shop();
    edit(&fleet, "s/replicas: 1/replicas: 7/; s/value: info/value: debug/").success();
    let saved = fleet.get("overrides", "Deployment/web");
    let containers = json!([{"name": "web", "env": [{"name": "LOG", "value": "debug"}]}]);
    assert_eq!(saved["spec"], json!({"replicas": 7, "template": {"spec": {"containers": containers}}}));
    fleet.edit(TEMPLATE, "1.27", "1.28").renders_quietly();
    assert_eq!(running(&fleet, "a"), json!([7, "nginx:1.28"]));
}

#[test]
fn an_item_that_is_added_to_a_list_does_not_pin_its_neighbours() {
    for script in [
        "s/^          value: info/&\\n        - {name: LAST, value: x}/",
        "s/^        env:/&\\n        - {name: FIRST, value: x}/",
        "s/name: LOG/name: RENAMED/",
        "s/^      - name: proxy/      - {name: one, image: a}\\n      - {name: two, image: b}\\n&/",
        "s/^        image: envoy.*/&\\n      - {name: last, image: a}/",
    ] {
        let fleet = shop();
        edit(&fleet, script).success();
        fleet.edit(TEMPLATE, "1.27", "1.28").edit(TEMPLATE, "1.30", "1.31").renders_quietly();
        let edited = fleet.run("sed -f script.sed clusters/b/p-app/app.yaml").success();
        assert_eq!(fleet.get("clusters/a", "Deployment/web")["spec"], data(&edited)[0]["spec"], "{script}");
    }
}

#[test]
fn the_cluster_gets_exactly_what_the_editor_left() {
    for script in [
        "/replicas/d",
        "s/replicas: 1/replicas: null/",
        "/name: proxy/,+1d",
        "s/name: proxy/name: renamed/",
        "s/^      containers:/&\\n      - {name: first, image: busybox}/",
        "s/value: info/valueFrom: {secretKeyRef: {name: a, key: b}}/",
        "s/, size: small//",
        "s/name: settings/name: other/",
        "s/^  name: settings/&\\n  annotations: {note: mine}/",
        "0,/namespace: shop/s//namespace: other/",
        "0,/namespace: shop/{//d}",
        "s,apps/v1,apps/v2,",
        "/^---/,$d",
        "$a ---\\n{apiVersion: v1, kind: Service, metadata: {name: web}}",
        "$a ---\\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: other}}",
    ] {
        let fleet = shop();
        let objects =
            || fleet.run("VISUAL='cat' kweave edit a/p-app").success().replace("Nothing was changed.\n", "");
        let sorted = |text: &str| {
            let mut objects = data(text);
            objects.sort_by_key(|object| format!("{} {}", object["kind"], object["metadata"]));
            objects
        };
        let before = objects();
        let wanted = fleet.write("script.sed", script).pipe("sed -f script.sed", &before).success();
        assert_ne!(wanted, before, "{script}");
        let outcome = edit(&fleet, script);
        assert_eq!(outcome.code, Some(0), "{script}: {}", outcome.stderr);
        fleet.renders_quietly();
        assert_eq!(sorted(&objects()), sorted(&wanted), "{script}");

        // Editing it back leaves no override.
        fleet.write("before.txt", &before).run("VISUAL='cp before.txt' kweave edit a/p-app").success();
        assert_eq!(fleet.names("overrides"), [""; 0], "{script}");
    }
}

#[test]
fn a_second_edit_keeps_the_first_with_its_comments() {
    let fleet = shop();
    fleet.write(FILE, format!("# For the sale\n{}", replicas("web", "7").trim_start_matches("---\n")));
    edit(&fleet, "s/1.27/1.26/").success();
    fleet.renders_quietly();
    assert_eq!(running(&fleet, "a"), json!([7, "nginx:1.26"]));
    assert!(fleet.read(FILE).starts_with("# For the sale\n") && fleet.names("overrides").len() == 1);
}

#[test]
fn a_field_that_an_override_pins_to_the_templates_value_stays_pinned() {
    let fleet = shop();
    fleet.write(FILE, replicas("web", "1") + &config_map("settings", "", "log: info, size: small"));
    edit(&fleet, "s/1.27/1.26/; s/log: info/log: mine/").success();
    fleet.edit(TEMPLATE, "replicas: 1", "replicas: 2").edit(TEMPLATE, "small", "large").render();
    assert_eq!(running(&fleet, "a"), json!([1, "nginx:1.26"]));
    assert_eq!(fleet.applied("a"), json!({"log": "mine", "size": "small"}));

    // The template catches up with the image, and later moves on.
    fleet.edit(TEMPLATE, "1.27", "1.26");
    edit(&fleet, "s/envoy:1.30/envoy:1.29/").success();
    fleet.edit(TEMPLATE, "1.26", "1.28").render();
    assert_eq!(running(&fleet, "a"), json!([1, "nginx:1.26"]));
}

#[test]
fn a_bad_edit_changes_nothing_and_its_text_is_kept() {
    let fleet = shop();
    for (script, cause) in [
        ("s/replicas: 1/replicas: [/", "not YAML"),
        ("s/^kind:/Kind:/", "needs an apiVersion and a kind"),
        ("d", "the file is empty"),
        (
            "s/^kind: ConfigMap/kind: Deployment/; s,: v1,: apps/v1,; s/name: settings/name: web/",
            "same kind and name",
        ),
    ] {
        edit(&fleet, script).failure(&[cause, "your text is in"]);
        assert!(!fleet.has("overrides"), "{script}");
    }
    assert!(edit(&fleet, "1i # A comment").success().contains("Nothing was changed"));
    fleet.unchanged_by("VISUAL= EDITOR=false kweave edit a/p-app").failure(&["the editor failed"]);
    fleet.unchanged_by("VISUAL= EDITOR= kweave edit a/p-app").failure(&["VISUAL", "EDITOR"]);
}
