//! Where a text stands, in a form that outlives its document, and the edits that are made there.

use std::fmt;

use compact_str::CompactString;
use foldhash::HashMap;
use serde_json::Value as Json;
use yaml::{Change, Document, Embedded, Node, Step, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Turn {
    /// Into a document of the file, or of a string.
    Document(usize),
    Key(CompactString),
    Index(usize),
}

impl From<Step<'_>> for Turn {
    fn from(step: Step) -> Self {
        match step {
            Step::Key(key) => Self::Key(key.into()),
            Step::Index(index) => Self::Index(index),
        }
    }
}

/// From the top of a file. In an env file it is a line's index and then the variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location(pub(crate) Vec<Turn>);

impl Location {
    pub(crate) fn with(&self, steps: &[Step]) -> Self {
        Self(self.0.iter().cloned().chain(steps.iter().map(|&step| step.into())).collect())
    }

    /// The location that these keys lead to from here.
    pub fn below(&self, keys: &[impl AsRef<str>]) -> Self {
        Self(self.0.iter().cloned().chain(keys.iter().map(|key| Turn::Key(key.as_ref().into()))).collect())
    }

    /// One that leads nowhere, and is shown as this text.
    pub fn described(text: &str) -> Self {
        Self(vec![Turn::Document(0), Turn::Key(text.into())])
    }

    /// The place of its document in the file.
    pub fn document(&self) -> Option<usize> {
        if let Some(&Turn::Document(number)) = self.0.first() { Some(number) } else { None }
    }

    /// The node that it leads to, unless it leads into a string.
    pub fn node<'d>(&self, documents: &'d [Document]) -> Option<Node<'d>> {
        let Some(Turn::Document(number)) = self.0.first() else { return None };
        documents.get(*number)?.root().follow(&Vec::from_iter(self.steps()))
    }

    /// Another key of the same mapping.
    pub(super) fn beside(&self, key: &str) -> Self {
        let mut sibling = self.clone();
        sibling.0.pop();
        sibling.0.push(Turn::Key(key.into()));
        sibling
    }

    /// The steps within the outermost document.
    pub(crate) fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.0.iter().skip(1).map_while(|turn| match turn {
            Turn::Document(_) => None,
            Turn::Key(key) => Some(Step::Key(key)),
            Turn::Index(index) => Some(Step::Index(*index)),
        })
    }
}

/// `spec.containers[0].image`, or for embedded text `data.config > worker.image`.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut dot = "";
        for turn in self.0.iter().skip(1) {
            match turn {
                Turn::Document(_) => f.write_str(" > ")?,
                Turn::Key(key) => write!(f, "{dot}{key}")?,
                Turn::Index(index) => write!(f, "[{index}]")?,
            }
            dot = if matches!(turn, Turn::Document(_)) { "" } else { "." };
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub(crate) at: Location,
    pub(crate) action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// The mappings on the way are made if they are missing, as they are for `Append`.
    Put(Json),
    Remove,
    /// A new item after this one of its list.
    AddAfter(Json),
    /// A new item at the end of this list.
    Append(Json),
}

impl Edit {
    pub(super) fn set(at: Location, text: impl Into<String>) -> Self {
        Self { at, action: Action::Put(text.into().into()) }
    }

    /// Sets the value that `keys` lead to from `top`.
    pub fn put(top: &Location, keys: &[impl AsRef<str>], value: Json) -> Self {
        Self { at: top.below(keys), action: Action::Put(value) }
    }

    pub fn append(list: Location, item: Json) -> Self {
        Self { at: list, action: Action::Append(item) }
    }
}

/// The value that edits make where there is none yet, `depth` turns from the top.
fn created(edits: &[&Edit], depth: usize) -> Json {
    let mut whole = Json::Null;
    for edit in edits {
        let mut value = &mut whole;
        for turn in &edit.at.0[depth..] {
            if let Turn::Key(key) = turn {
                if !value.is_object() {
                    *value = Json::Null;
                }
                value = &mut value[key.as_str()];
            }
        }
        match (&edit.action, value) {
            (Action::Put(new), value) => *value = new.clone(),
            (Action::Append(item), Json::Array(items)) => items.push(item.clone()),
            (Action::Append(item), value) => *value = Json::Array(vec![item.clone()]),
            (Action::Remove | Action::AddAfter(_), _) => {}
        }
    }
    whole
}

type ByTurn<'e> = HashMap<&'e Turn, Vec<&'e Edit>>;

fn by_turn<'e>(edits: impl IntoIterator<Item = &'e Edit>, depth: usize) -> ByTurn<'e> {
    let mut groups = ByTurn::default();
    for edit in edits {
        if let Some(turn) = edit.at.0.get(depth) {
            groups.entry(turn).or_default().push(edit);
        }
    }
    groups
}

