//! What would change on the clusters, with the deployments that change alike shown together.
//!
//! `effects` compares `clusters/` at two times, and `forecast` says which times those are. `changes`
//! turns each deployment's [`Effect`] into lines, and `groups` gathers the alike ones. `values` takes a
//! site's own values out of a group's lines, and `context` the lines that are not true of all.

mod changes;
mod context;
mod effects;
mod files;
mod forecast;
mod groups;
mod obstacles;
mod values;

use sdk::Resource;
use serde::Serialize;
use yaml::{Digest, Digester};

pub use self::files::OtherFile;
pub use self::forecast::{Forecast, Prospect};
pub use self::groups::{change_id, group};
use diff::Line;
use fleet::standing::Phase;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    /// What ships comes before what waits, and in each part the rarest first.
    pub groups: Vec<Group>,
    pub blocked: Vec<Blocked>,
    pub overridden: Vec<Overridden>,
    /// How many deployments waited for approval at the earlier revision, with the very same change.
    pub already_waiting: usize,
    /// How many the next render or ship would have changed then, in the very same way.
    pub already_pending: usize,
}

/// How far a change has come on its way to `clusters/`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// It is there, and was not at the earlier revision.
    Written,
    /// The next render or ship writes it.
    Pending,
    /// It needs an approval first.
    Waiting,
}

/// As the fields `effect` and `written`.
impl Serialize for Stage {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields {
            effect: &'static str,
            written: bool,
        }
        let effect = if *self == Self::Waiting { "waits" } else { "ships" };
        Fields { effect, written: *self == Self::Written }.serialize(serializer)
    }
}

/// What a review shows besides the usual.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    pub shows_secrets: bool,
    /// The text of a first or removed deployment's objects, and not only their names.
    pub is_full: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    First,
    Change,
    Removal,
}

/// Deployments whose changes are the same, but for their sites' values.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    /// A digest of its members and of what happens to their objects.
    pub change: String,
    #[serde(flatten)]
    pub stage: Stage,
    pub deployments: Vec<String>,
    /// Those of the first deployment. There are none if an approval would change no object.
    #[serde(rename = "diff", serialize_with = "as_text")]
    pub objects: Vec<ObjectDiff>,
    pub kind: Kind,
    /// Where the objects have the placeholders `‹1›`, `‹2›` and so on. The rarest row is first.
    pub values: Vec<ValueRow>,
    pub awaiting_approval: Vec<String>,
    /// The command that approves those, quoted for the shell. Whoever knows the command line sets it.
    pub approve: Option<String>,
    #[serde(skip)]
    pub extent: Extent,
}

/// How a group relates to the one that a review of the whole fleet has.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// Only the members that were asked for.
    Chosen,
    /// Of those, only the ones that did not wait for the same at the earlier revision.
    New,
    /// Only some, because the details that were asked for cannot be shown as one.
    Part,
}

pub struct ObjectDiff {
    /// Such as `Deployment.apps shop/web`.
    pub name: String,
    pub fate: Fate,
    /// Empty where only its name is listed.
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fate {
    Added,
    Changed,
    Removed,
}

#[derive(Serialize)]
pub struct ValueRow {
    pub deployments: Vec<String>,
    /// One for each placeholder.
    pub values: Vec<String>,
}

/// Deployments that would keep their output, or not follow their inputs, for one reason.
#[derive(Serialize)]
pub struct Blocked {
    pub state: Phase,
    pub reason: String,
    pub output: Outcome,
    pub deployments: Vec<String>,
}

/// What becomes of a blocked deployment's objects in `clusters/`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Kept,
    /// It has none, and gets none.
    None,
    /// They change as one of the groups shows, but not as its inputs say.
    Changed,
}

/// A field that a template changes to no effect, because an override of these deployments sets it.
#[derive(Serialize)]
pub struct Overridden {
    /// Such as `Deployment.apps shop/web: spec.replicas`.
    pub field: String,
    pub deployments: Vec<String>,
}

