//! Checks resources as they are written, with allowance for what a kustomization may do to them.

use std::collections::BTreeMap;
use std::path::Path;

use kweave_validate::{Policies, Verdict};
use repository::{Kustomizations, ObjectFile, Objects, is_object};
use sdk::{Resource, Severity};
use yaml::parallel;

use super::Standards;
use super::results::Results;

/// Checks `files`, against the policies that are anywhere among `objects`.
pub fn check(objects: &Objects, files: &[&ObjectFile], standards: &Standards, results: &mut Results) {
    let policies = Policies::new(&standards.policies, objects.files.iter().flat_map(|file| &file.resources));
    let mut wanted = Vec::new();
    for file in files {
        for resource in file.resources.iter().filter(|resource| is_object(resource)) {
            if standards.skipped.has(resource.identity()) {
                results.skipped += 1;
            } else {
                wanted.push((file.real.as_path(), resource));
            }
        }
    }
    let verdicts = parallel::map(&wanted, |&(file, resource)| {
        judge(file, resource, &objects.kustomizations, standards, &policies)
    });
    for ((_, resource), verdict) in wanted.iter().zip(verdicts) {
        results.add(resource, verdict, &|finding| finding);
    }

    // Files of different directories may be for different clusters, and may hold the same names.
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (file, resource) in wanted {
        match objects.kustomizations.listing(file) {
            [] => groups.entry(file).or_default().push(resource),
            directories => {
                directories.iter().for_each(|directory| groups.entry(directory).or_default().push(resource))
            }
        }
    }
    for group in groups.values() {
        results.add_all("duplicate", kweave_validate::repeats(group, &standards.schemas));
    }
}

fn judge(
    file: &Path,
    resource: &Resource,
    builds: &Kustomizations,
    standards: &Standards,
    policies: &Policies,
) -> Verdict {
    let schemas = &standards.schemas;
    let mut verdict = schemas.check(resource);
    if verdict.faults.is_empty() && !policies.is_empty() {
        for namespace in builds.namespaces_of(file) {
            policies.admit(resource, namespace, schemas, &mut verdict);
        }
    }
    for fault in &mut verdict.faults {
        if kweave_validate::lacking_field(fault).is_some_and(|field| builds.may_add(file, field)) {
            *fault = fault.clone().during("unless a kustomization adds it, which --build would show");
            fault.set_severity(Severity::Warning);
        }
    }
    verdict
}
