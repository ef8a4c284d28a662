//! Writes a value to the fields that a target's paths lead to.

use sdk::{Report, Resource, Result, typing};
use yaml::{Change, Digest, Embedded, Node, Step, Value};

use crate::config::{Options, Target};
use crate::describe;
use crate::dialect::{Dialect, Typing};
use crate::parts::Part;
use crate::path::{self, Segment};
use crate::rehearsal::{Rehearsal, Turn};
use crate::source::Found;

type Outcome<'a> = yaml::Result<Option<Change<'a>>>;

impl Target {
    /// `None` if every field has the value already.
    pub fn write(
        &self,
        value: &Found,
        resource: &Resource,
        dialect: &Dialect,
        (rehearsal, turn): (&Rehearsal, Turn),
        report: &mut Report,
    ) -> Result<Option<Resource>> {
        let mut edited: Option<Resource> = None;
        for (path, entry) in &self.paths {
            let current = edited.as_ref().unwrap_or(resource);
            let (options, steps) = (&self.options, Vec::new());
            let mut walk = Walk {
                value,
                options,
                dialect,
                rehearsal,
                turn,
                resource,
                report,
                path: steps,
                has_arrived: false,
            };
            let change = walk.below(current.root(), &path.segments).map_err(|error| {
                let yaml::ErrorDetail { message, field, .. } = error.into_detail();
                let field = if field.is_empty() { &path.text } else { &field };
                entry.error(format!("{field} of {}: {message}", describe(resource)))
            })?;
            if !walk.has_arrived && !dialect.skips_missing_fields {
                let advice = if options.create { "" } else { ", or set options.create" };
                let (resource, path) = (describe(resource), &path.text);
                return Err(entry.error(format!(
                    "{resource} has no field {path}; correct the path, reject the resource{advice}"
                )));
            }
            if let Some(change) = change {
                edited = Some(current.rewritten(&change)?);
            }
        }
        Ok(edited)
    }

    /// Whether it may write a field by which resources are looked up.
    pub fn may_change_keys(&self) -> bool {
        self.paths
            .iter()
            .any(|(path, _)| path.segments[0].is_key("metadata") || path.segments[0].is_key("kind"))
    }
}

struct Walk<'a, 'r> {
    value: &'a Found,
    options: &'a Options,
    dialect: &'a Dialect,
    rehearsal: &'a Rehearsal,
    turn: Turn,
    resource: &'a Resource,
    report: &'r mut Report,
    path: Vec<Step<'a>>,
    /// Whether the path has led to any field.
    has_arrived: bool,
}

