//! Reads `schedule.yaml`: the format's version, and what the last run recorded about each deployment.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use foldhash::HashMap;
use nephio::Area;
use nephio::annotations::DEPLOYMENT;
use sdk::{GROUP, Resource, Result, path};
use yaml::{Digest, Node};

use super::infra::Uses;
use super::{Standing, State};

pub const KIND: &str = "ScheduleStatus";
pub const FILE: &str = "schedule.yaml";
pub const VERSION: usize = 2;
pub const VERSION_FIELD: &str = "formatVersion";
pub const SEAL_FIELD: &str = "approvedObjects";

pub struct Ledger {
    resource: Option<Resource>,
    /// The fleet's `clusters/`.
    clusters: String,
    records: OnceLock<BTreeMap<String, Record>>,
    /// The owners of each encrypted file, joined by commas.
    encrypted: OnceLock<HashMap<String, String>>,
}

#[derive(Clone, Default)]
pub struct Record {
    pub is_scheduled: bool,
    pub has_waiting_template: bool,
    /// Why scheduling did not take the deployment although it was approved, if that was so.
    pub stop: Option<Standing>,
    pub output: Output,
}

/// What is known of a deployment's objects in `clusters/`.
#[derive(Clone, Default)]
pub struct Output {
    /// The template that they came from.
    pub template: Option<String>,
    /// Their digest, if a person approved them. Other objects were not written by kweave.
    pub seal: Option<Digest>,
    /// The digest of what they were made from, where a chart or a plugin makes that another one.
    pub source: Option<Digest>,
    /// The digest of the objects that today's rules give, while version 1's stay in their place.
    pub deferred: Option<Digest>,
    /// The files, from `clusters/`, that SOPS encrypted. They cannot name their owners themselves.
    pub encrypted: Vec<String>,
    /// The quantities that they take from the site, under `infra: Enforce`.
    pub uses: Uses,
}

impl Ledger {
    /// That of the fleet whose directory is `root`. It is empty before the first run.
    pub fn find(root: &str, resources: &[Resource]) -> Self {
        Self {
            resource: Self::place(root, resources).map(|place| resources[place].clone()),
            clusters: path::join(root, Area::Clusters.directory()),
            records: OnceLock::new(),
            encrypted: OnceLock::new(),
        }
    }

    pub fn place(root: &str, resources: &[Resource]) -> Option<usize> {
        let file = path::join(root, FILE);
        resources.iter().position(|resource| resource.is(GROUP, KIND) && resource.file() == file)
    }

    /// Version 1 did not name itself.
    fn version(&self) -> Option<&str> {
        Some(text(self.resource.as_ref()?.root(), VERSION_FIELD).unwrap_or("1"))
    }

    pub fn is_version_1(&self) -> bool {
        self.version() == Some("1")
    }

    pub fn is_current(&self) -> bool {
        self.version().and_then(|version| version.parse().ok()) == Some(VERSION)
    }

    pub fn check_version(&self) -> Result<()> {
        match self.resource.as_ref().zip(self.version()) {
            Some((resource, version)) if !self.is_current() && !self.is_version_1() => Err(resource
                .error(format!(
                    "this fleet is stored in version {version} of the format, and this kweave reads versions up to \
                     {VERSION}; install a newer kweave"
                ))
                .at(VERSION_FIELD)),
            _ => Ok(()),
        }
    }

    /// By the deployment's ID.
    pub fn records(&self) -> &BTreeMap<String, Record> {
        self.records.get_or_init(|| self.entries().map(|(id, entry)| (id, Record::read(entry))).collect())
    }

    pub fn get(&self, id: &str) -> Option<&Record> {
        self.records().get(id)
    }

    /// Takes the seals of outputs that version 1 wrote without any.
    pub fn adopt(&mut self, seals: impl IntoIterator<Item = (String, Digest)>) {
        let mut records = self.records().clone();
        for (id, seal) in seals {
            records.entry(id).or_default().output.seal.get_or_insert(seal);
        }
        self.records = records.into();
    }

    pub fn has_seals(&self) -> bool {
        self.resource.as_ref().is_some_and(|resource| resource.document().text().contains(SEAL_FIELD))
    }

    /// The IDs, joined by commas, of the deployments that an object in `clusters/` is there for.
    pub fn owner_list<'a>(&'a self, output: &'a Resource) -> Result<Option<&'a str>> {
        let named = output.annotation(DEPLOYMENT)?;
        if named.is_some() || !output.is_encrypted() {
            return Ok(named);
        }
        let by_file = self.encrypted.get_or_init(|| {
            let mut owners: HashMap<String, Vec<&str>> = HashMap::default();
            for (id, record) in self.records() {
                for file in &record.output.encrypted {
                    owners.entry(path::join(&self.clusters, file)).or_default().push(id);
                }
            }
            owners.into_iter().map(|(file, ids)| (file, ids.join(","))).collect()
        });
        Ok(by_file.get(output.file()).map(String::as_str))
    }

    pub fn owners<'a>(&'a self, output: &'a Resource) -> Result<impl Iterator<Item = &'a str>> {
        Ok(self.owner_list(output)?.into_iter().flat_map(|owners| owners.split(',')))
    }

    /// The IDs of the deployments that are held or have failed.
    pub fn stopped(&self) -> impl Iterator<Item = (String, State)> {
        self.entries().filter_map(|(id, entry)| Some((id, stopped_state(entry)?)))
    }

    /// By the deployment's ID.
    pub fn entries(&self) -> impl Iterator<Item = (String, Node<'_>)> {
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

fn stopped_state(entry: Node) -> Option<State> {
    State::parse(text(entry, "state")?).filter(|state| matches!(state, State::Held | State::Failed))
}

impl Record {
    /// A field that a merge has damaged counts as unknown: the next run writes the file anew.
    fn read(entry: Node) -> Self {
        let digest = |key| text(entry, key).and_then(Digest::parse);
        let output = Output {
            template: text(entry, "scheduledTemplate").map(Into::into),
            seal: digest(SEAL_FIELD),
            source: digest("approvedSource"),
            deferred: digest("deferredObjects"),
            encrypted: entry.field("encryptedFiles").ok().flatten().unwrap_or_default(),
            uses: entry.field("uses").ok().flatten().unwrap_or_default(),
        };
        Self {
            is_scheduled: text(entry, "state") == Some(State::Scheduled.name()),
            has_waiting_template: text(entry, "template").is_some(),
            stop: stopped_state(entry)
                .zip(text(entry, "reason"))
                .map(|(state, reason)| Standing::new(state, reason.to_owned())),
            output,
        }
    }
}
