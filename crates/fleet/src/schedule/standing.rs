//! Whether a deployment may reach its cluster, and if not, why.

use std::borrow::Cow;

use nephio::annotations::{DIVERGED, FAILURE, PREPARED, REFUSAL, REMOVED};
use sdk::Result;
use serde::Serialize;

use crate::approval::{self, Claim};
use crate::remedy::{NextStep, Remedy};
use crate::{Fleet, Package, prepare};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum State {
    Scheduled,
    AwaitingPreparation,
    AwaitingApproval,
    AwaitingRemoval,
    /// Approved, but its site cannot take it.
    Held,
    /// Edited by hand, so that it cannot follow its changed inputs. Only [`Standing::into_shown`] gives it.
    Diverged,
    /// A run that kept going met a fault in it.
    Failed,
    /// Its site's output does not change. Only [`Standing::into_shown`] gives it.
    Frozen,
    Unsited,
}

impl State {
    pub const ALL: [Self; 9] = [
        Self::Scheduled,
        Self::AwaitingPreparation,
        Self::AwaitingApproval,
        Self::AwaitingRemoval,
        Self::Held,
        Self::Diverged,
        Self::Failed,
        Self::Frozen,
        Self::Unsited,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Scheduled => "Scheduled",
            Self::AwaitingPreparation => "AwaitingPreparation",
            Self::AwaitingApproval => "AwaitingApproval",
            Self::AwaitingRemoval => "AwaitingRemoval",
            Self::Held => "Held",
            Self::Diverged => "Diverged",
            Self::Failed => "Failed",
            Self::Frozen => "Frozen",
            Self::Unsited => "Unsited",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.name().eq_ignore_ascii_case(name))
    }
}

#[derive(Clone)]
struct Cause {
    text: Cow<'static, str>,
    remedy: Option<Remedy>,
}

#[derive(Clone)]
pub struct Standing {
    pub state: State,
    /// The gravest first. Empty if it is scheduled.
    causes: Vec<Cause>,
}

impl Standing {
    pub const SCHEDULED: Self = Self { state: State::Scheduled, causes: Vec::new() };

    pub fn new(state: State, cause: impl Into<Cow<'static, str>>) -> Self {
        Self::SCHEDULED.behind(state, cause, None)
    }

    fn with_remedy(state: State, cause: &'static str, remedy: Remedy) -> Self {
        Self::SCHEDULED.behind(state, cause, Some(remedy))
    }

    /// With a graver cause in front of its own.
    fn behind(mut self, state: State, cause: impl Into<Cow<'static, str>>, remedy: Option<Remedy>) -> Self {
        self.causes.insert(0, Cause { text: cause.into(), remedy });
        Self { state, ..self }
    }

    pub fn held(reason: String) -> Self {
        Self::new(State::Held, reason)
    }

    /// From the deployment alone. Whether its site can take it is decided while scheduling.
    pub fn of(package: &Package, fleet: &Fleet) -> Result<Self> {
        Ok(if package.get(&REMOVED)? {
            Self::with_remedy(State::AwaitingRemoval, "nothing places it any more", Remedy::ApproveRemoval)
        } else if let Some(failure) = package.recorded(FAILURE)? {
            Self::new(State::Failed, failure.to_owned())
        } else if let Some(resource) = prepare::first_unprepared(package, fleet)? {
            let cause = format!("{} in {} is not prepared", resource.identity(), package.file_of(resource));
            Self::new(State::AwaitingPreparation, cause)
        } else if !package.get(&PREPARED)? {
            match package.recorded(REFUSAL)? {
                Some(refusal) => Self::new(State::AwaitingPreparation, refusal.to_owned()),
                None => Self::with_remedy(State::AwaitingPreparation, "it is not prepared", Remedy::Prepare),
            }
        } else if approval::claim_of(package)? == Claim::Nothing {
            Self::with_remedy(State::AwaitingApproval, "it is not approved", Remedy::Approve)
        } else if !approval::holds(package, package.data_digest())? {
            let cause = "it has changed since it was approved";
            Self::with_remedy(State::AwaitingApproval, cause, Remedy::ApproveAgain)
        } else {
            Self::once_approved(package)
        })
    }

    pub fn once_approved(package: &Package) -> Self {
        match package.site_id() {
            Some(_) => Self::SCHEDULED,
            None => Self::new(State::Unsited, "it has no site"),
        }
    }

    /// A deployment that has diverged, or whose site is frozen, is still prepared and approved like
    /// any other, but a person is told of that first.
    pub fn into_shown(mut self, package: &Package, fleet: &Fleet) -> Self {
        let is_diverged = package.get(&DIVERGED) == Ok(true) && package.is_placed() == Ok(true);
        if is_diverged && !matches!(self.state, State::AwaitingRemoval | State::Held | State::Failed) {
            let cause = "it was edited by hand, so it does not follow its changed inputs";
            self = self.behind(State::Diverged, cause, Some(Remedy::Reset));
        }
        if fleet.is_frozen(&package.id) { self.frozen() } else { self }
    }

    pub fn frozen(self) -> Self {
        self.behind(State::Frozen, "its site is frozen", Some(Remedy::Thaw))
    }

    pub fn is_scheduled(&self) -> bool {
        self.state == State::Scheduled
    }

    /// Why the deployment with this ID is not scheduled, and what to do. Empty if it is scheduled.
    pub fn reason(&self, id: &str) -> String {
        self.reason_with(id, |_| true)
    }

    /// The reason without any advice.
    pub fn cause(&self) -> String {
        self.reason_with("", |_| false)
    }

    /// The reason, with the advice that `is_wanted` accepts.
    pub fn reason_with(&self, id: &str, mut is_wanted: impl FnMut(Remedy) -> bool) -> String {
        let sentences = self.causes.iter().map(|Cause { text, remedy }| match remedy {
            Some(remedy) if is_wanted(*remedy) => format!("{text}; {}", remedy.advice(id)),
            _ => text.to_string(),
        });
        sentences.collect::<Vec<_>>().join(". Also, ")
    }

    pub fn next_step(&self, id: &str) -> Option<NextStep> {
        Some(match self.causes.first()?.remedy {
            Some(remedy) => remedy.next_step(id),
            None if self.state == State::Unsited => {
                NextStep::plain("give it a site, if it is meant for a cluster")
            }
            None => NextStep::render("put that right, and then render"),
        })
    }
}
