//! What Git knows of a directory's past, for the recovery from merges.

use sdk::Resource;

use super::revision::resources_in;
use fleet::recovery::{History, Merge, Origin};

/// How many commits are searched for an earlier state, on the first-parent line and off it.
const MOST_COMMITS: &str = "--max-count=20";
/// What names the other side while an operation waits for its conflicts to be resolved.
const OTHER_SIDES: [&str; 4] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD^", "REBASE_HEAD"];
/// How many commits are searched for the original of a rebased one.
const MOST_CANDIDATES: &str = "--max-count=2000";
/// A line of a commit's ID and parents, then one of what a rebase or cherry-pick keeps.
const HEADING: &str = "--format=%H %P%n%at %ae %s";

/// To the recovery, a call that fails is one that finds nothing.
pub struct Git(pub git::Git);

impl Git {
    fn lines(&self, arguments: &[&str]) -> Vec<String> {
        self.0.lines(arguments).unwrap_or_default()
    }

    fn resolve(&self, name: &str) -> Option<String> {
        self.0.resolve(name).ok().flatten()
    }

    fn other_side(&self) -> Option<String> {
        OTHER_SIDES.iter().find_map(|name| self.resolve(name))
    }

    /// `HEAD`, and with it any operation that is not yet committed.
    fn origins_on_disk(&self) -> Option<Vec<Origin>> {
        let names = ["HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "REVERT_HEAD"];
        let answer = self
            .0
            .run_with_input(&["cat-file", "--batch-check=%(objectname)"], names.join("\n").as_bytes())
            .ok()?;
        let answer = String::from_utf8_lossy(&answer);
        let ids: Vec<_> = answer.lines().map(|line| Some(line).filter(|line| !line.contains(' '))).collect();
        let [Some(head), merged, picked, rebased, reverted] = ids[..] else { return None };

        let mut origins = Vec::from_iter(merged.map(|merged| self.merge_of(head, merged)));
        origins.extend(reverted.map(|reverted| revert_of(head, reverted, &format!("{reverted}^"))));
        // Git leaves `REBASE_HEAD` behind when a rebase ends.
        let rebased = rebased.filter(|_| self.is_rebasing());
        origins.extend(picked.or(rebased).map(|original| replay_of(head, original)));
        origins.push(Origin { ours: head.into(), theirs: None, bases: Vec::new() });
        Some(origins)
    }

    fn is_rebasing(&self) -> bool {
        let places = self.lines(&["rev-parse", "--git-path", "rebase-merge", "--git-path", "rebase-apply"]);
        places.iter().any(|place| self.0.directory().join(place).exists())
    }

    /// Of the last commit of `revision` that changed `directory`.
    fn origins_of_commit(&self, revision: &str, directory: &str) -> Option<Vec<Origin>> {
        let lines = self.lines(&["rev-list", "-1", &format!("{HEADING}%n%b"), revision, "--", directory]);
        let [_, ids, signature, body @ ..] = &lines[..] else { return None };
        let (commit, parent) = match ids.split_whitespace().collect::<Vec<_>>()[..] {
            [commit, parent] => (commit, parent),
            [_, ours, theirs] => return Some(vec![self.merge_of(ours, theirs)]),
            _ => return None,
        };
        let mut origins = vec![Origin { ours: parent.into(), theirs: None, bases: Vec::new() }];
        let named_after = |words: &str| {
            let id = body.iter().find_map(|line| line.strip_prefix(words)?.split(['.', ',']).next());
            id.filter(|id| id.len() == commit.len() && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
        };
        if let Some(reverted) = named_after("This reverts commit ") {
            let before = named_after("changes made to ").map_or_else(|| format!("{reverted}^"), Into::into);
            origins.push(revert_of(parent, reverted, &before));
        }
        let originals = self.originals(commit, parent, signature);
        origins.extend(originals.iter().map(|original| replay_of(parent, original)));
        Some(origins)
    }

    /// The commits that this one may be a copy of. Git keeps no link, but it keeps their `signature`.
    /// One with the same parent was amended, which is a person's doing.
    fn originals(&self, commit: &str, parent: &str, signature: &str) -> Vec<String> {
        let since = format!("--since=@{} +0000", signature.split(' ').next().unwrap_or_default());
        let search = ["rev-list", "--all", "--reflog", MOST_CANDIDATES, &since, HEADING, "--not", commit];
        let mut originals = Vec::new();
        for [_, ids, their_signature] in self.lines(&search).as_chunks().0 {
            if let [original, their_parent] = ids.split_whitespace().collect::<Vec<_>>()[..]
                && their_signature == signature
                && their_parent != parent
            {
                originals.push(original.into());
            }
        }
        originals
    }

    fn merge_of(&self, ours: &str, theirs: &str) -> Origin {
        let bases = self.lines(&["merge-base", "--all", ours, theirs]);
        Origin { ours: ours.into(), theirs: Some(theirs.into()), bases }
    }
}

fn replay_of(onto: &str, original: &str) -> Origin {
    Origin { ours: onto.into(), theirs: Some(original.into()), bases: vec![format!("{original}^")] }
}

fn revert_of(onto: &str, reverted: &str, before: &str) -> Origin {
    Origin { ours: onto.into(), theirs: Some(before.into()), bases: vec![reverted.into()] }
}

impl History for Git {
    fn merge(&self) -> Option<Merge> {
        if let Some(result) = self.resolve("AUTO_MERGE")
            && let Some(theirs) = self.other_side()
        {
            return Some(Merge { ours: "HEAD".into(), theirs, result });
        }
        // The markers were committed with the merge.
        Some(Merge { ours: "HEAD^1".into(), theirs: self.resolve("HEAD^2")?, result: "HEAD".into() })
    }

    fn origins(&self, revision: Option<&str>, directory: &str) -> Vec<Origin> {
        match revision {
            Some(revision) => self.origins_of_commit(revision, directory),
            None => self.origins_on_disk(),
        }
        .unwrap_or_default()
    }

    fn revisions(&self, directory: &str) -> Vec<String> {
        let mut revisions = Vec::from_iter(self.resolve("HEAD"));
        if revisions.is_empty() {
            return revisions;
        }
        revisions.extend(self.other_side());
        revisions.extend(self.lines(&["rev-list", MOST_COMMITS, "--first-parent", "HEAD", "--", directory]));
        revisions.extend(self.lines(&["rev-list", MOST_COMMITS, "--full-history", "HEAD", "--", directory]));
        let mut seen = foldhash::HashSet::default();
        revisions.retain(|revision| seen.insert(revision.clone()));
        revisions
    }

    /// A file with conflict markers reads as its "ours" side, as it does on disk.
    fn read(&self, revision: &str, paths: &[&str], is_wanted: &dyn Fn(&str) -> bool) -> Vec<Resource> {
        let parsed = yaml::parallel::map(
            self.0
                .files(revision, paths, &|file| sdk::path::resource_file(file).is_ok() && is_wanted(file))
                .unwrap_or_default(),
            |(file, bytes)| {
                resources_in(&file, directory::markers::split(&bytes).map_or(bytes, |sides| sides.ours))
            },
        );
        parsed.into_iter().flatten().flatten().collect()
    }
}
