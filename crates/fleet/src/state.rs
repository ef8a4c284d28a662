//! The state of a deployment or topology, as one typed value. How it is stored is the store's business.

use nephio::Area;
use sdk::path;
use yaml::Digest;

#[derive(Clone, Default, PartialEq)]
pub struct State {
    /// The Placement that made it, such as `topologies/edge/web`. `None` if a person wrote it.
    pub placement: Option<String>,
    /// The names of the deployments of its site that it comes after, as its Placement gives them.
    pub after: Vec<String>,
    /// Whether a person has taken it from its Placement.
    pub is_detached: bool,
    /// The digest of what it was generated from. Without one, the next run generates it anew.
    pub inputs: Option<Digest>,
    /// What the last trial with other inputs found, so that the trial need not be repeated.
    pub trial: Option<Digest>,
    /// The digest of its data when it first became prepared. Other data may hold a hand edit.
    pub generated: Option<Digest>,
    pub hand_edit: Option<HandEdit>,
    /// Whether it may hold a hand edit, and so cannot follow its inputs or be removed.
    pub is_diverged: bool,
    /// Whether a merge has left conflict markers in it that only a person can settle.
    pub has_conflict: bool,
    pub is_prepared: bool,
    /// The digest of the data and sites that its validate plugins passed.
    pub validated: Option<Digest>,
    /// Why validation keeps it unprepared.
    pub refusal: Option<String>,
    /// The fault that a run with `--keep-going` met in it.
    pub failure: Option<String>,
    /// Whether its removal awaits approval.
    pub is_removed: bool,
    pub approval: Approval,
}

/// A trial has shown that the data are not what the inputs generate.
#[derive(Clone, PartialEq)]
pub struct HandEdit {
    /// The digest of those inputs and data together.
    pub trial: Digest,
    /// The digest of the data alone. A merge can bring this record to other data.
    pub data: Option<Digest>,
    /// Short digests of the paths of the edited fields. Empty if the trial could not tell them from
    /// changes of the inputs.
    pub fields: Vec<String>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Approval {
    pub is_given: bool,
    /// What is approved, or what would be. An approval that is given without a subject is of
    /// whatever the next run finds.
    pub subject: Option<Subject>,
    /// Other data that were approved, newest first. Their approvals hold again if they come back.
    pub earlier: Vec<Subject>,
    /// The data whose approval last changed the cluster. It does not do so a second time.
    pub used: Option<Digest>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Subject {
    /// The digest of the deployment's data, or one that stands for its removal.
    pub data: Digest,
    /// Present where the data alone do not say what approving them does to the cluster.
    pub terms: Option<Terms>,
}

/// What an approval does to a cluster.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Terms {
    /// The digest of the objects that the cluster gets.
    pub objects: Digest,
    /// The digest of what they take the place of.
    pub replaces: Digest,
}

impl State {
    /// Whether a Placement made it and still governs it.
    pub fn is_placed(&self) -> bool {
        self.placement.is_some() && !self.is_detached
    }

    /// Whether nothing of it has been generated. That is so after a fault, and on a shipped branch,
    /// which keeps a deployment's output alone.
    pub fn is_shell(&self) -> bool {
        self.is_placed() && self.inputs.is_none() && self.generated.is_none()
    }

    /// The ID of the deployment that holds its Placement, if it is nested.
    pub fn parent_deployment(&self) -> Option<&str> {
        path::below(Area::Deployments.directory(), path::directory(self.placement.as_deref()?))
    }
}

impl Approval {
    pub fn terms(&self) -> Option<Terms> {
        self.subject?.terms
    }

    pub fn is_about(&self, data: Digest) -> bool {
        self.subject.is_some_and(|subject| subject.data == data)
    }
}

impl From<Digest> for Subject {
    fn from(data: Digest) -> Self {
        Self { data, terms: None }
    }
}
