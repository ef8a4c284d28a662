//! What `kweave live` tells apart.

use super::*;

const WEB: &str = "/apis/apps/v1/namespaces/a/deployments/web";

fn secret(password: &str) -> String {
    resource("v1", "Secret", "db", "", &format!("stringData: {{password: {password}}}"))
}

fn pod_spec(spec: Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

#[test]
fn each_health_is_told_apart() {
    let Some(cluster) = Cluster::start(&["a", "b"]) else { return };
    let container = "resources: {limits: {cpu: 0.5, memory: 1024Mi}}, tty: false, args: [serve], ports: [{containerPort: 80}]";
    let objects = workload("web", "web:1", container)
        + &secret(PASSWORD)
        + &config_map("notes", "", r#"text: "one\ntwo\n""#);
    let (fleet, config) = (Fleet::of(&in_own_namespace(&objects)), cluster.contexts(&["a"]));
    fleet.render();
    let expect = |health, reason| config.expect(&fleet, "a/p-app", health, reason);
    let restore = || {
        cluster.apply(&fleet, "clusters/a");
        cluster.roll_out("a", "web");
    };

    // The reader may not read the Namespace, and nothing in it shows that it is there.
    expect("Unreachable", "Namespace a: no permission");
    cluster.apply(&fleet, "clusters/a");
    expect("Progressing", "Deployment.apps a/web: 0 of 1 replicas exist");
    config.run(&fleet, "kweave live a --check").failure(&["not healthy: 1 of 1 deployment"]);
    cluster.roll_out("a", "web");
    expect("Healthy", "");
    fleet.unchanged_by(&config.script("kweave live a --check")).success();

    // The current context would find b's objects, if it were used.
    cluster.apply(&fleet, "clusters/b");
    config.expect(&fleet, "b/p-app", "Unreachable", "no context \"b\"");
    fleet.site("b", "tier: edge, region: us, context: a").render();
    config.expect(&fleet, "--select region=us", "Progressing", "b/web");

    let deadline = json!([{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]);
    cluster.patch(&format!("{WEB}/status"), json!({"status": {"conditions": deadline}}));
    expect("Degraded", "ProgressDeadlineExceeded");

    // A sidecar in front of the shipped container is no drift, and does not hide one.
    let sidecar = json!({"name": "proxy", "image": "proxy:1"});
    let add = json!([{"op": "add", "path": "/spec/template/spec/containers/0", "value": sidecar}]);
    cluster.run(&fleet, &format!("kubectl patch -n a deployment web --type json -p '{add}'")).success();
    cluster.roll_out("a", "web");
    expect("Healthy", "");
    cluster.run(&fleet, "kubectl set image -n a deployment/web main=web:6.6").success();
    expect("Drifted", r#"spec.template.spec.containers[0].image is "web:6.6", not "web:1""#);
    cluster.patch(WEB, pod_spec(json!({"containers": [sidecar]})));
    expect("Drifted", "containers[0] is missing");
    restore();
    expect("Healthy", "");

    cluster.run(&fleet, "kubectl scale -n a deployment/web --replicas 3").success();
    cluster.roll_out("a", "web");
    expect("Drifted", "spec.replicas is 3, not 1");
    cluster.run(&fleet, "kubectl autoscale -n a deployment/web --max 5").success();
    expect("Healthy", "");

    cluster.patch("/api/v1/namespaces/a/secrets/db", json!({"stringData": {"password": "another-horse"}}));
    cluster.patch(
        "/api/v1/namespaces/a/configmaps/notes",
        json!({"data": {"text": format!("one\n{PASSWORD}\n")}}),
    );
    let shown = config
        .run(&fleet, "kweave live a --diff && kweave live a --diff -o json && kweave dashboard")
        .success();
    assert!(
        shown.contains("data.password has another value") || shown.contains("  data.password\n"),
        "{shown}"
    );
    assert!(shown.contains("     one\n    -two\n    +(hidden)\n"), "{shown}");
    let everything = shown + &fleet.read(".kweave/live.json") + &fleet.read(".kweave/dashboard.html");
    for secret in [PASSWORD, "another-horse", "Y29ycmVjdC1ob3JzZQ", "YW5vdGhlci1ob3JzZQ"] {
        assert!(!everything.contains(secret), "{secret} is shown");
    }
    // The reading of the other site, from an earlier run, is still there.
    assert!(fleet.read(".kweave/live.json").contains("b/p-app"));
    restore();

    cluster.run(&fleet, "kubectl delete -n a configmap notes").success();
    expect("Missing", "ConfigMap a/notes: it is not there");
    restore();
    let job = "spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: j, image: j}]}}}";
    fleet.write("templates/app/job.yaml", resource("batch/v1", "Job", "migrate", "", job));
    fleet.render();
    expect("Healthy", "");
    fleet
        .write("templates/app/widget.yaml", resource("example.com/v1", "Widget", "w", "", "spec: {size: 1}"));
    fleet.render();
    expect("Missing", "the cluster does not serve this kind in example.com/v1");
    cluster.assert_only_read();
}

#[test]
fn what_cannot_be_compared_is_an_error() {
    let fleet = Fleet::simple(MANUAL);
    fleet.render();
    fleet.write("kubeconfig", "users:\n- name: me\n  user: very-secret-token\n");
    let live = |arguments: &str| fleet.run(&format!("KUBECONFIG=absent kweave live {arguments}"));
    live("a/p-app").failure(&["no output to compare for a/p-app"]);
    live("--check").failure(&["nothing has shipped"]);
    live("a/p-ap").failure(&["no deployment matches", "a/p-app"]);
    assert_eq!(live("--timeout 0").code, Some(2));

    fleet.run("kweave approve a/p-app && kweave render").success();
    let listed = live("").mentioning(&["nothing has shipped yet: b/p-app"]).success();
    assert!(listed.contains("a/p-app  Unreachable  the kubeconfig has no context \"a\""), "{listed}");
    let broken =
        fleet.run("KUBECONFIG=kubeconfig kweave live").failure(&["the kubeconfig kubeconfig: line 3"]);
    assert!(!broken.stderr.contains("very-secret"), "{}", broken.stderr);

    fleet.write(".kweave/live.json", "{");
    fleet.run("kweave dashboard").mentioning(&["the page shows no health"]).success();
    live("a").success();
    assert_eq!(without_reminder(&fleet.run("kweave dashboard").stderr), "");
}
