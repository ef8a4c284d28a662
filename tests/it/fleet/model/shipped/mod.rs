//! The model of a fleet whose generated half lies on a shipped branch.

mod laws;
mod moves;

use std::collections::BTreeMap;

use super::files::{Files, Values};
use super::team::{self, Team};
use super::{DEPLOYMENTS, Model};

pub const SHIP: &str = "kweave ship --allow-exec";

/// What a person saw when they approved one deployment.
struct Grant {
    file: String,
    deployment: &'static str,
    /// No values stand for a removal.
    values: Values,
    /// What the schedule plugin added to the site.
    addition: Values,
    /// How often the deployment's output had changed by then.
    changes: usize,
    /// The files that `approve --revoke` has added against it.
    revocations: Vec<String>,
    is_used: bool,
}

pub struct Shipped {
    team: Team,
    /// Everything that anyone has approved on any branch.
    grants: Vec<Grant>,
    /// How often each owner's output has changed.
    changes: BTreeMap<String, usize>,
    /// The commits of the shipped branch, oldest first, each with its `clusters/`.
    history: Vec<(String, Files)>,
}

impl Grant {
    /// Whether these files of a source branch hold it.
    fn is_in(&self, files: &Files) -> bool {
        files.text(&self.file).contains(&format!("{}: ", self.deployment))
            && self.revocations.iter().all(|file| files.text(file).is_empty())
    }
}

impl Model for Shipped {
    const STORE: &str = "shipped";
    const SITUATIONS: &[&[&str]] = &[
        team::SITUATIONS,
        &[
            "approvals",
            "revoked approvals",
            "approvals deleted by hand",
            "used approvals at a ship",
            "merges of two branches' approvals",
            "changes of an output",
            "changes of what a plugin adds",
            "removals of an output",
            "changes that wait",
            "ships of a frozen site",
            "ships of a rolled back site",
            "ships of a rolled back deployment",
            "outputs restored",
            "ships compared with a full one",
            "fleets settled by approving",
        ],
    ];

    fn new(mut team: Team) -> Self {
        // Some fleets move to the branch with their output.
        if team.random.bool() {
            for line in ["render --allow-exec", "approve *", "render --allow-exec"] {
                team.checkout.must(&format!("kweave {line}"));
            }
        }
        team.checkout.commit();
        team.checkout.must(&format!("{SHIP} --init"));
        team.branch_out();
        let history = vec![(team.checkout.shipped_tip(), team.checkout.shipped_files())];
        let mut model = Self { team, grants: Vec::new(), changes: BTreeMap::new(), history };
        model.approve(&DEPLOYMENTS);
        model.team.checkout.commit();
        model.ship();
        model
    }

    fn step(&mut self) {
        self.make_move();
        self.team.checkout.commit();
        if self.team.branch == "main" && !self.team.one_in(3) {
            self.ship();
        }
    }

    fn team(&mut self) -> &mut Team {
        &mut self.team
    }
}
