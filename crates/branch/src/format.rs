//! Version 3 of the stored format: the files in `records/`. `docs/shipped-format.md` describes each.

use std::collections::BTreeMap;

use fleet::record::{Hidden, Output, Uses};
use sdk::{Finding, Result};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use yaml::{Digest, Document, Stream};

pub const VERSION: usize = 3;
pub const DIRECTORY: &str = "records";
pub const FLEET_FILE: &str = "records/fleet.yaml";
pub const INDEX_DIRECTORY: &str = "records/index";
pub const SITES_DIRECTORY: &str = "records/sites";
pub const PROVISIONED_DIRECTORY: &str = "records/provisioned";

pub fn site_file(site: &str) -> String {
    format!("{SITES_DIRECTORY}/{site}.yaml")
}

/// The name of the file of the index that lists a site. There are 256.
pub fn shard_of(site: &str) -> String {
    format!("{}.yaml", Digest::of_text(site).short(2))
}

/// A digest, as it is written.
#[derive(Clone, Copy, PartialEq)]
pub struct Hex(pub Digest);

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FleetRecord {
    pub format_version: usize,
    /// How many sites the index lists, so that a lost part of it is noticed.
    pub sites: usize,
    /// See [`Fleet::choices`](fleet::Fleet::choices).
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub choices: BTreeMap<String, String>,
}

/// By the site's ID.
pub type Shard = BTreeMap<String, IndexEntry>;

/// What a run must know of a site before it decides to read anything else of it.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct IndexEntry {
    /// The digest of all that the site was worked out from. Without one, it is always worked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Hex>,
    /// How many deployments it had then, and how many of those waited.
    pub deployments: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub waiting: usize,
    /// The IDs of its deployments that hold Placements.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SiteRecord {
    /// By name. One that was removed stays, without an output, so that its revisions never repeat.
    pub deployments: BTreeMap<String, DeploymentRecord>,
    /// The digest of the rollback that has been carried out, while its Freeze stands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored: Option<Hex>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeploymentRecord {
    /// See [`SiteState::revisions`](fleet::SiteState::revisions).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Hex>,
    #[serde(skip_serializing_if = "is_default")]
    pub last_change: Cause,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<OutputRecord>,
}

/// Who let a change happen, and why. It is empty where approval is automatic.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cause {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The commit that a rollback took the output from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restored_from: Option<String>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OutputRecord {
    /// The Placement that made the deployment. `None` if a person wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<String>,
    /// `Manual` or `Auto`, if its own resources set its policy. Its removal follows that too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approve: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_objects: Option<Hex>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub encrypted_files: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub uses: Uses,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub overridden: Hidden,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl OutputRecord {
    pub fn to_output(&self) -> Output {
        Output {
            template: self.template.clone(),
            seal: self.approved_objects.map(|seal| seal.0),
            encrypted: self.encrypted_files.clone(),
            uses: self.uses.clone(),
            after: self.after.clone(),
            hidden: self.overridden.clone(),
            ..Output::default()
        }
    }

    pub fn set_output(&mut self, output: &Output) {
        (self.template, self.approved_objects) = (output.template.clone(), output.seal.map(Hex));
        (self.encrypted_files, self.uses, self.overridden) =
            (output.encrypted.clone(), output.uses.clone(), output.hidden.clone());
        self.after = output.after.clone();
    }
}

impl Serialize for Hex {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Hex {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Digest::parse(&text).map(Self).ok_or_else(|| D::Error::custom(format!("{text:?} is not a digest")))
    }
}

pub fn encode(record: &impl Serialize) -> Result<Vec<u8>> {
    let data = serde_json::to_value(record).map_err(|error| error.to_string())?;
    Ok(Document::new(&data.into())?.text().into())
}

/// A field that this version does not know is an error too.
pub fn decode<T: DeserializeOwned>(bytes: Vec<u8>) -> Result<T> {
    Ok(yaml::deserialize(document(bytes)?.root())?)
}

/// The version is looked at first, since a newer one may have other fields.
pub fn decode_fleet(bytes: Vec<u8>) -> Result<FleetRecord> {
    refuse_newer(bytes.clone())?;
    let record: FleetRecord = decode(bytes)?;
    if record.format_version == VERSION {
        Ok(record)
    } else {
        Err(Finding::error(format!("its formatVersion should be {VERSION}")))
    }
}

pub fn refuse_newer(bytes: Vec<u8>) -> Result<()> {
    match document(bytes).ok().and_then(|document| document.root().field::<usize>("formatVersion").ok()?) {
        Some(version) if version > VERSION => Err(Finding::error(format!(
            "it is of version {version} of the format, and this kweave reads version {VERSION}; install a newer kweave"
        ))),
        _ => Ok(()),
    }
}

fn document(bytes: Vec<u8>) -> Result<Document> {
    let mut documents = Stream::parse(bytes).map_err(|mut errors| errors.remove(0))?.documents;
    match documents.pop() {
        Some(document) if documents.is_empty() && document.root().is_mapping() => Ok(document),
        _ => Err(Finding::error("it is not one YAML mapping")),
    }
}
