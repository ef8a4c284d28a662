//! A generator: it adds resources, and brings them up to date at a later run.

use kweave_sdk::{About, Function, Report, Resource, Resources, Result, about};
use serde_json::json;

/// Gives each Namespace a NetworkPolicy that lets no traffic in.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct DenyAll {
    /// Also lets no traffic out.
    #[serde(default)]
    egress: bool,
}

impl Function for DenyAll {
    const ABOUT: About = about!("example.com/v1", "DenyAll").program("deny-all");

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        let names =
            resources.read(report, |found, _| Ok(found.is("", "Namespace").then(|| found.name().to_owned())));
        let types = if self.egress { json!(["Ingress", "Egress"]) } else { json!(["Ingress"]) };
        for namespace in names {
            let policy = Resource::from_data(&json!({
                "apiVersion": "networking.k8s.io/v1",
                "kind": "NetworkPolicy",
                "metadata": {"name": "deny-all", "namespace": namespace},
                "spec": {"podSelector": {}, "policyTypes": types},
            }))?;
            resources.put(policy.with_path(format!("{namespace}-deny-all.yaml")))?;
        }
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    kweave_sdk::main::<DenyAll>()
}

#[test]
fn cases() {
    kweave_sdk::testing::check_cases::<DenyAll>("examples/cases/deny-all");
}
