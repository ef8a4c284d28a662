//! The admission policies that a Fleet's `spec.policies` names.

use kweave_validate::{Policies, Schemas};
use sdk::{Finding, Resource, path};

use crate::model::Fleet;

/// The resources at the `paths` of the fleet at `root`: policies, bindings, and what they read.
pub fn find<'r>(
    root: &str,
    paths: &[String],
    resources: impl Iterator<Item = &'r Resource>,
) -> Vec<Resource> {
    let paths: Vec<_> = paths.iter().filter_map(|path| path::resolve(root, path)).collect();
    if paths.is_empty() {
        return Vec::new();
    }
    let mut found: Vec<_> =
        resources.filter(|resource| paths.iter().any(|path| is_at(path, resource))).cloned().collect();
    found.sort_by(|first, second| first.position().cmp(&second.position()));
    found
}

fn is_at(path: &str, resource: &Resource) -> bool {
    resource.file() == path || path::below(path, resource.file()).is_some()
}

/// A policy that is mistyped or missing stops the run, so that nothing ships unchecked.
pub(crate) fn faults(fleet: &Fleet) -> Vec<Finding> {
    let (paths, mut faults) = (&fleet.settings.policies, Vec::new());
    for (index, written) in paths.iter().enumerate() {
        let path = path::resolve(fleet.root(), written).filter(|_| !written.starts_with('/'));
        if !path.is_some_and(|path| fleet.policies.iter().any(|resource| is_at(&path, resource))) {
            let message = format!(
                "{written} holds no resources; name a directory or file of this fleet, from its root"
            );
            faults.push(fleet.resource.error(message).at(format!("spec.policies[{index}]")));
        }
    }
    if faults.is_empty() && !paths.is_empty() {
        let schemas = Schemas::default().with(&fleet.policies);
        let found = Policies::faults_in(&paths.join(", "), &fleet.policies, &[], &schemas);
        faults.extend(found.into_iter().map(|fault| fault.on(&fleet.resource)));
    }
    faults
}
