//! `kweave dashboard`: the file and its data. `tests/browser` looks at the page.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::support::{Scratch, has_tools};

const PAGE: &str = ".kweave/dashboard.html";

/// The starter fleet with three more sites, approved and rendered.
fn fleet() -> Scratch {
    let scratch = Scratch::new();
    scratch.run("kweave init && kweave deploy hello:v1 --name edge --select Site.tier=far").success();
    scratch.run("for site in a b c; do kweave site add $site Site.tier=far; done").success();
    scratch.edit("fleet.yaml", "autoApprove: true", "autoApprove: false");
    approve(&scratch);
    scratch
}

fn approve(scratch: &Scratch) {
    scratch.run("kweave render && kweave approve '*' && kweave render").success();
}

fn settings(value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: extra\ndata:\n  value: '{value}'\n")
}

fn data_in(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"<script type="application/json" id="data">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn listing(scratch: &Scratch, command: &str) -> Value {
    serde_json::from_str(&scratch.run(command).success()).unwrap()
}

fn column(rows: &Value, of: impl Fn(&Value) -> Value) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(of).collect()
}

#[test]
fn it_writes_only_its_page_and_the_same_one_again() {
    let scratch = fleet();
    scratch.write("templates/hello/v1/extra.yaml", settings("not rendered"));
    let before = scratch.files();
    assert_eq!(scratch.run("kweave dashboard").success(), format!("Wrote {PAGE}\n"));
    let mut after = scratch.files();
    assert_eq!(scratch.read(".kweave/.gitignore"), "*\n");
    after.retain(|path, _| !path.starts_with(".kweave/"));
    assert_eq!(after, before);

    scratch.run("RAYON_NUM_THREADS=1 kweave dashboard --output new/place/page.html").success();
    scratch.run("kweave dashboard --output page.html").success();
    assert!(scratch.read("new/place/page.html") == scratch.read(PAGE));
    assert!(scratch.read("page.html") == scratch.read(PAGE));
}

#[test]
fn its_data_are_those_of_status_and_review() {
    let scratch = fleet();
    scratch.write("templates/hello/v1/extra.yaml", settings("new"));
    scratch.run("kweave site freeze b && kweave render && kweave approve 'a/*' && kweave render").success();
    scratch.run("kweave dashboard").success();
    let data = data_in(&scratch.read(PAGE));

    let states = column(&data["deployments"], |row| {
        json!([row[0], data["standings"][row[4].as_u64().unwrap() as usize]["state"]])
    });
    assert_eq!(
        states,
        column(&listing(&scratch, "kweave status -o json"), |row| json!([row["id"], row["state"]]))
    );
    assert_eq!(
        column(&json!(states[..3]), |row| row[1].clone()),
        ["Scheduled", "Frozen", "AwaitingApproval"]
    );

    let review = listing(&scratch, "kweave review -o json");
    let groups = column(&data["groups"], |group| json!([group["deployments"], group["command"]]));
    assert_eq!(groups, column(&review["groups"], |group| json!([group["deployments"], group["approve"]])));
    assert!(!groups.is_empty());
    assert_eq!(data["blocked"], review["blocked"]);
}

#[test]
fn sites_that_are_named_one_by_one_take_room_in_proportion() {
    let size = |sites: usize| {
        let scratch = fleet();
        let stated = |kind: &str, name: &str, spec: &str| {
            format!(
                "---\n{{apiVersion: topology.nephio.org/v1alpha1, kind: {kind}, metadata: {{name: {name}}}, spec: {{{spec}}}}}\n"
            )
        };
        let names: Vec<_> = (100..100 + sites).map(|number| format!("s{number}")).collect();
        let mut topology = stated("Template", "web", "templateId: 'hello:v1'");
        topology += &stated("Placement", "all", &format!("templates: [{{template: web, sites: {names:?}}}]"));
        for name in &names {
            scratch.write(
                &format!("sites/{name}/site.yaml"),
                scratch.read("sites/lab/metadata.yaml").replace("edge", "own"),
            );
            topology += &stated("Site", name, &format!("siteId: {name}"));
            topology +=
                &stated("Placement", name, &format!("templates: [{{template: web, sites: [{name}]}}]"));
        }
        scratch.write("topologies/named/placement.yaml", topology);
        scratch.run("kweave dashboard").success();
        data_in(&scratch.read(PAGE)).to_string().len()
    };
    let (few, many) = (size(20), size(80));
    assert!(many <= 4 * few, "{few} and {many} bytes");
}

#[test]
fn since_shows_what_a_branch_has_shipped() {
    if !has_tools(&["git"]) {
        return;
    }
    let scratch = fleet();
    scratch
        .run("git init -q && git add -A && git -c user.name=t -c user.email=t@t commit -qm 'A <start>'")
        .success();
    scratch.write("templates/hello/v1/extra.yaml", settings("shipped"));
    approve(&scratch);
    scratch.run("kweave dashboard && kweave dashboard --since HEAD --output since.html").success();
    assert_eq!(data_in(&scratch.read(PAGE))["groups"], json!([]));

    let data = data_in(&scratch.read("since.html"));
    assert_eq!((&data["since"], &data["commit"]["subject"]), (&json!("HEAD"), &json!("A <start>")));
    assert!(data["groups"].to_string().contains("shipped"));
}

