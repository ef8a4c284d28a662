//! `kweave wait`, with the real controllers making the ReplicaSets and pods.

use super::*;
use crate::hosts::Controllers;
use crate::registry::mock::response;

const WIDGETS: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
";

#[test]
fn a_run_is_followed_until_it_is_healthy_or_fails() {
    let Some(cluster) = Cluster::start(&["shop"]) else { return };
    let Some(_controllers) = Controllers::start(&cluster) else { return };
    let (scratch, mut config) = (Scratch::new(), cluster.contexts(&["shop", "other"]));
    let label = |run: &str, objects: &str| {
        scratch.pipe(&format!("kweave-labels runId={run} > {run}.yaml"), objects).success();
    };
    let deploy = |run: &str, objects: &str| {
        label(run, objects);
        cluster.apply(&scratch, &format!("{run}.yaml -n shop"));
    };
    let wait =
        |config: &Kubeconfig, arguments: &str| config.run(&scratch, &format!("kweave wait {arguments}"));

    deploy("first", &workload("web", "web:1-typo", ""));
    wait(&config, "first.yaml")
        .failure(&["Deployment.apps web: pod web-", "container main: ImagePullBackOff"]);
    wait(&config, "--run-id first").failure(&["ImagePullBackOff", "only the namespace shop was searched"]);

    // The pod that cannot start is still there when the next run begins.
    deploy("second", &workload("web", "web:1", ""));
    assert_eq!(wait(&config, "- < second.yaml").success(), "1 object is healthy.\n");
    assert_eq!(wait(&config, "--run-id second --context other -n shop").success(), "1 object is healthy.\n");
    wait(&config, "--run-id second --context other").failure(&["no permission", "--namespace"]);
    wait(&config, "--run-id third --timeout 0")
        .failure(&["no object has the label skaffold.dev/run-id=third"]);
    label("third", &workload("web", "web:3", ""));
    wait(&config, "third.yaml --timeout 0").failure(&["it is of the run second, not third"]);
    label("absent", &workload("cart", "cart:1", ""));
    wait(&config, "absent.yaml --timeout 0").failure(&["the cluster has no Deployment.apps cart"]);

    let database = |image| workload("db", image, "").replace("Deployment", "StatefulSet");
    deploy("fourth", &(database("db:1-typo") + &workload("web", "web:4", "")));
    let failure =
        wait(&config, "fourth.yaml").failure(&["StatefulSet.apps db: pod db-0", "ImagePullBackOff"]);
    assert!(!failure.stderr.contains("Deployment"), "{}", failure.stderr);

    // The Secret is not among the files, and no kubelet has a log to give.
    cluster
        .run(
            &scratch,
            &format!("kubectl create secret -n shop generic db --from-literal=password={PASSWORD}"),
        )
        .success();
    deploy("fifth", &workload("web", "web:5-crash", "envFrom: [{secretRef: {name: db}}]"));
    let log = format!("starting\n\x1b[31mcannot log in with {PASSWORD}\n");
    let front =
        cluster.behind(move |path| if path.contains("/log?") { response(200, "", &log) } else { None });
    config.add("logs", json!({"server": format!("http://{}", front.host)}), json!({}));
    let crash = wait(&config, "fifth.yaml --context logs -n shop");
    let crash = crash.failure(&["CrashLoopBackOff", "    starting\n", "cannot log in with (hidden)"]);
    assert!(!crash.stderr.contains(PASSWORD) && !crash.stderr.contains('\x1b'), "{}", crash.stderr);

    scratch.write("widgets.yaml", WIDGETS);
    cluster.apply(&scratch, "widgets.yaml");
    cluster.run(&scratch, "kweave wait widgets.yaml").success();
    let widget = |condition: &str| {
        scratch.write(
            "widget.yaml",
            resource("example.com/v1", "Widget", "w", "", &format!("status: {{conditions: [{condition}]}}")),
        );
        cluster.apply(&scratch, "widget.yaml -n shop");
    };
    widget("{type: Ready, status: 'False', reason: Warming, message: not yet}");
    wait(&config, "widget.yaml --timeout 1")
        .failure(&["Widget.example.com w: Warming: not yet", "not healthy after 1 s"]);
    widget("{type: Stalled, status: 'True', message: no such size}");
    wait(&config, "widget.yaml").failure(&["no such size"]);
    widget("{type: Ready, status: 'True'}");
    wait(&config, "widget.yaml").success();
    cluster.assert_only_read();
}

#[test]
fn input_without_objects_is_an_error() {
    let scratch = Scratch::new();
    let wait = |input: &str| scratch.pipe("KUBECONFIG=absent kweave wait", input);
    wait("").failure(&["no object to wait for in standard input"]);
    wait(&config_map("c", "config.kubernetes.io/local-config: 'true'", ""))
        .failure(&["no object to wait for"]);
    wait("a: [").failure(&["standard input"]);
    wait("apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: j-}\n").failure(&["it has no name"]);
    wait(&config_map("c", "", "")).failure(&["no current context"]);
    scratch.run("KUBECONFIG=absent kweave wait nowhere.yaml").failure(&["cannot read nowhere.yaml"]);
}
