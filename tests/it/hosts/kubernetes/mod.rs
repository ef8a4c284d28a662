//! What Kubernetes accepted before, it accepts after.

use super::ApiServer;
use crate::support::Scratch;

const KINDS: &str = "pod,deployment,daemonset,replicaset,statefulset,job,cronjob,service,worker";
const OBJECTS: [&str; 9] = [
    "pod/debug",
    "deployment.apps/web",
    "daemonset.apps/agent",
    "replicaset.apps/cache",
    "statefulset.apps/database",
    "job.batch/migrate",
    "cronjob.batch/report",
    "service/web",
    "worker.example.com/mailer",
];

/// For each built-in denial: the kind, a path that lifts it, and the words of the server's refusal.
const DENIALS: [(&str, &str, [&str; 2]); 3] = [
    ("Pod", ".spec.volumes.ephemeral.volumeClaimTemplate.metadata.labels", ["\"debug\"", "Forbidden"]),
    ("Job.batch", ".spec.template.metadata.labels", ["\"migrate\"", "field is immutable"]),
    ("StatefulSet.apps", ".spec.volumeClaimTemplates.metadata.labels", ["\"database\"", "Forbidden"]),
];

fn config(allow: &str) -> String {
    format!(
        "apiVersion: fn.kweave.dev/v1alpha1\nkind: Labels\nmetadata: {{name: release}}\n\
         spec: {{resourceSelector: {{allow: [{allow}]}}}}\n"
    )
}

#[test]
fn relabelled_workloads_apply_unless_a_denial_is_lifted() {
    let Some(cluster) = ApiServer::start() else { return };
    let scratch = Scratch::new();
    scratch.write("definition.yaml", include_str!("definition.yaml"));
    scratch.write("workloads.yaml", include_str!("workloads.yaml"));
    let run = |script: &str| cluster.run(&scratch, script);
    let release = |id: &str| {
        run(&format!("kweave-labels --config labels.yaml runId={id} < workloads.yaml | kubectl apply -f -"))
    };
    let assert_run_has = |id: &str, objects: &[&str]| {
        let found = run(&format!("kubectl get {KINDS} -l skaffold.dev/run-id={id} -o name")).success();
        assert_eq!(found.lines().collect::<Vec<_>>(), objects, "run {id}");
    };

    run("kubectl apply -f definition.yaml").success();
    run("kubectl wait --for=condition=Established -f definition.yaml").success();
    run("kubectl create deployment bystander --image=shop/web:1.0").success();

    // These IDs are numbers to YAML unless they are quoted, and the server refuses a number as a label.
    let (first, second) = ("1.10", "12e03");
    scratch.write("labels.yaml", config("{groupKind: Worker.example.com}"));
    release(first).success();
    assert_run_has(first, &OBJECTS);
    release(second).success();
    assert_run_has(second, &OBJECTS);
    assert_run_has(first, &[]);
    let pod_labels = run("kubectl get deployment web -o jsonpath={.spec.template.metadata.labels}").success();
    assert_eq!(pod_labels, format!(r#"{{"app":"web","skaffold.dev/run-id":"{second}"}}"#));

    for (kind, path, refusal) in DENIALS {
        scratch.write("labels.yaml", config(&format!("{{groupKind: {kind}, labels: ['{path}']}}")));
        let outcome = release("lifted").failure(&refusal);
        assert_eq!(outcome.stderr.matches("is invalid").count(), 1, "{}", outcome.stderr);
    }
}
