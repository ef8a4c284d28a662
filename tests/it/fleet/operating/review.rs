//! `kweave review`, and the same summary in `kweave approve`.

use serde_json::json;

use super::*;
use crate::support::has_tools;

const TEMPLATE: &str = "templates/app/app.yaml";

/// Six sites that run `template`, with the metadata `net` from 0 to 5.
fn shipped(template: &str) -> Fleet {
    let fleet = Fleet::of(template);
    fleet.settings("autoApprove: false");
    for (net, site) in ["a", "b", "c", "d", "e", "eu/f"].iter().enumerate() {
        fleet.site(site, &format!("tier: edge, net: {net}"));
    }
    fleet.ship();
    fleet
}

fn sizes(review: &Value) -> Vec<usize> {
    review["groups"]
        .as_array()
        .unwrap()
        .iter()
        .map(|group| group["deployments"].as_array().unwrap().len())
        .collect()
}

#[track_caller]
fn assert_shows(group: &Value, lines: &str) {
    assert!(group["diff"].as_str().unwrap().contains(lines), "{group:#}");
}

#[test]
fn it_foretells_what_rendering_and_approving_do() {
    let fleet = shipped(&settings("", &["log: info"]));
    assert_eq!(
        fleet.json("review"),
        json!({"groups": [], "blocked": [], "overridden": [], "alreadyWaiting": 0, "alreadyPending": 0})
    );
    fleet.edit(TEMPLATE, "info", "debug").site("g", "tier: edge").site("a", "tier: core");
    let review = fleet.json("review");
    let summary = |group: &Value| json!([group["kind"], group["deployments"], group["effect"]]);
    assert_eq!(summary(&review["groups"][0]), json!(["removal", ["a/p-app"], "waits"]));
    assert_eq!(review["groups"][0]["diff"], "- ConfigMap settings\n");
    assert_eq!(summary(&review["groups"][1]), json!(["first", ["g/p-app"], "waits"]));
    assert_eq!(review["groups"][1]["diff"], "+ ConfigMap settings\n");
    assert_shows(&review["groups"][2], "-  log: info\n+  log: debug\n");
    assert_shows(&fleet.json("review g/p-app --full")["groups"][0], "+  log: debug\n");
    assert_eq!(sizes(&fleet.json("review 'eu/*' a/p-app")), [1, 1]);
    assert_eq!(sizes(&fleet.json("review --select 'net in (1, 2)'")), [2]);

    fleet.render();
    assert_eq!(fleet.json("review"), review);
    let told = fleet.run("kweave review").success();
    let approved = fleet.run("kweave approve '*' --diff").success();
    assert!(approved.lines().rev().skip(1).all(|line| told.contains(line)), "{approved}\n{told}");
    for group in review["groups"].as_array().unwrap() {
        fleet.run(group["approve"].as_str().unwrap()).success();
    }
    fleet.run("kweave render && kweave status --check").success();
    assert_eq!(sizes(&fleet.json("review")), [0; 0]);
}

#[test]
fn a_sites_values_go_into_a_table_and_a_hand_edit_stands_alone() {
    let fleet = shipped(&settings(EXPAND, &["log: info"]));
    let fields = [
        "log: info",
        "url: https://{{ site.id | replace('/', '-') }}.example.com:8443/",
        "name: \"{{ site.id | replace('/', '-') }}.example.com\"",
        "dns: \"{{ '10.0.0.0/16' | cidrhost(100 + 7 * site.metadata['Site.net'] | int) }}\"",
    ];
    fleet.template("app", &settings(EXPAND, &fields)).render();
    fleet.edit("deployments/c/p-app/app.yaml", "10.0.0.114", "8.8.8.8");
    let review = fleet.json("review");
    assert_eq!(sizes(&review), [1, 5]);
    assert_shows(&review["groups"][0], "8.8.8.8");
    assert_shows(&review["groups"][1], "+  url: https://‹1›:8443/\n+  name: \"‹1›\"\n+  dns: \"‹2›\"\n");
    assert_eq!(
        review["groups"][1]["values"][4],
        json!({"deployments": ["eu/f/p-app"], "values": ["eu-f.example.com", "10.0.0.135"]})
    );

    // Taking such lines away again is one change too.
    fleet.run("kweave reset c/p-app").success();
    fleet.ship();
    fleet.template("app", &settings(EXPAND, &["log: info"]));
    assert_eq!(sizes(&fleet.json("review")), [6]);
}

