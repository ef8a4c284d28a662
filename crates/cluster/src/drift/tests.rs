use sdk::Resource;
use yaml::{Document, Stream};

use super::{Difference, differences};

fn found(kind: &str, shipped: &str, live: &str) -> Vec<Difference> {
    let (api_version, kind) = kind.split_once(' ').unwrap();
    let document = |fields: &str| -> Document {
        let text = format!("{{apiVersion: {api_version}, kind: {kind}, {fields}}}");
        Stream::parse(text.into()).unwrap().documents.remove(0)
    };
    differences(&Resource::new(document(shipped)).unwrap(), &document(live).root().to_json())
}

/// Each line is a kind, what was shipped, what a cluster has, and the fields that have drifted.
const CASES: &str = r#"
v1 Pod | spec: {hostNetwork: false, hostname: '', volumes: [], nodeSelector: {}} | spec: {dnsPolicy: Default} |
v1 Pod | spec: {hostNetwork: false} | spec: {hostNetwork: true} | spec.hostNetwork
v1 Pod | spec: {automountServiceAccountToken: false} | spec: {} | spec.automountServiceAccountToken
v1 Pod | spec: {securityContext: {runAsUser: 0}} | spec: {} | spec.securityContext.runAsUser
v1 Pod | spec: {overhead: {cpu: 0.5, memory: 1024Mi, gpu: 0.0001}} | spec: {overhead: {cpu: 500m, memory: 1Gi, gpu: 1m}} |
v1 Pod | spec: {overhead: {memory: 1G}} | spec: {overhead: {memory: 1Gi}} | spec.overhead.memory
v1 Pod | spec: {tolerations: [{key: a}]} | spec: {tolerations: [{key: a}, {key: not-ready}]} |
v1 Pod | spec: {volumes: [{name: v, emptyDir: {}}]} | spec: {volumes: [{name: v, hostPath: {path: /}}]} | spec.volumes[0].emptyDir
v1 Pod | spec: {containers: [{args: [a]}]} | spec: {containers: [{args: [a, b]}]} | spec.containers[0].args
v1 Pod | spec: {containers: [{env: [{name: A, value: '1000'}]}]} | spec: {containers: [{env: [{name: A, value: 1k}]}]} | spec.containers[0].env[0].value
v1 Pod | spec: {containers: [{env: [{name: A, value: ''}]}]} | spec: {containers: [{env: [{name: A, value: x}]}]} | spec.containers[0].env[0].value
v1 Pod | metadata: {creationTimestamp: null, uid: a, namespace: n}, status: {phase: Running} | metadata: {uid: b} |
v1 Service | spec: {clusterIP: '', ports: [{port: 80, nodePort: 0}]} | spec: {clusterIP: 10.0.0.1, ports: [{port: 80, nodePort: 30001}]} |
v1 ConfigMap | data: {type: '', sizeLimit: '1000', gone: ''} | data: {type: x, sizeLimit: 1k} | data.type data.sizeLimit data.gone
v1 PersistentVolumeClaim | spec: {storageClassName: ''} | spec: {} | spec.storageClassName
v1 Secret | data: {a: eA==, b: "eH\nl6"}, stringData: {a: 'y'} | data: {a: eQ==, b: eHl6} |
v1 Secret | stringData: {a: 'ENC[AES256_GCM,data:x]', b: 'ENC[AES256_GCM,data:y]'}, sops: {mac: m} | data: {a: eQ==} | data.b
networking.k8s.io/v1 NetworkPolicy | spec: {podSelector: {}} | spec: {podSelector: {matchLabels: {a: b}}} | spec.podSelector
rbac.authorization.k8s.io/v1 ClusterRole | rules: [], aggregationRule: {} | rules: [{verbs: [get]}], aggregationRule: {} |
rbac.authorization.k8s.io/v1 Role | rules: [] | rules: [{verbs: [get]}], metadata: {managedFields: [{fieldsV1: {'f:rules': {}}}]} | rules
example.com/v1 Widget | spec: {interval: 90m, enabled: false, ratio: 1.0} | spec: {interval: 1h30m0s, ratio: 1} |
example.com/v1 Widget | spec: {interval: 90m, id: 9007199254740993} | spec: {interval: 1h0m0s, id: 9007199254740992} | spec.interval spec.id
example.com/v1 Widget | spec: {parts: [{id: a, size: 1}]} | spec: {parts: [{id: b}, {id: a, size: 1}]} | spec.parts
example.com/v1 Widget | spec: {parts: [{id: a, size: 1}]} | spec: {parts: [{id: b}, {id: a, size: 2}]}, metadata: {managedFields: [{fieldsV1: {'f:spec': {'f:parts': {'k:{"id":"b"}': {}}}}}]} | spec.parts[0].size
example.com/v1 Widget | metadata: {finalizers: [a, b]} | metadata: {finalizers: [c, a], managedFields: [{fieldsV1: {'f:metadata': {'f:finalizers': {'v:"a"': {}}}}}]} | metadata.finalizers[1]
"#;

#[test]
fn only_another_value_is_drift() {
    for line in CASES.trim().lines() {
        let parts: Vec<_> = line.split('|').map(str::trim).collect();
        let fields = Vec::from_iter(found(parts[0], parts[1], parts[2]).into_iter().map(|found| found.field));
        assert_eq!(fields.join(" "), parts[3], "{line}");
    }
}

#[test]
fn neither_value_of_a_secret_is_shown() {
    let release = "helm.toolkit.fluxcd.io/v2 HelmRelease";
    for (kind, shipped, live) in [
        ("v1 Secret", "data: {a: horse111}", "data: {a: horse222}"),
        ("v1 Secret", "metadata: {annotations: {a: horse}}", "metadata: {annotations: {a: horses}}"),
        (release, "spec: {values: {password: horse}}", "spec: {values: {password: horses}}"),
        (
            release,
            "spec: {values: {users: []}}",
            "spec: {values: {users: [{password: horse}]}}, metadata: {managedFields: [{fieldsV1: {'f:spec': {'f:values': {}}}}]}",
        ),
        (release, "spec: {values: {users: [{password: horse}]}}", "spec: {values: {}}"),
        ("v1 ConfigMap", "data: {values.yaml: 'a: b'}", "data: {values.yaml: 'password: horse'}"),
    ] {
        let shown = format!("{:?}", found(kind, shipped, live));
        assert!(shown.contains("(hidden)") && !shown.contains("horse"), "{shown}");
    }
}
