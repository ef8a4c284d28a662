//! Each effect as lines, and what two effects must have in common to be shown as one.

use std::sync::Arc;

use foldhash::HashMap;
use nephio::annotations::DEPLOYMENT;
use sdk::{Resource, Result};
use serde_json::Value as Json;
use yaml::{Digest, Digester, Document, Node};

use super::{Body, Detail, Effect, Fate, Kind, Object, ObjectChange, files};
use diff::{Line, Tag, VeiledPair};

#[derive(Default)]
pub struct Difference {
    pub lines: Vec<Line>,
    /// Of the paths of the fields that differ. The same line in another place is another change.
    fields: Option<Digest>,
    /// Of what changes besides its lines: its secrets, or all of an object that is only named.
    unseen: Option<Digest>,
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
            // Lines that are left out or hidden may differ too.
            content.digest(Digest::of_all(difference.unseen));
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
pub fn of_effects<'e>(effects: &[&'e Effect], detail: Detail) -> Result<Vec<Change<'e>>> {
    let has_lines = |effect: &Effect| detail.is_full || effect.kind == Kind::Change;
    let mut distinct = HashMap::default();
    for effect in effects {
        for object in &effect.changes {
            distinct.entry((object.digests(), has_lines(effect))).or_insert(object);
        }
    }
    let found = yaml::parallel::map(distinct, |(key, object)| {
        let difference = if key.1 { difference(object, detail)? } else { name_only(object) };
        Ok((key, Arc::new(difference)))
    });
    let known: HashMap<_, _> = found.into_iter().collect::<Result<_>>()?;
    Ok(yaml::parallel::map(effects, |effect| {
        let difference = |object: &ObjectChange| known[&(object.digests(), has_lines(effect))].clone();
        Change::new(effect, effect.changes.iter().map(difference).collect())
    }))
}

/// A new object is like its siblings only if it has the same fields. What goes is known by its name.
fn name_only(change: &ObjectChange) -> Difference {
    let mut fields = Digester::default();
    if let Some(Object { body: Body::Resource(resource), .. }) = &change.after {
        note_keys(resource.root(), &mut fields);
    }
    Difference { lines: Vec::new(), fields: Some(fields.finish()), unseen: change.digests().1 }
}

/// A list of scalars, such as a site's addresses, counts as one value.
fn note_keys(node: Node, digester: &mut Digester) {
    for entry in node.entries() {
        note_keys(entry.value, digester.text(entry.key));
    }
    node.items().for_each(|item| note_keys(item, digester));
}

fn difference(change: &ObjectChange, detail: Detail) -> Result<Difference> {
    let bodies = [&change.before, &change.after].map(|object| object.as_ref().map(|object| &object.body));
    let mut documents = [None, None];
    for (body, document) in bodies.into_iter().zip(&mut documents) {
        match body {
            Some(Body::Resource(resource)) => *document = Some(plain(resource)?),
            Some(Body::File { .. }) => {
                let (lines, unseen) = (files::lines(bodies, detail)?, change.digests().1);
                return Ok(Difference { lines, fields: None, unseen });
            }
            None => {}
        }
    }
    let [old, new] = documents.each_ref().map(Option::as_ref);
    let mut fields = None;
    if let (Some(old), Some(new), Fate::Changed) = (old, new, change.fate()) {
        let mut digester = Digester::default();
        note_fields(&old.root().to_json(), &new.root().to_json(), &mut Vec::new(), &mut digester);
        fields = Some(digester.finish());
    }
    let veiled = if detail.shows_secrets { None } else { VeiledPair::of(old, new)? };
    let (unseen, [old, new]) = match veiled {
        Some(veiled) => (Some(veiled.secrets), veiled.texts),
        None => (None, [old, new].map(text_of)),
    };
    Ok(Difference { lines: diff::lines(&old, &new), fields, unseen })
}

/// An object without what depends on its file and its owners.
fn plain(resource: &Resource) -> Result<Document> {
    Ok(resource.annotated(&[(DEPLOYMENT, None)])?.copy()?.document().clone())
}

fn text_of(document: Option<&Document>) -> String {
    let lines = document.map_or("", Document::text).lines().skip_while(|line| line.trim_end() == "---");
    lines.filter(|line| !sdk::secrets::is_mark(line)).flat_map(|line| [line, "\n"]).collect()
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
