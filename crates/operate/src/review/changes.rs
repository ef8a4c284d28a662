//! Each effect as lines, and what two effects must have in common to be shown as one.

use std::sync::Arc;

use foldhash::HashMap;
use nephio::annotations::DEPLOYMENT;
use sdk::Result;
use serde_json::Value as Json;
use yaml::{Digest, Digester};

use super::{Detail, Effect, Fate, Kind, Object, ObjectChange};
use diff::{Line, Tag};

#[derive(Default)]
pub struct Difference {
    pub lines: Vec<Line>,
    /// Of the paths of the fields that differ. The same line in another place is another change.
    fields: Option<Digest>,
}

/// One effect, with the difference of each of its objects.
pub struct Change<'e> {
    pub effect: &'e Effect,
    pub differences: Vec<Arc<Difference>>,
    /// Of which fields of which kinds change, and in how many lines.
    pub shape: Digest,
    /// Of its shape and its texts.
    pub content: Digest,
}

/// The name of an object, or one of its changed lines.
#[derive(Clone, Copy)]
pub struct Text<'c> {
    pub text: &'c str,
    /// `None` for a name.
    pub line: Option<&'c Line>,
}

impl Text<'_> {
    pub fn is_removed_line(&self) -> bool {
        self.line.is_some_and(|line| line.tag == Tag::Removed)
    }
}

impl<'e> Change<'e> {
    fn new(effect: &'e Effect, differences: Vec<Arc<Difference>>) -> Self {
        let (mut shape, mut content) = (Digester::default(), Digester::default());
        shape.text(["first", "change", "removal"][effect.kind as usize]);
        for (object, difference) in effect.changes.iter().zip(&differences) {
            let kind = object.name.split(' ').next().unwrap_or_default();
            shape.text(kind).text(["+", "~", "-"][object.fate() as usize]);
            content.text(&object.name);
            if let Some(fields) = difference.fields {
                shape.digest(fields);
            }
            for line in difference.lines.iter().filter(|line| line.is_change()) {
                shape.text(if line.tag == Tag::Added { "+" } else { "-" });
                content.text(&line.text);
            }
        }
        let shape = shape.finish();
        Self { effect, differences, shape, content: content.digest(shape).finish() }
    }

    pub fn id(&self) -> &str {
        &self.effect.deployment
    }

    /// Two changes of one shape have as many of these, in the same places.
    pub fn texts(&self) -> Vec<Text<'_>> {
        let mut texts = Vec::new();
        for (object, difference) in self.effect.changes.iter().zip(&self.differences) {
            texts.push(Text { text: &object.name, line: None });
            let changed = difference.lines.iter().filter(|line| line.is_change());
            texts.extend(changed.map(|line| Text { text: &line.text, line: Some(line) }));
        }
        texts
    }
}

/// The same change to the same data is worked out once, however many sites have it.
pub fn of_effects(effects: &[Effect], detail: Detail) -> Result<Vec<Change<'_>>> {
    let has_lines = |effect: &&Effect| detail.is_full || effect.kind == Kind::Change;
    let mut distinct = HashMap::default();
    for object in effects.iter().filter(has_lines).flat_map(|effect| &effect.changes) {
        distinct.entry(object.digests()).or_insert(object);
    }
    let found =
        yaml::parallel::map(distinct, |(digests, object)| Ok((digests, Arc::new(difference(object)?))));
    let known: HashMap<_, _> = found.into_iter().collect::<Result<_>>()?;
    let name_only = Arc::new(Difference::default());
    Ok(yaml::parallel::map(effects, |effect| {
        let difference = |object: &ObjectChange| {
            if has_lines(&effect) { &known[&object.digests()] } else { &name_only }.clone()
        };
        Change::new(effect, effect.changes.iter().map(difference).collect())
    }))
}

fn difference(change: &ObjectChange) -> Result<Difference> {
    let (old, new) = (plain(change.before.as_ref())?, plain(change.after.as_ref())?);
    let mut fields = None;
    if change.fate() == Fate::Changed {
        let mut digester = Digester::default();
        note_fields(&old.1, &new.1, &mut Vec::new(), &mut digester);
        fields = Some(digester.finish());
    }
    Ok(Difference { lines: diff::lines(&old.0, &new.0), fields })
}

/// An object's text and data, without what depends on its file and its owners.
fn plain(object: Option<&Object>) -> Result<(String, Json)> {
    let Some(object) = object else { return Ok(Default::default()) };
    let copy = object.resource.annotated(&[(DEPLOYMENT, None)])?.copy()?;
    let lines = copy.document().text().lines().skip_while(|line| line.trim_end() == "---");
    Ok((lines.flat_map(|line| [line, "\n"]).collect(), copy.root().to_json()))
}

fn note_fields(old: &Json, new: &Json, path: &mut Vec<String>, digester: &mut Digester) {
    let mut descend = |step: String, old: &Json, new: &Json| {
        path.push(step);
        note_fields(old, new, path, digester);
        path.pop();
    };
    match (old, new) {
        (Json::Object(old_fields), Json::Object(new_fields)) => {
            let keys: std::collections::BTreeSet<_> = old_fields.keys().chain(new_fields.keys()).collect();
            for key in keys {
                descend(key.clone(), &old[key], &new[key]);
            }
        }
        (Json::Array(old_items), Json::Array(new_items)) if old_items.len() == new_items.len() => {
            for (index, (old, new)) in old_items.iter().zip(new_items).enumerate() {
                // A container is the same one at whatever place in its list.
                descend(new["name"].as_str().map_or_else(|| index.to_string(), Into::into), old, new);
            }
        }
        _ if old != new => _ = digester.text(&path.join("\n")),
        _ => {}
    }
}
