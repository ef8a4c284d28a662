//! A CRD's schema, in the form in which it is quick to apply.

use std::collections::BTreeMap;

use foldhash::HashSet;
use yaml::{Digest, Node, Scalar};

use super::rules::Rule;
use crate::faults::shown;
use crate::pattern::Pattern;
use crate::read::{self, Read};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Type {
    #[default]
    Any,
    Array,
    Boolean,
    Integer,
    IntOrString,
    Number,
    Object,
    String,
}

#[derive(Default)]
pub struct Schema {
    pub kind: Type,
    pub is_nullable: bool,
    pub default: Option<(Digest, serde_json::Value)>,
    pub properties: BTreeMap<String, Schema>,
    /// The schema of a list's items.
    pub items: Option<Box<Schema>>,
    /// The schema of the values that `properties` does not name.
    pub others: Option<Box<Schema>>,
    pub keeps_unknown_fields: bool,
    pub is_resource: bool,
    pub required: Vec<String>,
    pub demands: Vec<Demand>,
    pub rules: Vec<Rule>,
    /// Whether it has rules, or any schema below it has.
    pub has_rules_within: bool,
}

pub enum Demand {
    /// The allowed values, and how a message lists them.
    OneOfValues(HashSet<Digest>, String),
    Minimum {
        bound: f64,
        is_exclusive: bool,
    },
    Maximum {
        bound: f64,
        is_exclusive: bool,
    },
    MultipleOf(i64),
    Shortest(Type, usize),
    Longest(Type, usize),
    Pattern(Pattern),
    Format(String),
    /// No two items have the same values under these keys, or without keys are the same.
    Unique(Vec<String>),
    AllOf(Vec<Schema>),
    AnyOf(Vec<Schema>),
    OneOf(Vec<Schema>),
    Not(Box<Schema>),
    /// A part of a JSON Schema that is not applied.
    Unread(String),
}

/// How many references one schema may have written out. Each can double its size.
const MOST_REFERENCES: usize = 5000;

/// Reads a CRD's schema, or a file of JSON Schema. A keyword with a malformed value counts as not
/// evaluated. In a CRD, it is also reported where the CRD itself is checked.
pub struct Reader<'a> {
    /// The root of a file of JSON Schema, in which a field is allowed unless the schema says otherwise.
    file: Option<Node<'a>>,
    /// The references that are being read.
    open: Vec<&'a str>,
    followed: usize,
}

impl Schema {
    pub fn of_crd(node: Node) -> Self {
        Reader { file: None, open: Vec::new(), followed: 0 }.schema(node)
    }

    pub fn of_file(root: Node) -> Self {
        Reader { file: Some(root), open: Vec::new(), followed: 0 }.schema(root)
    }

    pub fn any() -> Self {
        Self { is_nullable: true, keeps_unknown_fields: true, ..Self::default() }
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).or(self.others.as_deref())
    }
}

impl<'a> Reader<'a> {
    fn schema(&mut self, node: Node<'a>) -> Schema {
        if let Some(reference) = node.child("$ref").and_then(Node::text).filter(|_| self.file.is_some()) {
            return self.follow(reference);
        }
        let mut names: Vec<_> = node.list("type").chain(node.child("type")).filter_map(Node::text).collect();
        let allows_null = names.extract_if(.., |name| *name == "null").count() > 0;
        names.sort_unstable();
        let kind = match names[..] {
            _ if node.is_true("x-kubernetes-int-or-string") => Type::IntOrString,
            ["array"] => Type::Array,
            ["boolean"] => Type::Boolean,
            ["integer"] => Type::Integer,
            ["integer", "string"] => Type::IntOrString,
            ["number"] | ["integer", "number"] => Type::Number,
            ["object"] => Type::Object,
            ["string"] => Type::String,
            _ => Type::Any,
        };
        let has_patterns = node.child("patternProperties").is_some();
        let others = match node.boolean("additionalProperties") {
            _ if has_patterns => Some(Schema::any()),
            Some(is_allowed) => is_allowed.then(Schema::any),
            None => node.child("additionalProperties").map(|others| self.schema(others)),
        };
        let properties = node.child("properties").into_iter().flat_map(Node::entries);
        let is_open =
            self.file.is_some() && node.child("additionalProperties").is_none() && kind != Type::Array;
        let mut schema = Schema {
            kind,
            is_nullable: allows_null || node.is_true("nullable"),
            default: node.child("default").map(|default| (Digest::of(default), default.to_json())),
            properties: properties.map(|entry| (entry.key.into(), self.schema(entry.value))).collect(),
            items: node.child("items").map(|items| Box::new(self.schema(items))),
            others: others.map(Box::new),
            keeps_unknown_fields: is_open || node.is_true("x-kubernetes-preserve-unknown-fields"),
            is_resource: node.is_true("x-kubernetes-embedded-resource"),
            required: strings(node, "required"),
            demands: node
                .entries()
                .filter_map(|entry| {
                    Demand::of(entry.key, entry.value, node, self)
                        .or_else(|| Demand::of_malformed(entry.key, entry.value))
                })
                .collect(),
            rules: node.list("x-kubernetes-validations").map(Rule::of).collect(),
            has_rules_within: false,
        };
        let mut children =
            schema.properties.values().chain(schema.items.as_deref()).chain(schema.others.as_deref());
        schema.has_rules_within = !schema.rules.is_empty() || children.any(|child| child.has_rules_within);
        schema
    }

