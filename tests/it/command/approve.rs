//! `kweave approve`.

use super::{TEMPLATE, fleet, fleet_of, refused};
use crate::support::Scratch;

/// `eu/0`, `eu/1` and `lab`, each with a deployment that awaits approval.
fn waiting() -> Scratch {
    let scratch = fleet_of(2);
    scratch.edit("fleet.yaml", "autoApprove: true", "autoApprove: false");
    assert!(scratch.run("kweave render").success().contains("3 waiting"));
    scratch
}

#[test]
fn ids_globs_and_selectors_choose_deployments() {
    for (arguments, sites) in [
        ("lab/hello-web", "lab"),
        ("./deployments/lab/hello-web/ eu:1:hello-web", "eu/1 lab"),
        ("'eu/*'", "eu/0 eu/1"),
        ("--select Site.region=local", "lab"),
        ("'*/1/*' 'lab/*' --select Site.region=eu", "eu/1"),
    ] {
        let scratch = waiting();
        scratch.run(&format!("kweave approve {arguments} && kweave render")).success();
        let has_output = |site: &&str| scratch.path(&format!("clusters/{site}/hello-web")).exists();
        assert_eq!(
            ["eu/0", "eu/1", "lab"].into_iter().filter(has_output).collect::<Vec<_>>().join(" "),
            sites
        );
    }
    refused(&waiting(), "kweave approve lab/hello-web 'us/*'", &["no deployment matches \"us/*\""]);
    refused(&waiting(), "kweave approve --select Site.region=us", &["no deployment matches"]);
}

#[test]
fn the_preview_is_what_changes_on_the_cluster() {
    let scratch = waiting();
    scratch.run("kweave approve '*' && kweave render").success();
    assert_eq!(scratch.run("kweave approve '*'").success(), "None of these deployments awaits approval.\n");
    scratch.edit(TEMPLATE, "nginx:1.27", "nginx:1.28").run("kweave render").success();
    let status = scratch.run("kweave status").success();
    assert!(
        status.contains("AwaitingApproval  it is not approved; run `kweave approve eu/0/hello-web`"),
        "{status}"
    );

    let before = scratch.files();
    let preview = scratch.run("kweave approve --diff 'lab/*'").success();
    assert!(scratch.files() == before);
    let changed: Vec<_> = preview.lines().filter(|line| line.starts_with(['-', '+'])).collect();
    let expected = [
        "--- a/Deployment.apps hello/hello",
        "+++ b/Deployment.apps hello/hello",
        "-        image: nginx:1.27",
        "+        image: nginx:1.28",
    ];
    assert_eq!(changed, expected);

    scratch.run("kweave approve 'lab/*' && kweave render").success();
    assert!(scratch.read("clusters/lab/hello-web/workload.yaml").contains("nginx:1.28"));
    assert!(scratch.read("clusters/eu/0/hello-web/workload.yaml").contains("nginx:1.27"));
}

#[test]
fn a_removal_waits_for_approval_and_spares_shared_objects() {
    let scratch = waiting();
    scratch.write(
        "templates/extra/v1/a.yaml",
        super::service("extra") + "spec:\n  ports: [{port: 80}]\n---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: hello\n",
    );
    scratch.run("kweave deploy extra:v1 --site lab && kweave render").success();
    scratch.run("kweave approve '*' && kweave render && rm -r topologies/extra && kweave render").success();
    assert!(scratch.run("kweave status").success().contains("AwaitingRemoval"));
    assert!(scratch.path("clusters/lab/extra-main").exists());

    let said = scratch.run("kweave approve lab/extra-main").success();
    assert!(said.starts_with("1 deployment is to be removed: lab/extra-main\n- Service extra\n\n"), "{said}");
    assert!(!said.contains("Namespace"), "{said}");
    scratch.run("kweave render").success();
    assert!(
        !scratch.path("clusters/lab/extra-main").exists()
            && !scratch.path("deployments/lab/extra-main").exists()
    );
    assert!(scratch.path("clusters/lab/00-shared").exists());
}

#[test]
fn an_unprepared_deployment_is_not_approved() {
    let scratch = fleet();
    let plugin = "  plugins:\n  - {name: a, type: prepare, triggers: [{apiVersion: v1, kind: ConfigMap}]}\n";
    scratch.write("fleet.yaml", scratch.read("fleet.yaml") + plugin).run("kweave render").success();
    refused(&scratch, "kweave approve lab:hello-web", &["cannot be approved yet", "is not prepared"]);
    let said = scratch.run("kweave approve '*'").mentioning(&["passed over"]).success();
    assert_eq!(said, "None of these deployments awaits approval.\n");
}
