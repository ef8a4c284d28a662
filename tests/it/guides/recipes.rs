//! The commands in `docs/recipes.md` and `.pre-commit-hooks.yaml`, without the tools that would call them.

use serde_json::Value;

use super::{PRELUDE, blocks};
use crate::support::{Scratch, data, has_tools, project};

/// The one YAML block that holds `text`.
fn recipe(text: &str) -> Value {
    let page = std::fs::read_to_string(project().join("docs/recipes.md")).unwrap();
    let found: Vec<_> = blocks(&page).filter(|(_, block)| block.contains(text)).collect();
    assert_eq!(found.len(), 1, "{text}");
    data(found[0].1).remove(0)
}

fn words(list: &Value) -> String {
    let words: Vec<_> = list.as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    words.join(" ")
}

fn item<'v>(list: &'v Value, key: &str, value: &str) -> &'v Value {
    list.as_array().unwrap().iter().find(|item| item[key] == value).unwrap()
}

#[test]
fn each_hook_fails_until_its_fault_is_mended() {
    let hooks = data(&std::fs::read_to_string(project().join(".pre-commit-hooks.yaml")).unwrap()).remove(0);
    let config = recipe("hooks:");
    let scratch = Scratch::new();
    scratch.run("kweave init fleet").success();
    for (id, fault, remedy) in [
        ("kweave-render", "not up to date", "kweave render fleet"),
        ("kweave-images", "nginx", "kweave images mirror --to mirror.example.com && kweave render fleet"),
    ] {
        let entry = item(&hooks, "id", id)["entry"].as_str().unwrap();
        let command = format!("{entry} {}", words(&item(&config["repos"][0]["hooks"], "id", id)["args"]));
        scratch.run(&command).failure(&[fault]);
        scratch.run(remedy).success();
        scratch.run(&command).success();
    }
}

#[test]
fn the_hook_and_the_workflow_apply_the_policy() {
    let hooks = data(&std::fs::read_to_string(project().join(".pre-commit-hooks.yaml")).unwrap()).remove(0);
    let (config, workflow) = (recipe("hooks:"), recipe("name: Validate"));
    let arguments = words(&item(&config["repos"][0]["hooks"], "id", "kweave-validate")["args"]);
    let hook = format!("{} {arguments}", item(&hooks, "id", "kweave-validate")["entry"].as_str().unwrap());
    let step = item(&workflow["jobs"]["validate"]["steps"], "name", "Validate")["run"].as_str().unwrap();

    let (scratch, manual) =
        (Scratch::new(), std::fs::read_to_string(project().join("docs/validation.md")).unwrap());
    let policy = blocks(&manual).find(|(_, block)| block.contains("five replicas")).unwrap().1;
    scratch
        .write("policy/replicas.yaml", policy)
        .write(".schemas/example.com/widget_v1.json", r#"{"type": "object"}"#);
    scratch.run("kweave init fleet").success();
    scratch.run(&format!("{hook} && {step}")).success();
    scratch.run("sed -i 's/^  selector:/  replicas: 6\\n&/; /^  replicas: [^6]/d' $(grep -rl 'kind: Deployment' fleet)").success();
    scratch.run(&hook).failure(&["five replicas at most"]);
    let annotations = String::from_utf8(scratch.run(step).failure(&[]).stdout).unwrap();
    assert!(annotations.starts_with("::error file=fleet/templates/"), "{annotations}");
}

#[test]
fn the_argo_cd_plugin_prints_what_the_cluster_gets_and_writes_nothing() {
    let scratch = Scratch::new();
    let pipeline = "{mutators: [{exec: kweave-labels, configMap: {team: shop}}]}";
    scratch.write("Kptfile", format!("{{apiVersion: kpt.dev/v1, kind: Kptfile, pipeline: {pipeline}}}\n"));
    scratch.write("web.yaml", "{apiVersion: v1, kind: Service, metadata: {name: web}}\n");
    let (before, plugin) = (scratch.files(), recipe("ConfigManagementPlugin"));
    assert!(scratch.path(plugin["spec"]["discover"]["fileName"].as_str().unwrap()).is_file());
    let printed = scratch.run(&words(&plugin["spec"]["generate"]["command"])).success();
    let wanted = "{apiVersion: v1, kind: Service, metadata: {name: web, labels: {team: shop}}}";
    assert_eq!(data(&printed), data(wanted));
    assert!(scratch.files() == before);
}

#[test]
fn a_sites_directory_holds_its_manifests_only_in_subdirectories() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.run("kweave init && kweave site add eu/paris Site.tier=edge && kweave render").success();
    let (flux, argo) = (recipe("kustomize.toolkit.fluxcd.io"), recipe("kind: Application"));
    assert_eq!(argo["spec"]["source"]["directory"]["recurse"], true);
    for path in [&flux["spec"]["path"], &argo["spec"]["source"]["path"]] {
        let kinds = |flag| {
            let gather =
                format!("kustomize create --autodetect {flag} && kustomize build; rm kustomization.yaml");
            let built = scratch.run(&format!("cd {} && {gather}", path.as_str().unwrap())).success();
            built.lines().filter_map(|line| line.strip_prefix("kind: ")).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(kinds("--recursive"), "Namespace ConfigMap Deployment");
        assert_eq!(kinds(""), "");
    }
}

#[test]
fn the_workflow_reviews_what_a_merge_changes() {
    if !has_tools(&["git"]) {
        return;
    }
    let scratch = Scratch::new();
    let pull_request =
        "git init -qb main . && kweave init && kweave render && git add . && git commit -qm first
        git switch -qc bump && kweave images set nginx=:1.28 && kweave render && git commit -qam bump
        git switch -q main && git merge -q --no-ff -m merge bump";
    scratch.run(&format!("{PRELUDE}set -e\n{pull_request}")).success();
    let workflow = recipe("Review the fleet");
    let step = item(&workflow["jobs"]["review"]["steps"], "name", "Review")["run"].as_str().unwrap();
    scratch.run(&format!("RUNNER_TEMP=.git; {step}")).success();
    let review = scratch.read(".git/review.md");
    assert!(review.contains("nginx:1.27") && review.contains("nginx:1.28"), "{review}");
}

#[test]
fn the_workflow_ships_from_a_shallow_clone_of_the_source_branch() {
    if !has_tools(&["git"]) {
        return;
    }
    let scratch = Scratch::new();
    let merged = "git init -q --bare -b main server && git init -qb main fleet && cd fleet
        kweave init && kweave ship --init && git add . && git commit -qm first && git push -q ../server main shipped
        git clone -q --depth 1 \"file://$PWD/../server\" ../job";
    scratch.run(&format!("{PRELUDE}set -e\n{merged}")).success();
    let workflow = recipe("concurrency: ship");
    let step = item(&workflow["jobs"]["ship"]["steps"], "name", "Ship")["run"].as_str().unwrap();
    scratch.run(&format!("export GIT_CONFIG_GLOBAL=/dev/null; set -e; cd job\n{step}")).success();
    let shipped = scratch.run("git -C server grep image: shipped -- clusters/lab").success();
    assert!(shipped.contains("nginx:1.27"), "{shipped}");
}
