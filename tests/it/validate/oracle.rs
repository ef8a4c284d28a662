//! Compares verdicts with a strict server-side apply, as a dry run, on a real API server.
//!
//! `KWEAVE_MUTANTS` sets how many resources are tried, and `KWEAVE_SEED` which. `KWEAVE_SAMPLES`
//! names a file of other resources to start from, with their CRDs and any admission policies, bindings
//! and parameters. `--nocapture` shows the figures and the misses.

use std::collections::{BTreeMap, HashSet};

use kweave_validate::{Policies, Schemas};
use sdk::{Resource, Severity};
use serde_json::{Value, json};
use yaml::Stream;

use super::mutations::{Mutant, Mutator};
use crate::hosts::ApiServer;
use crate::support::{Scratch, data, has_tools};

/// A status and a body.
pub type Reply = (u16, String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Taken,
    /// An unknown field, a wrong type or a repeated key.
    Malformed,
    /// A value that is not allowed.
    Invalid,
    AgainstRule,
    AgainstPolicy,
    DependsOnCluster,
}

pub struct Oracle {
    pub server: ApiServer,
    /// By apiVersion and kind: the plural, and whether it is namespaced.
    kinds: BTreeMap<(String, String), (String, bool)>,
    /// Those of the CRDs' rules.
    messages: Vec<String>,
    schemas: Schemas,
    policies: Policies,
}

pub fn resource_of(json: &Value) -> sdk::Result<Resource> {
    Resource::new(Stream::parse(json.to_string().into()).unwrap().documents.remove(0))
}

pub fn own_samples() -> Vec<Value> {
    let own = Scratch::copy_of("testdata/validate");
    data(&(own.read("workloads.yaml") + "---\n" + &own.read("others.yaml")))
}

/// A policy and its binding.
pub fn policy(name: &str, rule: Value, validations: Value) -> [Value; 2] {
    let resource = |kind: &str, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    [
        resource(
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": {"resourceRules": [rule]}, "validations": validations}),
        ),
        resource(
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": name, "validationActions": ["Deny"]}),
        ),
    ]
}

pub fn rule_for_config_map(name: &str) -> Value {
    json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"], "resourceNames": [name]})
}

fn collect_messages(json: &Value, messages: &mut Vec<String>) {
    messages.extend(json.get("rule").and(json["message"].as_str()).map(|message| message.trim().to_owned()));
    let children = json
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values())
        .chain(json.as_array().into_iter().flatten());
    children.for_each(|child| collect_messages(child, messages));
}

impl Oracle {
    /// `setup` is created on the server, and given to kweave.
    pub fn with(setup: &[Value]) -> Option<Self> {
        let server = has_tools(&["curl"]).then(ApiServer::start)??;
        let (crds, mut others): (Vec<_>, Vec<_>) =
            setup.iter().cloned().partition(|each| each["kind"] == "CustomResourceDefinition");
        // The server takes policies up in its own time. Once the last one denies, all are in force.
        others.extend(policy("last", rule_for_config_map("canary"), json!([{"expression": "false"}])));
        let scratch = Scratch::new();
        scratch.write("crds.json", crds.iter().map(Value::to_string).collect::<String>());
        scratch.write("others.json", others.iter().map(Value::to_string).collect::<String>());
        let script = "set -e; kubectl create -f crds.json; kubectl wait --for=condition=Established -f crds.json
            kubectl create -f others.json
            for _ in $(seq 120); do kubectl create configmap canary --dry-run=server || exit 0; sleep 0.5; done; exit 1";
        server.run(&scratch, script).success();

        let mut kinds = BTreeMap::new();
        for line in server.run(&scratch, "kubectl api-resources --no-headers").success().lines() {
            let columns: Vec<_> = line.split_whitespace().collect();
            let [plural, .., api_version, is_namespaced, kind] = columns[..] else { panic!("{line}") };
            kinds.insert((api_version.into(), kind.into()), (plural.into(), is_namespaced == "true"));
        }
        let mut messages = vec!["failed rule".into(), "evaluating rule".into()];
        crds.iter().for_each(|crd| collect_messages(crd, &mut messages));
        let setup: Vec<_> = setup.iter().map(|each| resource_of(each).unwrap()).collect();
        let (schemas, policies) = (Schemas::default().with(&setup), Policies::new(&setup, []));
        Some(Self { server, kinds, messages, schemas, policies })
    }

