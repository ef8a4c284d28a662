//! What is wrong in one resource. A fault holds only its node; the path is found afterwards, so
//! that a valid resource costs nothing.

use std::hash::Hash;

use foldhash::HashSet;
use sdk::{Finding, Resource, Severity};
use yaml::{FieldPath, Node, Step};

use crate::{Options, Unevaluated};

/// How the fault of a required field ends.
pub const MISSING: &str = "is missing or empty";

const MOST_FAULTS: usize = 100;

#[derive(Default)]
pub struct Faults<'a> {
    shown: Vec<(Node<'a>, String)>,
    left_out: usize,
    /// Messages end up in logs, so they quote nothing of a Secret.
    pub hides_values: bool,
    pub options: Options,
    pub unevaluated: Vec<Unevaluated>,
    /// Whether a value is at fault that is only a placeholder.
    pub has_spared_placeholder: bool,
    pub allows_unknown_fields: bool,
    /// Whether any string will do for a quantity, a time or base64, as it does in OpenAPI.
    pub allows_any_string: bool,
    /// What the server takes, although it cannot be what the author meant.
    warnings: Vec<(Node<'a>, String)>,
}

impl<'a> Faults<'a> {
    pub fn of(resource: &Resource, options: Options) -> Self {
        Self { hides_values: resource.is("", "Secret"), options, ..Self::default() }
    }

    fn found(&self, node: Node) -> String {
        if self.hides_values && node.text().is_some() { "another value".into() } else { shown(node) }
    }

    pub fn add(&mut self, node: Node<'a>, message: impl Into<String>) {
        if self.options.spares_placeholders && node.text().is_some_and(has_placeholder) {
            self.has_spared_placeholder = true;
            return;
        }
        let fault = (node, message.into());
        if self.shown.len() == MOST_FAULTS {
            self.left_out += 1;
        } else if !self.shown.contains(&fault) {
            self.shown.push(fault);
        }
    }

    pub fn warn(&mut self, node: Node<'a>, message: String) {
        if self.warnings.len() < MOST_FAULTS {
            self.warnings.push((node, message));
        }
    }

    pub fn take_warnings(&mut self, resource: &Resource) -> Vec<Finding> {
        let shown = std::mem::take(&mut self.warnings);
        let mut warnings = Self { shown, ..Self::default() }.into_findings(resource);
        warnings.iter_mut().for_each(|warning| warning.set_severity(Severity::Warning));
        warnings
    }

    pub fn has(&self, node: Node<'a>) -> bool {
        self.shown.iter().any(|(faulty, _)| *faulty == node)
    }

    pub fn count(&self) -> usize {
        self.shown.len()
    }

    /// Adds a `reason` to each fault after the first `count`.
    pub fn explain_since(&mut self, count: usize, reason: &str) {
        for (_, message) in &mut self.shown[count..] {
            *message = format!("{reason}, {message}");
        }
    }

    pub fn expected(&mut self, node: Node<'a>, what: &str) {
        self.add(node, format!("expected {what}, found {}", self.found(node)));
    }

    pub fn expected_string(&mut self, node: Node<'a>) {
        let advice = if node.text().is_some() { "; put it in quotes" } else { "" };
        self.add(node, format!("expected a string, found {}{advice}", self.found(node)));
    }

    pub fn missing(&mut self, parent: Node<'a>, field: &str) {
        self.add(parent, format!("the field {field:?} {MISSING}"));
    }

    pub fn unknown_field<'k>(&mut self, key: Node<'a>, name: &str, known: impl Iterator<Item = &'k str>) {
        if self.allows_unknown_fields {
            return;
        }
        if self.shown.len() == MOST_FAULTS {
            self.left_out += 1;
            return;
        }
        let name: String = name.chars().take(LONGEST_VALUE).collect();
        self.add(key, yaml::unknown_name("field", &name, &known.collect::<Vec<_>>()));
    }

    /// Refuses a key that `mapping` has twice.
    pub fn unique_keys(&mut self, mapping: Node<'a>) {
        if mapping.entries().nth(1).is_some()
            && let Err(error) = mapping.unique_entries()
        {
            self.add(mapping, error.into_detail().message);
        }
    }

    /// Refuses each node whose key an earlier one has.
    pub fn unique<K: Eq + Hash>(&mut self, keyed: impl IntoIterator<Item = (Node<'a>, K)>, what: &str) {
        let mut keyed = keyed.into_iter().peekable();
        let Some((_, first)) = keyed.next().filter(|_| keyed.peek().is_some()) else { return };
        let mut seen = HashSet::from_iter([first]);
        for (node, key) in keyed {
            if !seen.insert(key) && !self.has(node) {
                let value =
                    node.text().map(|_| format!(", {}", self.found(node))).filter(|_| !self.hides_values);
                self.add(node, format!("an earlier item has the same {what}{}", value.unwrap_or_default()));
            }
        }
    }

    pub fn into_findings(self, resource: &Resource) -> Vec<Finding> {
        if self.shown.is_empty() {
            return Vec::new();
        }
        let mut paths = vec![None; self.shown.len()];
        self.find_paths(resource.root(), &mut Vec::new(), &mut paths);
        let mut faults: Vec<_> = self.shown.into_iter().zip(paths).collect();
        faults.sort_by_cached_key(|((node, _), _)| node.line());
        let finding = |((node, message), path): ((Node, String), Option<String>)| {
            Finding::error(message).or_at(path.unwrap_or_default(), node).on(resource)
        };
        let rest = (self.left_out > 0)
            .then(|| resource.error(format!("{} more faults are left out", self.left_out)));
        faults.into_iter().map(finding).chain(rest).collect()
    }

    fn find_paths<'n>(&self, node: Node<'n>, steps: &mut Vec<Step<'n>>, paths: &mut [Option<String>]) {
        let note = |node: Node, steps: &[Step], paths: &mut [Option<String>]| {
            for (path, _) in paths.iter_mut().zip(&self.shown).filter(|(_, (faulty, _))| *faulty == node) {
                path.get_or_insert_with(|| FieldPath(steps).to_string());
            }
        };
        note(node, steps, paths);
        node.entries().for_each(|entry| note(entry.key_node, steps, paths));
        let entries = node.entries().map(|entry| (Step::Key(entry.key), entry.value));
        for (step, child) in
            entries.chain(node.items().enumerate().map(|(index, item)| (Step::Index(index), item)))
        {
            steps.push(step);
            self.find_paths(child, steps, paths);
            steps.pop();
        }
    }
}

const LONGEST_VALUE: usize = 100;

/// Whether a text holds what Flux's `${NAME}`, kustomize's `$(NAME)` or a template's `{{ }}` replaces.
pub fn has_placeholder(text: &str) -> bool {
    [("${", "}"), ("$(", ")"), ("{{", "}}")]
        .iter()
        .any(|(start, end)| text.split_once(start).is_some_and(|(_, rest)| rest.contains(end)))
}

/// An expression for a message.
pub fn on_one_line(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(2 * LONGEST_VALUE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// A value for a message. Only a string is in quotes, so that `1` and `"1"` differ.
pub fn shown(node: Node) -> String {
    match (node.text_if_string(), node.text()) {
        (_, Some(text)) if text.len() > LONGEST_VALUE => {
            format!("a value of {} characters", text.chars().count())
        }
        (None, Some(literal)) => literal.into(),
        _ => node.describe(),
    }
}
