//! The model of a fleet whose generated half lies in its tree.

mod laws;
mod moves;
mod ways_out;

use std::collections::BTreeSet;

use super::Model;
use super::files::{Files, Values};
use super::team::{self, Team};
use crate::support::Scratch;

const RENDER: &str = "kweave render --allow-exec";
const CHECK: &str = "kweave render --allow-exec --check";

pub struct Tree {
    team: Team,
    /// Everything that anyone has approved on any branch, with its owner. No values stand for a removal.
    approved: BTreeSet<(String, Values)>,
    /// The outputs that someone has accepted by freezing their site.
    frozen: BTreeSet<(String, Values)>,
    /// The hand edits that someone saw when they ran `kweave reset`.
    given_up: BTreeSet<String>,
    /// A directory outside Git, and the files that it holds.
    copy: (Scratch, Files),
    /// The files as the last render left them, if it succeeded.
    rendered: Files,
    /// Whether Git has combined any commits yet.
    has_merged: bool,
}

impl Model for Tree {
    const STORE: &str = "tree";
    const SITUATIONS: &[&[&str]] = &[
        team::SITUATIONS,
        &[
            "approvals by annotation",
            "approvals by command",
            "changes of an output",
            "removals of an output",
            "mixed outputs",
            "held deployments",
            "unapproved outputs",
            "outputs put back",
            "outputs put back with their seals",
            "outputs put back by a revert",
            "renders of a frozen site",
            "broken freezes",
            "renders of a hand edit",
            "diverged hand edits",
            "diverged in doubt",
            "hand edits kept as overrides",
            "conflicts settled by reset",
            "conflicts settled by approval",
            "conflicts settled by a side",
            "fleets settled by following advice",
        ],
    ];

    fn new(team: Team) -> Self {
        let mut tree = Self {
            team,
            approved: BTreeSet::new(),
            frozen: BTreeSet::new(),
            given_up: BTreeSet::new(),
            copy: (Scratch::new(), Files::default()),
            rendered: Files::default(),
            has_merged: false,
        };
        if tree.team.one_in(4) {
            tree.render();
        } else {
            tree.follow_advice();
        }
        tree.team.branch_out();
        tree
    }

    fn step(&mut self) {
        self.make_move();
        if self.team.flavour.is_careful || !self.team.one_in(4) {
            self.render();
            self.team.checkout.commit();
        } else {
            // Some people commit without rendering.
            self.team.checkout.commit();
            let committed = self.team.checkout.files();
            self.render();
            committed.write_over(&self.rendered, &self.team.checkout.fleet);
            self.team.checkout.log.push("take that render back".into());
            self.team.checkout.must("git update-index -q --refresh");
        }
    }

    fn team(&mut self) -> &mut Team {
        &mut self.team
    }
}
