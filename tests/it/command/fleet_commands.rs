//! `init`, `site add`, `deploy`, `status` and `completions`.

use serde_json::{Value, json};

use super::{fleet, fleet_of, refused};
use crate::support::{Scratch, data, has_tools};

#[test]
fn init_writes_a_fleet_that_renders_as_it_says() {
    let scratch = Scratch::new();
    let said = scratch.run("kweave init 'my fleet'").success();
    let preview = scratch.run(said.split('`').nth(1).unwrap()).success();
    assert!(preview.contains("1 deployment: 1 added"), "{preview}");
    assert_eq!(scratch.run("kweave render 'my fleet'").stderr, "");
    assert!(scratch.read("my fleet/clusters/lab/hello-web/workload.yaml").contains("Hello from lab"));
    refused(&scratch, "kweave init 'my fleet'", &["fleet.yaml exists"]);
}

#[test]
fn site_add_writes_metadata_as_text() {
    let scratch = fleet();
    let add = "kweave site add eu:paris Region=no Site.zip=01000 Hardware.gpu.model=a=b";
    scratch.run(add).success();
    let specs: Vec<_> = data(&scratch.read("sites/eu/paris/metadata.yaml"))
        .iter()
        .map(|it| json!([it["kind"], it["spec"]]))
        .collect();
    assert_eq!(
        specs,
        [json!(["Hardware", {"gpu": {"model": "a=b"}}]), json!(["Site", {"region": "no", "zip": "01000"}])]
    );
    assert!(scratch.run(add).success().starts_with("Added 0 sites; 1 existed already."));

    for (arguments, cause) in [
        ("eu/paris region=fr", "exists with other data"),
        ("eu", "clashes with eu/paris"),
        ("LAB/one", "clashes with lab"),
        ("LAB", "only in letter case"),
        ("a region=x Site.region=y", "given twice"),
        ("a 'my key=x'", "not a metadata key"),
    ] {
        refused(&scratch, &format!("kweave site add {arguments}"), &[cause]);
    }
}

#[test]
fn site_add_starts_from_a_template() {
    let scratch = fleet();
    let site = scratch.read("sites/lab/metadata.yaml");
    scratch
        .write("templates/site/v1/site.yaml", &site)
        .write("templates/site/v1/dns.yaml", super::service("dns"));
    scratch.run("kweave site add paris --template site:v1 region=eu && kweave render").success();
    assert_eq!(scratch.read("sites/paris/site.yaml"), site.replace("region: local", "region: eu"));
    assert_eq!(scratch.read("sites/paris/dns.yaml"), super::service("dns"));
    assert!(scratch.path("clusters/paris/hello-web").exists());
}

#[test]
fn deploy_places_a_template_on_a_site_or_a_selection() {
    let scratch = fleet_of(2);
    scratch.run("rm -r topologies && kweave deploy hello:v1 --site lab").success();
    assert_eq!(
        scratch.run("kweave deploy hello:v1 --site lab").success(),
        "topologies/hello places it there already.\n"
    );
    let said = scratch.run("kweave deploy hello:v1 --select 'Site.region in (eu, us)'").success();
    assert!(said.starts_with("Wrote topologies/hello-2, for 2 sites."), "{said}");
    scratch
        .run("kweave deploy hello:v1 --select Site.region=us --name later")
        .mentioning(&["no site matches"])
        .success();
    refused(&scratch, "kweave deploy hello:v1 --site lab --name later", &["later exists"]);

    scratch.run("kweave render").success();
    assert_eq!(
        scratch.run("kweave status -o name").success(),
        "eu/0/hello-2-main\neu/1/hello-2-main\nlab/hello-main\n"
    );
}

#[test]
fn status_comes_in_every_format() {
    let scratch = fleet();
    let status = |format: &str| scratch.run(&format!("kweave status -o {format}")).success();
    assert_eq!([status("json"), status("yaml"), status("name")], ["[]\n", "[]\n", ""]);

    scratch.run("kweave render").success();
    let rows = json!([{"id": "lab/hello-web", "site": "lab", "template": "hello:v1", "state": "Scheduled", "reason": null, "scheduledTemplate": "hello:v1", "overrides": []}]);
    assert_eq!(serde_json::from_str::<Value>(&status("json")).unwrap(), rows);
    assert_eq!(data(&status("yaml")), [rows]);
    assert_eq!(status("name"), "lab/hello-web\n");
    assert_eq!(
        status("table"),
        "ID             SITE  TEMPLATE  STATE      REASON\nlab/hello-web  lab   hello:v1  Scheduled\n"
    );
}

#[test]
fn several_fleets_render_together_but_are_changed_one_by_one() {
    let scratch = Scratch::new();
    let said = scratch.run("kweave init a && kweave init b && kweave render").success();
    assert!(said.contains("2 deployments: 2 added"), "{said}");
    refused(&scratch, "kweave site add paris", &["choose one with -C: a, b"]);
    scratch.run("kweave -C b site add paris").success();
    assert!(scratch.path("b/sites/paris/metadata.yaml").exists());
}

#[test]
fn completions_know_the_commands() {
    let scratch = Scratch::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(
            scratch.run(&format!("kweave completions {shell}")).success().contains("allow-exec"),
            "{shell}"
        );
    }
    if has_tools(&["bash"]) {
        let complete = "COMP_WORDS=(kweave app); COMP_CWORD=1; _kweave kweave app kweave; echo $COMPREPLY";
        let script = format!("bash -c 'eval \"$(kweave completions bash)\"; {complete}'");
        assert_eq!(scratch.run(&script).success(), "approve\n");
    }
}

#[test]
fn init_adds_its_git_attributes_before_those_that_are_there() {
    let scratch = crate::support::Scratch::new();
    scratch.write(".gitattributes", "*.json -text\n").run("kweave init").success();
    let attributes = scratch.read(".gitattributes");
    assert!(
        attributes.contains("*.yaml text eol=lf\n") && attributes.contains("clusters/** linguist-generated")
    );
    assert!(attributes.ends_with("\n*.json -text\n"), "{attributes}");
}
