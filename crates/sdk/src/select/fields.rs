//! The one walker: visits a resource's fields and tells which of them are selected.

use serde_json::Value as Json;
use yaml::{Change, FieldPath, Mentions, Node, Step, Word};

use super::json_path::{self, Matches};
use super::path::{self, Path, PathForm, Segment};
use super::rules::SCHEMA_KEYS;
use super::{FieldRules, Target, contains_word};
use crate::krm::{Context, Finding, Resource};

/// What a resourceSelector says about one kind.
pub struct Fields {
    rules: &'static FieldRules,
    /// The first key that `.*` looks for.
    word: Word,
    allowed: Vec<Path>,
    denied: Vec<Path>,
}

/// A field that is not denied.
pub struct Field<'w, 'a> {
    pub path: &'w [Step<'a>],
    /// `None` for a mapping that does not exist yet.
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

type Visit<'v, 'a> = &'v mut dyn FnMut(&Field<'_, 'a>) -> Outcome<'a>;

impl Fields {
    pub(super) fn new(rules: &'static FieldRules, allowed: Vec<Path>, denied: Vec<Path>) -> Self {
        Self { rules, word: Word::new(rules.everywhere[0]), allowed, denied }
    }

    pub fn is_empty(&self) -> bool {
        self.allowed.is_empty()
    }

    pub fn allowed_paths(&self) -> impl Iterator<Item = &str> {
        self.allowed.iter().map(|path| path.text.as_str())
    }

