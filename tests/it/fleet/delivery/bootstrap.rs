//! `kweave bootstrap`.

use serde_json::json;

use super::encrypted::{seal, secret};
use super::*;

const URL: &str = "https://example.com/fleet.git";

fn printed(fleet: &Fleet, arguments: &str) -> Vec<Value> {
    data(&fleet.unchanged_by(&format!("kweave bootstrap a {arguments}")).success())
}

#[test]
fn it_names_the_branch_and_the_path_and_decrypts_where_needed() {
    if !has_tools(&["sops", "age-keygen"]) {
        return;
    }
    on_both_kinds("", |fleet| {
        fleet.place("web", &settings("web"), "").deliver();
        let branch = if fleet.is_shipped { "shipped" } else { "main" };
        let flux = printed(fleet, "--for flux --url git@example.com:ops/fleet.git --secret login");
        let source = json!({"url": "ssh://git@example.com/ops/fleet.git", "ref": {"branch": branch}, "interval": "1m", "secretRef": {"name": "login"}});
        assert_eq!(flux[0]["spec"], source);
        assert_eq!(
            json!([flux[1]["spec"]["path"], flux[1]["spec"]["decryption"]]),
            json!(["./clusters/a", null])
        );
        let argo = printed(fleet, &format!("--for argocd --url {URL}"));
        let source = json!({"repoURL": URL, "targetRevision": branch, "path": "clusters/a", "directory": {"recurse": true}});
        assert_eq!(argo[0]["spec"]["source"], source);

        // It counts before it has shipped.
        seal(
            fleet,
            "templates/web/login.yaml",
            &secret("login").replace("  namespace", &format!("  annotations: {{{MANUAL}}}\n  namespace")),
        );
        fleet.deliver();
        assert_eq!(
            printed(fleet, &format!("--for flux --url {URL}"))[1]["spec"]["decryption"]["provider"],
            "sops"
        );
        fleet
            .run(&format!("kweave bootstrap a --for argocd --url {URL}"))
            .mentioning(&["cannot decrypt"])
            .success();
    });
}

#[test]
fn under_sync_the_sites_kustomizations_wait_for_the_clusters_own_and_take_its_source() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    on_both_kinds("sync: flux", |fleet| {
        fleet.place("web", &settings("web"), "").deliver();
        let flux = printed(fleet, "--for flux --url oci://registry.example.com:5000/fleet/");
        assert_eq!(flux[0]["spec"]["url"], "oci://registry.example.com:5000/fleet/a");
        assert_eq!([&flux[1]["metadata"]["name"], &flux[1]["spec"]["path"]], ["fleet-sync", "./sync/a"]);
        let (fetched, patches) = (fleet.fetched(), &flux[1]["spec"]["patches"]);
        fetched.write(
            "sync/a/kustomization.yaml",
            format!("resources: [kweave-web-app.yaml]\npatches: {patches}\n"),
        );
        let spec = gathered(&fetched, "sync/a", &[])[0]["spec"].take();
        assert_eq!(spec["dependsOn"], json!([{"name": "fleet-sync"}]));
        assert_eq!(spec["sourceRef"], json!({"kind": flux[0]["kind"], "name": flux[0]["metadata"]["name"]}));
    });
}

#[test]
fn what_no_cluster_could_follow_is_refused() {
    let fleet = Fleet::of(&settings("web"));
    fleet.render();
    for (arguments, words) in [
        ("c --for flux --url oci://example.com/fleet", "there is no site"),
        ("a/p-app --for flux --url oci://example.com/fleet", "name its site"),
        ("a --for flux --url oci://example.com/fleet:v1", "without a site or a tag"),
        ("a --for flux --url ../fleet --branch main", "that the cluster can reach"),
        ("a --for flux --url https://example.com/fleet.git", "--branch"),
        ("a --for argocd --url oci://example.com/fleet --secret login", "argocd repo add"),
    ] {
        fleet.run(&format!("kweave bootstrap {arguments}")).failure(&[words]);
    }
}
