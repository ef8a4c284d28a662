//! Whether a deployment may reach its cluster, and if not, why.

use nephio::annotations::{DIVERGED, PREPARED, REFUSAL, REMOVED};
use sdk::Result;

use crate::fleet::approval::{self, Claim};
use crate::fleet::{Fleet, Package, prepare};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Scheduled,
    AwaitingPreparation,
    AwaitingApproval,
    AwaitingRemoval,
    /// Approved, but its site cannot take it.
    Held,
    /// Edited by hand, so that it cannot follow its changed inputs. Only [`Standing::into_shown`] gives it.
    Diverged,
    Unsited,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Scheduled => "Scheduled",
            Self::AwaitingPreparation => "AwaitingPreparation",
            Self::AwaitingApproval => "AwaitingApproval",
            Self::AwaitingRemoval => "AwaitingRemoval",
            Self::Held => "Held",
            Self::Diverged => "Diverged",
            Self::Unsited => "Unsited",
        }
    }
}

#[derive(Clone)]
pub struct Standing {
    pub state: State,
    /// Empty if it is scheduled.
    pub reason: String,
}

impl Standing {
    pub const SCHEDULED: Self = Self { state: State::Scheduled, reason: String::new() };

    pub fn held(reason: String) -> Self {
        Self { state: State::Held, reason }
    }

    /// From the deployment alone. Whether its site can take it is decided while scheduling.
    pub fn of(package: &Package, fleet: &Fleet) -> Result<Self> {
        let approve = || {
            format!(
                "run `kweave approve {}`, or annotate its Deployment resource nephio.org/approved: \"true\"",
                package.id
            )
        };
        let (state, reason) = if package.get(&REMOVED)? {
            (State::AwaitingRemoval, format!("nothing places it any more; to remove it, {}", approve()))
        } else if let Some(resource) = prepare::first_unprepared(package, fleet)? {
            (
                State::AwaitingPreparation,
                format!("{} in {} is not prepared", resource.identity(), package.file_of(resource)),
            )
        } else if !package.get(&PREPARED)? {
            (
                State::AwaitingPreparation,
                package.recorded(REFUSAL)?.unwrap_or("it is not prepared; run kweave-prepare").into(),
            )
        } else if approval::claim_of(package)? == Claim::Nothing {
            (State::AwaitingApproval, format!("it is not approved; {}", approve()))
        } else if !approval::holds(package, package.data_digest())? {
            (
                State::AwaitingApproval,
                "it has changed since it was approved; run kweave-prepare, and approve it again".into(),
            )
        } else if package.site_id().is_none() {
            (State::Unsited, "it has no site".into())
        } else {
            (State::Scheduled, String::new())
        };
        Ok(Self { state, reason })
    }

    /// A deployment that has diverged is still approved and scheduled like any other, but a person
    /// is told of that first.
    pub fn into_shown(self, package: &Package) -> Self {
        let is_diverged = package.get(&DIVERGED) == Ok(true) && package.is_placed() == Ok(true);
        if !is_diverged || matches!(self.state, State::AwaitingRemoval | State::Held) {
            return self;
        }
        let mut reason = format!(
            "it was edited by hand, so it does not follow its changed inputs; run `kweave reset {}`, or detach it",
            package.id
        );
        if !self.reason.is_empty() {
            reason = format!("{reason}. Also, {}", self.reason);
        }
        Self { state: State::Diverged, reason }
    }

    pub fn is_scheduled(&self) -> bool {
        self.state == State::Scheduled
    }
}
