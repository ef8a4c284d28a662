//! Fleets with a shipped branch, through real `git`.

mod faults;
mod history;
mod moving;
mod policies;
mod publishing;
mod source;
mod stored;

use serde_json::Value;

use super::builder::*;
use crate::support::has_tools;

const AUTO: &str = "autoApprove: true";
const BY_HAND: &str = "autoApprove: false";
const POD: &str = "templates/app/app.yaml";

/// A Pod with `web:1` on the sites `a` and `b`, shipped. `None` without Git.
fn team(settings: &str) -> Option<Team> {
    let fleet = has_tools(&["git"]).then(|| Team(Fleet::of(&pod("web", "web:1"))))?;
    fleet.settings(settings).start_git();
    fleet.sh("kweave ship --init && kweave approve '*'");
    fleet.commit().ship();
    Some(fleet)
}

/// A fleet in a Git repository.
struct Team(Fleet);

impl std::ops::Deref for Team {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.0
    }
}

impl Team {
    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        self.0.write(path, content);
        self
    }

    #[track_caller]
    fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        self.0.edit(path, old, new);
        self
    }

    /// What a script prints, without the last line break.
    #[track_caller]
    fn sh(&self, script: &str) -> String {
        self.run(script).success().trim_end().into()
    }

    #[track_caller]
    fn json(&self, command: &str) -> Vec<Value> {
        serde_json::from_str(&self.sh(&format!("{command} -o json"))).unwrap()
    }

    #[track_caller]
    fn commit(&self) -> &Self {
        self.sh("git add -A && git commit -qm change --allow-empty");
        self
    }

    #[track_caller]
    fn ship(&self) -> &Self {
        self.sh("kweave ship");
        self
    }

    #[track_caller]
    fn bump(&self, old: u32, new: u32) -> &Self {
        self.edit(POD, &format!("web:{old}"), &format!("web:{new}")).commit()
    }

    #[track_caller]
    fn expect(&self, id: &str, state: &str, reason: &str) {
        let row = self.json(&format!("kweave status --id {id}")).remove(0);
        assert!(
            row["state"] == state && row["reason"].as_str().unwrap_or_default().contains(reason),
            "{row}"
        );
    }

    fn tip(&self) -> String {
        self.sh("git rev-parse shipped")
    }

    /// The tag of `web` on each site, as the branch of the repository at this path has it.
    fn tags_in(&self, repository: &str) -> String {
        self.sh(&format!(
            "git -C {repository} grep -ho 'web:[0-9]*' shipped -- clusters | cut -d: -f2 | xargs"
        ))
    }

    fn tags(&self) -> String {
        self.tags_in(".")
    }

    /// Pushes both branches to a new bare repository, `.git/origin`.
    fn add_remote(&self) -> &Self {
        self.sh("git init -q --bare -b main .git/origin && git remote add origin \"$PWD/.git/origin\" && git push -q origin main shipped");
        self
    }

    /// A script's clone of that repository, in `.git/<name>`.
    fn clone_to(&self, name: &str, flags: &str) -> &Self {
        let identity = "-c user.name=ci -c user.email=ci@example.com -c commit.gpgSign=false";
        self.sh(&format!("git clone -q {identity} {flags} \"file://$PWD/.git/origin\" .git/{name}"));
        self
    }

    /// Someone commits what this script does on the shipped branch.
    fn meddle(&self, script: &str) {
        self.sh(&format!("git checkout -q shipped && {script} && git add -A && git commit -qm meddling && git checkout -q main"));
    }
}
