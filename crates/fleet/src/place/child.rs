//! Keeps one deployment in step with what its Placement wants.
//!
//! The recorded digests are only a shortcut. Where they say that a deployment was edited, it is
//! generated on trial, and if that gives the same data, then Git made the edit and not a person.

use nephio::Area;
use nephio::annotations::{self as marks, DETACH, DIVERGED, EDITED, INPUTS_DIGEST, REMOVED};
use sdk::{Report, Result};
use yaml::DigestVersion::{V1, V2};

use super::recipe::Child;
use crate::approval::{self, Legacy};
use crate::reconcile::{PrepareFn, prepare_package};
use crate::{Fleet, Package, hand_edit, stamp};

pub struct Follower<'a> {
    pub child: &'a Child<'a>,
    pub fleet: &'a Fleet,
    pub prepare: Option<PrepareFn<'a>>,
}

impl Follower<'_> {
    /// The deployment as it should be, if that is not the `existing` one as it is.
    pub fn follow(&self, existing: Option<&Package>, report: &mut Report) -> Result<Option<Package>> {
        let Some(existing) = existing else { return self.generate(None, report).map(Some) };
        if !existing.is_placed()? {
            if !existing.get(&DETACH)? {
                report.add(self.child.recipe.placement.warning(format!(
                    "{} was written by hand, and stays in the place of this Placement's deployment; \
                     move it, or annotate its Deployment resource {}: \"true\"",
                    existing.directory, DETACH.key
                )));
            }
            return Ok(None);
        }

        let mut package = existing.clone();
        if package.get(&REMOVED)? {
            approval::cancel_removal(&mut package)?;
        }
        let inputs = existing.recorded(INPUTS_DIGEST)?.unwrap_or_default();
        let is_current = stamp::matches(inputs, |version| self.child.inputs_digest(version));
        if package.differs_from_prepared()? {
            return self.follow_edited(package, is_current, report).map(Some);
        }
        if !is_current {
            return self.generate(Some(&package), report).map(Some);
        }
        package.record(&[(EDITED, None), (DIVERGED.key, None)])?;
        if stamp::is_version_1(inputs) {
            return self.follow_version_1(package, report).map(Some);
        }
        Ok(Some(package))
    }

    fn follow_edited(&self, mut package: Package, is_current: bool, report: &mut Report) -> Result<Package> {
        let (inputs, data) = (self.child.inputs_digest(V2), package.data_digest());
        // A trial runs plugins, so it is made once for these inputs and data.
        if !hand_edit::is_confirmed(&package, inputs)? {
            match self.trial(&package) {
                Some(trial) if trial.data_digest() == data => return Ok(trial),
                Some(_) if self.prepare.is_some() => hand_edit::confirm(&mut package, inputs)?,
                _ => {}
            }
        }
        if is_current {
            package.record(&[(INPUTS_DIGEST, Some(&stamp::of(inputs))), (DIVERGED.key, None)])?;
            return Ok(package);
        }
        package.record(&[DIVERGED.is(true)])?;
        if let Some(state) = package.state() {
            report.add(state.warning(format!(
                "{} was edited by hand, so it does not follow its changed inputs; run `kweave reset {}` or delete it \
                 to have it generated anew, or detach it: annotate its Deployment resource {}: \"true\"",
                package.directory, package.id, DETACH.key
            )));
        }
        Ok(package)
    }

    /// Version 1 missed a change of spelling in the inputs. That takes an unusual spelling there or
    /// in the deployment, and only then do the two versions' digests differ.
    fn follow_version_1(&self, mut package: Package, report: &mut Report) -> Result<Package> {
        let (inputs, data) = (self.child.inputs_digest(V2), package.data_digest());
        if inputs != self.child.inputs_digest(V1) || data != package.data_digest_in(V1) {
            // The old digest stays until a run can make the trial.
            let Some(trial) = self.prepare.and_then(|_| self.trial(&package)) else { return Ok(package) };
            if has_respelt_resource(&package, &trial) {
                return self.generate(Some(&package), report);
            }
        }
        package.record(&[(INPUTS_DIGEST, Some(&stamp::of(inputs)))])?;
        Ok(package)
    }

    /// What the present inputs give, unless that fails.
    fn trial(&self, predecessor: &Package) -> Option<Package> {
        let unseen = &mut Report::default();
        let mut package = self.generate(Some(predecessor), unseen).ok()?;
        prepare_package(&mut package, Area::Deployments, self.fleet, self.prepare, unseen).ok()?;
        (!unseen.has_errors()).then_some(package)
    }

    fn generate(&self, predecessor: Option<&Package>, report: &mut Report) -> Result<Package> {
        let (child, recipe) = (self.child, &self.child.recipe);
        let directory = self.fleet.directory_of(Area::Deployments, &child.id);
        let resources = child.resources(&directory, report)?;

        let mut package = Package::new(child.id.clone(), directory, resources);
        let legacy = Legacy::of(predecessor, &self.fleet.settings)?;
        let inputs = stamp::of(child.inputs_digest(V2));
        let annotations = [
            marks::PREPARED.is(false),
            marks::APPROVED.is(false),
            (marks::APPROVED_DATA, Some(&legacy.subject)),
            (marks::PLACEMENT, Some(&recipe.owner)),
            (INPUTS_DIGEST, Some(&inputs)),
        ];
        let site_id = package.site_id().map(str::to_owned);
        let spec = [
            ("templateId", Some(recipe.template_id.as_str())),
            ("siteId", site_id.as_deref()),
            ("parentDeploymentId", Some(&recipe.parent_id)),
        ];
        package.set_state(&annotations, &spec)?;
        if !legacy.approved.is_empty() {
            approval::remember(&mut package, &legacy.approved)?;
        }
        Ok(package)
    }
}

/// Whether a resource of `new` differs from one of `old` in spelling alone.
pub fn has_respelt_resource(old: &Package, new: &Package) -> bool {
    let digests = |package: &Package, version| -> Vec<_> {
        package.resources.iter().map(|resource| resource.digest_in(version, marks::is_kweaves)).collect()
    };
    let [loose, exact] = [V1, V2].map(|version| foldhash::HashSet::from_iter(digests(old, version)));
    let mut pairs = digests(new, V1).into_iter().zip(digests(new, V2));
    pairs.any(|(first, second)| loose.contains(&first) && !exact.contains(&second))
}
