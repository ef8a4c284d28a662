//! `validate: true`: a deployment that the API server would refuse stays unprepared.
//!
//! It runs after all preparation, because a custom resource's schema may come from any deployment of
//! its site. A pass leaves no record, so each run judges anew.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use kweave_validate::Schemas;
use nephio::annotations::{APPROVED_DATA, EXPAND, PREPARED, REFUSAL, REMOVED};
use sdk::{Finding, Report, Resource, Result};

use super::schedule::is_object;
use super::{Fleet, Package, approval, failure};

/// How many faults a reason spells out. A misspelt field gives two, if the right one is required.
const MOST_STORED: usize = 2;

pub fn validate(fleet: &mut Fleet, report: &mut Report) -> Result<()> {
    let mut sites: BTreeMap<&str, Vec<&Package>> = BTreeMap::new();
    for package in fleet.deployments.values() {
        // One without a site reaches no cluster, and may only hold patches for its children.
        if let Some(site) = package.site_id() {
            sites.entry(site).or_default().push(package);
        }
    }
    let cache = SchemaCache::default();
    let refusals = report.map(sites.values(), |packages, report| refusals_of_site(packages, &cache, report));
    for (id, reason) in refusals.into_iter().flatten().flatten() {
        let Some(package) = fleet.deployments.get_mut(&id) else { continue };
        package.record(&[PREPARED.is(false), (REFUSAL, Some(&reason))])?;
        // A person's approval stays, as it does when a validate plugin refuses.
        if !approval::needs_hand(package, &fleet.settings)? {
            let subject = package.recorded(APPROVED_DATA)?.map(str::to_owned);
            approval::withhold(package, subject.as_deref())?;
        }
    }
    Ok(())
}

/// By the texts of their CRDs. Most sites have the same ones, and a large schema is slow to read.
#[derive(Default)]
struct SchemaCache<'f>(Mutex<HashMap<Vec<&'f str>, Schemas>>);

impl<'f> SchemaCache<'f> {
    fn with(&self, crds: Vec<&'f Resource>) -> Schemas {
        if crds.is_empty() {
            return Schemas::default();
        }
        let texts = crds.iter().map(|crd| crd.document().text()).collect();
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(texts).or_insert_with(|| Schemas::default().with(crds)).clone()
    }
}

/// The IDs of the invalid deployments, each with the reason.
fn refusals_of_site<'f>(
    packages: &[&'f Package],
    cache: &SchemaCache<'f>,
    report: &mut Report,
) -> Result<Vec<(String, String)>> {
    let (mut candidates, mut crds) = (Vec::new(), Vec::new());
    for &package in packages {
        if package.get(&REMOVED)? || failure::has_failed(package) {
            continue;
        }
        let mut objects = Vec::new();
        for resource in &package.resources {
            objects.extend(is_object(resource)?.then_some(resource));
        }
        crds.extend(objects.iter().filter(|object| object.identity().is_crd()));
        if package.get(&PREPARED)? {
            candidates.push((package, objects));
        }
    }
    let schemas = cache.with(crds);
    let mut refusals = Vec::new();
    for (package, objects) in candidates {
        for object in &objects {
            warn_of_unexpanded(object, report)?;
        }
        let faults = faults_of(objects, &schemas);
        if faults.is_empty() {
            continue;
        }
        refusals.push((package.id.clone(), reason(package, &faults)));
        for mut fault in faults {
            fault.set_severity(sdk::Severity::Warning);
            report.add(fault.during("the deployment stays unprepared"));
        }
    }
    Ok(refusals)
}

fn reason(package: &Package, faults: &[Finding]) -> String {
    let mut parts: Vec<_> = faults.iter().take(MOST_STORED).map(|fault| package.describe(fault)).collect();
    if faults.len() > MOST_STORED {
        parts.push(format!("and {} more", faults.len() - MOST_STORED));
    }
    format!("it is not valid: {}", parts.join("; "))
}

fn faults_of(mut objects: Vec<&Resource>, schemas: &Schemas) -> Vec<Finding> {
    if kweave_validate::check(&objects, schemas).is_empty() {
        return Vec::new();
    }
    // An object that is given twice alike is written once.
    let mut seen = HashSet::default();
    objects.retain(|object| seen.insert(object.digest()));
    kweave_validate::check(&objects, schemas)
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
