//! `examples/helm` under the real Helm. Helm 4 takes a plugin's name, and Helm 3 a program's path.

use serde_json::json;

use crate::support::{Outcome, Scratch, data, has_tools};

const HELM: &str = r#"HOME="$PWD" KUBECONFIG=/dev/null HELM_PLUGINS="$PWD/plugins" helm"#;
const SCRIPT: &str = "plugins/kweave/post-render";

fn example() -> Option<Scratch> {
    has_tools(&["helm", "bash"]).then(|| Scratch::copy_of("examples/helm"))
}

fn template(example: &Scratch, arguments: &str) -> Outcome {
    let version = example.run(&format!("{HELM} version --short")).success();
    let renderer = if version.starts_with("v3.") { SCRIPT } else { "kweave" };
    example.run(&format!("{HELM} template shop chart --post-renderer {renderer} {arguments}"))
}

#[test]
fn the_post_renderer_moves_images_and_adds_labels() {
    let Some(example) = example() else { return };
    let rendered = template(&example, "--post-renderer-args team=shop").success();
    let [service, deployment] = &data(&rendered)[..] else { panic!("{rendered}") };
    let run_id = service["metadata"]["labels"]["skaffold.dev/run-id"].as_str().unwrap();
    assert_eq!(deployment["metadata"]["labels"], json!({"team": "shop", "skaffold.dev/run-id": run_id}));
    assert_eq!(deployment["spec"]["selector"], json!({"matchLabels": {"app": "shop"}}));
    assert_eq!(
        deployment["spec"]["template"]["spec"]["containers"],
        json!([{"name": "web", "image": "mirror.example.com/hub/shop/web:1.9"}])
    );
    assert!(rendered.contains("# Source: web/templates/deployment.yaml"), "{rendered}");

    assert_eq!(template(&example, "--post-renderer-args team=shop").success(), rendered);
    let upgraded = template(&example, "--post-renderer-args team=shop --set tag=2.0").success();
    assert!(upgraded.contains("shop/web:2.0") && !upgraded.contains(run_id), "{upgraded}");
}

/// Helm 4 does not show a post-renderer's standard error, so the words are sought in a pipe.
#[test]
fn a_failure_of_either_function_stops_helm() {
    let Some(example) = example() else { return };
    let assert_stops = |label: &str, word: &str| {
        let outcome = template(&example, &format!("--post-renderer-args {label}")).failure(&["post render"]);
        assert!(outcome.stdout.is_empty());
        example.run(&format!("{HELM} template shop chart | {SCRIPT} {label}")).failure(&[word]);
    };
    assert_stops("team=a/b", "a/b");
    example.edit("plugins/kweave/images.yaml", "registries", "registres");
    assert_stops("team=shop", "registres");
}
