//! `examples/kustomize` under the real kustomize.

use serde_json::{Value, json};

use crate::support::{Scratch, data, has_tools};

const BUILD: &str = "kustomize build --enable-alpha-plugins --enable-exec";

fn example() -> Option<Scratch> {
    has_tools(&["kustomize"]).then(|| Scratch::copy_of("examples/kustomize"))
}

fn of_kind(kind: &str, stream: &str) -> Value {
    data(stream).into_iter().find(|resource| resource["kind"] == kind).unwrap()
}

#[test]
fn merge_images_and_labels_are_transformers() {
    let Some(example) = example() else { return };
    let built = example.run(BUILD).success();
    let (deployment, service) = (of_kind("Deployment", &built), of_kind("Service", &built));
    let run_id = service["metadata"]["labels"]["skaffold.dev/run-id"].as_str().unwrap();
    assert_eq!(data(&built).len(), 2);
    assert_eq!(
        deployment["metadata"],
        json!({"name": "web", "labels": {"team": "shop", "skaffold.dev/run-id": run_id}})
    );
    assert_eq!(
        deployment["spec"],
        json!({
            "replicas": 3,
            "selector": {"matchLabels": {"app": "web"}},
            "template": {
                "metadata": {"labels": {"app": "web", "team": "shop", "skaffold.dev/run-id": run_id}},
                "spec": {"containers": [
                    {
                        "name": "web",
                        "image": "mirror.example.com/hub/shop/web:1.10",
                        "env": [{"name": "LOG_LEVEL", "value": "warning"}],
                    },
                    {"name": "proxy", "image": "mirror.example.com/hub/envoyproxy/envoy:v1.30.1"},
                ]},
            },
        })
    );
    assert_eq!(service["spec"]["selector"], json!({"app": "web"}));
}

#[test]
fn a_pipe_gives_the_same_data_and_run_id() {
    let Some(example) = example() else { return };
    let built = example.run(BUILD).success();
    let pipe = "kweave-merge --config merge.yaml < web.yaml | kweave-images --config images.yaml \
                | kweave-labels --config labels.yaml";
    let piped = example.run(pipe).success();
    for kind in ["Deployment", "Service"] {
        assert_eq!(of_kind(kind, &built), of_kind(kind, &piped));
    }
}

#[test]
fn warnings_and_errors_reach_the_user() {
    let Some(example) = example() else { return };
    example.edit("images.yaml", "shop/web", "shop/wbe");
    example.run(BUILD).mentioning(&["warning", "shop/wbe"]).success();
    example.edit("images.yaml", "newTag", "newTga");
    assert!(example.run(BUILD).failure(&["newTga", "newTag"]).stdout.is_empty());
}
