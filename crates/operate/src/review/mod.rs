//! What would change on the clusters, with the deployments that change alike shown together.
//!
//! `forecast` finds each deployment's [`Effect`]. `changes` turns those into lines,
//! `groups` gathers the alike ones, and `values` takes a site's own values out of a group's lines.

mod changes;
mod forecast;
mod groups;
mod values;

use sdk::Resource;
use serde::Serialize;
use yaml::Digest;

pub use self::forecast::Forecast;
pub use self::groups::group;
use diff::Line;
use fleet::standing::Phase;

#[derive(Serialize)]
pub struct Review {
    /// The rarest first.
    pub groups: Vec<Group>,
    pub blocked: Vec<Blocked>,
    pub overridden: Vec<Overridden>,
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
    pub deployments: Vec<String>,
    /// Those of the first deployment. There are none if an approval would change no object.
    #[serde(rename = "diff", serialize_with = "as_text")]
    pub objects: Vec<ObjectDiff>,
    pub kind: Kind,
    /// Where the objects have the placeholders `‹1›`, `‹2›` and so on. The rarest row is first.
    pub values: Vec<ValueRow>,
    pub awaiting_approval: Vec<String>,
    /// The command that approves those, quoted for the shell.
    pub approve: Option<String>,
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
    pub deployments: Vec<String>,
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
    /// By name.
    pub changes: Vec<ObjectChange>,
}

/// `None` where the object does not exist.
pub struct ObjectChange {
    name: String,
    before: Option<Object>,
    after: Option<Object>,
}

#[derive(Clone)]
struct Object {
    resource: Resource,
    /// Of its data, without the annotation that names its owners.
    digest: Digest,
}

impl Object {
    fn of(resource: &Resource) -> Self {
        let digest = resource.digest_without(|key| key == nephio::annotations::DEPLOYMENT);
        Self { resource: resource.clone(), digest }
    }
}

impl ObjectChange {
    /// `None` if the two have the same data.
    pub(crate) fn between(before: Option<&Resource>, after: Option<&Resource>) -> Option<Self> {
        let name = after.or(before)?.identity().to_string();
        let change = Self { name, before: before.map(Object::of), after: after.map(Object::of) };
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
