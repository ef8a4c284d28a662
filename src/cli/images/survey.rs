//! The images of the named paths: as the files give them, or as kustomize and Helm build them.

use anyhow::Result;
use builds::{BuiltUse, Fault};
use foldhash::HashSet;
use kweave_images::discovery::{Cause, Follower, Inventory, Location, Note, Use};

use super::{Building, Run};

/// A build settles whatever reading the files leaves open for these causes.
pub const SETTLED_BY_A_BUILD: [Cause; 6] = [
    Cause::UnseenChart,
    Cause::UnseenInput,
    Cause::SpeltInTemplate,
    Cause::Templated,
    Cause::Replacement,
    Cause::Prefix,
];

#[derive(Default)]
pub struct Survey {
    /// Each with the source and the line of its environment.
    built: Vec<(usize, usize, BuiltUse)>,
    /// The sources that the environments are built from, and the documents that declare them.
    covered: HashSet<usize>,
    declarations: HashSet<(usize, Option<usize>)>,
    /// What may be an image, and is not among the uses.
    pub omissions: Vec<Note>,
}

impl Survey {
    pub fn uses<'s>(&'s self, inventory: &'s Inventory) -> Vec<Use<'s>> {
        let mut uses = inventory.uses();
        if !self.declarations.is_empty() {
            uses.retain(|used| {
                !self.covered.contains(&used.source)
                    && !self.declarations.contains(&(used.source, used.at.document()))
            });
        }
        uses.extend(self.built.iter().map(|(source, line, BuiltUse { image, at })| Use {
            image: image.clone(),
            source: *source,
            line: *line,
            at,
            is_placeholder: false,
        }));
        uses
    }
}

impl Run {
    pub fn survey(&mut self, building: &Building) -> Result<Survey> {
        let inventory = &self.repository.inventory;
        let mut survey = Survey { omissions: inventory.omissions(), ..Survey::default() };
        if !building.build && !self.may_fetch {
            return Ok(survey);
        }
        let outputs =
            self.builder()?.build_all(|_, output| Ok((output.images(&self.searcher)?, output.gaps)));
        let (mut follower, mut built) = (Follower::new(inventory), Vec::new());
        let (mut gaps, mut failures) = (Vec::new(), Vec::new());
        survey
            .covered
            .extend(inventory.contents(outputs.iter().map(|(environment, _)| *environment)).sources);
        for (environment, outcome) in outputs {
            survey.declarations.insert((environment.source, environment.object.document()));
            let uses = match outcome.flatten() {
                Ok((uses, own_gaps)) => {
                    built.push(environment);
                    gaps.extend(
                        own_gaps.into_iter().map(|(cause, why)| builds::note(environment, cause, why)),
                    );
                    uses
                }
                Err(fault) => {
                    if matches!(fault, Fault::Failed(_)) { &mut failures } else { &mut gaps }
                        .push(fault.note(environment));
                    // The files still tell most of what it would build.
                    let read = follower.images(environment).into_iter();
                    read.map(|read| BuiltUse { at: Location::described(&read.role), image: read.image })
                        .collect()
                }
            };
            survey.built.extend(uses.into_iter().map(|used| (environment.source, environment.line, used)));
        }
        let mut settled = inventory.contents(built.iter().copied()).sources;
        settled.extend(built.iter().map(|environment| environment.source));
        let is_told_anew = |note: &Note| gaps.iter().any(|gap| gap.source == note.source);
        survey.omissions.retain(|note| {
            !SETTLED_BY_A_BUILD.contains(&note.cause)
                || !(settled.contains(&note.source) || is_told_anew(note))
        });
        survey.omissions.append(&mut gaps);
        self.refuse(&failures)?;
        Ok(survey)
    }
}
