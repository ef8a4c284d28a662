//! Reads `schedule.yaml`: what the last run recorded about each deployment.

use std::sync::OnceLock;

use foldhash::HashMap;
use sdk::{GROUP, Resource, path};
use yaml::Node;

use super::State;
use super::infra::Uses;

pub const KIND: &str = "ScheduleStatus";
pub const FILE: &str = "schedule.yaml";

#[derive(Default)]
pub struct Ledger {
    resource: Option<Resource>,
    records: OnceLock<HashMap<String, Record>>,
}

#[derive(Clone)]
pub struct Record {
    /// Why the deployment was held back, if it was.
    pub hold: Option<String>,
    pub output: Output,
}

/// What is known of a deployment's objects in `clusters/`.
#[derive(Clone, Default)]
pub struct Output {
    /// The template that they came from.
    pub template: Option<String>,
    /// The quantities that they take from the site, under `infra: Enforce`.
    pub uses: Uses,
}

impl Ledger {
    /// That of the fleet whose directory is `root`. It is empty before the first run.
    pub fn find(root: &str, resources: &[Resource]) -> Self {
        let file = path::join(root, FILE);
        let found = resources.iter().find(|resource| resource.is(GROUP, KIND) && resource.file() == file);
        Self { resource: found.cloned(), records: OnceLock::new() }
    }

    pub fn get(&self, id: &str) -> Option<&Record> {
        self.records
            .get_or_init(|| self.entries().map(|(id, entry)| (id, Record::read(entry))).collect())
            .get(id)
    }

    pub fn held_count(&self) -> usize {
        self.entries().filter(|(_, entry)| is_held(*entry)).count()
    }

    /// By the deployment's ID.
    fn entries(&self) -> impl Iterator<Item = (String, Node<'_>)> {
        let sites = self.resource.iter().flat_map(|resource| children(resource.root(), "sites"));
        sites.flat_map(|site| {
            children(site.value, "deployments")
                .map(move |entry| (path::join(site.key, entry.key), entry.value))
        })
    }
}

fn children<'a>(node: Node<'a>, key: &str) -> impl Iterator<Item = yaml::Entry<'a>> + use<'a> {
    node.get(key).ok().flatten().into_iter().flat_map(Node::entries)
}

fn text<'a>(entry: Node<'a>, key: &str) -> Option<&'a str> {
    entry.text_at(&[key]).ok()?
}

fn is_held(entry: Node) -> bool {
    text(entry, "state") == Some(State::Held.name())
}

impl Record {
    /// A field that a merge has damaged counts as unknown: the next run writes the file anew.
    fn read(entry: Node) -> Self {
        let output = Output {
            template: text(entry, "scheduledTemplate").map(Into::into),
            uses: entry.field("uses").ok().flatten().unwrap_or_default(),
        };
        Self { hold: text(entry, "reason").filter(|_| is_held(entry)).map(Into::into), output }
    }
}