    fn follow(&mut self, reference: &'a str) -> Schema {
        let step = |node: Node<'a>, key: &str| node.child(&key.replace("~1", "/").replace("~0", "~"));
        let target =
            reference.strip_prefix('#').and_then(|path| path.split('/').skip(1).try_fold(self.file?, step));
        self.followed += 1;
        match target {
            Some(target) if !self.open.contains(&reference) && self.followed <= MOST_REFERENCES => {
                self.open.push(reference);
                let schema = self.schema(target);
                self.open.pop();
                schema
            }
            _ => Schema { demands: vec![Demand::Unread(format!("$ref {reference}"))], ..Schema::any() },
        }
    }
}

impl Demand {
    /// For a keyword that [`Self::of`] has made nothing of, such as `maximum: "10"`.
    fn of_malformed(keyword: &str, value: Node) -> Option<Self> {
        const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
        let is_malformed = match keyword {
            _ if value.is_null() => false,
            "minimum" | "maximum" | "multipleOf" | "minLength" | "maxLength" | "minItems" | "maxItems"
            | "minProperties" | "maxProperties" | "pattern" | "not" => true,
            "enum" | "required" | "allOf" | "anyOf" | "oneOf" => !value.is_sequence(),
            "properties" => !value.is_mapping(),
            "exclusiveMinimum" | "exclusiveMaximum" | "uniqueItems" => {
                !matches!(value.scalar(), Some(Scalar::Bool(_)))
            }
            "type" => value
                .items()
                .chain([value])
                .filter_map(Node::text)
                .any(|name| !name.is_empty() && !TYPES.contains(&name)),
            _ => false,
        };
        is_malformed.then(|| Self::Unread(format!("{keyword} {}", shown(value))))
    }

    fn of<'a>(keyword: &str, value: Node<'a>, schema: Node, reader: &mut Reader<'a>) -> Option<Self> {
        let length = || usize::try_from(read::integer(value)?).ok();
        let mut schemas = || {
            Some(value.items().map(|item| reader.schema(item)).collect::<Vec<_>>())
                .filter(|schemas| !schemas.is_empty())
        };
        Some(match keyword {
            "enum" if value.items().next().is_some() => {
                let names: Vec<_> = value.items().map(|item| item.to_json().to_string()).collect();
                Self::OneOfValues(value.items().map(Digest::of).collect(), names.join(", "))
            }
            "minimum" => Self::Minimum {
                bound: read::number(value)?,
                is_exclusive: schema.is_true("exclusiveMinimum"),
            },
            "maximum" => Self::Maximum {
                bound: read::number(value)?,
                is_exclusive: schema.is_true("exclusiveMaximum"),
            },
            "multipleOf" => Self::MultipleOf(read::integer(value).filter(|&factor| factor > 0)?),
            "minLength" => Self::Shortest(Type::String, length()?),
            "maxLength" => Self::Longest(Type::String, length()?),
            "minItems" => Self::Shortest(Type::Array, length()?),
            "maxItems" => Self::Longest(Type::Array, length()?),
            "minProperties" => Self::Shortest(Type::Object, length()?),
            "maxProperties" => Self::Longest(Type::Object, length()?),
            "pattern" => Self::Pattern(Pattern::new(value.text()?)),
            "format" => Self::Format(value.text()?.into()),
            "x-kubernetes-list-type" if matches!(value.text()?, "set" | "map") => {
                Self::Unique(strings(schema, "x-kubernetes-list-map-keys"))
            }
            "allOf" => Self::AllOf(schemas()?),
            "anyOf" => Self::AnyOf(schemas()?),
            "oneOf" => Self::OneOf(schemas()?),
            "not" if value.is_mapping() => Self::Not(Box::new(reader.schema(value))),
            "const" => {
                Self::OneOfValues(HashSet::from_iter([Digest::of(value)]), value.to_json().to_string())
            }
            "exclusiveMinimum" => Self::Minimum { bound: read::number(value)?, is_exclusive: true },
            "exclusiveMaximum" => Self::Maximum { bound: read::number(value)?, is_exclusive: true },
            "uniqueItems" if schema.is_true(keyword) => Self::Unique(Vec::new()),
            "if"
            | "contains"
            | "dependencies"
            | "dependentRequired"
            | "dependentSchemas"
            | "patternProperties"
            | "prefixItems"
            | "propertyNames"
            | "unevaluatedProperties" => Self::Unread(keyword.into()),
            _ => return None,
        })
    }
}

fn strings(node: Node, key: &str) -> Vec<String> {
    node.list(key).filter_map(Node::text).map(Into::into).collect()
}
