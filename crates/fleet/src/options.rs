//! What one run of the engine does, and what it may use.

use nephio::HelmMode;
use sdk::{BuiltIn, Host};

use crate::fault::OnFault;
use crate::model::Fleet;

/// Each of the fleet's three functions takes one step. The command takes them together.
#[derive(Clone, Copy, PartialEq)]
pub enum Steps {
    Place,
    /// Places too.
    Prepare,
    Schedule,
    All,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub steps: Steps,
    /// Rooted in the fleet's directory.
    pub host: &'a Host,
    /// The functions that a template's own pipeline may call.
    pub built_ins: &'a [BuiltIn],
    pub on_fault: OnFault,
    /// In the place of the Fleet's `maxPrune`.
    pub max_prune: Option<usize>,
    /// In the place of the Fleet's `helm`.
    pub helm: Option<HelmMode>,
    /// For a result that is never stored: what only awaits a person is scheduled as if it were approved.
    pub assumes_approval: bool,
}

impl Steps {
    pub fn places(self) -> bool {
        self != Self::Schedule
    }

    pub fn prepares(self) -> bool {
        matches!(self, Self::Prepare | Self::All)
    }

    pub fn schedules(self) -> bool {
        matches!(self, Self::Schedule | Self::All)
    }
}

impl Options<'_> {
    /// A frozen output on a shipped branch owes nothing to today's templates, so their faults do not
    /// stop it from being shipped.
    pub fn on_fault_of(&self, deployment: &str, fleet: &Fleet) -> OnFault {
        if fleet.settings.ship.is_some() && fleet.is_frozen(deployment) {
            OnFault::KeepGoing
        } else {
            self.on_fault
        }
    }
}