#[test]
fn objects_that_are_named_after_their_site_are_one_group() {
    let namespace = namespace_preparer("", "namespace: \"shop-{{ site.metadata['Site.net'] }}\"");
    let fleet = shipped(&(namespace + &settings("", &["log: info"])));
    fleet.edit(TEMPLATE, "info", "debug");
    assert_shows(&fleet.json("review")["groups"][0], "+++ b/ConfigMap shop-‹1›/settings\n");
    fleet.remove("topologies/main");
    assert_eq!(sizes(&fleet.json("review")), [6]);
}

#[test]
fn other_pasts_other_merges_and_other_fields_are_other_changes() {
    let fleet = shipped(&settings("", &["log: info"]));
    fleet
        .edit(TEMPLATE, "info", "warn")
        .run("kweave render && kweave approve b/p-app && kweave render")
        .success();
    fleet.edit(TEMPLATE, "warn", "debug");
    assert_eq!(sizes(&fleet.json("review")), [1, 5]);

    fleet.ship();
    let entries = "{template: app, sites: [edge]}, {template: app, sites: [b], merge: [{apiVersion: v1, kind: ConfigMap, name: settings}]}";
    fleet.edit("topologies/main/topology.yaml", "{template: app, sites: [edge], }", entries);
    fleet.write(
        "topologies/main/more.yaml",
        stated("Site", "b", "siteId: b") + &settings(OVERRIDE, &["log: trace"]),
    );
    fleet.edit(TEMPLATE, "debug", "error");
    assert_eq!(sizes(&fleet.json("review")), [1, 5]);

    let twice = |first, second| {
        resource("example.com/v1", "Pair", "p", "", &format!("a:\n  n: {first}\nb:\n  n: {second}"))
    };
    let fleet = shipped(&twice(1, 1));
    fleet
        .write("deployments/a/p-app/app.yaml", twice(2, 1))
        .write("deployments/b/p-app/app.yaml", twice(1, 2));
    assert_eq!(sizes(&fleet.json("review")), [1, 1]);
}

#[test]
fn an_object_that_only_changes_hands_is_no_change() {
    let fleet = Fleet::simple("");
    fleet.render();
    fleet.edit("topologies/main/topology.yaml", "name: p\n", "name: renamed\n");
    assert_eq!(sizes(&fleet.json("review")), [0; 0]);
}

#[test]
fn an_approved_removal_takes_nested_deployments_along() {
    let fleet = shipped(&config_map("settings", "", ""));
    fleet.template("leaf", &config_map("leaf", "", "")).template("app", &parent_of_leaf());
    fleet.ship();
    fleet.site("a", "tier: core");
    let review = fleet.json("review");
    let diffs: Vec<_> = review["groups"].as_array().unwrap().iter().map(|group| &group["diff"]).collect();
    assert_eq!(diffs, ["- ConfigMap leaf\n", ""], "{review:#}");
    fleet.run(review["groups"][1]["approve"].as_str().unwrap()).success();
    fleet.run("kweave render").success();
    assert_eq!(fleet.json("review")["groups"][0]["awaitingApproval"], review["groups"][0]["deployments"]);
}

