//! `kweave why`.

use serde_json::json;

use super::*;

#[test]
fn it_names_the_term_the_value_and_where_that_comes_from() {
    let fleet = Fleet::simple("");
    fleet.edit(
        "topologies/main/topology.yaml",
        "Site.tier: edge}",
        "Site.tier: edge}, expression: 'Site.region, !Site.closed'",
    );
    fleet.site("c", "tier: egde").render();
    fleet.run("kweave meta set site b closed=yes").success();
    assert_eq!(
        fleet.run("kweave why c").success(),
        "The site c\n\np-app (Placement topologies/main/p, Template app) does not reach c\n  \
         no match  Sites edge wants Site.region, and the site has no Site.region\n  \
         no match  Sites edge wants Site.tier=edge, and the site has \"egde\", from sites/c/site.yaml\n"
    );
    let answer = fleet.json("why b");
    assert_eq!(
        answer["placements"][0]["sites"][0]["terms"],
        json!([{"term": "!Site.closed", "holds": false, "key": "Site.closed", "value": "yes", "origin": "metadata-overlay.yaml"}])
    );
    assert_eq!(answer["otherDeployments"][0]["id"], "b/p-app");
    fleet.refuses_command("why cc", &["did you mean \"c\""]);
    fleet.refuses_command("why c p-ap", &["did you mean \"p-app\""]);
}

#[test]
fn it_tells_the_template_the_wave_the_merges_and_the_next_step() {
    let fleet = Fleet::simple(MANUAL);
    let merge = "merge: [{apiVersion: v1, kind: ConfigMap, name: extra}]";
    fleet.topology(&(on_edge("app", merge) + &config_map("extra", "", "")));
    fleet.template("next", &config_map("settings", MANUAL, "log: debug"));
    let placed = || fleet.json("why a")["placements"][0]["deployment"].take();
    let next_command = || placed()["nextStep"]["command"].take();
    assert_eq!([&placed()["status"], &placed()["merges"]], [&json!(null), &json!(["ConfigMap extra"])]);
    assert_eq!(next_command(), "kweave render");
    fleet.render();
    assert_eq!(next_command(), "kweave approve a/p-app");
    fleet.run("kweave approve a/p-app").success();
    assert_eq!(next_command(), "kweave render");
    fleet.render();
    assert_eq!(placed()["nextStep"], json!(null));

    fleet.run("kweave rollout main/app --to next --select region=eu").success();
    assert_eq!([&placed()["template"], &placed()["wave"]], [&json!("next"), &json!(1)]);
    assert_eq!(next_command(), "kweave render");
    let text = fleet.run("kweave why b").success();
    assert!(
        text.contains("no match  wave 1 to next wants Site.region=eu, and the site has \"us\""),
        "{text}"
    );
}

#[test]
fn with_a_name_it_shows_each_expression_even_one_that_fails() {
    let fields =
        ["region: \"{{ site.metadata['Site.region'] }}\"", "dns: \"{{ site.metadata['Site.dns'] }}\""];
    let fleet = Fleet::of(&settings(EXPAND, &fields));
    fleet.write("deployments/a/own/app.yaml", config_map("own", EXPAND, "id: '{{ site.id }}'"));
    fleet.run("kweave render --keep-going").failure(&[]);
    assert_eq!(fleet.json("why a")["expressions"], json!([]));
    for name in ["p-app", "a/p-app", "p", "main"] {
        let shown = fleet.json(&format!("why a {name}"))["expressions"].take();
        assert_eq!(
            [&shown[0]["field"], &shown[0]["result"], &shown[1]["field"]],
            ["data.region", "eu", "data.dns"]
        );
        assert!(shown[1]["error"].as_str().unwrap().contains("undefined"), "{shown}");
    }
    assert!(fleet.run("kweave why a own").success().contains("{{ site.id }} gives \"a\""));
}

#[test]
fn it_follows_nested_placements_and_single_sites_and_survives_a_broken_fleet() {
    let fleet = Fleet::of(&parent_of_leaf());
    fleet.template("leaf", &config_map("leaf", "", ""));
    fleet.run("kweave deploy leaf --site b --name one && kweave render").success();
    let text = fleet.run("kweave why a").success();
    assert!(text.contains("(Placement deployments/a/p-app/inner, Template leaf) reaches a"), "{text}");
    assert!(
        text.contains("Site target: it stands for the one site b") && !text.contains("deployments/b"),
        "{text}"
    );
    fleet.remove("templates/leaf");
    assert!(
        fleet
            .run("kweave why b")
            .success()
            .contains("The fleet does not render: topologies/one/placement.yaml")
    );
}
