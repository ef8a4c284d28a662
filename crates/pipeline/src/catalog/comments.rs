//! Puts comments beside fields, as `create-setters` and `search-replace` do.

use sdk::{Context, Resource, Result};
use yaml::{Change, Comment, Node, Step, Value};

/// Gives the comment that the scalar or list at this path is to have, without its `#`.
pub type Wanted<'w> = dyn Fn(&[Step], Node) -> yaml::Result<Option<String>> + 'w;

/// Says whether any field is to have a comment. A comment that is there is replaced.
pub fn put(resource: &mut Resource, wanted: &Wanted) -> Result<bool> {
    let original = resource.clone();
    let first = Search::of(&original, wanted)?;
    if (first.found.is_empty() && first.crowded.is_empty()) || original.document().is_json() {
        return Ok(false);
    }
    if original.is_encrypted() {
        *resource = original.refusing_edit();
        return Ok(true);
    }
    for (path, collection) in &first.crowded {
        // A value takes the style of what it replaces, so the brackets go first.
        let emptied = resource.edited(&Change::Set(Value::Literal("null".into())).along(path))?;
        *resource = emptied.edited(&Change::Set(unfolded(*collection)).along(path))?;
    }
    let found = Search::of(resource, wanted)?.found;
    let is_new = |(place, text): &&(Comment, String)| place.text() != text.trim_start_matches('#').trim();
    let edits: Vec<_> =
        found.iter().filter(is_new).map(|(place, text)| (place.clone(), vec![&**text])).collect();
    if !edits.is_empty() {
        *resource = resource.with_edited_document(resource.document().with_comments(edits).on(resource)?)?;
    }
    Ok(true)
}

/// The same data, to be written in block style.
fn unfolded(node: Node<'_>) -> Value<'_> {
    match node {
        _ if node.is_mapping() => {
            Value::mapping(node.entries().map(|entry| (entry.key, unfolded(entry.value))))
        }
        _ if node.is_sequence() => Value::sequence(node.items().map(unfolded)),
        _ => Value::Copy(node),
    }
}

struct Search<'a, 'w> {
    wanted: &'w Wanted<'w>,
    path: Vec<Step<'a>>,
    found: Vec<(Comment<'a>, String)>,
    /// The outermost collections in brackets in which a field lacks a line of its own for its comment.
    crowded: Vec<(Vec<Step<'a>>, Node<'a>)>,
}

impl<'a, 'w> Search<'a, 'w> {
    fn of(resource: &'a Resource, wanted: &'w Wanted<'w>) -> Result<Self> {
        let mut search = Self { wanted, path: Vec::new(), found: Vec::new(), crowded: Vec::new() };
        search.children(resource.root(), None).on(resource)?;
        Ok(search)
    }

    /// `brackets` is the outermost collection in flow style above `node`, with the length of its path.
    fn children(&mut self, node: Node<'a>, brackets: Option<(usize, Node<'a>)>) -> yaml::Result<()> {
        for child in node.commented().filter(|child| child.is_written_here) {
            self.path.push(child.step);
            let text = if child.value.is_mapping() { None } else { (self.wanted)(&self.path, child.value)? };
            match (text, child.beside, brackets) {
                (Some(text), Some(place), _) => self.found.push((place, text)),
                (Some(_), None, Some((length, collection)))
                    if self.crowded.last().is_none_or(|(_, last)| *last != collection) =>
                {
                    self.crowded.push((self.path[..length].to_vec(), collection));
                }
                _ => {}
            }
            let own = child.value.is_in_flow_style().then_some((self.path.len(), child.value));
            self.children(child.value, brackets.or(own)).map_err(|error| error.under(child.step))?;
            self.path.pop();
        }
        Ok(())
    }
}
