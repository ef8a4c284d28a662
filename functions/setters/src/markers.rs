//! Finds the fields that are marked.

use foldhash::HashMap;
use yaml::{Change, Commented, Node, Step};

use crate::Setters;
use crate::pattern::Pattern;

pub const WORD: &str = "kpt-set:";

/// A scalar or a list.
pub struct Marked<'w, 'a> {
    pub node: Node<'a>,
    pub path: &'w [Step<'a>],
    pub pattern: Pattern<'a>,
}

type Outcome<'a> = yaml::Result<Option<Change<'a>>>;
type Visit<'v, 'a> = dyn FnMut(&Marked<'_, 'a>) -> Outcome<'a> + 'v;

/// Gathers the changes that `visit` gives. A marked field is shown again wherever an alias has it.
pub fn walk<'a>(root: Node<'a>, setters: &Setters, visit: &mut Visit<'_, 'a>) -> Outcome<'a> {
    Walk { setters, visit, path: Vec::new(), seen: Vec::new() }.children(root)
}

struct Walk<'w, 'a> {
    setters: &'w Setters,
    visit: &'w mut Visit<'w, 'a>,
    path: Vec<Step<'a>>,
    /// The marked nodes so far, with their patterns. An anchor comes before its aliases.
    seen: Vec<(Node<'a>, &'a str)>,
}

impl<'a> Walk<'_, 'a> {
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
            let change = (self.visit)(&Marked { node, path: &self.path, pattern })?;
            if is_set {
                return Ok(change);
            }
        }
        if node.is_mapping() || node.is_sequence() { self.children(node) } else { Ok(None) }
    }

    fn marker_of(&self, child: &Commented<'a>) -> Option<&'a str> {
        let comment = child.beside.as_ref()?;
        let pattern = comment.text().strip_prefix(WORD)?;
        let is_exact = comment.lines().any(|line| line.starts_with("# kpt-set: "));
        (is_exact || !self.setters.dialect.needs_exact_marker).then(|| pattern.trim())
    }
}
