//! The JSON in the page. `page/data.d.ts` describes the same types to the script.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::changes::Group;
use super::table::{Pattern, Row, Table};
use fleet::standing::Phase;
use operate::Rollout;
use operate::review::{Blocked, Overridden};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Data<'a> {
    pub name: &'a str,
    pub kweave: &'static str,
    #[serde(flatten)]
    pub source: Source,
    /// In version order, and then those that only deployments still name.
    pub templates: Table<Template>,
    pub topologies: Vec<&'a str>,
    pub placements: Table<Placement>,
    pub facts: Table<Fact>,
    pub reaches: Table<Reach>,
    /// Reaches that hold for every site that lists no other for their Placement.
    pub usual_misses: Vec<Row>,
    pub standings: Table<Standing>,
    pub infra: Table<Infra>,
    pub traits: Table<Traits>,
    pub events: Table<Event>,
    pub readings: Table<Live<Pattern>>,
    /// For each deployment that `kweave live` has read: its place in `deployments`, and its reading.
    pub live: Vec<(Row, Row)>,
    pub sites: Vec<Site<'a>>,
    pub deployments: Vec<Deployment<'a>>,
    pub rollouts: Vec<Progress>,
    pub groups: Vec<Group<'a>>,
    pub blocked: &'a [Blocked],
    pub overridden: &'a [Overridden],
    pub already_waiting: usize,
    pub already_pending: usize,
    /// The files that override a deployment's objects, by its ID.
    pub overrides: BTreeMap<&'a str, Vec<&'a str>>,
}

/// Where the fleet stands in Git.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub commit: Option<Commit>,
    /// The revision that the review compares with.
    pub since: Option<String>,
    /// `kweave render` or `kweave ship`, with the options that this fleet needs.
    pub write_command: String,
    /// With a shipped branch: its last changes, newest first, each with the ID of its site.
    #[serde(skip)]
    pub history: Vec<(String, Event)>,
    /// By the deployment's ID.
    #[serde(skip)]
    pub live: BTreeMap<String, Live>,
}

/// What `kweave live` last found out about a deployment. In the page, its reason is a `Pattern`.
#[derive(PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Live<Reason = String> {
    pub health: String,
    pub reason: Reason,
    /// In RFC 3339.
    pub time: String,
    /// Whether the deployment's output has changed since.
    pub is_outdated: bool,
    /// The first of the `object_count` objects that are not healthy.
    pub objects: Vec<LiveObject>,
    pub object_count: usize,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LiveObject {
    pub name: String,
    pub reason: String,
    /// The first of the `field_count` drifted fields, each with its shipped value and the cluster's.
    pub fields: Vec<(String, String, String)>,
    pub field_count: usize,
}

/// One entry of `kweave log`, without its site, so that the sites of one ship share it.
#[derive(PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// That of the deployment.
    pub name: String,
    /// In RFC 3339.
    pub time: String,
    pub change: &'static str,
    pub source: Option<String>,
    pub template: Option<String>,
    pub images: Vec<String>,
    pub approved_by: Option<String>,
    pub reason: Option<String>,
}

#[derive(Serialize)]
pub struct Commit {
    pub id: String,
    pub date: String,
    pub subject: String,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Template {
    pub id: String,
    pub exists: bool,
}

/// One Template of one Placement.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Placement {
    /// The directory of its topology or deployment.
    pub parent: String,
    pub topology: Option<String>,
    pub name: String,
    pub template: String,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fact {
    pub key: String,
    pub value: String,
    pub origin: Pattern,
    pub is_out_of_band: bool,
}

/// Whether a Placement reaches a site, and why.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Reach {
    pub placement: Row,
    pub sites: Vec<Choice>,
    pub waits: bool,
    pub placed: Option<Placed>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Placed {
    pub id: Pattern,
    pub template: Row,
    pub waves: Vec<Choice>,
    pub merges: Vec<String>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Choice {
    pub by: String,
    pub matches: bool,
    pub terms: Vec<Term>,
    pub note: Option<String>,
}

/// The site's value is among its facts.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Term {
    pub text: String,
    pub key: String,
    pub holds: bool,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Standing {
    pub state: Phase,
    pub reason: Option<Pattern>,
    pub next: Option<&'static str>,
    pub command: Option<Pattern>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Infra {
    /// The name of the deployment that needs it. `None` for an offer.
    pub deployment: Option<String>,
    pub kind: String,
    pub name: String,
    /// The fields of its spec.
    pub fields: Vec<(String, String)>,
}

#[derive(Default, Serialize)]
pub struct Site<'a> {
    pub id: &'a str,
    /// False for the place of deployments that have no site, or whose site is gone.
    pub exists: bool,
    /// The reason, which may be empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frozen: Option<String>,
    pub facts: Vec<Row>,
    pub reaches: Vec<Row>,
    pub infra: Vec<Row>,
    /// Newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Row>,
}

/// What a deployment can be searched and selected by, besides its site.
#[derive(Default, PartialEq, Eq, Hash, Serialize)]
pub struct Traits {
    /// Those that it has, and those that it would get.
    pub images: BTreeSet<String>,
    /// Its own and its template's.
    pub metadata: Vec<(String, String)>,
}

/// Its ID, site, template, the template of its output, its standing and its traits. As an array it
/// takes half the room.
pub type Deployment<'a> = (&'a str, Row, Option<Row>, Option<Row>, Row, Row);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub is_under_way: bool,
    #[serde(flatten)]
    pub rollout: Rollout,
    /// One for each version.
    pub templates: Vec<Row>,
}
