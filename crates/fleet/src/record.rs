//! What is remembered of each site from one run to the next, besides its objects.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use yaml::Digest;

use crate::standing::Phase;

/// The quantities that a deployment takes, as typed, by `Kind/offer.field`.
pub type Uses = BTreeMap<String, Vec<String>>;

/// The fields that a deployment's overrides set, each with a short digest of the value that it would
/// have without them. A review can then say that a template has changed such a field.
pub type Hidden = BTreeMap<String, String>;

#[derive(Clone, Default, PartialEq)]
pub struct SiteRecord {
    /// By the deployment's name.
    pub deployments: BTreeMap<String, Record>,
    /// What the site offers and its deployments need, for people to read.
    pub infra: Option<Json>,
    /// Whether the site is frozen, and its output is not the one that was frozen.
    pub has_broken_freeze: bool,
}

/// One deployment, as the last run left it.
#[derive(Clone, Default, PartialEq)]
pub struct Record {
    /// `None` if it has not been through scheduling.
    pub phase: Option<Phase>,
    /// Why it is not scheduled.
    pub reason: Option<String>,
    /// The template of the data that wait.
    pub template: Option<String>,
    pub output: Box<Output>,
    /// Whether its objects in `clusters/` are not those of [`Output::seal`].
    pub is_mixed: bool,
    /// While its output has conflict markers: what the other side of the merge had shipped.
    pub other_side: Option<Box<Output>>,
}

/// What is known of a deployment's objects in `clusters/`.
#[derive(Clone, Default, PartialEq)]
pub struct Output {
    /// The template that they came from.
    pub template: Option<String>,
    /// Their digest, if a person approved them.
    pub seal: Option<Digest>,
    /// The digest of what they were made from, where a chart, plugin or override makes that another one.
    pub source: Option<Digest>,
    /// The files, from `clusters/`, that SOPS encrypted. They cannot name their owners themselves.
    pub encrypted: Vec<String>,
    /// The quantities that they take from the site, under `infra: Enforce`.
    pub uses: Uses,
    pub hidden: Hidden,
    /// The names of the deployments that it came after when they were written.
    pub after: Vec<String>,
}

impl Record {
    pub fn is_scheduled(&self) -> bool {
        self.phase == Some(Phase::Scheduled)
    }
}

impl Output {
    /// Whether a person approved these objects, and they came from resources with this digest.
    pub fn came_from(&self, source: Digest) -> bool {
        self.source.or(self.seal) == Some(source)
    }
}
