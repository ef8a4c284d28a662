//! A validator: it reads each resource, and changes none.

use kweave_sdk::{About, Function, Node, Report, Resources, Result, about};

/// Refuses a Deployment with a container that has no limit.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct RequireLimits {
    /// What must be limited, such as memory or cpu.
    of: Vec<String>,
}

impl Function for RequireLimits {
    const ABOUT: About = about!("example.com/v1", "RequireLimits").program("require-limits");

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        resources.read::<()>(report, |resource, report| {
            let containers = resource.root().at(&["spec", "template", "spec", "containers"])?;
            for (index, container) in containers.into_iter().flat_map(Node::items).enumerate() {
                for name in &self.of {
                    if resource.is("apps", "Deployment")
                        && container.at(&["resources", "limits", name])?.is_none()
                    {
                        let error = resource.error(format!("it has no limit of {name}"));
                        report.add(error.at(format!("spec.template.spec.containers[{index}]")));
                    }
                }
            }
            Ok(None)
        });
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    kweave_sdk::main::<RequireLimits>()
}

#[test]
fn cases() {
    kweave_sdk::testing::check_cases::<RequireLimits>("examples/cases/require-limits");
}