    pub fn schemas(&self) -> &Schemas {
        &self.schemas
    }

    fn path_of(&self, resource: &Value) -> Option<String> {
        let api_version = resource["apiVersion"].as_str()?;
        let (plural, is_namespaced) =
            self.kinds.get(&(api_version.into(), resource["kind"].as_str()?.into()))?;
        let part = |field: &str| -> String {
            let text =
                resource["metadata"][field].as_str().filter(|text| !text.is_empty()).unwrap_or("default");
            text.bytes().map(|byte| format!("%{byte:02X}")).collect()
        };
        let root = if api_version == "v1" { "api" } else { "apis" };
        let namespace =
            if *is_namespaced { format!("namespaces/{}/", part("namespace")) } else { String::new() };
        let options = "dryRun=All&fieldValidation=Strict&fieldManager=test";
        Some(format!("/{root}/{api_version}/{namespace}{plural}/{}?{options}", part("name")))
    }

    pub fn replies(&self, resources: &[&Value]) -> Vec<Reply> {
        let bodies: Vec<_> = resources.iter().map(ToString::to_string).collect();
        let paths = resources.iter().map(|resource| self.path_of(resource).unwrap());
        self.server.apply_all(paths.zip(bodies.iter().map(String::as_str)))
    }

    fn verdict_of(&self, (status, body): &Reply) -> Verdict {
        const OF_THE_CLUSTER: [&str; 4] = [
            "failed to allocate",
            "The range of valid ports",
            "not configured on this cluster",
            "not yet synced",
        ];
        let reply: Value = serde_json::from_str(body).unwrap_or_default();
        let says = |text: &str| reply["message"].as_str().is_some_and(|message| message.contains(text));
        match status {
            201 => Verdict::Taken,
            _ if OF_THE_CLUSTER.into_iter().any(says) => Verdict::DependsOnCluster,
            403 | 422 if says("denied request") => Verdict::AgainstPolicy,
            400 => Verdict::Malformed,
            500 if says("typed patch object") || says("failed to convert") => Verdict::Malformed,
            422 if self.messages.iter().any(|message| says(message)) => Verdict::AgainstRule,
            422 => Verdict::Invalid,
            _ => Verdict::DependsOnCluster,
        }
    }

    /// What kweave says against it.
    fn objection(&self, resource: &Value) -> Option<String> {
        let verdict = match resource_of(resource) {
            Ok(resource) => kweave_validate::judge(&resource, &self.schemas, &self.policies),
            Err(error) => return Some(error.to_string()),
        };
        let mut findings = verdict.faults.iter().chain(&verdict.breaches);
        findings.find(|finding| finding.severity() == Severity::Error).map(ToString::to_string)
    }

