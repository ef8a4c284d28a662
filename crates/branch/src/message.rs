//! What a ship does to each deployment, and the commit message that says so.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use fleet::site_of;
use sdk::path;
use serde::Serialize;

use crate::commit::short;
use crate::format::{Cause, DeploymentRecord};

/// How many sites a line names, and how many kinds of change a message spells out.
const MOST_SITES: usize = 10;
const MOST_GROUPS: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Rollback,
    Removal,
    Change,
    First,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ImageChange {
    pub from: Option<String>,
    pub to: Option<String>,
}

/// What happens to one deployment's output.
pub struct Shipped {
    pub deployment: String,
    pub change: Change,
    pub template: Option<String>,
    /// `None` where there is neither a cause nor an image to tell of, as in most of a large first ship.
    pub detail: Option<Box<(Cause, Vec<ImageChange>)>>,
}

impl Change {
    pub(crate) fn between(old: Option<&DeploymentRecord>, new: &DeploymentRecord) -> Self {
        match (old.and_then(|old| old.output.as_ref()), &new.output) {
            _ if new.last_change.restored_from.is_some() => Self::Rollback,
            (_, None) => Self::Removal,
            (None, _) => Self::First,
            _ => Self::Change,
        }
    }

    pub fn name(self) -> &'static str {
        ["rollback", "removal", "change", "first"][self as usize]
    }

    fn verb(self) -> &'static str {
        ["Roll back", "Remove", "Change", "Add"][self as usize]
    }
}

impl ImageChange {
    /// An image that goes is paired with one of the same name that comes.
    pub(crate) fn between(old: &BTreeSet<String>, new: &BTreeSet<String>) -> Vec<Self> {
        fn name(image: &str) -> Option<&str> {
            path::file_name(image.split('@').next()?).split(':').next()
        }
        let (mut added, mut changes) = (Vec::from_iter(new.difference(old)), Vec::new());
        for gone in old.difference(new) {
            let successor =
                added.iter().position(|image| name(image) == name(gone)).map(|place| added.remove(place));
            changes.push(Self { from: Some(gone.clone()), to: successor.cloned() });
        }
        changes.extend(added.into_iter().map(|image| Self { from: None, to: Some(image.clone()) }));
        changes
    }
}

impl fmt::Display for ImageChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.from, &self.to) {
            (Some(from), Some(to)) => write!(f, "{from} -> {to}"),
            (Some(from), None) => write!(f, "-{from}"),
            (None, to) => write!(f, "+{}", to.as_deref().unwrap_or_default()),
        }
    }
}

/// A line break in what someone typed must not start a line of its own, such as a trailer.
fn one_line(text: &str) -> String {
    text.split(char::is_control).collect::<Vec<_>>().join(" ")
}

fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Deployments that change alike are told of together. `source` is a commit's ID and subject.
pub fn of(shipped: &[Shipped], source: (&str, &str)) -> String {
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for Shipped { deployment, change, template, detail } in shipped {
        groups
            .entry((*change, path::file_name(deployment), template, detail))
            .or_default()
            .push(site_of(deployment));
    }
    let sites = counted(BTreeSet::from_iter(groups.values().flatten()).len(), "site");
    let mut message = match BTreeSet::from_iter(groups.keys().map(|(change, name, ..)| (change, name)))
        .into_iter()
        .collect::<Vec<_>>()[..]
    {
        [] => "Update the fleet's records".to_owned(),
        [(change, name)] => format!("{} {} on {sites}", change.verb(), one_line(name)),
        _ => format!("Ship {} to {sites}", counted(shipped.len(), "deployment")),
    };
    let mut line = |text: String| _ = write!(message, "\n{}", one_line(&text));
    line(String::new());
    line(format!("From {}: {}", short(source.0), source.1));
    for ((change, name, template, detail), sites) in groups.iter().take(MOST_GROUPS) {
        let template = template.as_ref().map(|template| format!(" ({template})")).unwrap_or_default();
        let more = if sites.len() > MOST_SITES {
            format!(" and {} more", sites.len() - MOST_SITES)
        } else {
            String::new()
        };
        line(String::new());
        line(format!(
            "{} {name}{template} on {}{more}",
            change.verb(),
            sites[..sites.len().min(MOST_SITES)].join(", ")
        ));
        let Some((cause, images)) = detail.as_deref() else { continue };
        images.iter().for_each(|image| line(format!("  {image}")));
        cause.restored_from.iter().for_each(|commit| line(format!("  Back to {}", short(commit))));
        cause.approved_by.iter().for_each(|approver| line(format!("  Approved by {approver}")));
        cause.reason.iter().for_each(|reason| line(format!("  Reason: {reason}")));
    }
    if groups.len() > MOST_GROUPS {
        line(String::new());
        line(format!("And {} more; `kweave log` has all.", groups.len() - MOST_GROUPS));
    }
    message
}
