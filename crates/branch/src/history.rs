//! What the shipped branch had, and when: for `log`, `show --at` and `rollback`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use fleet::objects::images_of;
use foldhash::HashSet;
use git::Entry;
use sdk::path;
use serde::Serialize;

use crate::branch::Branch;
pub use crate::commit::{Commit, short};
use crate::commit::{FORMAT, PLAIN_LOG};
use crate::format::{self, DeploymentRecord, SiteRecord};
use crate::message::{Change, ImageChange};
use crate::stored::Stored;

/// Git reads anything as a date, so only texts with one of these words are given to it.
const DATE_WORDS: [&str; 10] =
    ["ago", "now", "yesterday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// One change of one deployment's output.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LogEntry {
    pub deployment: String,
    /// When it was shipped, in RFC 3339.
    pub time: String,
    pub change: Change,
    /// The commit of the source branch.
    pub source: Option<String>,
    pub template: Option<String>,
    pub images: Vec<ImageChange>,
    pub approved_by: Option<String>,
    pub reason: Option<String>,
    /// The commit of the shipped branch.
    pub commit: String,
    /// The one before it, if this clone has that.
    #[serde(skip)]
    pub parent: Option<String>,
}

/// Which changes to list.
#[derive(Clone, Copy, Default)]
pub struct Query<'a> {
    pub site: Option<&'a str>,
    /// The name of one of its deployments.
    pub name: Option<&'a str>,
    /// A date, as a user typed it.
    pub since: Option<&'a str>,
    /// How many commits are looked at.
    pub most_commits: Option<usize>,
    /// Whether to find the images that changed, which means reading the objects.
    pub has_images: bool,
}

