//! Where a text stands, in a form that outlives its document, and the edits that are made there.

use std::fmt;

use compact_str::CompactString;
use foldhash::HashMap;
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
    Set(String),
    Remove,
    /// A new item after this one of its list.
    AddText(String),
    AddMapping(Vec<(&'static str, String)>),
}

impl Edit {
    pub(super) fn set(at: Location, text: impl Into<String>) -> Self {
        Self { at, action: Action::Set(text.into()) }
    }

    fn new_item(&self) -> Option<Value<'static>> {
        match &self.action {
            Action::AddText(text) => Some(text.clone().into()),
            Action::AddMapping(entries) => Some(Value::mapping(entries.clone())),
            Action::Set(_) | Action::Remove => None,
        }
    }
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
            Some(Action::Set(new)) => edited.extend([new, &line[line.trim_end().len()..]]),
            _ => edited.push_str(line),
        }
    }
    edited
}

/// What `edits` do to `node`, which their first `depth` turns lead to.
pub fn change<'a>(node: Node<'a>, edits: &[&Edit], depth: usize) -> yaml::Result<Option<Change<'a>>> {
    for edit in edits.iter().filter(|edit| edit.at.0.len() == depth) {
        match &edit.action {
            Action::Set(text) => return Ok(Some(Change::set(text.clone()))),
            Action::Remove => return Ok(Some(Change::Remove)),
            Action::AddText(_) | Action::AddMapping(_) => {}
        }
    }
    let groups = by_turn(edits.iter().copied(), depth);
    if groups.is_empty() {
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
                inserted.extend(own.filter_map(|edit| Some((index + 1, edit.new_item()?))));
            }
        }
        change(child, edits, depth + 1).map_err(|error| error.under(step))
    })?;
    if !inserted.is_empty() {
        let changed = if let Some(Change::Items { changed, .. }) = changed { changed } else { Vec::new() };
        return Ok(Some(Change::Items { changed, inserted }));
    }
    if !node.is_mapping() {
        return Ok(changed);
    }
    let mut entries = if let Some(Change::Entries(entries)) = changed { entries } else { Vec::new() };
    for edit in edits {
        if let ([turn @ Turn::Key(key)], Action::Set(text)) = (&edit.at.0[depth..], &edit.action)
            && seen.insert(turn)
        {
            entries.push((key.to_string().into(), Change::set(text.clone())));
        }
    }
    Ok(Change::any_entries(entries))
}