    /// The resource with the changes that `visit` gives, if it gives any.
    pub fn edit<'a>(
        &'a self,
        resource: &'a Resource,
        visit: impl FnMut(&Field<'_, 'a>) -> Outcome<'a>,
    ) -> crate::Result<Option<Resource>> {
        self.change(resource.root(), visit).on(resource)?.map(|change| resource.edited(&change)).transpose()
    }

    /// Gathers the changes that `visit` gives for the fields that the rules' [`Target`] shows.
    pub fn change<'a>(
        &'a self,
        root: Node<'a>,
        mut visit: impl FnMut(&Field<'_, 'a>) -> Outcome<'a>,
    ) -> Outcome<'a> {
        self.walk(root, &mut visit)
    }

    fn walk<'a>(&'a self, root: Node<'a>, visit: Visit<'_, 'a>) -> Outcome<'a> {
        let is_everywhere = |path: &Path| matches!(path.form, PathForm::Everywhere);
        let shows_nothing = self.is_empty() && self.rules.target == Target::Mapping;
        if shows_nothing || self.denied.iter().any(is_everywhere) {
            return Ok(None);
        }
        let paths = || {
            self.allowed.iter().map(|path| (path, false)).chain(self.denied.iter().map(|path| (path, true)))
        };
        let mentions = Mentions::of(root, self.word);
        if !mentions.may_be_in(root) && self.allowed.iter().all(is_everywhere) {
            return Ok(None);
        }
        let json = paths().any(|(path, _)| matches!(path.form, PathForm::Json(_))).then(|| root.to_json());
        let mut walk = Walk {
            rules: self.rules,
            is_in_schema: false,
            is_everywhere: self.allowed.iter().any(is_everywhere),
            mentions,
            path: Vec::with_capacity(16),
            ancestors: Vec::with_capacity(16),
            previous: None,
            selected_keys: Vec::new(),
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
                    if self.rules.target == Target::Mapping {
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

/// A dotted path, as far as it has been followed.
#[derive(Clone, Copy)]
struct Trail<'a> {
    rest: &'a [Segment],
    denies: bool,
}

/// What the paths say about a field. The later wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Unnamed,
    Allowed,
    Denied,
}

impl Verdict {
    fn of(denies: bool) -> Self {
        if denies { Self::Denied } else { Self::Allowed }
    }
}

struct Walk<'v, 'a> {
    rules: &'static FieldRules,
    /// Whether `.*` is allowed.
    is_everywhere: bool,
    is_in_schema: bool,
    /// Of the first key that `.*` looks for. `.*` and the warnings find nothing in a branch without it.
    mentions: Mentions,
    path: Vec<Step<'a>>,
    ancestors: Vec<Node<'a>>,
    previous: Option<Node<'a>>,
    /// A stack of those of each level, so that a duplicate is refused whichever of the two would change.
    selected_keys: Vec<&'a str>,
    /// A stack: each level's trails follow those of its parent.
    trails: Vec<Trail<'a>>,
    /// Each with whether it denies.
    json_matches: Vec<(Matches, bool)>,
    json_parents: Vec<(Matches, &'a str, bool)>,
    visit: Visit<'v, 'a>,
}

impl<'a> Walk<'_, 'a> {
    /// `trails[first_trail..]` lead into `node`, of which `json` is the twin.
    fn children(
        &mut self,
        node: Node<'a>,
        json: Option<&Json>,
        first_trail: usize,
        is_selected_list: bool,
    ) -> Outcome<'a> {
        self.ancestors.push(node);
        let first_key = self.selected_keys.len();
        let mut previous = None;
        let is_only_searching = !is_selected_list && json.is_none() && self.trails.len() == first_trail;
        let mut change = Change::of_children(
            node,
            #[inline(always)]
            |step, child| {
                let previous = previous.replace(child);
                if is_only_searching && !self.may_be_of_interest(step, child) {
                    return Ok(None);
                }
                self.previous = previous;
                let twin = json.and_then(|json| match step {
                    Step::Key(key) => json.get(key),
                    Step::Index(index) => json.get(index),
                });
                self.field(step, Some(child), twin, first_trail, is_selected_list)
            },
        )?;
        self.refuse_duplicates(node, first_key)?;
        if self.rules.target == Target::Mapping && node.is_mapping() {
            for key in self.creatable_keys(json, first_trail) {
                if node.get(key)?.is_some() {
                    continue;
                }
                match (self.field(Step::Key(key), None, None, first_trail, true)?, &mut change) {
                    (Some(created), Some(Change::Entries(changes))) => changes.push((key.into(), created)),
                    (Some(created), _) => change = Some(created.at(&[key])),
                    (None, _) => {}
                }
            }
        }
        self.ancestors.pop();
        Ok(change)
    }

    /// The keys of the mappings that paths name directly below the current mapping.
    fn creatable_keys(&mut self, json: Option<&Json>, first_trail: usize) -> Vec<&'a str> {
        let last_key = self.rules.everywhere[self.rules.everywhere.len() - 1];
        self.path.push(Step::Key(last_key));
        let everywhere = self.is_found_everywhere().then_some(last_key);
        self.path.pop();
        if json.is_none() && self.trails.len() == first_trail {
            return Vec::from_iter(everywhere);
        }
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

    /// A quick test that spares most fields a closer look where no path leads.
    #[inline(always)]
    fn may_be_of_interest(&self, step: Step, child: Node) -> bool {
        let is_collection = child.is_mapping() || child.is_sequence();
        match (self.rules.target, step) {
            (Target::Values, _) if !is_collection => true,
            (Target::Values, Step::Index(_)) => true,
            (Target::Mapping, Step::Key(key)) if self.rules.everywhere.contains(&key) => true,
            _ if is_collection && self.mentions.may_be_in(child) => true,
            (Target::Values, Step::Key(key)) => contains_word(key, self.rules.everywhere[0]),
            (Target::Mapping, _) => false,
        }
    }

    /// Whether `.*` selects the current path.
    #[inline]
    fn is_found_everywhere(&self) -> bool {
        let keys = self.rules.everywhere;
        let ends_so = self.path.len() >= keys.len()
            && self.path.iter().rev().zip(keys.iter().rev()).all(|(step, key)| *step == Step::Key(key));
        self.is_everywhere && ends_so && !self.is_in_schema && !(self.rules.is_lookalike)(&self.path)
    }

    /// Follows the parent's trails one step, and gives what the paths that end here say.
    fn follow_trails(&mut self, step: Step, json: Option<&Json>, first_trail: usize) -> Verdict {
        let mut verdict = Verdict::Unnamed;
        for index in first_trail..self.trails.len() {
            let trail = self.trails[index];
            match path::follow(trail.rest, step) {
                Some([]) => verdict = verdict.max(Verdict::of(trail.denies)),
                Some(rest) => self.trails.push(Trail { rest, ..trail }),
                None => {}
            }
        }
        if let Some(address) = json.map(json_path::address) {
            for (_, denies) in self.json_matches.iter().filter(|(matches, _)| matches.contains(&address)) {
                verdict = verdict.max(Verdict::of(*denies));
            }
        }
        verdict
    }

    fn field(
        &mut self,
        step: Step<'a>,
        node: Option<Node<'a>>,
        json: Option<&Json>,
        first_trail: usize,
        is_selected: bool,
    ) -> Outcome<'a> {
        let own_trails = self.trails.len();
        let verdict = self.follow_trails(step, json, first_trail);
        self.path.push(step);
        let is_selected = is_selected || verdict == Verdict::Allowed || self.is_found_everywhere();
        let mut change = Ok(None);
        if verdict != Verdict::Denied {
            if let (Step::Key(key), true, Target::Values) = (step, is_selected, self.rules.target) {
                self.selected_keys.push(key);
            }
            change = self.enter(node, json, own_trails, is_selected);
        }
        self.path.pop();
        self.trails.truncate(own_trails);
        change.map_err(|error| error.under(step))
    }

    /// `selected_keys[first..]` are of `mapping`, and are forgotten.
    #[inline]
    fn refuse_duplicates(&mut self, mapping: Node, first: usize) -> yaml::Result<()> {
        if let keys @ [_, _, ..] = &mut self.selected_keys[first..] {
            keys.sort_unstable();
            if let Some([key, _]) = keys.array_windows().find(|[key, next]| key == next) {
                mapping.refuse_duplicate(key)?;
            }
        }
        self.selected_keys.truncate(first);
        Ok(())
    }

    #[inline(always)]
    fn enter(
        &mut self,
        node: Option<Node<'a>>,
        json: Option<&Json>,
        first_trail: usize,
        is_selected: bool,
    ) -> Outcome<'a> {
        let is_list = node.is_some_and(Node::is_sequence);
        let is_shown = match self.rules.target {
            Target::Mapping => is_selected,
            Target::Values => !is_list,
        };
        if is_shown {
            let field = Field {
                path: &self.path,
                node,
                ancestors: &self.ancestors,
                previous: self.previous,
                is_selected,
            };
            let change = (self.visit)(&field)?;
            if change.is_some() || self.rules.target == Target::Mapping {
                return Ok(change);
            }
        }
        let Some(collection) = node.filter(|node| is_list || node.is_mapping()) else { return Ok(None) };
        let key = if let Some(&Step::Key(key)) = self.path.last() { key } else { "" };
        let was_in_schema = self.is_in_schema;
        self.is_in_schema |= SCHEMA_KEYS.contains(&key);
        let is_searched = !self.is_in_schema && (self.is_everywhere || self.rules.target == Target::Values);
        let leads_on = is_selected
            || json.is_some()
            || self.trails.len() > first_trail
            || (is_searched
                && (self.mentions.may_be_in(collection) || contains_word(key, self.rules.everywhere[0])));
        let change = if leads_on {
            self.children(collection, json, first_trail, is_selected && is_list)
        } else {
            Ok(None)
        };
        self.is_in_schema = was_in_schema;
        change
    }
}
