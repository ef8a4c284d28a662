//! Finds the fields that are marked.

use foldhash::HashMap;
use yaml::{Change, Commented, Embedded, Node, Step};

use crate::Setters;
use crate::pattern::Pattern;

pub const WORD: &str = "kpt-set:";

/// How deep YAML in a string in YAML is followed.
const MOST_EMBEDDED: usize = 8;

/// A scalar or a list.
pub struct Marked<'m> {
    pub node: Node<'m>,
    /// It leads on through a string that holds YAML.
    pub path: &'m [Step<'m>],
    pub pattern: Pattern<'m>,
    /// The strings that hold the field, the outermost first.
    holders: &'m [Node<'m>],
}

impl Marked<'_> {
    /// Its line in the file. Only a `|` block has the lines of the text in it.
    pub fn line(&self) -> usize {
        let outwards = self.holders.iter().rev();
        outwards.fold(self.node.line(), |line, holder| {
            holder.line() + if holder.is_literal_block() { line } else { 0 }
        })
    }
}

type Outcome<'a> = yaml::Result<Option<Change<'a>>>;
type Visit<'v> = dyn FnMut(&Marked) -> Option<Change<'static>> + 'v;

/// Gathers the changes that `visit` gives. A marked field is shown again wherever an alias has it.
pub fn walk<'a>(root: Node<'a>, setters: &Setters, visit: &mut Visit) -> Outcome<'a> {
    Walk { setters, visit, path: Vec::new(), holders: Vec::new(), seen: Vec::new() }.children(root)
}

struct Walk<'w, 'v, 'a> {
    setters: &'w Setters,
    visit: &'w mut Visit<'v>,
    path: Vec<Step<'a>>,
    holders: Vec<Node<'a>>,
    /// The marked nodes so far, with their patterns. An anchor comes before its aliases.
    seen: Vec<(Node<'a>, &'a str)>,
}

impl<'a> Walk<'_, '_, 'a> {
    fn children(&mut self, node: Node<'a>) -> Outcome<'a> {
        let mut written = HashMap::default();
        for child in node.commented() {
            let marker = self.marker_of(&child);
            let earlier = written.insert(child.step, (marker, child.is_written_here));
            if let (Some((other, _)), Step::Key(key)) = (earlier, child.step)
                && marker.or(other).is_some()
            {
                node.refuse_duplicate(key)?;
            }
        }
        Change::of_children(node, |step, child| {
            let marker = match written.get(&step) {
                Some(&(Some(marker), true)) => {
                    self.seen.push((child, marker));
                    Some(marker)
                }
                Some(&(Some(marker), false)) => Some(marker),
                Some((None, true)) => None,
                _ => self.seen.iter().find(|(marked, _)| *marked == child).map(|(_, marker)| *marker),
            };
            self.path.push(step);
            let change = self.field(child, marker);
            self.path.pop();
            change.map_err(|error| error.under(step))
        })
    }

    fn field(&mut self, node: Node<'a>, marker: Option<&'a str>) -> Outcome<'a> {
        if let Some(pattern) = marker.filter(|_| !node.is_mapping()).map(Pattern::parse) {
            // A list that is set whole has no say in its items' own markers.
            let is_set = pattern.names().any(|name| self.setters.values.contains_key(name));
            let change = (self.visit)(&Marked { node, path: &self.path, pattern, holders: &self.holders });
            if is_set {
                return Ok(change);
            }
        }
        if node.is_mapping() || node.is_sequence() { self.children(node) } else { self.within(node) }
    }

    /// Goes on into the YAML that a string holds.
    fn within(&mut self, string: Node<'a>) -> Outcome<'a> {
        let may_have_markers = self.setters.dialect.enters_strings
            && self.holders.len() < MOST_EMBEDDED
            && string.text().is_some_and(|text| text.contains(WORD));
        let Some(embedded) = may_have_markers.then(|| Embedded::in_string(string)).flatten() else {
            return Ok(None);
        };
        let (path, holders) = (self.path.clone(), [&self.holders[..], &[string]].concat());
        let mut inner = Walk { setters: self.setters, visit: self.visit, path, holders, seen: Vec::new() };
        embedded
            .edit(|root| inner.children(root))
            .map_err(|error| string.error(format!("in its text, {error}")))
    }

    fn marker_of(&self, child: &Commented<'a>) -> Option<&'a str> {
        let comment = child.beside.as_ref()?;
        let pattern = comment.text().strip_prefix(WORD)?;
        let is_exact = comment.lines().any(|line| line.starts_with("# kpt-set: "));
        (is_exact || !self.setters.dialect.needs_exact_marker).then(|| pattern.trim())
    }
}
