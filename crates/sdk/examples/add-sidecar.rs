//! A mutator that works on the types of `k8s-openapi`.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Container;
use kweave_sdk::{About, Function, Report, Resources, Result, about};

/// Gives each Deployment a container named sidecar.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct AddSidecar {
    /// Its image.
    image: String,
}

impl Function for AddSidecar {
    const ABOUT: About = about!("example.com/v1", "AddSidecar").program("add-sidecar");

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        resources.update(report, |deployment: &mut Deployment| {
            let Some(pod) = &mut deployment.spec.template.spec else {
                return Ok(());
            };
            let image = Some(self.image.clone());
            match pod.containers.iter_mut().find(|container| container.name == "sidecar") {
                Some(sidecar) => sidecar.image = image,
                None => {
                    pod.containers.push(Container { name: "sidecar".into(), image, ..Container::default() })
                }
            }
            Ok(())
        });
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    kweave_sdk::main::<AddSidecar>()
}

#[test]
fn cases() {
    kweave_sdk::testing::check_cases::<AddSidecar>("examples/cases/add-sidecar");
}
