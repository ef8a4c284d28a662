//! `schedule.yaml`: the format's version, and the record of each site.

use std::collections::BTreeMap;

use fleet::SiteState;
use fleet::record::{Output, Record, SiteRecord};
use fleet::standing::Phase;
use sdk::{GROUP, Resource, Result, path};
use yaml::{Digest, Node, Value};

pub const FILE: &str = "schedule.yaml";
const KIND: &str = "ScheduleStatus";
pub const VERSION: &str = "2";
pub const VERSION_FIELD: &str = "formatVersion";

/// One site's part of the ledger.
#[derive(Clone, Default, PartialEq)]
pub struct Entry {
    pub record: SiteRecord,
    /// By the deployment's name: [`State::trial`](fleet::state::State::trial). It is kept here, so
    /// that an input which changes nothing in a deployment touches none of its files.
    pub trials: BTreeMap<String, Digest>,
}

/// By the site's ID.
pub type Ledger = BTreeMap<String, Entry>;

/// The place of the ledger of the fleet whose directory is `root`.
pub fn place(root: &str, resources: &[Resource]) -> Option<usize> {
    let file = path::join(root, FILE);
    resources.iter().position(|resource| resource.file() == file && resource.is(GROUP, KIND))
}

pub fn version_of(ledger: &Resource) -> Option<&str> {
    text(ledger.root(), VERSION_FIELD)
}

/// Refuses a format that is newer than this kweave.
pub fn check_version(ledger: &Resource) -> Result<()> {
    match version_of(ledger) {
        Some(version) if version != VERSION && version != "1" => Err(ledger
            .error(format!(
                "this fleet is stored in version {version} of the format, and this kweave reads versions up to \
                 {VERSION} here; install a newer kweave"
            ))
            .at(VERSION_FIELD)),
        _ => Ok(()),
    }
}

/// The entries under `sites` in `holder`. A field that a merge has damaged counts as unknown.
pub fn read(holder: Node) -> Ledger {
    children(holder, "sites").map(|site| (site.key.to_owned(), Entry::read(site.value))).collect()
}

/// Puts the ledger among `resources`, in the place of the one that is there.
pub fn write(ledger: &Ledger, root: &str, resources: &mut Vec<Resource>) -> Result<()> {
    let sites = Value::mapping(ledger.iter().map(|(id, entry)| (id, entry.to_value())));
    let status = Resource::local(KIND, "schedule", [(VERSION_FIELD, 2.into()), ("sites", sites)])?;
    match place(root, resources) {
        Some(place) => resources[place] = resources[place].replaced_by(&status)?,
        None => resources.push(status.with_path(path::join(root, FILE))),
    }
    Ok(())
}

fn children<'a>(node: Node<'a>, key: &str) -> impl Iterator<Item = yaml::Entry<'a>> + use<'a> {
    child(node, key).into_iter().flat_map(Node::entries)
}

fn child<'a>(node: Node<'a>, key: &str) -> Option<Node<'a>> {
    node.get(key).ok()?
}

fn text<'a>(node: Node<'a>, key: &str) -> Option<&'a str> {
    child(node, key)?.text()
}

fn flag(is_set: bool) -> Option<Value<'static>> {
    is_set.then(|| serde_json::Value::Bool(true).into())
}

fn digest_value(digest: Option<Digest>) -> Option<Value<'static>> {
    digest.map(|digest| digest.to_string().into())
}

impl Entry {
    /// `None` for a site that has no record.
    pub fn of(site: &SiteState) -> Option<Self> {
        let record = site.record.clone()?;
        let trial =
            |package: &fleet::Package| Some((path::file_name(&package.id).to_owned(), package.state.trial?));
        let trials = site.deployments.values().filter_map(trial);
        Some(Self {
            trials: trials.filter(|(name, _)| record.deployments.contains_key(name)).collect(),
            record,
        })
    }

    /// Gives the site this record, and its deployments their trials.
    pub fn give_to(&self, site: &mut SiteState) {
        site.record = Some(self.record.clone());
        for package in site.deployments.values_mut() {
            package.state.trial = self.trials.get(path::file_name(&package.id)).copied();
        }
    }

    fn read(site: Node) -> Self {
        let mut entry = Self::default();
        for deployment in children(site, "deployments") {
            entry.record.deployments.insert(deployment.key.into(), read_record(deployment.value));
            let trial = text(deployment.value, "trial").and_then(Digest::parse);
            entry.trials.extend(trial.map(|trial| (deployment.key.into(), trial)));
        }
        entry.record.infra = child(site, "infra").map(Node::to_json);
        entry.record.has_broken_freeze = text(site, "changedSinceFreeze") == Some("true");
        entry
    }

    fn to_value(&self) -> Value<'_> {
        let deployments = self.record.deployments.iter().map(|(name, record)| {
            let mut fields = vec![
                ("state", record.phase.map(|phase| phase.name().into())),
                ("reason", record.reason.as_ref().map(Into::into)),
                ("mixed", flag(record.is_mixed)),
                ("template", record.template.as_ref().map(Into::into)),
            ];
            fields.extend(output_fields(&record.output));
            fields.push((
                "otherSide",
                record.other_side.as_ref().map(|other| Value::present(output_fields(other))),
            ));
            fields.push(("trial", digest_value(self.trials.get(name).copied())));
            (name, Value::present(fields))
        });
        Value::present([
            ("changedSinceFreeze", flag(self.record.has_broken_freeze)),
            ("deployments", Value::mapping(deployments).unless_empty()),
            ("infra", self.record.infra.clone().map(Into::into)),
        ])
    }
}

fn read_record(entry: Node) -> Record {
    Record {
        phase: text(entry, "state").and_then(Phase::parse),
        reason: text(entry, "reason").map(Into::into),
        template: text(entry, "template").map(Into::into),
        output: Box::new(read_output(entry)),
        is_mixed: text(entry, "mixed") == Some("true"),
        other_side: child(entry, "otherSide").map(|other| Box::new(read_output(other))),
    }
}

fn read_output(entry: Node) -> Output {
    let digest = |key| text(entry, key).and_then(Digest::parse);
    let texts = |list: Node| list.items().filter_map(Node::text).map(String::from).collect::<Vec<_>>();
    Output {
        template: text(entry, "scheduledTemplate").map(Into::into),
        seal: digest("approvedObjects"),
        source: digest("approvedSource"),
        encrypted: child(entry, "encryptedFiles").map(texts).unwrap_or_default(),
        after: child(entry, "after").map(texts).unwrap_or_default(),
        uses: children(entry, "uses").map(|field| (field.key.into(), texts(field.value))).collect(),
        hidden: children(entry, "overridden")
            .filter_map(|field| Some((field.key.into(), field.value.text()?.into())))
            .collect(),
    }
}

fn output_fields(output: &Output) -> [(&'static str, Option<Value<'_>>); 7] {
    let uses = output.uses.iter().map(|(field, amounts)| (field, Value::sequence(amounts)));
    [
        ("scheduledTemplate", output.template.as_ref().map(Into::into)),
        ("approvedObjects", digest_value(output.seal)),
        ("approvedSource", digest_value(output.source)),
        ("encryptedFiles", Value::sequence(&output.encrypted).unless_empty()),
        ("after", Value::sequence(&output.after).unless_empty()),
        ("uses", Value::mapping(uses).unless_empty()),
        ("overridden", Value::mapping(&output.hidden).unless_empty()),
    ]
}
