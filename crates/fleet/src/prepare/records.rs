//! What preparation records in a package, so that the next run knows what is left to do.

use nephio::Preparer;
use nephio::annotations::{self as marks, PREPARED, PREPARED_FROM};
use pipeline::process::without_stderr;
use sdk::{Report, Resource, Result};
use yaml::{Digest, Digester};

use super::{Preparation, first_unprepared};
use crate::approval;
use crate::catalog::Entry;
use crate::model::Fleet;
use crate::package::Package;

/// The digest of the plugins' config and the sites concerned.
pub fn surroundings(sites: &[&Entry], fleet: &Fleet) -> Digest {
    let mut digester = Digester::default();
    digester.digest(fleet.plugins_digest());
    for site in sites {
        digester.digest(site.digest());
    }
    digester.finish()
}

/// What the trigger of a plugin or pipeline records once that has run.
pub fn fingerprint_of_program(trigger: &Resource, surroundings: Digest) -> Digest {
    Digester::default().digest(own_digest(trigger)).digest(surroundings).finish()
}

/// What a package records once its validate plugins have passed it.
pub fn validation_digest(package: &Package, surroundings: Digest) -> Digest {
    Digester::default().digest(package.data_digest()).digest(surroundings).finish()
}

impl Preparation<'_> {
    /// Visits each prepared resource that has a preparer, with the digest of what it was prepared from.
    /// kweave's own preparers can run any number of times, so they also follow the other resources.
    fn for_fingerprints(
        &self,
        package: &mut Package,
        mut visit: impl FnMut(&mut Resource, Preparer, &str) -> Result<()>,
    ) -> Result<()> {
        let (surroundings, neighbours) = (surroundings(&self.sites, self.fleet), package.data_digest());
        for resource in &mut package.resources {
            let Some(preparer) = self.preparer_of(resource)? else { continue };
            if resource.get(&PREPARED)? {
                let fingerprint = if is_program(preparer) {
                    fingerprint_of_program(resource, surroundings)
                } else {
                    Digester::default()
                        .digest(own_digest(resource))
                        .digest(surroundings)
                        .digest(neighbours)
                        .finish()
                };
                visit(resource, preparer, &fingerprint.to_string())?;
            }
        }
        Ok(())
    }

    /// Says whether a plugin or pipeline is among the preparers that must run again.
    pub(super) fn reopen_changed(&self, package: &mut Package) -> Result<bool> {
        let mut runs_program = false;
        self.for_fingerprints(package, |resource, preparer, now| {
            if resource.annotation(PREPARED_FROM)?.is_none_or(|then| then == now) {
                return Ok(());
            }
            runs_program |= is_program(preparer);
            resource.annotate(&[PREPARED.is(false), (PREPARED_FROM, None)])
        })?;
        Ok(runs_program)
    }

    pub(super) fn record_fingerprints(&self, package: &mut Package) -> Result<()> {
        self.for_fingerprints(package, |resource, _, now| resource.annotate(&[(PREPARED_FROM, Some(now))]))
    }

    /// Validates the package, and brings its state up to date.
    pub(super) fn conclude(&self, package: &mut Package, report: &mut Report) -> Result<()> {
        let is_complete = first_unprepared(package, self.fleet)?.is_none();
        let (mut validated, mut refusal) = (None, None);
        if is_complete && !self.validations(package)?.is_empty() {
            let now = validation_digest(package, surroundings(&self.sites, self.fleet));
            // The trial that showed the present inputs to give these data has validated them too.
            let is_vouched_for = package.state.trial.is_some() && package.is_as_generated() && !self.is_live;
            validated = package.state.validated.filter(|&then| then == now || is_vouched_for);
            if validated.is_none() {
                refusal = self.validate(package, report)?;
                validated = refusal.is_none().then_some(now);
            }
        }
        let is_prepared = is_complete && refusal.is_none();
        // A generated deployment keeps the digest that it first had, which is how a hand edit shows.
        if package.state.generated.is_none() && is_prepared && !self.is_hand_written {
            package.state.generated = Some(package.data_digest());
        }
        (package.state.is_prepared, package.state.validated) = (is_prepared, validated);
        package.state.refusal = refusal.as_deref().map(|refusal| without_stderr(refusal).into());
        approval::settle(package, self.record, self.fleet)
    }

    /// Why the first validate plugin that refuses the package does so.
    fn validate(&self, package: &Package, report: &mut Report) -> Result<Option<String>> {
        let items: Vec<_> = package
            .resources
            .iter()
            .map(|resource| resource.clone().with_path(package.file_of(resource)))
            .collect();
        let mut refusal = None;
        for call in self.validations(package)? {
            if let Some(why) = call.validate(&items, report)? {
                report.add(call.trigger.warning(format!("the deployment stays unprepared, because {why}")));
                refusal.get_or_insert(why);
            }
        }
        Ok(refusal)
    }
}

fn is_program(preparer: Preparer) -> bool {
    matches!(preparer, Preparer::Plugin | Preparer::Pipeline)
}

fn own_digest(resource: &Resource) -> Digest {
    let records = [PREPARED_FROM, PREPARED.key, marks::APPROVED.key, marks::APPROVED_DATA];
    resource.digest_without(|key| records.contains(&key))
}

/// Whether each resource has the data and file that it had, and no fingerprint that it lacked.
pub fn differ_in_fingerprints_alone(before: &[Resource], after: &[Resource]) -> Result<bool> {
    let summary = |resource: &Resource| -> Result<_> {
        let digest = resource.digest_without(|key| key == PREPARED_FROM);
        Ok((resource.file().to_owned(), digest, resource.annotation(PREPARED_FROM)?.is_some()))
    };
    let [before, after] =
        [before, after].map(|resources| resources.iter().map(summary).collect::<Result<Vec<_>>>());
    Ok(before? == after?)
}
