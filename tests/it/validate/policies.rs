//! ValidatingAdmissionPolicies: what they see and say, here and on a real API server.

use kweave_validate::Policies;
use serde_json::{Value, json};

use super::oracle::{Oracle, Verdict, own_samples, policy, resource_of, rule_for_config_map};
use crate::support::{Scratch, data};

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: live, labels: {team: shop}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostNetwork: false
      containers: [{name: web, image: 'web:1', resources: {limits: {cpu: 1}}}]
";

/// Adds expressions that hold if the value at `path` is `json`.
fn describe(path: &str, json: &Value, expressions: &mut Vec<String>) {
    let children: Vec<_> = match json {
        Value::Object(fields) => fields.iter().map(|(key, child)| (json!(key), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (json!(index), child)).collect(),
        scalar => return expressions.push(format!("{path} == {scalar}")),
    };
    // A feature gate decides whether a StatefulSet gets a `maxUnavailable` there.
    let comparison = if path.ends_with(r#"["updateStrategy"]["rollingUpdate"]"#) { ">=" } else { "==" };
    expressions.push(format!("size({path}) {comparison} {}", children.len()));
    children.into_iter().for_each(|(step, child)| describe(&format!("{path}[{step}]"), child, expressions));
}

/// How what a policy sees of `sample` differs from what the server has made of it.
fn differences(oracle: &Oracle, sample: &Value, stored: &Value) -> Vec<String> {
    let mut expressions = Vec::new();
    for (field, json) in stored
        .as_object()
        .unwrap()
        .iter()
        .filter(|(field, _)| !["metadata", "status"].contains(&field.as_str()))
    {
        describe(&format!("object['{field}']"), json, &mut expressions);
    }
    let validations = expressions.into_iter().map(|expression| json!({"expression": expression})).collect();
    let everything =
        json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]});
    let given = policy("same", everything, validations).map(|each| resource_of(&each).unwrap());
    let verdict =
        kweave_validate::judge(&resource_of(sample).unwrap(), oracle.schemas(), &Policies::new(&given, []));
    verdict.breaches.iter().map(ToString::to_string).collect()
}

#[test]
fn policies_see_and_say_what_they_do_on_the_server() {
    let own = Scratch::copy_of("testdata/validate");
    let mut setup = data(&(own.read("crd.yaml") + "---\n" + &own.read("policies.yaml")));
    let truths = own.read("true-expressions.txt").lines().map(|line| json!({"expression": line})).collect();
    setup.extend(policy("truths", rule_for_config_map("truths"), truths));
    let Some(oracle) = Oracle::with(&setup) else { return };
    oracle.assert_takes(&[json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "truths"}})]);

    let mut samples = own_samples();
    samples.iter_mut().for_each(|sample| sample["metadata"]["labels"]["exempt"] = "yes".into());
    let stored = oracle.assert_takes(&samples);
    let wrong: Vec<_> = samples
        .iter()
        .zip(&stored)
        .flat_map(|(sample, stored)| differences(&oracle, sample, stored))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));

    let mut samples = data(
        &[WEB, &WEB.replace("live", "lab"), &WEB.replace("name: web,", "name: operator,")].join("---\n"),
    );
    samples.extend(own_samples().into_iter().filter(|sample| sample["kind"] == "Widget"));
    let counts = oracle.compare(&samples, 1000);
    assert!(counts[&Verdict::AgainstPolicy] > 10 && counts[&Verdict::AgainstRule] > 5, "{counts:?}");
}

fn with_policies() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("policy/all.yaml", Scratch::copy_of("testdata/validate").read("policies.yaml"));
    scratch
}

