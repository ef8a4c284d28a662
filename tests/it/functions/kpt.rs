//! The four functions under the real kpt.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{CALLS, MANIFESTS};
use crate::support::{Scratch, binaries, data, has_tools, project};

const RENDER: &str = "kpt fn render --allow-exec";

fn kptfile(name: &str, mutators: &str) -> String {
    format!(
        "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: {name}\npipeline:\n  mutators: [{mutators}]\n"
    )
}

fn eval(call: &str) -> String {
    let (binary, pairs) = call.split_once(' ').unwrap_or((call, ""));
    format!("kpt fn eval --exec {binary} -- {pairs}")
}

/// Runs a command, sees that a second run changes nothing, and gives the first one's messages.
#[track_caller]
fn settle(scratch: &Scratch, command: &str) -> String {
    let messages = scratch.run(&format!("{command} 2>&1")).success();
    let files = scratch.files();
    scratch.run(command).success();
    assert!(scratch.files() == files, "a second `{command}` changed a file");
    messages
}

#[test]
fn the_root_kptfile_renders_the_shop() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let (scratch, shop) = (Scratch::new(), Scratch::copy_of("examples/shop").files());
    for (path, bytes) in &shop {
        scratch.write(&format!("examples/shop/{path}"), bytes);
    }
    for file in ["Kptfile", ".krmignore"] {
        scratch.write(file, std::fs::read(project().join(file)).unwrap());
    }
    for hidden in ["target/a.json", "testdata/a/b.yaml", "examples/other/a.yaml", ".ci/a.yml", "a.yaml"] {
        scratch.write(hidden, "{{ not YAML");
    }
    std::os::unix::fs::symlink(binaries(), scratch.path("target/release")).unwrap();

    let before = scratch.files();
    scratch.run("kpt fn eval --exec cat").success();
    assert!(scratch.files() == before, "kpt reformats the example");
    let messages = settle(&scratch, &format!("{RENDER} --truncate-output=false"));
    assert!(!messages.to_lowercase().contains("warn"), "{messages}");

    let web = scratch.read("examples/shop/base/web.yaml");
    for line in [
        "replicas: 3 # enough for a laptop",
        "image: registry.example.com/shop/web:1.10 # built by CI",
        "image: mirror.example.com/hub/library/nginx:1.27",
        "team: storefront",
    ] {
        assert!(web.contains(line), "{line} is not in:\n{web}");
    }
    assert!(scratch.read("examples/shop/metadata-index.yaml").contains("Application.stage: production"));

    scratch.edit("examples/shop/production/web.yaml", "replicas: 3", "replicas: 5");
    scratch.edit("examples/shop/config/images.yaml", "1.10", "1.20");
    settle(&scratch, RENDER);
    let web = scratch.read("examples/shop/base/web.yaml");
    assert!(web.contains("replicas: 5") && web.contains("shop/web:1.20"), "{web}");
}

/// A root and two nested subpackages, each with a pod and a site named after it.
fn nested(root_mutators: &str, inner_mutators: &str) -> Scratch {
    let scratch = Scratch::new();
    for (directory, name, mutators) in
        [(".", "root", root_mutators), ("a", "a", ""), ("a/b", "b", inner_mutators)]
    {
        let manifests =
            MANIFESTS.replace("north", name).replace("rename: site", &format!("rename: site-{name}"));
        scratch.write(&format!("{directory}/Kptfile"), kptfile(name, mutators));
        scratch.write(&format!("{directory}/app/all.yaml"), manifests.replace("web #", &format!("{name} #")));
    }
    scratch
}

#[track_caller]
fn assert_all_four_ran(scratch: &Scratch) {
    let files = scratch.data();
    for file in ["app/all.yaml", "a/app/all.yaml", "a/b/app/all.yaml"] {
        assert_eq!(files[file][0]["spec"]["containers"][0]["image"], "web:2");
        assert_eq!(files[file][0]["metadata"]["labels"], json!({"team": "shop"}));
        assert_eq!(files[file][1]["metadata"]["annotations"]["config.kubernetes.io/local-config"], "true");
        assert!(scratch.read(file).contains("# café"));
    }
    assert_eq!(files["site_site-a.yaml"][0]["metadata"], json!({"name": "site-a"}));
    let packages = &files["metadata-index.yaml"][0]["packages"];
    assert_eq!([&packages["a"]["Site.region"], &packages["a/b"]["Site.region"]], ["a", "b"]);
}

#[test]
fn eval_reaches_nested_packages() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let scratch = nested("", "");
    for call in CALLS {
        settle(&scratch, &eval(call));
    }
    assert_all_four_ran(&scratch);
}

#[test]
fn render_reaches_nested_packages_with_pipelines_of_their_own() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let scratch = nested(
        "{exec: kweave-merge}, {exec: kweave-images web=web:2}, \
         {exec: kweave-labels, configMap: {team: shop}}, {exec: kweave-metadata}",
        "{exec: kweave-merge}, {exec: kweave-metadata}",
    );
    settle(&scratch, RENDER);
    assert_all_four_ran(&scratch);
    let files = scratch.data();
    assert_eq!(files["a/b/metadata-index.yaml"][0]["packages"], json!({".": {"Site.region": "b"}}));
    assert!(files.contains_key("a/b/site_site-b.yaml") && !files.contains_key("site_site-b.yaml"));
}

