//! Applies a CRD's schema, in the server's two passes: first for unknown fields, then for values.

use std::net::Ipv6Addr;

use yaml::{Digest, Document, Node, Scalar};

use super::schema::{Demand, Schema, Type};
use crate::faults::Faults;
use crate::read::{self, Read};
use crate::{Unevaluated, built_in, formats};

const OF_EVERY_RESOURCE: [&str; 3] = ["apiVersion", "kind", "metadata"];

pub fn resource<'a>(root: Node<'a>, schema: &Schema, drops_status: bool, faults: &mut Faults<'a>) {
    unknown_fields(root, schema, true, schema.keeps_unknown_fields, faults);
    let dropped = root.child("status").filter(|_| drops_status);
    Values { dropped, faults, is_unsure: false }.check(root, schema, schema);
}

/// A list passes `keeps_unknown` on to its items.
fn unknown_fields<'a>(
    node: Node<'a>,
    schema: &Schema,
    is_resource: bool,
    keeps_unknown: bool,
    faults: &mut Faults<'a>,
) {
    if let Some(items) = &schema.items {
        for item in node.items() {
            unknown_fields(
                item,
                items,
                items.is_resource,
                keeps_unknown || items.keeps_unknown_fields,
                faults,
            );
        }
    }
    if !node.is_mapping() || !matches!(schema.kind, Type::Object | Type::Any) {
        return;
    }
    faults.unique_keys(node);
    if schema.is_resource {
        built_in::check_fields_of_metadata(node, faults);
        let types = ["apiVersion", "kind"].into_iter().filter_map(|field| node.child(field));
        for value in types.filter(|value| value.text_if_string().is_none()) {
            faults.expected_string(value);
        }
        if let Some(kind) = node.child("kind")
            && kind.text_if_string().is_some_and(|kind| !is_name_of_kind(kind))
        {
            faults.expected(kind, "the name of a kind, such as ConfigMap");
        }
    }
    for entry in node.entries().filter(|entry| !(is_resource && OF_EVERY_RESOURCE.contains(&entry.key))) {
        match schema.field(entry.key) {
            Some(field) => {
                unknown_fields(entry.value, field, field.is_resource, field.keeps_unknown_fields, faults)
            }
            None if keeps_unknown => {}
            None => {
                faults.unknown_field(entry.key_node, entry.key, schema.properties.keys().map(String::as_str))
            }
        }
    }
}

