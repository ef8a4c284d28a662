//! Builds what an edit reaches, before and after it.

use std::collections::BTreeSet;

use directory::FileChange;
use foldhash::HashSet;
use kweave_images::Rewrite;
use kweave_images::discovery::{Cause, Changed, Environment, Kind, Note, Scope};
use yaml::parallel;

use crate::comparison::{self, Difference, Expectation};
use crate::output::Output;
use crate::workshop::Workshop;
use crate::{Builder, Fault, note};

/// A short random text is now and then the same twice, so a difference gets this many chances to show itself random.
const REBUILDS: usize = 3;

#[derive(Default)]
pub struct Proof {
    /// How many environments were built before and after.
    pub built: usize,
    /// The sources that those are declared in and built from.
    pub settled: BTreeSet<usize>,
    /// The images that would not change, although they were to.
    pub stays: Vec<Note>,
    /// What else would change or break, and the failures of the programs themselves.
    pub faults: Vec<Note>,
    /// What did not build before.
    pub gaps: Vec<Note>,
}

/// The differences that a second build of the earlier state does not have too.
pub(crate) fn without_random(
    mut differences: Vec<Difference>,
    before: &Output,
    rebuild: &dyn Fn() -> Result<Output, Fault>,
) -> Result<Vec<Difference>, Fault> {
    for _ in 0..REBUILDS {
        if differences.is_empty() {
            break;
        }
        let random = Expectation::none(before).differences(&rebuild()?);
        differences.retain(|difference| !difference.is_at_one_of(&random));
        if random.is_empty() {
            break;
        }
    }
    Ok(differences)
}

impl<'r> Builder<'r> {
    /// `changes` are the files after the edit, and `planned` the images that it changes.
    pub fn prove(&self, rewrite: &dyn Rewrite, planned: &[Changed], changes: &[FileChange]) -> Proof {
        let asked: Vec<_> = self.inventory.reached_environments().collect();
        let is_asked = |environment: &Environment| asked.iter().any(|own| std::ptr::eq(*own, environment));
        let changed: HashSet<_> = changes.iter().map(|change| change.path.as_str()).collect();
        let is_changed = |environment: &Environment| {
            let mut sources =
                self.inventory.contents([environment]).sources.into_iter().chain([environment.source]);
            sources.any(|source| changed.contains(self.file_of(source)))
        };
        // An overlay outside the paths follows its base, and must not break.
        let is_dependent = |environment: &Environment| {
            self.inventory.sources()[environment.source].scope == Scope::Context
                && !self.inventory.is_reached(environment.source)
                && environment.kind != Kind::InflatedChart
                && is_changed(environment)
        };
        let all = self.inventory.environments().iter();
        let environments: Vec<_> = all.filter(|found| is_asked(found) || is_dependent(found)).collect();
        let workshops: Result<Vec<_>, _> =
            parallel::map_slow([&[], changes], |changes| Workshop::new(self, &environments, changes))
                .into_iter()
                .collect();

        let mut proof = Proof::default();
        let outcomes = self.each("proving", &environments, |environment| {
            let workshops = workshops.as_ref().map_err(Fault::clone)?;
            let after = is_changed(environment).then_some(&workshops[1]);
            self.prove_one(environment, &workshops[0], after, rewrite, planned)
        });
        // Deleting a copy takes as long as making it.
        parallel::map_slow(workshops.into_iter().flatten(), drop);
        let built =
            || outcomes.iter().filter(|(_, outcome)| outcome.is_ok()).map(|(environment, _)| *environment);
        proof.settled = self.inventory.contents(built()).sources;
        proof.settled.extend(built().map(|environment| environment.source));
        for (environment, outcome) in outcomes {
            match outcome {
                Ok(own) => {
                    proof.built += 1;
                    proof.stays.extend(own.stays.into_iter().filter(|_| is_asked(environment)));
                    proof.faults.extend(own.faults);
                    proof.gaps.extend(own.gaps);
                }
                Err(fault @ Fault::Unbuildable(..)) => proof.gaps.push(fault.note(environment)),
                Err(failure) => proof.faults.push(failure.note(environment)),
            }
        }
        proof
    }

    /// `after` is `None` if none of the environment's files changes.
    fn prove_one(
        &self,
        environment: &Environment,
        before: &Workshop,
        after: Option<&Workshop>,
        rewrite: &dyn Rewrite,
        planned: &[Changed],
    ) -> Result<Proof, Fault> {
        let refusal = |message: String| note(environment, Cause::Refused, message);
        let old = before.build(environment)?;
        let gaps = old.gaps.iter().map(|(cause, why)| note(environment, *cause, why.clone())).collect();
        let mut proof = Proof { gaps, ..Proof::default() };
        let new = match after.map(|after| after.build(environment)).transpose() {
            Err(Fault::Unbuildable(_, why)) => {
                proof.faults.push(refusal(format!("this would no longer build: {why}")));
                return Ok(proof);
            }
            new => new?,
        };
        if let Some(new) = &new {
            let broken = new
                .gaps
                .iter()
                .filter(|_| new.gaps.len() > old.gaps.len())
                .filter(|gap| !old.gaps.contains(gap));
            proof.faults.extend(broken.map(|(_, why)| refusal(format!("after the change, {why}"))));
            if proof.faults.is_empty() {
                let differences = Expectation::of(&old, rewrite, planned, self.searcher)?.differences(new);
                let differences = without_random(differences, &old, &|| before.build(environment))?;
                proof.faults.extend(differences.into_iter().map(|difference| refusal(difference.message)));
            }
        }
        let mut told = HashSet::default();
        for stay in comparison::stays(new.as_ref().unwrap_or(&old), rewrite, self.searcher)? {
            let message = format!("{} would still be built, in {}", stay.image, stay.place);
            proof
                .stays
                .extend(told.insert(stay.image).then(|| note(environment, Cause::StillBuilt, message)));
        }
        Ok(proof)
    }
}