#[test]
fn selectors_narrow_the_edits_and_new_resources_survive_them() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let scratch = nested(
        "{exec: kweave-images web=web:2, selectors: [{name: a}]}, \
         {exec: kweave-labels, configMap: {live: \"yes\"}, exclude: [{name: a}]}, \
         {exec: kweave-merge, selectors: [{kind: Site}]}, \
         {exec: kweave-metadata, selectors: [{kind: Site}, {kind: MetadataIndex}]}",
        "",
    );
    settle(&scratch, RENDER);
    settle(&scratch, "kpt fn eval --exec kweave-labels --match-name root --match-kind Pod -- top=x");
    let files = scratch.data();
    let pod = |file: &str| {
        json!([files[file][0]["spec"]["containers"][0]["image"], files[file][0]["metadata"]["labels"]])
    };
    assert_eq!(pod("app/all.yaml"), json!(["web:1", {"live": "yes", "top": "x"}]));
    assert_eq!(pod("a/app/all.yaml"), json!(["web:2", null]));
    assert_eq!(files["site_site-b.yaml"].len(), 1);
    assert_eq!(files["metadata-index.yaml"].len(), 1);
}

#[test]
fn an_error_changes_no_file() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let head = "apiVersion: fn.kweave.dev/v1alpha1\nmetadata: {name: extra}\n";
    let site =
        "apiVersion: metadata.nephio.org/v1alpha1\nkind: Site\nmetadata:\n  name: extra\n  annotations:\n";
    for (function, is_config, extra, word) in [
        ("labels", false, "a: [".to_owned(), "extra.yaml"),
        ("images", true, format!("{head}kind: Images\nspec: {{imgaes: []}}"), "did you mean"),
        ("labels", true, format!("{head}kind: Labels\nspec: {{labels: {{a: b c}}}}"), "not a valid value"),
        ("merge", true, format!("{head}kind: Merge\nspec: {{merge: [{{kind: Pod, name: x}}]}}"), "Pod x"),
        ("merge", false, format!("{site}    nephio.org/merge: Patch"), "extra.yaml: Site"),
        ("metadata", false, format!("{site}    nephio.org/metadata: Later"), "Here, Postpone, Never"),
    ] {
        let (key, flag) =
            if is_config { ("configPath: extra.yaml", "--fn-config extra.yaml") } else { ("", "") };
        let scratch = nested(&format!("{{exec: kweave-labels a=b}}, {{exec: kweave-{function}, {key}}}"), "");
        let before = scratch.write("extra.yaml", extra).files();
        for command in [RENDER.into(), format!("kpt fn eval --exec kweave-{function} {flag}")] {
            scratch.run(&format!("{command} --truncate-output=false")).failure(&[word]);
            assert!(scratch.files() == before, "{command}: {word}");
        }
    }
}

#[test]
fn a_fault_in_a_patch_names_the_patchs_file() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let scratch = Scratch::copy_of("examples/shop");
    scratch.edit("production/web.yaml", "$patch: delete", "$patch: remove");
    scratch
        .run("kpt fn eval --exec kweave-merge")
        .failure(&["production/web.yaml: Deployment.apps web-production"]);
}

#[test]
fn the_run_id_is_the_same_under_kpt_kustomize_and_a_pipe() {
    if !has_tools(&["kpt", "kustomize"]) {
        return;
    }
    let run_id = |text: &str| {
        let id = |resource: &Value| {
            Some(resource["metadata"]["labels"]["skaffold.dev/run-id"].as_str()?.to_owned())
        };
        let mut ids: BTreeSet<_> = data(text).iter().filter_map(id).collect();
        assert_eq!(ids.len(), 1, "{text}");
        ids.pop_first().unwrap()
    };
    let scratch = Scratch::copy_of("examples/shop/base");
    let piped = |files: &str| {
        run_id(
            &scratch
                .run(&format!("for f in {files}; do cat $f; echo ---; done | kweave-labels runId=auto"))
                .success(),
        )
    };
    let wanted = piped("web.yaml cache.yaml");
    assert_eq!(piped("cache.yaml settings.yaml web.yaml"), wanted);

    let function = json!({"exec": {"path": binaries().join("kweave-labels")}}).to_string();
    let metadata = json!({"name": "run", "annotations": {"config.kubernetes.io/function": function}});
    let config = json!({"apiVersion": "fn.kweave.dev/v1alpha1", "kind": "Labels", "metadata": metadata, "spec": {"runId": "auto"}});
    scratch.write("run.txt", config.to_string());
    scratch.write("Kustomization", "resources: [web.yaml, cache.yaml]\ntransformers: [run.txt]\n");
    assert_eq!(
        run_id(&scratch.run("kustomize build --enable-alpha-plugins --enable-exec").success()),
        wanted
    );

    settle(&scratch, "kpt fn eval --exec kweave-labels -- runId=auto");
    assert_eq!(run_id(&scratch.read("web.yaml")), wanted);
    scratch.edit("web.yaml", "# built by CI", "");
    assert_eq!(piped("web.yaml cache.yaml"), wanted);
    scratch.edit("web.yaml", "replicas: 1", "replicas: 2");
    assert_ne!(piped("web.yaml cache.yaml"), wanted);
}