/// The documents that the edits' places were found in, after those edits.
pub fn edited_documents(documents: &[Document], edits: &[Edit]) -> yaml::Result<Vec<Document>> {
    if documents.is_empty() {
        return Ok(vec![Document::new(&created(&Vec::from_iter(edits), 1).into())?]);
    }
    let groups = by_turn(edits, 0);
    let edited = |(number, document): (usize, &Document)| {
        let edits = groups.get(&Turn::Document(number)).map_or(&[][..], Vec::as_slice);
        change(document.root(), edits, 1)?
            .map_or_else(|| Ok(document.clone()), |change| document.apply(&change))
    };
    documents.iter().enumerate().map(edited).collect()
}

/// The same for an env file.
pub fn edited_lines(text: &str, edits: &[Edit]) -> String {
    let groups = by_turn(edits, 0);
    let mut edited = String::with_capacity(text.len());
    for (index, line) in text.split_inclusive('\n').enumerate() {
        match groups.get(&Turn::Index(index)).map(|edits| &edits[0].action) {
            Some(Action::Put(Json::String(new))) => edited.extend([new, &line[line.trim_end().len()..]]),
            _ => edited.push_str(line),
        }
    }
    edited
}

/// What `edits` do to `node`, which their first `depth` turns lead to.
pub fn change<'a>(node: Node<'a>, edits: &[&Edit], depth: usize) -> yaml::Result<Option<Change<'a>>> {
    for edit in edits.iter().filter(|edit| edit.at.0.len() == depth) {
        match &edit.action {
            Action::Put(value) => return Ok(Some(Change::set(value.clone()))),
            Action::Remove => return Ok(Some(Change::Remove)),
            Action::AddAfter(_) | Action::Append(_) => {}
        }
    }
    let groups = by_turn(edits.iter().copied(), depth);
    let own = edits.iter().filter(|edit| edit.at.0.len() == depth);
    let appended: Vec<_> = own
        .filter_map(|edit| if let Action::Append(item) = &edit.action { Some(item) } else { None })
        .collect();
    if node.is_null() {
        return Ok(match created(edits, depth) {
            Json::Null => None,
            Json::Object(entries) => {
                Some(Change::entries(entries.into_iter().map(|(key, value)| (key, Change::set(value)))))
            }
            value => Some(Change::set(value)),
        });
    }
    if groups.is_empty() && appended.is_empty() {
        return Ok(None);
    }
    if let Some(embedded) = Embedded::in_string(node) {
        let mut numbers = 0..;
        return embedded.edit(|root| {
            let edits = numbers.next().and_then(|number| groups.get(&Turn::Document(number)));
            edits.map_or(Ok(None), |edits| change(root, edits, depth + 1))
        });
    }
    let (mut seen, mut inserted) = (foldhash::HashSet::default(), Vec::new());
    let changed = Change::of_children(node, |step, child| {
        let Some((&turn, edits)) = groups.get_key_value(&Turn::from(step)) else { return Ok(None) };
        match step {
            Step::Key(key) if !seen.insert(turn) => node.refuse_duplicate(key)?,
            Step::Key(_) => {}
            Step::Index(index) => {
                let own = edits.iter().filter(|edit| edit.at.0.len() == depth + 1);
                for edit in own {
                    if let Action::AddAfter(item) = &edit.action {
                        inserted.push((index + 1, Value::from(item.clone())));
                    }
                }
            }
        }
        change(child, edits, depth + 1).map_err(|error| error.under(step))
    })?;
    if !appended.is_empty() && !node.is_sequence() {
        return Err(node.error(format!("expected a list, found {}", node.describe())));
    }
    inserted.extend(appended.into_iter().map(|item| (node.items().count(), item.clone().into())));
    if !inserted.is_empty() {
        let changed = if let Some(Change::Items { changed, .. }) = changed { changed } else { Vec::new() };
        return Ok(Some(Change::Items { changed, inserted }));
    }
    if !node.is_mapping() {
        let lacks_mapping = groups.keys().any(|turn| matches!(turn, Turn::Key(_)));
        let fault = || node.error(format!("expected a mapping, found {}", node.describe()));
        return if lacks_mapping { Err(fault()) } else { Ok(changed) };
    }
    let mut entries = if let Some(Change::Entries(entries)) = changed { entries } else { Vec::new() };
    for edit in edits {
        if let Some(turn @ Turn::Key(key)) = edit.at.0.get(depth)
            && seen.insert(turn)
        {
            let value = created(&groups[turn], depth + 1);
            entries.extend((!value.is_null()).then(|| (key.to_string().into(), Change::set(value))));
        }
    }
    Ok(Change::any_entries(entries))
}
