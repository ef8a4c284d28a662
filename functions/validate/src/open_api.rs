//! The looser verdict of the tools that know only Kubernetes' OpenAPI, such as kubeconform.

use sdk::{Finding, Resource, Severity};

use crate::faults::Faults;
use crate::{Options, built_in};

/// A wrong type and a missing field are errors. Whatever else the API server would refuse is a warning.
/// Gives `None` for a kind that is not Kubernetes' own.
pub fn check_as_open_api(resource: &Resource, allows_unknown_fields: bool) -> Option<Vec<Finding>> {
    let (root, identity) = (resource.root(), resource.identity());
    let kind = built_in::kind_of(identity, None)?;
    let [mut of_shape, mut all] = [true, false].map(|allows_any_string| {
        let mut faults = Faults::of(resource, Options::default());
        faults.allows_unknown_fields = allows_unknown_fields;
        faults.allows_any_string = allows_any_string;
        faults
    });
    built_in::check_shape(root, kind, &mut of_shape);
    built_in::check(root, kind, identity, &mut all);
    let mut findings = of_shape.into_findings(resource);
    let known: Vec<_> = findings.iter().map(ToString::to_string).collect();
    for mut finding in all.into_findings(resource) {
        if !known.contains(&finding.to_string()) {
            if crate::missing_field(&finding).is_none() {
                finding.set_severity(Severity::Warning);
            }
            findings.push(finding);
        }
    }
    Some(findings)
}
