//! The built-in preparers, their order, and where they run.

use serde_json::json;

use super::builder::*;

fn preparer(kind: &str, annotations: &str, spec: &str) -> String {
    resource(KWEAVE, kind, "it", annotations, &format!("spec: {{{spec}}}"))
}

fn kptfile(mutators: &str) -> String {
    resource("kpt.dev/v1", "Kptfile", "app", "", &format!("pipeline: {{mutators: [{mutators}]}}"))
}

#[test]
fn they_run_in_order_each_on_what_the_others_made() {
    let added = "resources: [{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: c, image: 'nginx:1'}]}}]";
    let text = preparer("Labels", "", "labels: {site: '{{ site.id }}'}, runId: auto")
        + &preparer(
            "Images",
            "",
            "registries: [{from: docker.io, to: \"{{ site.metadata['Site.region'] }}.example.com\"}]",
        )
        + &config_map("settings", EXPAND, "namespace: \"{{ get('', 'v1', 'Namespace').metadata.name }}\"")
        + &resource("v1", "Namespace", "_", "", "")
        + &namespace_preparer("", "namespace: 'shop-{{ site.id }}'")
        + &preparer("Merge", "", added);
    let fleet = Fleet::of(&text);
    fleet.write(
        "templates/app/Kptfile.yaml",
        kptfile(
            "{exec: kweave-labels, configMap: {site: last, allKinds: true}, selectors: [{kind: ConfigMap}]}",
        ),
    );
    fleet.renders_quietly();
    let pod = fleet.get("clusters/b", "Pod/web");
    assert_eq!(pod["spec"]["containers"][0]["image"], "us.example.com/library/nginx:1");
    assert_eq!(
        (&pod["metadata"]["namespace"], &pod["metadata"]["labels"]["site"]),
        (&json!("shop-b"), &json!("b"))
    );
    let run_id = |site| fleet.get(site, "Pod/web")["metadata"]["labels"]["skaffold.dev/run-id"].take();
    assert_ne!(run_id("clusters/a"), run_id("clusters/b"));
    assert_eq!(fleet.applied("b")["namespace"], "shop-b");
    assert_eq!(fleet.get("clusters/b", "ConfigMap/settings")["metadata"]["labels"]["site"], "last");
    assert_eq!(
        fleet.get("deployments/b", "Images/it")["metadata"]["annotations"]["nephio.org/prepared"],
        "true"
    );
    assert_eq!(fleet.read("templates/app/app.yaml"), text);
}

#[test]
fn the_namespace_reaches_namespaced_resources_and_service_accounts_only() {
    let crd = "spec: {group: example.com, scope: Cluster, names: {kind: Global}}";
    let subjects = "subjects: [{kind: ServiceAccount, name: s}, {kind: User, name: u}]";
    let fleet = Fleet::of(
        &(namespace_preparer("", "namespace: shop")
            + &resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "x", "", subjects)
            + &resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "x", "", crd)
            + &resource("example.com/v1", "Global", "x", "", "")
            + &resource("example.com/v1", "Local", "x", "", "")
            + &resource("v1", "Namespace", "other", "", "")),
    );
    fleet.render();
    let mut placed = fleet.resources("clusters/a");
    placed.retain(|resource| resource["metadata"]["namespace"] == "shop");
    assert_eq!(placed.iter().map(|resource| &resource["kind"]).collect::<Vec<_>>(), ["Local"]);
    assert_eq!(
        fleet.get("clusters/a", "ClusterRoleBinding/x")["subjects"],
        json!([{"kind": "ServiceAccount", "name": "s", "namespace": "shop"}, {"kind": "User", "name": "u"}])
    );
    assert!(fleet.names("clusters/a").contains(&"Namespace/other".into()));
    fleet.template("app", &namespace_preparer("", "")).refuses(&["no spec.namespace"]);
    fleet.template("app", &namespace_preparer("", "namespace: Shop")).refuses(&["not a valid namespace"]);
}

#[test]
fn a_subject_in_another_namespace_keeps_its_grant() {
    let subject = |namespace| json!({"kind": "ServiceAccount", "name": "s", "namespace": namespace});
    let subjects = format!("subjects: {}", json!([subject("_"), subject("monitoring")]));
    let binding = resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "x", "", &subjects);
    let fleet = Fleet::of(&(namespace_preparer("", "namespace: shop") + &binding));
    fleet.render();
    let placed = fleet.get("clusters/a", "ClusterRoleBinding/x");
    assert_eq!(placed["subjects"], json!([subject("shop"), subject("monitoring")]));
}

#[test]
fn a_templates_pipeline_calls_the_catalog_without_leave() {
    let fleet = Fleet::of(&pod("web", "nginx"));
    let function = "{image: 'set-image:v0.1.1', configMap: {name: nginx, newTag: '2'}}";
    fleet.write("templates/app/Kptfile.yaml", kptfile(function));
    assert!(fleet.run("kweave render 2>&1").success().contains("set-image:v0.1.1"));
    assert_eq!(fleet.get("clusters/a", "Pod/web")["spec"]["containers"][0]["image"], "nginx:2");
}

