//! That a review can be trusted, through real Git and in both kinds of fleet.

mod approving;
mod effects;
mod groups;
mod merging;
mod secrets;

use std::ops::Deref;

use serde_json::Value;

use super::builder::*;
use crate::support::has_tools;

const TEMPLATE: &str = "templates/app/app.yaml";
const SITES: [&str; 5] = ["a", "b", "c", "d", "eu/e"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Home {
    Tree,
    Branch,
}

/// A fleet in a repository, where a person approves.
struct Team {
    fleet: Fleet,
    home: Home,
}

impl Deref for Team {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}

/// Runs a test on a fleet of each kind whose sites run `template`.
fn in_both(template: &str, test: impl Fn(&Team)) {
    if has_tools(&["git"]) {
        [Home::Tree, Home::Branch].into_iter().for_each(|home| test(&Team::running(template, home)));
    }
}

impl Team {
    /// The sites have the metadata `net` from 0. All is approved, written and committed.
    fn running(template: &str, home: Home) -> Self {
        let fleet = Fleet::of(template);
        fleet.settings("autoApprove: false");
        for (net, site) in SITES.iter().enumerate() {
            fleet.site(site, &format!("tier: edge, net: {net}"));
        }
        Self::of(fleet, home)
    }

    fn of(fleet: Fleet, home: Home) -> Self {
        fleet.start_git();
        let mut team = Self { fleet, home: Home::Tree };
        team.accept("'*'");
        if home == Home::Branch {
            team.run("kweave ship --init --allow-exec").success();
            team.home = home;
            team.publish();
        }
        team
    }

    #[track_caller]
    fn commit(&self) -> &Self {
        self.run("git add -A && git commit --allow-empty -qm change").success();
        self
    }

    /// Brings `clusters/` up to date, and commits.
    #[track_caller]
    fn publish(&self) -> &Self {
        match self.home {
            Home::Tree => _ = self.run("kweave render --allow-exec").success(),
            Home::Branch => _ = self.commit().run("kweave ship --allow-exec").success(),
        }
        self.commit()
    }

    /// Brings the deployments up to date, where they are files, and commits.
    #[track_caller]
    fn prepare(&self) -> &Self {
        if self.home == Home::Tree { self.publish() } else { self.commit() }
    }

    /// Approves these deployments, and publishes them.
    #[track_caller]
    fn accept(&self, ids: &str) -> &Self {
        self.prepare().run(&format!("kweave approve --allow-exec {ids}")).success();
        self.publish()
    }

    #[track_caller]
    fn review(&self, options: &str) -> Value {
        serde_json::from_str(&self.unchanged_by(&format!("kweave review -o json {options}")).success())
            .unwrap()
    }

    /// Each group as its effect, its kind and the sites of its members, such as `waits change a b`.
    #[track_caller]
    fn outline(&self, options: &str) -> Vec<String> {
        let line = |group: &Value| {
            let members = list(&group["deployments"]).iter().map(|id| text(id).trim_end_matches("/p-app"));
            [text(&group["effect"]), text(&group["kind"])]
                .into_iter()
                .chain(members)
                .collect::<Vec<_>>()
                .join(" ")
        };
        list(&self.review(options)["groups"]).iter().map(line).collect()
    }

    /// The sites whose deployment awaits approval.
    #[track_caller]
    fn waiting(&self) -> Vec<String> {
        let review = self.review("--allow-exec --keep-going");
        let ids = list(&review["groups"]).iter().flat_map(|group| list(&group["awaitingApproval"]));
        let mut sites: Vec<String> = ids.map(|id| text(id).trim_end_matches("/p-app").into()).collect();
        sites.sort();
        sites
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// A ConfigMap `settings` with one line for each field. Its values may hold expressions.
fn settings(fields: &[&str]) -> String {
    let data: String = fields.iter().map(|field| format!("\n  {field}")).collect();
    resource("v1", "ConfigMap", "settings", EXPAND, &format!("data:{data}"))
}
