//! The one walker: visits a resource's fields and tells which of them are selected.

use foldhash::HashSet;
use serde_json::Value as Json;

use super::Purpose;
use super::json_path::{self, Matches};
use super::path::{self, Path, PathForm, Segment};
use crate::krm::{Finding, Resource};
use crate::yaml::{self, Change, FieldPath, Mentions, Node, Step};

/// What a resourceSelector says about one kind.
pub struct Fields {
    pub(super) purpose: Purpose,
    pub(super) allowed: Vec<Path>,
    pub(super) denied: Vec<Path>,
}

/// A field that is not denied.
pub struct Field<'w, 'a> {
    pub path: &'w [Step<'a>],
    /// `None` for a labels mapping that does not exist yet.
    pub node: Option<Node<'a>>,
    /// The collections above it, from the root down.
    pub ancestors: &'w [Node<'a>],
    /// The field that was visited before it in its list or mapping.
    pub previous: Option<Node<'a>>,
    pub is_selected: bool,
}

impl Field<'_, '_> {
    /// A warning that points at this field of `resource`.
    pub fn warning(&self, message: String, resource: &Resource) -> Finding {
        let nearest = self.node.or(self.ancestors.last().copied()).unwrap_or(resource.root());
        Finding::warning(message).or_at(FieldPath(self.path), nearest).on(resource)
    }
}

type Outcome<'a> = yaml::Result<Option<Change<'a>>>;

impl Fields {
    pub fn is_empty(&self) -> bool {
        self.allowed.is_empty()
    }

    pub fn allowed_paths(&self) -> impl Iterator<Item = &str> {
        self.allowed.iter().map(|path| path.text.as_str())
    }

    /// Gathers the changes that `visit` gives. For labels it sees the selected mappings. For
    /// images it also sees unselected fields, so that it can warn of what it may not change.
    pub fn edit<'a>(
        &'a self,
        root: Node<'a>,
        visit: impl FnMut(&Field<'_, 'a>) -> Outcome<'a>,
    ) -> Outcome<'a> {
        let is_everywhere = |path: &Path| matches!(path.form, PathForm::Everywhere);
        if self.denied.iter().any(is_everywhere) {
            return Ok(None);
        }
        let paths = || {
            self.allowed.iter().map(|path| (path, false)).chain(self.denied.iter().map(|path| (path, true)))
        };
        let json = paths().any(|(path, _)| matches!(path.form, PathForm::Json(_))).then(|| root.to_json());
        let mut walk = Walk {
            purpose: self.purpose,
            is_everywhere: self.allowed.iter().any(is_everywhere),
            mentions: Mentions::of(root, self.purpose.keyword()),
            path: Vec::with_capacity(16),
            ancestors: Vec::with_capacity(16),
            previous: None,
            selected_keys: HashSet::default(),
            trails: Vec::new(),
            json_matches: Vec::new(),
            json_parents: Vec::new(),
            visit,
        };
        for (path, denies) in paths() {
            match (&path.form, &json) {
                (PathForm::Dotted(segments), _) => walk.trails.push(Trail { rest: segments, denies }),
                (PathForm::Json(path), Some(json)) => {
                    walk.json_matches.push((path.select(json).map_err(yaml::Error::new)?, denies));
                    if self.purpose == Purpose::Labels {
                        let parents = path.select_parents(json).map_err(yaml::Error::new)?;
                        walk.json_parents.extend(parents.map(|(matches, key)| (matches, key, denies)));
                    }
                }
                _ => {}
            }
        }
        walk.children(root, json.as_ref(), 0, false)
    }
}

/// Whether a path leads to a selector.
pub fn is_selector(path: &[Step]) -> bool {
    matches!(path.last(), Some(Step::Key(key)) if matches!(*key, "selector" | "matchLabels") || key.ends_with("Selector"))
}

/// Whether a path leads to labels or a selector, where a key called `image` holds no image.
pub fn holds_labels(path: &[Step]) -> bool {
    path.last() == Some(&Step::Key("labels")) || is_selector(path)
}

/// In any letter case.
pub fn contains_word(text: &str, word: &str) -> bool {
    text.as_bytes().windows(word.len()).any(|window| window.eq_ignore_ascii_case(word.as_bytes()))
}

/// A dotted path, as far as it has been followed.
#[derive(Clone, Copy)]
struct Trail<'a> {
    rest: &'a [Segment],
    denies: bool,
}

struct Walk<'a, V> {
    purpose: Purpose,
    is_everywhere: bool,
    /// Of the purpose's keyword. `.*` and the warnings find nothing in a branch without it.
    mentions: Mentions,
    path: Vec<Step<'a>>,
    ancestors: Vec<Node<'a>>,
    previous: Option<Node<'a>>,
    /// Those of the current mapping, so that a duplicate is refused whichever of the two would change.
    selected_keys: HashSet<&'a str>,
    /// A stack: each level's trails follow those of its parent.
    trails: Vec<Trail<'a>>,
    /// Each with whether it denies.
    json_matches: Vec<(Matches, bool)>,
    json_parents: Vec<(Matches, &'a str, bool)>,
    visit: V,
}

