//! The preparer of `Merge`: `kweave-merge`, on resources whose own preparers have yet to run.

use kweave_merge::Merge;
use nephio::Preparer;
use nephio::annotations::{MERGE, PREPARE, PREPARED, RENAME, When};
use sdk::{BuiltIn, Report, Resource, Result};

use super::{Preparation, preparers};
use crate::package::{self, is_state};

impl Preparation<'_> {
    /// The expressions of `config` are already expanded.
    pub(super) fn merge(
        &self,
        config: &Resource,
        resources: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<()> {
        let state = resources.iter().find(|resource| is_state(resource)).cloned();
        let postponed = if self.is_hand_written { Vec::new() } else { self.postpone_open(resources)? };
        preparers::call(BuiltIn::of::<Merge>(), config, resources, report)?;
        if report.has_errors() {
            return Ok(());
        }
        for (place, before) in postponed {
            let after = &mut resources[place];
            let is_annotated = after.annotation(MERGE.key)?.or(after.annotation(RENAME)?).is_some();
            let is_source = after.is_local() && (is_annotated || !before.is_local());
            if !is_source && after.get(&PREPARE)? == When::Postpone {
                after.annotate(&[(PREPARE.key, before.annotation(PREPARE.key)?)])?;
            }
        }
        let results = expressions::texts_with_braces(config.root());
        for resource in resources {
            if let Some(state) = state.as_ref().filter(|_| is_state(resource)) {
                *resource = package::with_state_of(resource, state)?;
            } else if !results.is_empty()
                && Preparer::expands(resource)?
                && !resource.get(&PREPARED)?
                && resource.get(&PREPARE)? != When::Never
            {
                *resource = expressions::quote(resource, &results)?;
            }
        }
        Ok(())
    }

    /// Copying a template has turned `Postpone` into `Here`, which would make its sources count as
    /// unprepared. This turns it back, and gives those resources' places and former selves.
    fn postpone_open(&self, resources: &mut [Resource]) -> Result<Vec<(usize, Resource)>> {
        let mut postponed = Vec::new();
        for (place, resource) in resources.iter_mut().enumerate() {
            let is_later = self.preparer_of(resource)?.is_some_and(|preparer| preparer > Preparer::Merge);
            if is_later && resource.explicit(&PREPARED)?.is_none() {
                postponed.push((place, resource.clone()));
                resource.annotate(&[PREPARE.is(When::Postpone)])?;
            }
        }
        Ok(postponed)
    }
}