    /// Tries the samples, and mutants of those that the server takes. Gives how many got each verdict.
    pub fn compare(&self, samples: &[Value], mutants: u64) -> BTreeMap<Verdict, usize> {
        let (mut outcomes, mut wrongly_refused, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut ask = |mut mutants: Vec<Mutant>| {
            mutants.retain(|mutant| seen.insert(mutant.resource.to_string()));
            let replies = self.replies(&Vec::from_iter(mutants.iter().map(|mutant| &mutant.resource)));
            let mut taken = Vec::new();
            for (mutant, reply) in mutants.into_iter().zip(replies) {
                let (verdict, objection) = (self.verdict_of(&reply), self.objection(&mutant.resource));
                outcomes.push((verdict, objection.is_some()));
                match (verdict, objection) {
                    (Verdict::Taken, Some(objection)) => {
                        wrongly_refused.push(format!("{}: {objection}", mutant.description))
                    }
                    (Verdict::Taken, None) => taken.push(mutant.resource),
                    (Verdict::DependsOnCluster, _) | (_, Some(_)) => {}
                    (_, None) => {
                        let reply: Value = serde_json::from_str(&reply.1).unwrap();
                        println!("missed {}: {:.300}", mutant.description, reply["message"].to_string());
                    }
                }
            }
            taken
        };
        let as_it_is = |sample: &Value| Mutant {
            description: format!("{} {}", sample["kind"], sample["metadata"]["name"]),
            resource: sample.clone(),
        };
        let valid = ask(samples.iter().map(as_it_is).collect());
        let (mutator, mut random) =
            (Mutator::of(&valid), fastrand::Rng::with_seed(setting("KWEAVE_SEED", 1)));
        ask((0..setting("KWEAVE_MUTANTS", mutants)).map(|_| mutator.mutant(&mut random)).collect());

        println!("{} of {} samples are valid", valid.len(), samples.len());
        let mut counts = BTreeMap::new();
        outcomes.iter().for_each(|(verdict, _)| *counts.entry(*verdict).or_default() += 1);
        let mut often_missed = Vec::new();
        for (&verdict, &count) in &counts {
            let refused = outcomes.iter().filter(|outcome| **outcome == (verdict, true)).count();
            println!("{verdict:?}: kweave refuses {refused} of {count}");
            let is_refusal = !matches!(verdict, Verdict::Taken | Verdict::DependsOnCluster);
            often_missed.extend((is_refusal && refused * 100 < count * 95).then_some(verdict));
        }
        assert!(wrongly_refused.is_empty(), "the server takes these:\n{}", wrongly_refused.join("\n"));
        assert!(counts.contains_key(&Verdict::Taken) && often_missed.is_empty(), "{often_missed:?}");
        counts
    }

    #[track_caller]
    pub fn assert_takes(&self, samples: &[Value]) -> Vec<Value> {
        let replies = self.replies(&Vec::from_iter(samples));
        let taken = replies.iter().map(|(status, body)| {
            assert_eq!(*status, 201, "a sample is not valid: {body}");
            serde_json::from_str(body).unwrap()
        });
        taken.collect()
    }

    /// Holds `keys.txt` to the server's OpenAPI.
    fn assert_knows_keyed_lists(&self) {
        let api = self.server.run(&Scratch::new(), "kubectl get --raw /openapi/v2").success();
        let api: Value = serde_json::from_str(&api).unwrap();
        let table = include_str!("../../../functions/validate/src/built_in/keys.txt");
        let known: HashSet<_> = table
            .lines()
            .filter_map(|line| line.split_once(' '))
            .flat_map(|(name, lists)| lists.split(' ').map(move |list| format!("{name} {list}")))
            .collect();
        let mut listed = Vec::new();
        for (name, schema) in
            api["definitions"].as_object().unwrap().iter().filter(|(name, _)| name.starts_with("io.k8s"))
        {
            let name = name.split('.').skip(name.matches('.').count() - 2).collect::<Vec<_>>().join(".");
            for (field, list) in schema["properties"].as_object().into_iter().flatten() {
                let keys = list["x-kubernetes-list-map-keys"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str);
                match list["x-kubernetes-list-type"].as_str() {
                    Some("map") => listed.push(format!("{name} {field}:{}", Vec::from_iter(keys).join(","))),
                    Some("set") => listed.push(format!("{name} {field}")),
                    _ => {}
                }
            }
        }
        assert!(listed.len() > 50);
        listed.retain(|list| !known.contains(list));
        assert!(listed.is_empty(), "keys.txt lacks {listed:#?}");
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn it_refuses_what_the_server_refuses_and_nothing_else() {
    if let Ok(file) = std::env::var("KWEAVE_SAMPLES") {
        return compare_others(&data(&std::fs::read_to_string(file).unwrap()));
    }
    let Some(oracle) = Oracle::with(&data(&Scratch::copy_of("testdata/validate").read("crd.yaml"))) else {
        return;
    };
    oracle.assert_knows_keyed_lists();
    oracle.assert_takes(&own_samples());
    let counts = oracle.compare(&own_samples(), 1500);
    assert!([Verdict::Malformed, Verdict::Invalid].iter().all(|verdict| counts.contains_key(verdict)));
}

fn compare_others(all: &[Value]) {
    let is_of_admission =
        |each: &Value| each["kind"].as_str().is_some_and(|kind| kind.starts_with("ValidatingAdmission"));
    let is_parameter =
        |each: &Value| all.iter().any(|policy| policy["spec"]["paramKind"]["kind"] == each["kind"]);
    let is_setup = |each: &Value| {
        each["kind"] == "CustomResourceDefinition" || is_of_admission(each) || is_parameter(each)
    };
    let (setup, mut samples): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_setup);
    let Some(oracle) = Oracle::with(&setup) else { return };
    samples.retain(|sample| oracle.path_of(sample).is_some());
    oracle.compare(&samples, 1500);
}