#[test]
fn a_policy_counts_among_the_resources_or_from_an_option() {
    let (scratch, large) = (with_policies(), WEB.replace("replicas: 2", "replicas: 4"));
    let words = ["Deployment.apps live/web: the policy replicas denies it: shop allows 3 replicas"];
    scratch.pipe("kweave-validate policies=policy strict=true", WEB).success();
    scratch.pipe("kweave-validate policies=policy", &large).failure(&words);
    scratch
        .pipe("kweave-validate", format!("{large}---\n{}", scratch.read("policy/all.yaml")))
        .failure(&words);
    scratch.write("app/web.yaml", &large).run("kweave validate app").success();
    for arguments in ["", "app --policy policy", ". --policy policy/all.yaml"] {
        let stderr = scratch.run(&format!("kweave validate {arguments}")).failure(&words).stderr;
        assert!(stderr.starts_with("error: app/web.yaml:1: ") && stderr.lines().count() == 1, "{stderr}");
    }
    scratch.edit("policy/all.yaml", "[Deny]\n  paramRef", "[Warn]\n  paramRef");
    scratch
        .run("kweave validate")
        .mentioning(&["warning: app/web.yaml", "the policy replicas warns"])
        .success();
}

#[test]
fn a_kustomizations_namespace_decides_which_bindings_apply() {
    let scratch = with_policies();
    scratch
        .write("base/web.yaml", WEB.replace("replicas: 2", "replicas: 4").replace("namespace: live, ", ""));
    scratch.write("base/kustomization.yaml", "resources: [web.yaml]\n");
    scratch
        .write("lab/kustomization.yaml", "namespace: lab\nresources: [../base]\n")
        .run("kweave validate --strict")
        .success();
    scratch
        .write("live/kustomization.yaml", "namespace: live\nresources: [../base]\n")
        .run("kweave validate")
        .failure(&["3 replicas"]);
}

#[test]
fn what_only_the_cluster_knows_is_named_and_never_passed() {
    for (old, new, why) in [
        ("{name: live, labels", "{name: gone, labels", "the Namespace live is not among the resources"),
        ("{name: limits, namespace: live", "{name: limits, namespace: lab", "its parameter, the ConfigMap"),
        ("request.name != 'operator'", "request.userInfo.username != 'operator'", "request.userInfo"),
        ("request.name != 'operator'", "authorizer.path('/').check('get').allowed()", "authorizer"),
        ("int(params.data.replicas)", "size(object.metadata.uid)", "a field that the cluster fills in"),
    ] {
        let scratch = with_policies();
        scratch
            .edit("policy/all.yaml", old, new)
            .write("app/web.yaml", WEB.replace("replicas: 2", "replicas: 4"));
        let words = ["app/web.yaml:1", "the policy replicas was not evaluated", why];
        let summary = scratch.run("kweave validate app --policy policy").mentioning(&words).success();
        assert!(summary.contains("Could not evaluate 1 rule."), "{summary}");
        scratch.run("kweave validate app --policy policy --strict").failure(&words);
    }
}

#[test]
fn a_policy_that_cannot_work_is_an_error() {
    for (old, new, cause) in [
        ("<= variables.most", "<=", "this is not CEL"),
        ("policyName: replicas", "policyName: replica", "no ValidatingAdmissionPolicy named \"replica\""),
        ("  validations:\n  - expression: object", "  validation:\n  - expression: object", "unknown field"),
        (
            "kind: ValidatingAdmissionPolicyBinding\nmetadata: {name: lenient}",
            "Kind: X\nmetadata: {}",
            "needs \"kind\"",
        ),
    ] {
        let scratch = with_policies();
        scratch.edit("policy/all.yaml", old, new).write("app/web.yaml", WEB);
        scratch
            .run("kweave validate app --policy policy --write-baseline known.json")
            .failure(&["policy/all.yaml:", cause]);
    }
    with_policies().write("app/web.yaml", WEB).run("kweave validate --policy app").failure(&["app holds no"]);
}

#[test]
fn no_policy_prints_a_secret() {
    let rule =
        json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]});
    let validations = json!([
        {"expression": "false", "message": "no secrets", "messageExpression": "object.data.key"},
        {"expression": "object.data[object.data.key] == ''"},
    ]);
    let scratch = Scratch::new();
    scratch.write("policy.json", policy("none", rule, validations).map(|each| each.to_string()).join("\n"));
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {key: hunter2}\n";
    let stderr = scratch
        .pipe("kweave validate - --policy policy.json", secret)
        .failure(&["no secrets", "ends in an error"])
        .stderr;
    assert!(!stderr.contains("hunter2") && !stderr.contains("aHVudGVyMg"), "{stderr}");
}