impl<'a, V: FnMut(&Field<'_, 'a>) -> Outcome<'a>> Walk<'a, V> {
    /// `trails[first_trail..]` lead into `node`, of which `json` is the twin.
    fn children(
        &mut self,
        node: Node<'a>,
        json: Option<&Json>,
        first_trail: usize,
        is_selected_list: bool,
    ) -> Outcome<'a> {
        self.ancestors.push(node);
        let outer_keys = std::mem::take(&mut self.selected_keys);
        let mut previous = None;
        let mut change = Change::of_children(node, |step, child| {
            self.previous = previous.replace(child);
            let twin = json.and_then(|json| match step {
                Step::Key(key) => json.get(key),
                Step::Index(index) => json.get(index),
            });
            self.field(step, Some(child), twin, first_trail, is_selected_list)
        })?;
        if self.purpose == Purpose::Labels && node.is_mapping() {
            for key in self.creatable_keys(json, first_trail) {
                let Some(created) = node.get(key)?.map_or_else(
                    || self.field(Step::Key(key), None, None, first_trail, true),
                    |_| Ok(None),
                )?
                else {
                    continue;
                };
                match &mut change {
                    Some(Change::Entries(changes)) => changes.push((key.into(), created)),
                    _ => change = Some(created.at(&[key])),
                }
            }
        }
        self.selected_keys = outer_keys;
        self.ancestors.pop();
        Ok(change)
    }

    /// The keys of the labels mappings that paths name directly below the current mapping.
    fn creatable_keys(&self, json: Option<&Json>, first_trail: usize) -> Vec<&'a str> {
        let everywhere =
            (self.is_everywhere && self.path.last() == Some(&Step::Key("metadata"))).then_some("labels");
        let dotted = self.trails[first_trail..].iter().filter_map(|trail| match trail.rest {
            [Segment::Name(key)] if !trail.denies => Some(key.as_str()),
            _ => None,
        });
        let here = |denying: bool| {
            let holds =
                move |matches: &Matches| json.is_some_and(|json| matches.contains(&json_path::address(json)));
            self.json_parents
                .iter()
                .filter(move |(matches, _, denies)| *denies == denying && holds(matches))
                .map(|parent| parent.1)
        };
        let mut keys: Vec<_> = everywhere.into_iter().chain(dotted).chain(here(false)).collect();
        keys.sort_unstable();
        keys.dedup();
        keys.retain(|key| here(true).all(|denied| denied != *key));
        keys
    }

    fn field(
        &mut self,
        step: Step<'a>,
        node: Option<Node<'a>>,
        json: Option<&Json>,
        first_trail: usize,
        mut is_selected: bool,
    ) -> Outcome<'a> {
        let own_trails = self.trails.len();
        let mut is_denied = false;
        let mut arrive = |denies: bool| *(if denies { &mut is_denied } else { &mut is_selected }) = true;
        for index in first_trail..own_trails {
            let trail = self.trails[index];
            match path::follow(trail.rest, step) {
                Some([]) => arrive(trail.denies),
                Some(rest) => self.trails.push(Trail { rest, ..trail }),
                None => {}
            }
        }
        if let Some(address) = json.map(json_path::address) {
            self.json_matches
                .iter()
                .filter(|(matches, _)| matches.contains(&address))
                .for_each(|(_, denies)| arrive(*denies));
        }
        is_selected |= self.is_everywhere
            && match self.purpose {
                Purpose::Images => step == Step::Key("image") && !holds_labels(&self.path),
                Purpose::Labels => {
                    step == Step::Key("labels") && self.path.last() == Some(&Step::Key("metadata"))
                }
            };
        if let (Step::Key(key), Some(parent), Purpose::Images) = (step, self.ancestors.last(), self.purpose)
            && is_selected
            && !is_denied
            && !self.selected_keys.insert(key)
        {
            parent.get(key)?;
        }

        self.path.push(step);
        let change = if is_denied { Ok(None) } else { self.enter(node, json, own_trails, is_selected) };
        self.path.pop();
        self.trails.truncate(own_trails);
        change.map_err(|error| error.under(step))
    }

    fn enter(
        &mut self,
        node: Option<Node<'a>>,
        json: Option<&Json>,
        first_trail: usize,
        is_selected: bool,
    ) -> Outcome<'a> {
        let is_list = node.is_some_and(Node::is_sequence);
        let is_shown = if self.purpose == Purpose::Images { !is_list } else { is_selected };
        if is_shown {
            let change = (self.visit)(&Field {
                path: &self.path,
                node,
                ancestors: &self.ancestors,
                previous: self.previous,
                is_selected,
            })?;
            if change.is_some() || self.purpose == Purpose::Labels {
                return Ok(change);
            }
        }
        let is_named =
            || matches!(self.path.last(), Some(Step::Key(key)) if contains_word(key, self.purpose.keyword()));
        let leads_on = |node: Node| {
            let may_find = self.purpose == Purpose::Images || self.is_everywhere;
            is_selected
                || json.is_some()
                || self.trails.len() > first_trail
                || (may_find && (self.mentions.may_be_in(node) || is_named()))
        };
        match node.filter(|&node| (is_list || node.is_mapping()) && leads_on(node)) {
            Some(collection) => self.children(collection, json, first_trail, is_selected && is_list),
            None => Ok(None),
        }
    }
}