#[test]
fn postpone_moves_a_preparer_to_the_children_and_never_turns_it_off() {
    for (annotation, label, warns) in [
        (POSTPONE, json!("shop"), false),
        ("nephio.org/prepare: Never", json!(null), false),
        ("", json!(null), true),
    ] {
        let fleet = Fleet::simple("");
        fleet.topology(
            &(on_edge("app", "merge: [{kind: Labels, name: it}]")
                + &preparer("Labels", annotation, "labels: {team: shop}, allKinds: true")),
        );
        assert_eq!(fleet.render().contains("runs here and not in the deployments"), warns, "{annotation}");
        assert_eq!(fleet.get("clusters/a", "ConfigMap/settings")["metadata"]["labels"]["team"], label);
    }
}

#[test]
fn a_live_kptfile_is_copied_dormant_with_a_warning() {
    let fleet = Fleet::simple("");
    fleet.write(
        "templates/app/Kptfile",
        kptfile("{exec: kweave-labels, configMap: {team: shop, allKinds: true}}"),
    );
    assert!(fleet.settle("kweave eval prepare").contains("name the file Kptfile.yaml"));
    assert!(fleet.has("deployments/a/p-app/Kptfile.yaml") && !fleet.has("deployments/a/p-app/Kptfile"));
    assert_eq!(fleet.get("deployments/a", "ConfigMap/settings")["metadata"]["labels"]["team"], "shop");
}

#[test]
fn a_pipelines_config_runs_only_where_the_pipeline_says() {
    let fleet = Fleet::of(&(config_map("settings", "", "") + &pod("web", "nginx")));
    fleet.write(
        "templates/app/labels.yaml",
        preparer("Labels", "", "labels: {site: '{{ site.id }}'}, allKinds: true"),
    );
    fleet.write(
        "templates/app/Kptfile.yaml",
        kptfile("{exec: kweave-labels, configPath: labels.yaml, exclude: [{kind: ConfigMap}]}"),
    );
    fleet.render();
    assert_eq!(fleet.get("clusters/a", "Pod/web")["metadata"]["labels"], json!({"site": "a"}));
    assert!(fleet.get("clusters/a", "ConfigMap/settings")["metadata"]["labels"].is_null());
}

#[test]
fn a_pipelines_program_needs_leave_and_runs_once() {
    let fleet = Fleet::simple("");
    fleet.write("templates/app/Kptfile.yaml", kptfile("{exec: sed s/info/info+/}"));
    fleet.unchanged_by("kweave render").failure(&["--allow-exec"]);
    fleet.render();
    assert_eq!(fleet.applied("a")["log"], "info+");
}

#[test]
fn a_hand_written_deployment_is_prepared_again_when_it_changes() {
    let fleet = Fleet::new("");
    let preparers = namespace_preparer("", "namespace: one") + &preparer("Labels", "", "runId: auto");
    fleet.site("a", "").write(
        "deployments/a/mine/app.yaml",
        preparers + &pod("web", "nginx") + &resource("v1", "Namespace", "_", "", ""),
    );
    fleet.render();
    fleet.edit("deployments/a/mine/app.yaml", "{namespace: one}", "{namespace: two}");
    fleet.render();
    assert_eq!(fleet.get("clusters/a", "Pod/web")["metadata"]["namespace"], "two");
    assert_eq!(fleet.names("clusters/a"), ["Namespace/two", "Pod/web"]);
    fleet.write("deployments/a/mine/more.yaml", pod("later", "nginx"));
    fleet.render();
    assert_eq!(fleet.get("clusters/a", "Pod/later")["metadata"]["namespace"], "two");
}

#[test]
fn a_merge_into_the_deployment_resource_keeps_what_kweave_recorded() {
    let state = format!(
        "{{apiVersion: deployment.nephio.org/v1alpha1, kind: Deployment, metadata: {{name: deployment, annotations: {{{MANUAL}}}}}}}"
    );
    let fleet = Fleet::of(&preparer("Merge", "", &format!("resources: [{state}]")));
    fleet.renders_quietly();
    fleet.expect("a/p-app", "AwaitingApproval", "");
    assert_eq!(fleet.get("deployments/a", "Deployment/deployment")["spec"]["templateId"], "app");
    fleet.remove("sites/a").render();
    assert!(!fleet.has("deployments/a"));
}

#[test]
fn a_merge_takes_a_source_that_is_only_prepared_after_it() {
    let patch = chart(&format!("{OVERRIDE}, {POSTPONE}"), "values: {site: '{{ site.id }}'}");
    let text = preparer("Merge", "", "") + &chart("", "chart: 'oci://example.com/db', version: '1'") + &patch;
    let fleet = Fleet::of(&text);
    fleet.write("deployments/c/mine/app.yaml", text);
    fleet.site("c", "").renders_quietly();
    for site in ["a", "c"] {
        assert_eq!(
            fleet.get(&format!("clusters/{site}"), "HelmRelease/db")["spec"]["values"],
            json!({"site": site})
        );
    }
}