#[test]
fn no_secret_is_shown_unless_asked_for() {
    let secret = |value| {
        resource("v1", "Secret", "db", EXPAND, &format!("stringData:\n  password: {value}-{{{{ site.id }}}}"))
    };
    let fleet = shipped(&secret("hunter2"));
    fleet.template("app", &secret("hunter3")).site("g", "tier: edge").render();
    for command in
        ["review", "review --full -o json", "review -o markdown", "approve '*' --diff --full", "why a p-app"]
    {
        let shown = |flag| fleet.run(&format!("kweave {command} {flag}")).success();
        assert!(!shown("").contains("hunter"), "{}", shown(""));
        assert!(shown("--show-secrets").contains("hunter3"), "{command}");
    }
}

#[test]
fn since_compares_with_a_revision() {
    if !has_tools(&["git"]) {
        return;
    }
    let fleet = Fleet::simple("");
    fleet.refuses_command("review --since main", &["Git repository"]);
    fleet.start_git();
    fleet.run("git add -A && git commit -qm empty && git tag start && kweave render").success();
    fleet
        .write("clusters/a/ignored.yaml", config_map("ignored", "", ""))
        .write(".krmignore", "ignored.yaml\n");
    fleet.run("git add -A && git commit -qm first && git checkout -qb change").success();
    fleet
        .edit(TEMPLATE, "info", "debug")
        .run("kweave site rm b && kweave render && git add -A && git commit -qm debug")
        .success();
    assert_eq!(sizes(&fleet.json("review")), [0; 0]);
    let review = fleet.json("review --since main");
    assert_eq!([&review["groups"][0]["kind"], &review["groups"][1]["kind"]], ["change", "removal"]);
    assert_eq!(sizes(&review), [1, 1]);
    assert_eq!(fleet.json("review --since start")["groups"][0]["kind"], "first");
    assert_eq!(fleet.json("review b/p-app --since main")["groups"][0]["kind"], "removal");
    fleet.refuses_command("review --since mian", &["did you mean \"main\""]);
    fleet.refuses_command("review --since=--all", &["there is no revision"]);

    // A fleet below the repository's root, from inside and from above.
    fleet
        .run("mkdir in && git mv fleet.yaml schedule.yaml sites templates topologies deployments clusters in")
        .success();
    fleet.run("git commit -qm move").success();
    fleet.edit("in/templates/app/app.yaml", "debug", "warn");
    assert_eq!(sizes(&fleet.json("review --since HEAD")), [1]);
    assert_eq!(sizes(&fleet.json("-C in review --since HEAD --exclude ignored.yaml")), [1]);
}

#[test]
fn markdown_keeps_a_users_text_inside_code() {
    let fleet = shipped(&settings(EXPAND, &["log: info"]));
    fleet.site("a", "tier: edge, net: 'x|`<b>`'");
    fleet.template("app", &settings(EXPAND, &["log: \"{{ site.metadata['Site.net'] }}\"", "note: '```'"]));
    let page = fleet.run("kweave review -o markdown").success();
    assert!(page.contains("\n````diff\n") && page.contains("+  note: '```'\n````\n"), "{page}");
    assert!(page.contains("| `` x\\|`<b>` `` | `a/p-app` |\n"), "{page}");
    assert!(page.contains("```sh\nkweave approve --change "), "{page}");
}

#[test]
fn the_command_to_approve_takes_any_id() {
    let fleet = Fleet::simple(MANUAL);
    fleet.remove("sites");
    for site in ["-x", "it's $HOME", "deployments"] {
        fleet.site(site, "tier: edge");
    }
    fleet.render();
    fleet.run(fleet.json("review")["groups"][0]["approve"].as_str().unwrap()).success();
    fleet.run("kweave status --check").success();
}

/// The data lines of each site's `settings`.
fn data_lines(fleet: &Fleet, site: &str) -> Vec<String> {
    let text =
        std::fs::read_to_string(fleet.path(&format!("clusters/{site}/p-app/app.yaml"))).unwrap_or_default();
    let mut lines: Vec<_> = text.lines().filter(|line| line.starts_with("  k")).map(String::from).collect();
    lines.sort();
    lines
}