fn is_name_of_kind(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !text.ends_with('-')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

struct Values<'f, 'a> {
    /// The `status` that the server drops before it looks at values.
    dropped: Option<Node<'a>>,
    faults: &'f mut Faults<'a>,
    /// Whether something passed only because it could not be checked. Under `not` and `oneOf`,
    /// passing can be the fault.
    is_unsure: bool,
}

impl<'a> Values<'_, 'a> {
    /// `schema` is `structure` itself, or a part of an `anyOf` or the like. Only `structure` knows
    /// the defaults, and which nulls stay.
    fn check(&mut self, node: Node<'a>, schema: &Schema, structure: &Schema) {
        if node.is_null()
            && (structure.is_nullable || structure.default.is_some() || schema.kind == Type::Any)
        {
            self.is_unsure = true;
            return;
        }
        if !self.has_type(node, schema.kind) {
            return;
        }
        if node.is_mapping() {
            self.check_fields(node, schema, structure);
        }
        if let Some(items) = &schema.items {
            node.items()
                .for_each(|item| self.check(item, items, structure.items.as_deref().unwrap_or(items)));
        }
        for demand in &schema.demands {
            self.check_demand(node, demand, structure);
        }
    }

    fn has_type(&mut self, node: Node<'a>, kind: Type) -> bool {
        let (is_string, is_integer) = (node.text_if_string().is_some(), read::integer(node).is_some());
        match kind {
            Type::Array if !node.is_sequence() => self.faults.expected(node, "a list"),
            Type::Object if !node.is_mapping() => self.faults.expected(node, "a mapping"),
            Type::Boolean if !matches!(node.scalar(), Some(Scalar::Bool(_))) => {
                self.faults.expected(node, "true or false")
            }
            Type::Integer if !is_integer => self.faults.expected(node, "a whole number"),
            Type::IntOrString if !is_integer && !is_string => {
                self.faults.expected(node, "a whole number or a string")
            }
            Type::Number if read::number(node).is_none() => self.faults.expected(node, "a number"),
            Type::String if !is_string => self.faults.expected_string(node),
            _ => return true,
        }
        false
    }

    /// Whether the server still has this field when it looks at values.
    fn stays(&self, value: Node<'a>, structure: Option<&Schema>) -> bool {
        Some(value) != self.dropped && (!value.is_null() || structure.is_none_or(|field| field.is_nullable))
    }

    fn check_fields(&mut self, node: Node<'a>, schema: &Schema, structure: &Schema) {
        for entry in node.entries() {
            let field_structure = structure.field(entry.key);
            if let Some(field) = schema.field(entry.key).filter(|_| self.stays(entry.value, field_structure))
            {
                self.check(entry.value, field, field_structure.unwrap_or(field));
            }
        }
        let of_resource = OF_EVERY_RESOURCE[..2].iter().copied().filter(|_| schema.is_resource);
        for name in schema.required.iter().map(String::as_str).chain(of_resource) {
            let field = structure.field(name);
            let is_there = node.get(name).ok().flatten().is_some_and(|value| self.stays(value, field));
            if !is_there && field.is_none_or(|field| field.default.is_none()) {
                self.faults.add(node, format!("the field {name:?} is missing"));
            }
        }
        if !std::ptr::eq(schema, structure) {
            self.check_defaults(node, schema, structure);
        }
    }

    /// The server fills in defaults first, so a `branch` of a `oneOf` or the like sees them as fields.
    fn check_defaults(&mut self, node: Node<'a>, branch: &Schema, structure: &Schema) {
        for (name, field) in &structure.properties {
            let (Some((_, default)), Some(demands)) = (&field.default, branch.field(name)) else { continue };
            if node.get(name).ok().flatten().is_some_and(|value| !value.is_null() || field.is_nullable) {
                continue;
            }
            let verdict = Document::new(&default.clone().into()).ok().and_then(|default| {
                let mut trial = Values { dropped: None, faults: &mut Faults::default(), is_unsure: false };
                trial.passes(default.root(), demands, field)
            });
            match verdict {
                Some(true) => {}
                Some(false) => {
                    self.faults.add(node, format!("the default of the field {name:?} does not fit here"))
                }
                None => self.is_unsure = true,
            }
        }
    }

    fn check_demand(&mut self, node: Node<'a>, demand: &Demand, structure: &Schema) {
        let (number, text) = (read::number(node), node.text_if_string());
        let wanted = match demand {
            Demand::OneOfValues(values, names)
                if node.text().is_some() && !values.contains(&Digest::of(node)) =>
            {
                format!("one of {names}")
            }
            Demand::Minimum { bound, is_exclusive }
                if number.is_some_and(|number| number < *bound || (*is_exclusive && number == *bound)) =>
            {
                format!("{} {bound}", if *is_exclusive { "more than" } else { "at least" })
            }
            Demand::Maximum { bound, is_exclusive }
                if number.is_some_and(|number| number > *bound || (*is_exclusive && number == *bound)) =>
            {
                format!("{} {bound}", if *is_exclusive { "less than" } else { "at most" })
            }
            Demand::MultipleOf(factor) if read::integer(node).is_some_and(|value| value % factor != 0) => {
                format!("a multiple of {factor}")
            }
            Demand::Shortest(kind, least)
                if let Some((length, unit)) = self.length(node, *kind, structure)
                    && length < *least =>
            {
                format!("at least {least} {unit}")
            }
            Demand::Longest(kind, most)
                if let Some((length, unit)) = self.length(node, *kind, structure)
                    && length > *most =>
            {
                format!("at most {most} {unit}")
            }
            Demand::Pattern(pattern) if let Some(text) = text => match pattern.regex_for(text) {
                Some(regex) if regex.is_match(text) => return,
                Some(_) => format!("a string that matches {}", pattern.text),
                None => return self.give_up(format!("pattern {}", pattern.text)),
            },
            Demand::Unread(keyword) => return self.give_up(keyword.clone()),
            Demand::Format(format) if let Some(text) = text => match has_format(text, format) {
                Some(false) => format!("a string in the format {format}"),
                _ => return self.is_unsure = true,
            },
            Demand::Unique(keys) => return self.check_unique(node, keys, structure),
            Demand::AllOf(schemas) => {
                return schemas.iter().for_each(|schema| self.check(node, schema, structure));
            }
            Demand::AnyOf(schemas) | Demand::OneOf(schemas) => {
                let verdicts: Vec<_> =
                    schemas.iter().map(|schema| self.passes(node, schema, structure)).collect();
                if verdicts.iter().all(|verdict| *verdict == Some(false)) {
                    "a value of one of the forms that the CRD lists".into()
                } else if matches!(demand, Demand::OneOf(_))
                    && verdicts.iter().filter(|verdict| **verdict == Some(true)).count() > 1
                {
                    "a value of only one of the forms that the CRD lists".into()
                } else {
                    return;
                }
            }
            Demand::Not(schema) if self.passes(node, schema, structure) == Some(true) => {
                "a value that the CRD does not rule out".into()
            }
            _ => return,
        };
        self.faults.expected(node, &wanted);
    }

    fn give_up(&mut self, demand: String) {
        self.is_unsure = true;
        self.faults.unevaluated.push(Unevaluated::new(demand, "kweave cannot apply it"));
    }

    /// `None` if it cannot be told.
    fn passes(&mut self, node: Node<'a>, schema: &Schema, structure: &Schema) -> Option<bool> {
        let mut trial = Values { dropped: self.dropped, faults: &mut Faults::default(), is_unsure: false };
        trial.faults.options = self.faults.options;
        trial.check(node, schema, structure);
        let has_passed = trial.faults.count() == 0;
        trial.is_unsure |= trial.faults.has_spared_placeholder;
        self.faults.has_spared_placeholder |= trial.faults.has_spared_placeholder;
        self.faults.unevaluated.append(&mut trial.faults.unevaluated);
        self.is_unsure |= trial.is_unsure;
        (!has_passed || !trial.is_unsure).then_some(has_passed)
    }

    fn length(&self, node: Node<'a>, kind: Type, structure: &Schema) -> Option<(usize, &'static str)> {
        match kind {
            Type::String => Some((node.text_if_string()?.chars().count(), "characters")),
            Type::Array if node.is_sequence() => Some((node.items().count(), "items")),
            Type::Object if node.is_mapping() => {
                let given =
                    node.entries().filter(|entry| self.stays(entry.value, structure.field(entry.key)));
                let defaulted = structure
                    .properties
                    .iter()
                    .filter(|(name, field)| field.default.is_some() && node.child(name).is_none());
                Some((given.count() + defaulted.count(), "fields"))
            }
            _ => None,
        }
    }

    fn check_unique(&mut self, list: Node<'a>, keys: &[String], structure: &Schema) {
        if keys.is_empty() {
            return self.faults.unique(list.items().map(|item| (item, Digest::of(item))), "value");
        }
        let value_of = |item: Node, key: &str| {
            item.child(key)
                .map(Digest::of)
                .or_else(|| Some(structure.items.as_ref()?.field(key)?.default.as_ref()?.0))
        };
        let keyed =
            list.items().map(|item| (item, keys.iter().map(|key| value_of(item, key)).collect::<Vec<_>>()));
        self.faults.unique(keyed, &keys.join(" and "));
    }
}

/// `None` for a format that is not checked.
fn has_format(text: &str, format: &str) -> Option<bool> {
    Some(match format {
        "date-time" | "datetime" => formats::is_time(text),
        "date" => formats::is_date(text),
        "duration" => formats::may_be_duration(text),
        "byte" => formats::is_base64(text),
        "ipv4" => formats::is_ip(text) && text.contains('.'),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "cidr" => formats::is_cidr(text),
        "uuid" => formats::is_uuid(text),
        _ => return None,
    })
}
