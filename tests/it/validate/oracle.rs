//! Compares verdicts with a strict dry run on a real API server.
//!
//! `KWEAVE_MUTANTS` sets how many resources are tried, and `KWEAVE_SEED` which. `KWEAVE_SAMPLES`
//! names a file of other resources to start from. `--nocapture` shows the figures and the misses.

use std::collections::{BTreeMap, HashSet};

use kweave_validate::Schemas;
use sdk::Resource;
use serde_json::Value;
use yaml::Stream;

use super::mutations::{Mutant, Mutator};
use crate::hosts::ApiServer;
use crate::support::{Scratch, data, has_tools};

/// A status and a body.
type Reply = (u16, String);

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Taken,
    /// An unknown field or a wrong type.
    Malformed,
    /// A value that is not allowed.
    Invalid,
    DependsOnCluster,
}

fn verdict_of((status, body): &Reply) -> Verdict {
    const OF_THE_CLUSTER: [&str; 3] =
        ["failed to allocate", "The range of valid ports", "not configured on this cluster"];
    match status {
        201 => Verdict::Taken,
        400 => Verdict::Malformed,
        422 if !OF_THE_CLUSTER.iter().any(|cause| body.contains(cause)) => Verdict::Invalid,
        _ => Verdict::DependsOnCluster,
    }
}

struct Oracle {
    server: ApiServer,
    /// By apiVersion and kind.
    paths: BTreeMap<(String, String), String>,
    schemas: Schemas,
}

fn resource_of(json: &Value) -> sdk::Result<Resource> {
    Resource::new(Stream::parse(json.to_string().into()).unwrap().documents.remove(0))
}

impl Oracle {
    fn with(crds: &[Value]) -> Option<Self> {
        let server = ApiServer::start()?;
        let scratch = Scratch::new();
        scratch.write("crds.json", crds.iter().map(Value::to_string).collect::<String>());
        server
            .run(
                &scratch,
                "kubectl create -f crds.json && kubectl wait --for=condition=Established -f crds.json",
            )
            .success();
        let mut paths = BTreeMap::new();
        for line in server.run(&scratch, "kubectl api-resources --no-headers").success().lines() {
            let columns: Vec<_> = line.split_whitespace().collect();
            let [plural, .., api_version, is_namespaced, kind] = columns[..] else { panic!("{line}") };
            let root = if api_version == "v1" { "api" } else { "apis" };
            let namespace = if is_namespaced == "true" { "namespaces/default/" } else { "" };
            let path = format!("/{root}/{api_version}/{namespace}{plural}?dryRun=All&fieldValidation=Strict");
            paths.insert((api_version.into(), kind.into()), path);
        }
        let crds: Vec<_> = crds.iter().map(|crd| resource_of(crd).unwrap()).collect();
        Some(Self { server, paths, schemas: Schemas::default().with(&crds) })
    }

    fn path_of(&self, resource: &Value) -> Option<&String> {
        self.paths.get(&(resource["apiVersion"].as_str()?.into(), resource["kind"].as_str()?.into()))
    }

    /// What the server says of each, and what kweave says against it.
    fn ask(&self, resources: &[&Value]) -> Vec<(Reply, Option<String>)> {
        let bodies: Vec<_> = resources.iter().map(ToString::to_string).collect();
        let paths = resources.iter().map(|resource| self.path_of(resource).unwrap().clone());
        let replies = self.server.post_all(paths.zip(bodies.iter().map(String::as_str)));
        let objection = |resource: &&Value| match resource_of(resource) {
            Ok(resource) => {
                kweave_validate::check(&[&resource], &self.schemas).first().map(ToString::to_string)
            }
            Err(error) => Some(error.to_string()),
        };
        replies.into_iter().zip(resources.iter().map(objection)).collect()
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn it_refuses_what_the_server_refuses_and_nothing_else() {
    let own = Scratch::copy_of("testdata/validate");
    let others =
        std::env::var("KWEAVE_SAMPLES").ok().map(|file| data(&std::fs::read_to_string(file).unwrap()));
    let mut crds = data(&own.read("crd.yaml"));
    crds.extend(others.iter().flatten().filter(|other| other["kind"] == "CustomResourceDefinition").cloned());
    let Some(oracle) = has_tools(&["curl"]).then(|| Oracle::with(&crds)).flatten() else { return };

    let are_own = others.is_none();
    let mut samples =
        others.unwrap_or_else(|| data(&(own.read("workloads.yaml") + "---\n" + &own.read("others.yaml"))));
    samples.retain(|sample| are_own || (oracle.path_of(sample).is_some() && !crds.contains(sample)));
    let (mut wrongly_refused, mut valid) = (Vec::new(), Vec::new());
    for (sample, (reply, objection)) in samples.iter().zip(oracle.ask(&Vec::from_iter(&samples))) {
        if verdict_of(&reply) == Verdict::Taken {
            wrongly_refused.extend(objection);
            valid.push(sample.clone());
        } else {
            assert!(!are_own, "a sample is not valid: {}", reply.1);
        }
    }

    let (mutator, mut random) = (Mutator::of(&valid), fastrand::Rng::with_seed(setting("KWEAVE_SEED", 1)));
    let mut mutants: Vec<Mutant> =
        (0..setting("KWEAVE_MUTANTS", 1500)).map(|_| mutator.mutant(&mut random)).collect();
    let mut seen = HashSet::new();
    mutants.retain(|mutant| seen.insert(mutant.resource.to_string()));
    let mut outcomes = Vec::new();
    for (mutant, (reply, objection)) in
        mutants.iter().zip(oracle.ask(&Vec::from_iter(mutants.iter().map(|mutant| &mutant.resource))))
    {
        let verdict = verdict_of(&reply);
        outcomes.push((verdict, objection.is_some()));
        match (verdict, objection) {
            (Verdict::Taken, Some(objection)) => {
                wrongly_refused.push(format!("{}: {objection}", mutant.description))
            }
            (Verdict::Malformed | Verdict::Invalid, None) => {
                let reply: Value = serde_json::from_str(&reply.1).unwrap();
                println!("missed {}: {:.300}", mutant.description, reply["message"].to_string());
            }
            _ => {}
        }
    }

    let count = |verdict| outcomes.iter().filter(|(given, _)| *given == verdict).count();
    println!(
        "{} samples; {} mutants taken, {} up to the cluster",
        valid.len(),
        count(Verdict::Taken),
        count(Verdict::DependsOnCluster)
    );
    let shares = [(Verdict::Malformed, "malformed"), (Verdict::Invalid, "invalid")].map(|(verdict, name)| {
        let caught = outcomes.iter().filter(|outcome| **outcome == (verdict, true)).count();
        println!("caught {caught} of {} {name}", count(verdict));
        caught as f64 / count(verdict) as f64
    });
    assert!(wrongly_refused.is_empty(), "the server takes these:\n{}", wrongly_refused.join("\n"));
    assert!(count(Verdict::Taken) > 0 && shares.iter().all(|share| *share >= 0.95), "{shares:?}");
}
