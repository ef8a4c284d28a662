//! `validate: true`: a deployment that the API server would refuse stays unprepared.
//!
//! It runs after all preparation, because a custom resource's schema may come from any deployment of
//! its site. A pass leaves no record, so each run judges anew.

use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use kweave_validate::{Policies, Schemas};
use nephio::Area;
use nephio::annotations::EXPAND;
use sdk::{Finding, Report, Resource, Result, Severity};
use yaml::Digest;

use crate::approval;
use crate::model::Fleet;
use crate::objects::{is_left_off, is_object};
use crate::overrides::{self, WithoutTarget};
use crate::package::Package;
use crate::site::SiteState;

/// How many faults a reason spells out. A misspelt field gives two, if the right one is required.
const MOST_STORED: usize = 2;

/// By the digest of their CRDs' texts. Most sites have the same ones, and a large schema is slow to read.
#[derive(Default)]
pub struct SchemaCache(Mutex<HashMap<Digest, Schemas>>);

impl SchemaCache {
    pub fn with(&self, crds: Vec<&Resource>) -> Schemas {
        if crds.is_empty() {
            return Schemas::default();
        }
        let texts = Digest::of_all(crds.iter().map(|crd| Digest::of_text(crd.document().text())));
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(texts).or_insert_with(|| Schemas::default().with(crds)).clone()
    }
}

pub fn validate(site: &mut SiteState, cache: &SchemaCache, fleet: &Fleet, report: &mut Report) -> Result<()> {
    let mut candidates = Vec::new();
    for package in site.deployments.values_mut() {
        // One without a site reaches no cluster, and may only hold patches for its children.
        if package.site_id().is_some() && !package.state.is_removed && package.state.failure.is_none() {
            candidates.push((objects_of(package, fleet)?, package));
        }
    }
    let all = candidates.iter().flat_map(|(objects, _)| objects);
    let crds = fleet.policies.iter().chain(all.clone()).filter(|object| object.identity().is_crd());
    let (schemas, policies) = (cache.with(crds.collect()), Policies::new(&fleet.policies, all));
    for (objects, package) in candidates.into_iter().filter(|(_, package)| package.state.is_prepared) {
        for object in &objects {
            warn_of_unexpanded(object, report)?;
        }
        let faults = faults_of(objects.iter().collect(), &schemas, &policies, report)?;
        if faults.is_empty() {
            continue;
        }
        (package.state.is_prepared, package.state.refusal) = (false, Some(reason(package, &faults)));
        // A person's approval stays, as it does when a validate plugin refuses.
        package.state.approval.is_given &= approval::needs_person(package, &fleet.settings)?;
        for mut fault in faults {
            fault.set_severity(Severity::Warning);
            report.add(fault.during("the deployment stays unprepared"));
        }
    }
    Ok(())
}

/// With its overrides. Those of a chart's objects have no target yet.
fn objects_of(package: &Package, fleet: &Fleet) -> Result<Vec<Resource>> {
    let mut objects = Vec::new();
    for resource in &package.resources {
        if is_object(resource)? {
            objects.push(resource.clone());
        }
    }
    if fleet.overrides.has_any(&package.id) {
        let from = fleet.directory_of(Area::Overrides, &package.id);
        // Scheduling applies them again, and reports their faults.
        _ = overrides::apply(
            fleet.overrides.of(&package.id),
            (&from, &from),
            &mut objects,
            WithoutTarget::IsPassedOver,
        );
    }
    Ok(objects)
}

fn reason(package: &Package, faults: &[Finding]) -> String {
    let mut parts: Vec<_> = faults.iter().take(MOST_STORED).map(|fault| package.describe(fault)).collect();
    if faults.len() > MOST_STORED {
        parts.push(format!("and {} more", faults.len() - MOST_STORED));
    }
    format!("it is not valid: {}", parts.join("; "))
}

/// What stops these objects. What only deserves a warning goes into the report.
fn faults_of(
    mut objects: Vec<&Resource>,
    schemas: &Schemas,
    policies: &Policies,
    report: &mut Report,
) -> Result<Vec<Finding>> {
    let mut faults = kweave_validate::repeats(&objects, schemas);
    if !faults.is_empty() {
        // An object that is given twice alike is written once.
        let mut seen = HashSet::default();
        objects.retain(|object| seen.insert(object.digest()));
        faults = kweave_validate::repeats(&objects, schemas);
    }
    for object in objects {
        let mut verdict = schemas.check(object);
        if verdict.faults.is_empty() && !policies.is_empty() {
            policies.admit(&object.without_annotations(is_left_off)?, None, schemas, &mut verdict);
        }
        let doubts = verdict.unevaluated.iter().filter(|rule| !rule.is_for_updates());
        let (required, optional): (Vec<_>, Vec<_>) = doubts.partition(|rule| rule.is_required);
        // These name no object, so that a thousand sites give one warning.
        report.findings.extend(optional.iter().map(|rule| Finding::warning(rule.to_string())));
        let (denials, warnings): (Vec<_>, Vec<_>) =
            verdict.breaches.into_iter().partition(|breach| breach.severity() == Severity::Error);
        report.findings.extend(verdict.warnings.into_iter().chain(warnings));
        let undecided = required.iter().map(|rule| object.error(rule.to_string()));
        faults.extend(verdict.faults.into_iter().chain(denials).chain(undecided));
    }
    Ok(faults)
}

fn warn_of_unexpanded(object: &Resource, report: &mut Report) -> Result<()> {
    if !object.document().text().contains("{{") || object.explicit(&EXPAND)?.is_some() {
        return Ok(());
    }
    let is_about_site = |text: &&str| {
        let mut expressions = text.split("{{").skip(1).map(|rest| rest.trim_start_matches(['-', ' ']));
        expressions.any(|expression| expression.starts_with("site.") || expression.starts_with("site["))
    };
    if expressions::texts_with_braces(object.root()).iter().any(is_about_site) {
        report.add(object.warning(format!(
            "a {{{{ site.… }}}} in it reaches the cluster as it is; annotate it {}: \"true\" to expand it, or \"false\" \
             if that text is meant",
            EXPAND.key
        )));
    }
    Ok(())
}