#[test]
fn no_value_of_a_secret_is_in_the_file() {
    let secret = |value: &str| {
        let encoded = BASE64_STANDARD.encode(value);
        format!(
            "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  annotations:\n    fn.kweave.dev/expand: 'true'\n\
             data:\n  key: {encoded}\nstringData:\n  own: '{value}-{{{{ site.id }}}}'\n  same: |\n    hush-same\n"
        )
    };
    let scratch = fleet();
    let check = || {
        scratch.run("kweave dashboard").success();
        let page = scratch.read(PAGE);
        assert!(page.contains("Secret"));
        assert!(!page.contains("hush") && !page.contains(&BASE64_STANDARD.encode("hush-o")));
    };
    // Added, changed, refused by validation, and removed.
    scratch.write("templates/hello/v1/secret.yaml", secret("hush-one"));
    check();
    approve(&scratch);
    scratch.write("templates/hello/v1/secret.yaml", secret("hush-other"));
    check();
    scratch.edit("templates/hello/v1/secret.yaml", "  key: ", "  plain: hush!\n  listed: [hush]\n  key: ");
    scratch.run("kweave render").success();
    check();
    scratch.run("rm templates/hello/v1/secret.yaml && kweave render").success();
    check();
}

#[test]
fn a_failed_expression_in_a_secret_does_not_show_it() {
    let scratch = fleet();
    scratch.write(
        "templates/hello/v1/secret.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  annotations:\n    fn.kweave.dev/expand: 'true'\n\
         stringData:\n  url: \"db://admin:hush@{{ site.metadata['Site.host'] ~ 'hush' }}\"\n",
    );
    scratch.run("kweave render --keep-going").failure(&["stringData.url"]);
    scratch.run("kweave dashboard").success();
    let page = scratch.read(PAGE);
    assert_eq!(data_in(&page)["standings"][0]["state"], "Failed");
    assert!(!page.contains("hush"));
}

#[test]
fn a_failure_leaves_the_earlier_page() {
    let scratch = fleet();
    scratch.run("kweave dashboard").success();
    let page = scratch.read(PAGE);
    scratch.run("kweave dashboard --since nowhere").failure(&["--since"]);
    scratch.run("trap '' XFSZ; ulimit -f 8; kweave dashboard").failure(&["cannot write", PAGE]);
    scratch.edit("topologies/hello/placement.yaml", "hello:v1", "hello:v9");
    let said = scratch.run("kweave dashboard").failure(&["hello:v9"]).stderr;
    assert_eq!(said, scratch.run("kweave review").stderr);
    assert!(scratch.read(PAGE) == page);
    assert_eq!(
        scratch.run("ls -A .kweave | LC_ALL=C sort").success(),
        ".gitignore\ncheckout\ndashboard.html\n"
    );
}

#[test]
fn a_directory_that_is_not_a_fleet_gets_nothing() {
    let scratch = Scratch::new();
    scratch.write("app.yaml", settings("plain"));
    scratch.run("kweave dashboard").failure(&["there is no Fleet resource"]);
    assert!(!scratch.path(".kweave").exists());
}

#[test]
fn the_output_replaces_no_manifest_link_or_directory() {
    let scratch = fleet();
    scratch.run("ln -s fleet.yaml link.html").success();
    let before = scratch.files();
    scratch.run("kweave dashboard --output fleet.yaml").failure(&["fleet.yaml is a name for resources"]);
    scratch.run("kweave dashboard --output link.html").failure(&["link.html", "name a regular file"]);
    scratch.run("kweave dashboard --output sites").failure(&["sites", "name a regular file"]);
    assert_eq!(scratch.files(), before);
}

#[test]
fn a_new_page_follows_the_umask_and_an_earlier_one_keeps_its_mode() {
    let scratch = fleet();
    let mode = |script: &str| scratch.run(&format!("{script} >/dev/null && ls -l {PAGE}")).success();
    assert!(mode("umask 022; kweave dashboard").starts_with("-rw-r--r--"));
    assert!(mode(&format!("chmod 600 {PAGE}; kweave dashboard")).starts_with("-rw-------"));
}

#[test]
fn open_gives_the_page_to_the_browser() {
    let scratch = fleet();
    scratch.write("browser", "#!/bin/sh\nprintf %s \"$1\" > opened\n");
    scratch.run("chmod +x browser && mkfifo opened").success();
    let script = "BROWSER=./browser kweave dashboard --open --output 'a page.html' >/dev/null && cat opened";
    let page = scratch.path("").canonicalize().unwrap().join("a page.html");
    assert_eq!(scratch.run(script).success(), page.to_str().unwrap());
    scratch.run("BROWSER=./missing kweave dashboard --open").failure(&["cannot open a browser"]);
}
