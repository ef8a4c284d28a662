//! Whether an object is ready: by its own status (`status`), and then by its pods (`pods`).

mod pods;
mod status;
#[cfg(test)]
mod tests;

use sdk::Resource;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub use self::pods::Crash;
use self::status::Status;
use crate::Difference;
use crate::api::Connection;

/// From the best to the worst. A set of objects has the worst of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Health {
    Healthy,
    Progressing,
    Degraded,
    Drifted,
    Missing,
    Unreachable,
}

impl std::fmt::Display for Health {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

/// What was found out about one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// Such as `Deployment.apps shop/web`.
    pub object: String,
    pub health: Health,
    /// Empty if it is healthy.
    pub reason: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
}

impl Verdict {
    pub(crate) fn new(object: impl ToString, health: Health, reason: impl ToString) -> Self {
        Self { object: object.to_string(), health, reason: reason.to_string(), differences: Vec::new() }
    }
}

pub struct Readiness {
    /// One of the first three.
    pub health: Health,
    pub reason: String,
    /// The container whose log would say more.
    pub crash: Option<Crash>,
}

pub async fn readiness(object: &Json, connection: &Connection) -> Readiness {
    let (health, mut reason) = match status::of(object) {
        Status::Current => (Health::Healthy, String::new()),
        Status::InProgress(reason) => (Health::Progressing, reason),
        Status::Failed(reason) => (Health::Degraded, reason),
    };
    if health == Health::Healthy && !pods::may_fail_unnoticed(object) {
        return Readiness { health, reason, crash: None };
    }
    match pods::worst_trouble(object, connection).await {
        Ok(Some(trouble)) if trouble.is_lasting => {
            return Readiness { health: Health::Degraded, reason: trouble.reason, crash: trouble.crash };
        }
        _ if health == Health::Healthy => {}
        Ok(Some(trouble)) => reason = format!("{reason}; {}", trouble.reason),
        Ok(None) => {}
        Err(fault) => reason = format!("{reason}; its pods cannot be read: {fault}"),
    }
    Readiness { health, reason, crash: None }
}

/// Whether the object asks to be deleted once it has run, as many Jobs and hooks do.
pub fn deletes_itself(object: &Resource) -> bool {
    let says =
        |key: &str, word: &str| matches!(object.annotation(key), Ok(Some(text)) if text.contains(word));
    let has_time_to_live = matches!(object.root().text_at(&["spec", "ttlSecondsAfterFinished"]), Ok(Some(_)));
    (object.is("batch", "Job") && has_time_to_live)
        || says("helm.sh/hook-delete-policy", "hook-succeeded")
        || says("argocd.argoproj.io/hook-delete-policy", "HookSucceeded")
}
