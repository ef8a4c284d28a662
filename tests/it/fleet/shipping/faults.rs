//! Whatever stops a ship, the branch has the old commit or the new one, and the next run recovers.

use std::process::Stdio;
use std::time::{Duration, Instant};

use super::*;

#[test]
fn a_kill_at_any_moment_leaves_the_old_commit_or_the_new_one() {
    let Some(fleet) = team(AUTO) else { return };
    let started = Instant::now();
    fleet.bump(1, 2).ship();
    let (whole_run, mut random) = (started.elapsed(), fastrand::Rng::with_seed(23));
    for tag in 2..12 {
        let (old, mut command) = (fleet.bump(tag, tag + 1).tip(), fleet.command("exec kweave ship"));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_run.mul_f64(random.f64()));
        child.kill().unwrap();
        child.wait().unwrap();
        // A Git that was running goes on by itself, and may still hold the branch's lock.
        while fleet.path(".git/refs/heads/shipped.lock").exists() {
            std::thread::sleep(Duration::from_millis(10));
        }
        let tags = fleet.tags();
        assert!(tags == format!("{tag} {tag}") || tags == format!("{0} {0}", tag + 1), "{tags}");
        assert_eq!(fleet.ship().tags(), format!("{0} {0}", tag + 1));
        assert_eq!(fleet.sh("git rev-parse shipped~1"), old);
    }
    assert_eq!(fleet.sh("git fsck --no-dangling --no-progress && git status --porcelain"), "");
}

/// A limit on the size of files makes writes fail as a full disk does.
#[test]
fn a_full_disk_is_an_error_and_changes_nothing() {
    let Some(fleet) = team(AUTO) else { return };
    let mut random = fastrand::Rng::with_seed(23);
    let noise: String = (0..20_000).map(|_| random.alphanumeric()).collect();
    fleet.write("templates/app/noise.yaml", config_map("noise", "", &format!("noise: x{noise}")));
    let old = fleet.bump(1, 2).tip();
    for blocks in [0, 1, 8] {
        fleet.run(&format!("trap '' XFSZ; ulimit -f {blocks}; kweave ship")).failure(&["git"]);
        assert_eq!(fleet.tip(), old);
    }
    assert_eq!(fleet.ship().tags(), "2 2");
    fleet.sh("git fsck --no-progress");
}

#[test]
fn of_eight_racers_one_adds_a_commit() {
    let Some(fleet) = team(AUTO) else { return };
    let old = fleet.bump(1, 2).add_remote().tip();
    (0..8).for_each(|number| _ = fleet.clone_to(&format!("ci-{number}"), ["", "--depth 1"][number % 2]));
    let race = |number| {
        fleet.run(&format!("GIT_COMMITTER_NAME=racer-{number} kweave -C .git/ci-{number} ship --push"))
    };
    let outcomes = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..8).map(|number| scope.spawn(move || race(number))).collect();
        Vec::from_iter(racers.into_iter().map(|racer| racer.join().unwrap()))
    });
    assert_eq!(outcomes.iter().filter(|outcome| outcome.stdout.starts_with(b"Shipped")).count(), 1);
    for loser in outcomes.into_iter().filter(|outcome| outcome.code != Some(0)) {
        loser.failure(&["shipped"]);
    }
    assert_eq!(fleet.sh("git -C .git/origin rev-parse shipped~1"), old);
    assert_eq!(fleet.tags_in(".git/origin"), "2 2");
    (0..8).for_each(|number| assert!(race(number).success().starts_with("Nothing to ship")));
}

#[test]
fn a_rejected_push_says_why_and_leaves_both_branches() {
    let Some(fleet) = team(AUTO) else { return };
    let (old, hook) = (fleet.bump(1, 2).add_remote().tip(), ".git/origin/hooks/pre-receive");
    fleet.write(hook, "#!/bin/sh\necho 'closed for the holidays' >&2\nexit 1\n");
    fleet.sh(&format!("chmod +x {hook} && git -C .git/origin config core.hooksPath hooks"));
    fleet.run("kweave ship --push").failure(&["closed for the holidays"]);
    assert_eq!([fleet.tip(), fleet.sh("git -C .git/origin rev-parse shipped")], [old.clone(), old]);
    fleet.sh(&format!("rm {hook} && kweave ship --push"));
    assert_eq!([fleet.tags(), fleet.tags_in(".git/origin")], ["2 2", "2 2"]);
}

#[test]
fn a_damaged_or_newer_record_is_named_and_is_never_an_empty_fleet() {
    let Some(fleet) = team(AUTO) else { return };
    let good = fleet.bump(1, 2).tip();
    for (damage, words) in [
        ("echo '[' > records/sites/a.yaml", ["records/sites/a.yaml", "cannot be used"]),
        ("echo 'novel: 1' >> records/sites/a.yaml", ["records/sites/a.yaml", "novel"]),
        ("rm records/sites/a.yaml", ["records/sites/a.yaml", "missing"]),
        ("rm -r records/index", ["records/index", "should list 2"]),
        ("rm records/fleet.yaml", ["records/fleet.yaml", "missing"]),
        ("echo 'formatVersion: 4' > records/fleet.yaml", ["records/fleet.yaml", "newer kweave"]),
    ] {
        fleet.meddle(damage);
        let damaged = fleet.tip();
        for command in ["status", "review", "render", "approve '*'", "show a --shipped"] {
            fleet.run(&format!("kweave {command}")).failure(&words);
        }
        fleet.run("kweave ship").failure(&[]);
        assert_eq!(fleet.tip(), damaged);
        if words[1] == "newer kweave" {
            fleet.run("kweave ship --overwrite").failure(&words);
        } else {
            fleet.sh("kweave ship --overwrite && kweave status --check");
            assert_eq!(fleet.tags(), "2 2");
        }
        fleet.sh(&format!("git branch -f shipped {good}"));
    }
}

#[test]
fn overwriting_undoes_only_what_was_done_to_kweaves_files() {
    let Some(fleet) = team(BY_HAND) else { return };
    fleet.meddle("echo notes > README.md && sed -i.old s/web:1/web:9/ clusters/a/p-app/app.yaml && rm clusters/a/p-app/*.old");
    fleet.run("kweave ship").failure(&["meddling", "clusters/a/p-app/app.yaml", "--overwrite"]);
    fleet.sh("kweave ship --overwrite");
    assert_eq!([fleet.tags(), fleet.sh("git show shipped:README.md")], ["1 1", "notes"]);
}

#[test]
fn the_commit_is_signed_if_git_is_set_to_sign() {
    let Some(fleet) = team(AUTO).filter(|_| has_tools(&["ssh-keygen"])) else { return };
    fleet.bump(1, 2).sh("git config commit.gpgSign true && git config gpg.format ssh && git config user.signingKey \"$PWD/.git/key\"");
    fleet.run("kweave ship").failure(&["commit-tree"]);
    assert_eq!(fleet.tags(), "1 1");
    fleet.sh("ssh-keygen -q -t ed25519 -N '' -f .git/key && echo \"test@example.com $(cat .git/key.pub)\" > .git/signers");
    fleet.ship().sh("git -c gpg.ssh.allowedSignersFile=.git/signers verify-commit shipped");
}