impl<'a> Walk<'a, '_> {
    fn below(&mut self, node: Node<'a>, segments: &'a [Segment]) -> Outcome<'a> {
        let Some((segment, rest)) = segments.split_first() else { return self.replace(node) };
        if let Some(embedded) = self.dialect.enters_strings.then(|| Embedded::in_string(node)).flatten() {
            return self.within(&embedded, segments);
        }
        if node.is_null() && self.options.create {
            let created = self.created(segments).map(Change::Set);
            return Ok(created.filter(|_| self.dialect.creates_below_null));
        }
        let mut children = segment.children(node)?;
        if !self.dialect.fans_out {
            if matches!(segment, Segment::Every) {
                return Err(node.error("this version of the image does not know *; use a later one"));
            }
            children.truncate(1);
        }
        if children.is_empty() {
            return Ok(self.add_child(node, segment, rest));
        }
        let mut changed = Vec::new();
        for (step, child) in children {
            let change = self.at(step, |walk| walk.below(child, rest)).map_err(|error| error.under(step))?;
            match (step, change) {
                (Step::Key(key), Some(change)) => return Ok(Some(change.at(&[key]))),
                (Step::Index(index), Some(change)) => changed.push((index, change)),
                (_, None) => {}
            }
        }
        Ok(Change::any_items(changed))
    }

    fn at<T>(&mut self, step: Step<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(step);
        let outcome = work(self);
        self.path.pop();
        outcome
    }

    fn within(&mut self, embedded: &Embedded, segments: &'a [Segment]) -> Outcome<'a> {
        let mut inner = Walk { report: &mut *self.report, path: self.path.clone(), ..*self };
        let change =
            embedded.edit(|root| if root.is_null() { Ok(None) } else { inner.below(root, segments) });
        self.has_arrived = inner.has_arrived;
        change
    }

    /// The change to a collection in which `segment` finds nothing.
    fn add_child(&mut self, node: Node<'a>, segment: &'a Segment, rest: &'a [Segment]) -> Option<Change<'a>> {
        if self.was_renamed(node, segment, rest) {
            self.has_arrived = true;
            return None;
        }
        if !self.options.create {
            return None;
        }
        if let (true, Segment::Name(key)) = (node.is_mapping(), segment) {
            let value = self.at(Step::Key(key), |walk| walk.created(rest))?;
            return Some(Change::Set(value).at(&[key]));
        }
        let end = node.items().count();
        let item = self.new_item(end, segment, rest)?;
        Some(Change::Items { changed: Vec::new(), inserted: vec![(end, item)] })
    }

    /// After a run of `[name=old].name`, the item has the new value and no longer matches.
    fn was_renamed(&self, list: Node, segment: &Segment, rest: &[Segment]) -> bool {
        let (Segment::Match { key, value }, Found::Scalar { text, .. }) = (segment, self.value) else {
            return false;
        };
        let renamed = Part::new(text, self.options).settled_in(&value.text, &[]);
        sets_matched_key(key, rest)
            && list.items().any(|item| path::compared(item, key) == Ok(Some(&renamed)))
    }

    /// What the rest of the path makes of a place that holds nothing.
    fn created(&mut self, segments: &'a [Segment]) -> Option<Value<'a>> {
        match segments.split_first() {
            None => Some(self.new_field()),
            Some((Segment::Name(key), rest)) if key.parse::<usize>().is_err() => {
                Some(Value::mapping([(key, self.at(Step::Key(key), |walk| walk.created(rest))?)]))
            }
            Some((segment, rest)) => Some(Value::sequence([self.new_item(0, segment, rest)?])),
        }
    }

    /// The item that `segment` asks for after the `count` items of a list.
    fn new_item(&mut self, count: usize, segment: &'a Segment, rest: &'a [Segment]) -> Option<Value<'a>> {
        self.at(Step::Index(count), |walk| match segment {
            Segment::Name(index) if walk.dialect.fans_out && index.parse() == Ok(count) => walk.created(rest),
            Segment::Match { key, .. } if rest.is_empty() || sets_matched_key(key, rest) => {
                walk.created(rest)
            }
            Segment::Match { key, value } => match walk.created(rest)? {
                Value::Mapping(mut entries) if !key.is_empty() => {
                    entries.insert(0, (key.into(), typing::inferred(&value.text)));
                    Some(Value::Mapping(entries))
                }
                _ => None,
            },
            _ => None,
        })
    }

    fn new_field(&mut self) -> Value<'a> {
        self.has_arrived = true;
        match self.value {
            Found::Collection(document) => {
                self.record(None, &document.root().describe());
                document.root().into()
            }
            Found::Scalar { text, is_string } => {
                let text = self.spliced("", text);
                self.record(None, &text);
                self.typed(text, *is_string, self.dialect.created_type)
            }
        }
    }

    fn replace(&mut self, old: Node<'a>) -> Outcome<'a> {
        if old.is_null() {
            return Ok(Some(Change::Set(self.new_field())));
        }
        self.has_arrived = true;
        let keeps_type = self.dialect.replaced_type == Typing::Target;
        if !self.options.delimiter.is_empty()
            && (old.text().is_none() || matches!(self.value, Found::Collection(_)))
        {
            return Err(old.error("a mapping or a list has no parts; remove the delimiter"));
        }
        match self.value {
            Found::Collection(document) => {
                let new = document.root();
                if keeps_type && old.text().is_some() {
                    let (old_kind, new_kind) = (old.describe(), new.describe());
                    return Err(old.error(format!("it holds {old_kind}, which {new_kind} cannot replace; remove it, and set options.create")));
                }
                if Digest::of(old) == Digest::of(new) {
                    return Ok(None);
                }
                self.record(old.text(), &new.describe());
                Ok(Some(Change::set(new)))
            }
            Found::Scalar { text, is_string } => {
                let text = self.spliced(old.text().unwrap_or_default(), text);
                let new = match keeps_type && old.text().is_some() {
                    true => typing::like(old, &self.path, &text)?,
                    false => self.typed(text.clone(), *is_string, Typing::Source),
                };
                if typing::is_same(old, &new) {
                    return Ok(None);
                }
                self.record(old.text(), &text);
                Ok(Some(Change::Set(new)))
            }
        }
    }

    /// The present field's new text: `value`, or with a delimiter `old` with `value` as one part.
    fn spliced(&self, old: &str, value: &str) -> String {
        let part = Part::new(value, self.options);
        let [earlier, later] = self.rehearsal.around(self.turn, &self.path, &part);
        let is_image =
            matches!(self.path.last(), Some(Step::Key(key)) if key.to_lowercase().ends_with("image"));
        if self.dialect.repeats_parts_of_new_values && earlier.iter().any(|part| part.is_whole()) {
            part.put_into(old)
        } else if self.dialect.knows_ports
            && is_image
            && let Some(image) = part.settled_in_image_with_port(old)
        {
            image
        } else if part.is_whole() {
            part.value
        } else {
            part.settled_in(old, &later)
        }
    }

    fn typed(&self, text: String, is_source_a_string: bool, typing: Typing) -> Value<'a> {
        let is_string = match typing {
            Typing::Text => false,
            Typing::SourceIfValid => is_source_a_string || typing::holds_string(&self.path),
            Typing::Source | Typing::Target => is_source_a_string,
        };
        if is_string { text.into() } else { typing::inferred(&text) }
    }

    fn record(&mut self, old: Option<&str>, new: &str) {
        self.report.edit(self.resource, self.path.iter().copied(), old, Some(new));
    }
}

/// Whether the path goes on from `[key=value]` to that very key.
fn sets_matched_key(key: &str, rest: &[Segment]) -> bool {
    match rest {
        [] => key.is_empty(),
        [only] => only.is_key(key),
        _ => false,
    }
}
