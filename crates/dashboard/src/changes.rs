//! The review's groups, in the page's form.

use foldhash::HashMap;
use serde::Serialize;

use super::table::Row;
use diff::{Line, Tag};
use operate::review::{self, Fate, Kind, ObjectDiff, Stage};

#[derive(Serialize)]
pub struct Group<'a> {
    kind: Kind,
    #[serde(flatten)]
    stage: Stage,
    deployments: &'a [String],
    awaiting: usize,
    command: Option<&'a str>,
    objects: Vec<Object<'a>>,
    values: Vec<ValueRow<'a>>,
}

#[derive(Serialize)]
struct Object<'a> {
    name: &'a str,
    fate: &'static str,
    lines: Vec<(&'static str, &'a str)>,
}

#[derive(Serialize)]
struct ValueRow<'a> {
    values: &'a [String],
    /// Places among the group's.
    deployments: Vec<Row>,
}

impl<'a> Group<'a> {
    pub fn of(group: &'a review::Group) -> Self {
        let places: HashMap<_, _> = group.deployments.iter().zip(0..).collect();
        let values = group.values.iter().map(|row| ValueRow {
            values: &row.values,
            deployments: row.deployments.iter().map(|id| places[id]).collect(),
        });
        Self {
            kind: group.kind,
            stage: group.stage,
            deployments: &group.deployments,
            awaiting: group.awaiting_approval.len(),
            command: group.approve.as_deref(),
            objects: group.objects.iter().map(object).collect(),
            values: values.collect(),
        }
    }
}

fn object(diff: &ObjectDiff) -> Object<'_> {
    let fate = match diff.fate {
        Fate::Added => "added",
        Fate::Changed => "changed",
        Fate::Removed => "removed",
    };
    Object { name: &diff.name, fate, lines: diff.lines.iter().map(line).collect() }
}

fn line(line: &Line) -> (&'static str, &str) {
    let tag = match line.tag {
        Tag::Hunk => "hunk",
        Tag::Context => "same",
        Tag::Removed => "removed",
        Tag::Added => "added",
    };
    (tag, &line.text)
}
