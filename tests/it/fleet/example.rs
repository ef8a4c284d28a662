//! `examples/fleet`, the guide and the manuals do what they say.

use serde_json::json;

use super::builder::*;
use crate::hosts::ApiServer;
use crate::support::{Scratch, has_tools, project};

fn example() -> Fleet {
    Fleet(Scratch::copy_of("examples/fleet"))
}

/// The text between each `start` and the next closing fence, in one of the project's files.
fn fenced(file: &str, start: &str) -> Vec<String> {
    let text = std::fs::read_to_string(project().join(file)).unwrap();
    text.split(start).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

fn subnet(fleet: &Fleet, site: &str) -> serde_json::Value {
    fleet.get(&format!("clusters/{site}"), "ConfigMap/storefront")["data"]["TILL_SUBNET"].take()
}

#[test]
fn the_example_gives_each_site_its_own() {
    if !has_tools(&["python3"]) {
        return;
    }
    let fleet = example();
    fleet.run("rm Kptfile").success();
    fleet.renders_quietly();
    for (site, image, subnet_number) in [
        ("eu/paris", "mirror.eu.example.com/shop/storefront:1.4.0", 0),
        ("eu/warsaw", "mirror.eu.example.com/shop/storefront:1.5.0-rc1", 1),
        ("us/denver", "mirror.us.example.com/shop/storefront:1.4.0", 3),
    ] {
        let workload = fleet.get(&format!("clusters/{site}"), "Deployment/storefront");
        assert_eq!(workload["spec"]["template"]["spec"]["containers"][0]["image"], image);
        assert_eq!(subnet(&fleet, site), format!("10.40.{subnet_number}.0/24"));
    }
    fleet.expect("us/denver/stock-db", "AwaitingApproval", "");
    fleet.run(&format!("set -e\n{}", fenced("examples/fleet/README.md", "```sh\n")[0])).success();
    assert_eq!(
        fleet.names("clusters/us/denver/stock-db"),
        ["HelmRelease/stock-db", "HelmRepository/stock-db"]
    );

    fleet.site("eu/athens", "role: shop, region: eu").renders_quietly();
    assert_eq!([subnet(&fleet, "eu/athens"), subnet(&fleet, "eu/paris")], ["10.40.4.0/24", "10.40.0.0/24"]);
    fleet.expect("us/denver/stock-db", "Scheduled", "");
}

#[test]
fn the_example_renders_alike_under_kpt_and_settles_at_once() {
    if !has_tools(&["python3", "kpt"]) {
        return;
    }
    let (fleet, reference) = (example(), example());
    reference.render();
    for _ in 0..2 {
        fleet.run("kpt fn render --allow-exec").success();
        assert_eq!(fleet.data(), reference.data());
    }
}

#[test]
fn an_empty_cluster_takes_a_sites_output_at_the_first_try() {
    let Some(cluster) = has_tools(&["python3"]).then(ApiServer::start).flatten() else { return };
    let fleet = example();
    // Its name sorts before that of the deployment that brings the Namespace.
    fleet.write(
        "deployments/eu/paris/aaa/app.yaml",
        namespace_preparer("", "namespace: shop") + &config_map("early", "", ""),
    );
    fleet.render();
    let applied = cluster.run(&fleet, "kubectl apply --validate=strict -R -f clusters/eu/paris").success();
    assert_eq!(applied.matches(" created").count(), 5, "{applied}");

    // With a CRD, once `00-shared` has been applied.
    let versions = "[{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]";
    let spec = format!(
        "spec: {{group: example.com, scope: Namespaced, names: {{kind: Till, plural: tills}}, versions: {versions}}}"
    );
    let crd = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "tills.example.com", "", &spec);
    fleet.write(
        "deployments/eu/paris/aaa/till.yaml",
        resource("example.com/v1", "Till", "one", "", "") + &crd,
    );
    fleet.render();
    let script = "kubectl apply -f clusters/eu/paris/00-shared && kubectl wait --for condition=Established crd --all \
                  && kubectl apply -R -f clusters/eu/paris && kubectl get till one -n shop";
    cluster.run(&fleet, script).success();
}

#[test]
fn the_guide_leads_from_an_empty_directory_to_an_approved_fleet() {
    let Some(fleet) = crate::guides::follow("docs/fleet-guide.md").map(Fleet) else { return };
    fleet.expect("paris/shops-web", "Scheduled", "");
    assert_eq!(fleet.applied("paris"), json!({"region": "eu", "log": "trace"}));
}

#[test]
fn the_plugin_of_the_contract_works() {
    if !has_tools(&["python3"]) {
        return;
    }
    let fleet = Fleet::of(&resource(
        "greeter.plugin.nephio.org/v1alpha1",
        "Greeting",
        "hello",
        "",
        "spec: {text: Hello}",
    ));
    fleet.write("fleet.yaml", &fenced("docs/plugins.md", "```yaml\n")[0]);
    fleet.write("plugins/greeter.py", &fenced("docs/plugins.md", "```python\n")[0]);
    fleet.renders_quietly();
    assert_eq!(fleet.get("clusters/b", "ConfigMap/hello")["data"], json!({"greeting": "Hello, b"}));
}
