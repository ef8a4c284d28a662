//! Where a deployment stands on its way to a cluster, and why.

use std::borrow::Cow;

use serde::Serialize;

use crate::remedy::{NextStep, Remedy};

/// What `kweave status` calls a deployment's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Phase {
    Scheduled,
    /// The next `kweave ship` changes its output.
    Ready,
    AwaitingPreparation,
    AwaitingApproval,
    AwaitingRemoval,
    /// Approved, but its site cannot take it.
    Held,
    /// It may hold a hand edit, so it cannot follow its inputs or be removed.
    Diverged,
    /// A run that kept going met a fault in it.
    Failed,
    /// Its site's output does not change.
    Frozen,
    Unsited,
}

impl Phase {
    pub const ALL: [Self; 10] = [
        Self::Scheduled,
        Self::Ready,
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
            Self::Ready => "Ready",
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
    pub phase: Phase,
    /// The gravest first. Empty if it is scheduled.
    causes: Vec<Cause>,
}

impl Standing {
    pub const SCHEDULED: Self = Self { phase: Phase::Scheduled, causes: Vec::new() };

    pub fn new(phase: Phase, cause: impl Into<Cow<'static, str>>) -> Self {
        Self::SCHEDULED.behind(phase, cause, None)
    }

    pub fn with_remedy(phase: Phase, cause: &'static str, remedy: Remedy) -> Self {
        Self::SCHEDULED.behind(phase, cause, Some(remedy))
    }

    /// With a graver cause in front of its own.
    pub fn behind(
        mut self,
        phase: Phase,
        cause: impl Into<Cow<'static, str>>,
        remedy: Option<Remedy>,
    ) -> Self {
        self.causes.insert(0, Cause { text: cause.into(), remedy });
        Self { phase, ..self }
    }

    /// With a lesser cause after its own.
    pub fn also(mut self, cause: &'static str) -> Self {
        self.causes.push(Cause { text: cause.into(), remedy: None });
        self
    }

    pub fn held(reason: String) -> Self {
        Self::new(Phase::Held, reason)
    }

    pub fn is_scheduled(&self) -> bool {
        self.phase == Phase::Scheduled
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
            None if self.phase == Phase::Unsited => {
                NextStep::plain("give it a site, if it is meant for a cluster")
            }
            None => NextStep::render("put that right, and then render"),
        })
    }
}