/// What happens to one deployment's objects.
pub struct Effect {
    pub deployment: String,
    pub kind: Kind,
    pub awaits_approval: bool,
    /// Whether a person or a merge has had a hand in its output.
    pub is_by_hand: bool,
    /// The data that an approval is of, where it changes no object.
    pub data: Option<Digest>,
    /// By name.
    pub changes: Vec<ObjectChange>,
}

impl Effect {
    pub fn new(deployment: &str, kind: Kind, changes: Vec<ObjectChange>) -> Self {
        Self {
            deployment: deployment.into(),
            kind,
            awaits_approval: false,
            is_by_hand: false,
            data: None,
            changes,
        }
    }

    fn digest(&self) -> Digest {
        let mut digester = Digester::default();
        digester.text(&self.deployment).digest(Digest::of_all(self.data));
        for change in &self.changes {
            let (before, after) = change.digests();
            digester.text(&change.name).digest(Digest::of_all(before)).digest(Digest::of_all(after));
        }
        digester.finish()
    }
}

/// `None` where the object does not exist.
pub struct ObjectChange {
    name: String,
    before: Option<Object>,
    after: Option<Object>,
}

#[derive(Clone)]
struct Object {
    body: Body,
    /// Of its data, without the annotation that names its owners.
    digest: Digest,
}

#[derive(Clone)]
enum Body {
    Resource(Resource),
    /// A file that kweave does not read. All of it is secret if a `secretGenerator` lists it.
    File {
        bytes: Vec<u8>,
        is_secret: bool,
    },
}

impl Object {
    fn of(resource: &Resource) -> Self {
        Self { body: Body::Resource(resource.clone()), digest: fleet::objects::digest_of_output(resource) }
    }
}

impl ObjectChange {
    /// `None` if the two have the same data.
    pub(crate) fn between(before: Option<&Resource>, after: Option<&Resource>) -> Option<Self> {
        let name = after.or(before)?.identity().to_string();
        // Hints are kweave's own, and no approval is about them.
        let without_hints = |object| Object::of(&fleet::hints::without(object));
        let change = Self { name, before: before.map(without_hints), after: after.map(without_hints) };
        let (before, after) = change.digests();
        (before != after).then_some(change)
    }

    fn digests(&self) -> (Option<Digest>, Option<Digest>) {
        let digest = |object: &Option<Object>| object.as_ref().map(|object| object.digest);
        (digest(&self.before), digest(&self.after))
    }

    fn fate(&self) -> Fate {
        match (&self.before, &self.after) {
            (None, _) => Fate::Added,
            (_, None) => Fate::Removed,
            _ => Fate::Changed,
        }
    }
}

impl ObjectDiff {
    /// The lines above its own: a unified diff's two, or one that only names it.
    pub fn heading(&self) -> String {
        let name = &self.name;
        match (self.fate, self.lines.is_empty()) {
            (Fate::Added, true) => format!("+ {name}"),
            (Fate::Removed, true) => format!("- {name}"),
            (Fate::Added, false) => format!("--- /dev/null\n+++ b/{name}"),
            (Fate::Removed, false) => format!("--- a/{name}\n+++ /dev/null"),
            (Fate::Changed, _) => format!("--- a/{name}\n+++ b/{name}"),
        }
    }
}

pub fn diff_text(objects: &[ObjectDiff]) -> String {
    let mut text = String::new();
    for object in objects {
        text += &format!("{}\n", object.heading());
        text.extend(object.lines.iter().map(|line| format!("{line}\n")));
    }
    text
}

fn as_text<S: serde::Serializer>(objects: &[ObjectDiff], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&diff_text(objects))
}

/// What stands in a group's lines for the value in this column, from 0.
pub fn placeholder(column: usize) -> String {
    format!("‹{}›", column + 1)
}
