//! A kustomization and its patches still build what they should.

use crate::support::{Scratch, data, has_tools};

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, tier: front}
---
apiVersion: v1
kind: Service
metadata: {name: front}
spec:
  selector: {tier: front}
";
const PATCH: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    metadata:\n      annotations: {stage: prod}\n";

fn overlay(head: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("base/web.yaml", WEB)
        .write("base/kustomization.yaml", format!("{head}resources: [web.yaml]\n"));
    let kustomization = format!("{head}resources: [../base]\npatches: [{{path: ./patches/web.yaml}}]\n");
    scratch.write("prod/kustomization.yaml", kustomization).write("prod/patches/web.yaml", PATCH);
    scratch
}

fn built_deployment(scratch: &Scratch) -> serde_json::Value {
    let built = data(&scratch.run("kustomize build prod").success());
    built.into_iter().find(|resource| resource["kind"] == "Deployment").unwrap()
}

#[test]
fn a_patch_gets_no_label_that_its_workload_or_a_service_selects_on() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    let scratch = overlay("");
    let outcome = scratch.run("kweave eval labels app=shop tier=back team=shop");
    outcome.mentioning(&["prod/patches/web.yaml", "Service front"]).success();
    let labels = &built_deployment(&scratch)["spec"]["template"]["metadata"]["labels"];
    assert_eq!(*labels, serde_json::json!({"app": "web", "tier": "front", "team": "shop"}));
}

#[test]
fn a_merge_takes_neither_for_a_source_or_a_target() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    for head in ["", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"] {
        let scratch = overlay(head);
        let source = "apiVersion: apps/v1\nkind: Deployment\n\
                      metadata: {name: web, annotations: {nephio.org/merge: Override}}\nspec: {replicas: 3}\n";
        scratch.write("prod/scale.yaml", source);
        let before = scratch.files();
        scratch.run("kweave eval merge from=prod").success();
        for file in ["prod/patches/web.yaml", "prod/kustomization.yaml", "base/kustomization.yaml"] {
            assert_eq!(scratch.files()[file], before[file], "{file}");
        }
        assert_eq!(built_deployment(&scratch)["spec"]["replicas"], 3);
        assert!(!scratch.read("base/web.yaml").contains("stage"));
    }
}