/// Each group's diff, filled in from its table, is what each of its sites then gets.
#[test]
fn random_changes_arrive_as_they_were_reviewed() {
    const SITES: [&str; 6] = ["a", "b", "c", "d", "e", "eu/f"];
    const VALUES: [&str; 5] = [
        "one",
        "two words",
        "x-{{ site.id }}",
        "10.0.{{ site.metadata['Site.net'] }}.1",
        "v{{ site.metadata['Site.net'] | int % 2 }}",
    ];
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let fleet = shipped(&settings(EXPAND, &["k0: \"one\""]));
        for _ in 0..4 {
            let fields =
                (0..random.usize(1..4)).map(|key| format!("k{key}: \"{}\"", VALUES[random.usize(..5)]));
            let fields: Vec<_> = fields.collect();
            fleet.template("app", &settings(EXPAND, &Vec::from_iter(fields.iter().map(String::as_str))));
            fleet.site(SITES[random.usize(..6)], &format!("tier: edge, net: {}", random.usize(..20)));
            fleet
                .run(&format!(
                    "kweave render && kweave approve {}/p-app && kweave render",
                    SITES[random.usize(..6)]
                ))
                .success();
            if random.bool() {
                continue;
            }
            let review = fleet.json("review --full");
            let foretold = SITES
                .map(|site| after_review(data_lines(&fleet, site), &json!(format!("{site}/p-app")), &review));
            fleet.ship();
            assert_eq!(foretold, SITES.map(|site| data_lines(&fleet, site)), "seed {seed}: {review:#}");
        }
    }
}

fn after_review(mut lines: Vec<String>, id: &Value, review: &Value) -> Vec<String> {
    let has_it = |part: &&Value| part["deployments"].as_array().unwrap().contains(id);
    let Some(group) = review["groups"].as_array().unwrap().iter().find(has_it) else { return lines };
    let mut diff = group["diff"].as_str().unwrap().to_owned();
    if let Some(row) = group["values"].as_array().unwrap().iter().find(has_it) {
        for (value, number) in row["values"].as_array().unwrap().iter().zip(1..) {
            diff = diff.replace(&format!("‹{number}›"), value.as_str().unwrap());
        }
    }
    for removed in diff.lines().filter(|line| line.starts_with("-  k")) {
        lines.remove(
            lines
                .iter()
                .position(|line| *line == removed[1..])
                .unwrap_or_else(|| panic!("{id} lacks {removed}")),
        );
    }
    lines.extend(diff.lines().filter(|line| line.starts_with("+  k")).map(|line| line[1..].to_owned()));
    lines.sort();
    lines
}

#[test]
fn it_shows_what_helm_would_make_of_a_chart() {
    if !has_tools(&["helm"]) {
        return;
    }
    let fleet =
        Fleet::of(&chart("", "chart: charts/db, values: {size: \"{{ site.metadata['Site.region'] }}-1\"}"));
    fleet
        .settings("helm: template")
        .write("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    let body = "data:\n  size: {{ required \"no size\" .Values.size }}";
    fleet.write("charts/db/templates/settings.yaml", resource("v1", "ConfigMap", "settings", "", body));
    fleet.render();
    fleet.edit(TEMPLATE, "}}-1", "}}-2");
    fleet.refuses_command("review", &["--allow-exec"]);
    assert_shows(&fleet.json("review --allow-exec")["groups"][0], "-  size: ‹1›-1\n+  size: ‹1›-2\n");

    fleet.edit(
        TEMPLATE,
        "\"{{ site.metadata['Site.region'] }}-2\"",
        "\"{{ 'x' if site.id == 'a' else '' }}\"",
    );
    let review = fleet.json("review --allow-exec --keep-going");
    assert_eq!(review["groups"][0]["deployments"], json!(["a/p-app"]));
    assert_eq!(
        [&review["blocked"][0]["state"], &review["blocked"][0]["deployments"][0]],
        ["Failed", "b/p-app"]
    );
}
