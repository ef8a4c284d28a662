//! What becomes of a generated deployment that nothing places any more.

use sdk::{Report, Result};

use crate::approval;
use crate::model::Fleet;
use crate::objects::seal_of;
use crate::options::Options;
use crate::package::Package;
use crate::state::Terms;

/// How many IDs a refusal spells out.
const MOST_LISTED: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Removed,
    /// Marked now, and removed once that is approved.
    Marked,
    /// Marked earlier.
    AwaitsApproval,
    /// Its removal has been approved.
    Approved,
    /// It may hold a hand edit, and stays until it is reset.
    Diverged,
    /// Left as it is until its site is thawed.
    Frozen,
}

/// What its site has of a deployment.
#[derive(Clone, Copy)]
pub struct Presence {
    pub has_output: bool,
    /// See [`SiteState::revisions`](crate::SiteState::revisions).
    pub revision: yaml::Digest,
}

impl Fate {
    pub fn of(package: &Package, presence: Presence, fleet: &Fleet, options: &Options) -> Result<Self> {
        let state = &package.state;
        let removal = Terms { objects: seal_of([]), replaces: presence.revision };
        let is_marked = state.is_removed && !state.is_diverged;
        Ok(if fleet.is_frozen(&package.id) {
            Self::Frozen
        } else if state.has_conflict || package.differs_from_generated() {
            Self::Diverged
        } else if fleet
            .approval_files
            .as_ref()
            .is_some_and(|files| files.covering(&package.id, removal).is_some())
            || (is_marked && approval::holds(package))
        {
            Self::Approved
        } else if is_marked {
            Self::AwaitsApproval
        } else if approval::was_by_person(package, &fleet.settings, presence.has_output)? {
            // In the tree, the mark is stored first, and scheduling assumes its approval.
            if options.assumes_approval && fleet.settings.ship.is_some() {
                Self::Approved
            } else {
                Self::Marked
            }
        } else {
            Self::Removed
        })
    }

    pub fn stays(self) -> bool {
        !matches!(self, Self::Removed | Self::Approved)
    }

    /// Whether this run is the first to find it unplaced, and so counts it against `maxPrune`.
    /// A shipped branch keeps no marks, so there a removal that awaits approval never counts.
    pub fn is_new(self, fleet: &Fleet) -> bool {
        self == Self::Removed || (self == Self::Marked && fleet.settings.ship.is_none())
    }

    /// Records the fate in a package that stays.
    pub fn mark(self, package: &mut Package, report: &mut Report) {
        if self != Self::Frozen {
            approval::mark_for_removal(package);
            package.state.is_diverged = self == Self::Diverged;
        }
        if self == Self::Diverged {
            report.add(package.warning(format!(
                "nothing places {} any more, but it may hold a hand edit, so it stays; `kweave reset {}` lets it go",
                package.directory, package.id
            )));
        }
    }
}

/// Refuses a run that would remove or mark more than `max_prune` deployments.
pub fn check_count(mut pruned: Vec<String>, max_prune: usize, fleet: &Fleet) -> Result<()> {
    let count = pruned.len();
    if count <= max_prune {
        return Ok(());
    }
    pruned.sort_unstable();
    let listed = pruned[..count.min(MOST_LISTED)].join(", ");
    let more = if count > MOST_LISTED { format!(" and {} more", count - MOST_LISTED) } else { String::new() };
    let command = if fleet.settings.ship.is_some() { "ship" } else { "render" };
    Err(fleet.resource.error(format!(
        "nothing places {count} deployments any more, and maxPrune is {max_prune}, so nothing is changed; check the \
         Placements' selectors, or allow it with maxPrune={count} (`kweave {command} --max-prune {count}`). They are {listed}{more}"
    )))
}
