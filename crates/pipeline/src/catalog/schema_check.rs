//! `kubeconform` and `kubeval`, with the schemas of Kubernetes' own kinds.

use sdk::{Finding, Report, Resource, Result};

/// The endings of the API groups that kubeval's image has schemas for. They are those of a GKE 1.20 cluster.
const GROUPS_OF_KUBEVAL: [&str; 3] = [".k8s.io", ".google.com", ".gke.io"];

#[derive(Clone, Copy, PartialEq)]
pub enum Checker {
    /// A kind without a schema does not fail it.
    Kubeconform,
    Kubeval,
}

#[derive(Default)]
struct Settings {
    is_strict: bool,
    ignores_missing_schemas: bool,
    skipped_kinds: Vec<String>,
}

impl Settings {
    fn of(config: &Resource) -> Result<Self> {
        let mut settings = Self::default();
        for (key, value) in super::data_of(config)?.into_iter().filter(|(_, value)| !value.is_empty()) {
            let flag = || {
                value.parse().map_err(|_| config.error(format!("{key} must be true or false, not {value:?}")))
            };
            match key.as_str() {
                "strict" => settings.is_strict = flag()?,
                "ignore_missing_schemas" => settings.ignores_missing_schemas = flag()?,
                "skip_kinds" => {
                    settings.skipped_kinds = value.split(',').map(|kind| kind.trim().into()).collect()
                }
                "schema_location" | "additional_schema_locations" => {
                    return Err(config.error(format!(
                        "{key} needs a network or a mount; put the schemas in the package, and call kweave-validate with schemas=DIR"
                    )));
                }
                _ => {}
            }
        }
        Ok(settings)
    }
}

pub fn run(
    checker: Checker,
    config: Option<&Resource>,
    resources: &[Resource],
    report: &mut Report,
) -> Result<()> {
    let settings = config.map(Settings::of).transpose()?.unwrap_or_default();
    for resource in resources {
        let identity = resource.identity();
        if identity.is_kptfile()
            || resource.is_encrypted()
            || settings.skipped_kinds.iter().any(|kind| *kind == *identity.kind)
        {
            continue;
        }
        match kweave_validate::check_as_open_api(resource, !settings.is_strict) {
            Some(findings) => report.findings.extend(findings),
            None if settings.ignores_missing_schemas => {}
            None => report.add(without_schema(checker, resource)),
        }
    }
    Ok(())
}

/// It is an error only where the image would have no schema either, and would fail for that.
fn without_schema(checker: Checker, resource: &Resource) -> Finding {
    let group = resource.identity().group();
    let image_may_have_one = !group.contains('.') || GROUPS_OF_KUBEVAL.iter().any(|end| group.ends_with(end));
    let message = "there is no schema for its kind; add it to skip_kinds, or set ignore_missing_schemas";
    if checker == Checker::Kubeval && !image_may_have_one {
        resource.error(message)
    } else {
        resource.warning(message)
    }
}