/// The changes up to and including `stored`'s commit, newest first.
pub fn log(stored: &Stored, query: Query) -> Result<Vec<LogEntry>> {
    let branch = stored.branch;
    let since =
        query.since.map(|text| date(text, "00:00:00").with_context(|| not_a_date(text))).transpose()?;
    let limits = since
        .map(|since| format!("--since={since}"))
        .into_iter()
        .chain(query.most_commits.map(|most| format!("--max-count={most}")));
    let limits: Vec<_> = limits.collect();
    let records =
        path::join(&branch.root, &query.site.map_or(format::SITES_DIRECTORY.into(), format::site_file));
    let mut arguments =
        [&PLAIN_LOG[..], &["-z", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-relative", FORMAT]]
            .concat();
    arguments.extend(limits.iter().map(String::as_str).chain([stored.commit.id.as_str(), "--", &records]));
    let printed = branch.git.run(&[&["-c", "log.follow=false"], &arguments[..]].concat())?;

    // Each commit is followed by its files: a line of modes and IDs, and then the path.
    let printed = String::from_utf8_lossy(&printed);
    let (mut fields, mut commit, mut edits) = (printed.split('\0'), None, Vec::new());
    while let Some(field) = fields.next() {
        match git::sides_of_raw(field.trim_start_matches('\n')) {
            Some(sides) => {
                edits.extend(commit.clone().zip(fields.next()).map(|(commit, file)| (commit, file, sides)))
            }
            // The oldest commit of a shallow clone seems to add everything.
            None => commit = Commit::parse(field).filter(|found| !is_cut_off(found)).map(std::sync::Arc::new),
        }
    }
    let entries =
        yaml::parallel::map(edits, |(commit, file, sides)| entries_of(&commit, file, sides, query, branch));
    Ok(entries.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn is_cut_off(commit: &Commit) -> bool {
    commit.parent.is_none() && !commit.subject.starts_with(crate::commit::FIRST_SUBJECT)
}

fn entries_of(
    commit: &Commit,
    file: &str,
    sides: [Option<Entry>; 2],
    query: Query,
    branch: &Branch,
) -> Result<Vec<LogEntry>> {
    let site = path::below(&branch.own(format::SITES_DIRECTORY), file)
        .and_then(|file| file.strip_suffix(".yaml"))
        .unwrap_or_default();
    let read = |side: &Option<Entry>| -> Result<SiteRecord> {
        let Some(entry) = side else { return Ok(SiteRecord::default()) };
        let record = format::decode(branch.objects.read(&[&entry.id])?.concat());
        // What someone else did to a record says nothing of deployments, and must not hide the rest of the history.
        Ok(record.unwrap_or_default())
    };
    let (old, new, mut entries) = (read(&sides[0])?, read(&sides[1])?, Vec::new());
    for (name, record) in
        new.deployments.iter().filter(|(name, _)| query.name.is_none_or(|wanted| wanted == *name))
    {
        let before = old.deployments.get(name);
        let is_same = |before: &DeploymentRecord| before.revision == record.revision;
        if before.map_or(record.revision.is_none(), is_same) || !commit.is_kweaves {
            continue;
        }
        let deployment = path::join(site, name);
        let template = record
            .output
            .as_ref()
            .or(before.and_then(|before| before.output.as_ref()))
            .and_then(|output| output.template.clone());
        entries.push(LogEntry {
            images: if query.has_images { images(&deployment, commit, branch)? } else { Vec::new() },
            deployment,
            time: commit.time.clone(),
            change: Change::between(before, record),
            source: commit.source.clone(),
            template,
            approved_by: record.last_change.approved_by.clone(),
            reason: record.last_change.reason.clone(),
            commit: commit.id.clone(),
            parent: commit.parent.clone(),
        });
    }
    Ok(entries)
}

fn images(deployment: &str, commit: &Commit, branch: &Branch) -> Result<Vec<ImageChange>> {
    let at = |id: &str| -> Result<BTreeSet<String>> {
        let (_, objects) = Stored::cluster_files_in(branch, &branch.objects.tree_of(id)?, deployment)?
            .parse(branch)
            .unwrap_or_default();
        Ok(images_of(&objects))
    };
    Ok(ImageChange::between(
        &commit.parent.as_deref().map(at).transpose()?.unwrap_or_default(),
        &at(&commit.id)?,
    ))
}

/// The text as Git should read it, if it is a date. A day alone gets the `time` of day.
fn date(text: &str, time: &str) -> Option<String> {
    let lower = text.to_lowercase();
    if lower.split([' ', '.']).any(|word| DATE_WORDS.contains(&word)) {
        let names_day = lower.ends_with("day") && !lower.contains("ago");
        // Git knows a weekday only after "last".
        let last = if names_day && !lower.starts_with("last") && lower != "yesterday" { "last " } else { "" };
        return Some(if names_day { format!("{last}{lower} {time}") } else { lower });
    }
    let (day, rest) = text.split_at_checked("2026-01-31".len())?;
    day.parse::<jiff::civil::Date>().ok()?;
    match rest.trim() {
        "" => Some(format!("{day} {time}")),
        _ => (text.parse::<jiff::civil::DateTime>().is_ok() || text.parse::<jiff::Timestamp>().is_ok())
            .then(|| text.into()),
    }
}

fn not_a_date(text: &str) -> String {
    format!(
        "{text:?} is not a date; write one such as 2026-01-31, \"2026-01-31 14:00\", tuesday or \"3 days ago\""
    )
}

/// The commit of the branch that `text` means: itself, the last one by the end of a date, or the last one
/// that shipped a source commit or one of its ancestors.
pub fn commit_at(text: &str, stored: &Stored) -> Result<Commit> {
    let (git, tip, name) = (&stored.branch.git, &stored.commit.id, &stored.branch.name);
    let advice =
        if stored.branch.is_shallow { "; this clone is shallow, so try `git fetch --unshallow`" } else { "" };
    let found = match git.resolve(&format!("{text}^{{commit}}"))? {
        Some(id) if git.is_ancestor(&id, tip)? => return Commit::read(git, &id),
        Some(id) => {
            let ancestors: HashSet<_> = git.lines(&["rev-list", &id])?.into_iter().collect();
            Commit::list(git, &[tip])?
                .into_iter()
                .find(|commit| commit.source.as_ref().is_some_and(|source| ancestors.contains(source)))
        }
        None => match date(text, "23:59:59") {
            Some(date) => Commit::list(git, &["-1", &format!("--until={date}"), tip])?.pop(),
            None => bail!("there is no revision {text:?} in this clone, and {}", not_a_date(text)),
        },
    };
    found.with_context(|| format!("the branch {name} had nothing yet at {text}{advice}"))
}

/// The commit before the last change of a site or deployment. After a rollback, that is the one before
/// what it went back to, so that a second rollback does not undo the first.
pub fn before_last_change(stored: &Stored, site: &str, name: Option<&str>) -> Result<Commit> {
    let (git, query) = (&stored.branch.git, Query { site: Some(site), name, ..Query::default() });
    let mut last = log(stored, query)?.into_iter().next();
    while let Some(rollback) = last.take_if(|entry| entry.change == Change::Rollback) {
        let then = Stored::without_index(stored.branch, Commit::read(git, &rollback.commit)?)?;
        let mut record = then.site_record(site)?.unwrap_or_default();
        let restored = record
            .deployments
            .remove(path::file_name(&rollback.deployment))
            .and_then(|found| found.last_change.restored_from);
        let restored =
            Commit::read(git, &restored.context("a rollback does not say where it went back to")?)?;
        last = log(&Stored::without_index(stored.branch, restored)?, query)?.into_iter().next();
    }
    let advice =
        if stored.branch.is_shallow { "; this clone is shallow, so try `git fetch --unshallow`" } else { "" };
    let nothing = || {
        format!(
            "{} has had no earlier output on {}{advice}",
            path::join(site, name.unwrap_or_default()),
            stored.branch.name
        )
    };
    let parent = last.and_then(|entry| entry.parent).with_context(nothing)?;
    let then = Stored::without_index(stored.branch, Commit::read(git, &parent)?)?;
    anyhow::ensure!(then.has_output(site, name)?, nothing());
    Ok(then.commit)
}
