//! What preparation records in a package, so that the next run knows what is left to do.

use nephio::annotations::{self as marks, PREPARED, PREPARED_FROM};
use nephio::{Area, Preparer};
use sdk::{Report, Resource, Result};
use yaml::DigestVersion::{self, V1, V2};
use yaml::{Digest, Digester};

use super::{Preparation, first_unprepared};
use crate::approval::{self, Outcome};
use crate::{Package, schedule, stamp};
use pipeline::process::without_stderr;

impl Preparation<'_> {
    /// Of the sites concerned and the plugins' config.
    fn surroundings(&self, version: DigestVersion) -> Digest {
        let mut digester = Digester::default();
        digester.digest(self.fleet.plugins_digest(version));
        for site in &self.sites {
            digester.digest(site.digest(version));
        }
        digester.finish()
    }

    /// Visits each prepared resource that has a preparer, with the digest of what it was prepared from.
    /// kweave's own preparers can run any number of times, so they also follow the other resources.
    fn for_fingerprints(
        &self,
        package: &mut Package,
        visit: impl Fn(&mut Resource, Preparer, &str) -> Result<()>,
    ) -> Result<()> {
        let (surroundings, neighbours) = (self.surroundings(V2), package.data_digest());
        for resource in &mut package.resources {
            let Some(preparer) = self.preparer_of(resource)? else { continue };
            if resource.get(&PREPARED)? {
                let mut digester = Digester::default();
                digester.digest(own_digest(resource, V2)).digest(surroundings);
                if !is_program(preparer) {
                    digester.digest(neighbours);
                }
                visit(resource, preparer, &digester.finish().to_string())?;
            }
        }
        Ok(())
    }

    pub(super) fn reopen_changed(&self, package: &mut Package) -> Result<()> {
        self.for_fingerprints(package, |resource, preparer, now| {
            let Some(then) = resource.annotation(PREPARED_FROM)? else { return Ok(()) };
            // A program may answer differently a second time, so the upgrade alone must not run it.
            let was_current_in_version_1 = || {
                let old = Digester::default()
                    .digest(own_digest(resource, V1))
                    .digest(self.surroundings(V1))
                    .finish();
                Digest::parse(then) == Some(old)
            };
            if then == now
                || (self.fleet.ledger.is_version_1() && is_program(preparer) && was_current_in_version_1())
            {
                return Ok(());
            }
            resource.annotate(&[PREPARED.is(false), (PREPARED_FROM, None)])
        })
    }

    pub(super) fn record_fingerprints(&self, package: &mut Package) -> Result<()> {
        self.for_fingerprints(package, |resource, _, now| resource.annotate(&[(PREPARED_FROM, Some(now))]))
    }

    /// Validates the package, and records its state.
    pub(super) fn conclude(&self, package: &mut Package, report: &mut Report) -> Result<()> {
        let digest = package.data_digest();
        let is_complete = first_unprepared(package, self.fleet)?.is_none();
        let (mut validated, mut refusal) = (None, None);
        if is_complete && !self.validations(package)?.is_empty() {
            let of =
                |data, version| Digester::default().digest(data).digest(self.surroundings(version)).finish();
            let then = package.recorded(PREPARED_FROM)?.and_then(Digest::parse);
            let has_passed = then == Some(of(digest, V2))
                || (self.fleet.ledger.is_version_1() && then == Some(of(package.data_digest_in(V1), V1)));
            if !has_passed {
                refusal = self.validate(package, report)?;
            }
            validated = refusal.is_none().then(|| of(digest, V2).to_string());
        }
        let is_prepared = is_complete && refusal.is_none();
        // A generated deployment keeps the digest that it first had, which is how a hand edit shows.
        let first_digest = match package.recorded(marks::PREPARED_DIGEST)? {
            Some(recorded) => Some(recorded.to_owned()),
            None => (is_prepared && !self.is_hand_written).then(|| stamp::of(digest)),
        };
        package.record(&[
            PREPARED.is(is_prepared),
            (marks::PREPARED_DIGEST, first_digest.as_deref()),
            (PREPARED_FROM, validated.as_deref()),
            (marks::REFUSAL, refusal.as_deref().map(without_stderr)),
        ])?;

        let changes_nothing = |package: &Package| {
            let record = self.fleet.ledger.get(&package.id).filter(|_| self.area == Area::Deployments);
            match record.and_then(|record| record.output.source.or(record.output.seal)) {
                Some(shipped) => Ok(shipped == schedule::source_of(package, &self.fleet.settings)?),
                None => Ok(false),
            }
        };
        let outcome = Outcome { digest, is_prepared, changes_nothing: &changes_nothing };
        approval::settle(package, &outcome, &self.fleet.settings, report)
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

fn own_digest(resource: &Resource, version: DigestVersion) -> Digest {
    let records = [PREPARED_FROM, PREPARED.key, marks::APPROVED.key, marks::APPROVED_DATA];
    resource.digest_in(version, |key| records.contains(&key))
}
