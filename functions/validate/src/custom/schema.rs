//! A CRD's schema, in the form in which it is quick to apply.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use foldhash::HashSet;
use regex_lite::Regex;
use yaml::{Digest, Node};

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
    pub default: Option<Digest>,
    pub properties: BTreeMap<String, Schema>,
    /// The schema of a list's items.
    pub items: Option<Box<Schema>>,
    /// The schema of the values that `properties` does not name.
    pub others: Option<Box<Schema>>,
    pub keeps_unknown_fields: bool,
    pub is_resource: bool,
    pub required: Vec<String>,
    pub demands: Vec<Demand>,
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
}

pub struct Pattern {
    pub text: String,
    regex: OnceLock<Option<Regex>>,
}

impl Pattern {
    /// `None` for a pattern that only Go can read, or that it reads differently.
    pub fn is_match(&self, text: &str) -> Option<bool> {
        let differs = || [r"\<", r"\>", "(?i"].iter().any(|part| self.text.contains(part));
        let regex = self.regex.get_or_init(|| Regex::new(&self.text).ok().filter(|_| !differs()));
        regex.as_ref().map(|regex| regex.is_match(text))
    }
}

impl Schema {
    /// What is malformed is passed over here. It is reported where the CRD itself is checked.
    pub fn of(node: Node) -> Self {
        let kind = match node.string("type") {
            _ if node.is_true("x-kubernetes-int-or-string") => Type::IntOrString,
            "array" => Type::Array,
            "boolean" => Type::Boolean,
            "integer" => Type::Integer,
            "number" => Type::Number,
            "object" => Type::Object,
            "string" => Type::String,
            _ => Type::Any,
        };
        let properties = node.child("properties").into_iter().flat_map(Node::entries);
        let others = match node.boolean("additionalProperties") {
            Some(is_allowed) => {
                is_allowed.then(|| Self { is_nullable: true, keeps_unknown_fields: true, ..Self::default() })
            }
            None => node.child("additionalProperties").map(Self::of),
        };
        Self {
            kind,
            is_nullable: node.is_true("nullable"),
            default: node.child("default").map(Digest::of),
            properties: properties.map(|entry| (entry.key.into(), Self::of(entry.value))).collect(),
            items: node.child("items").map(Self::of).map(Box::new),
            others: others.map(Box::new),
            keeps_unknown_fields: node.is_true("x-kubernetes-preserve-unknown-fields"),
            is_resource: node.is_true("x-kubernetes-embedded-resource"),
            required: strings(node, "required"),
            demands: node.entries().filter_map(|entry| Demand::of(entry.key, entry.value, node)).collect(),
        }
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).or(self.others.as_deref())
    }
}

impl Demand {
    fn of(keyword: &str, value: Node, schema: Node) -> Option<Self> {
        let length = || usize::try_from(read::integer(value)?).ok();
        let schemas =
            || Some(value.items().map(Schema::of).collect::<Vec<_>>()).filter(|schemas| !schemas.is_empty());
        Some(match keyword {
            "enum" if !value.is_empty() => {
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
            "pattern" => Self::Pattern(Pattern { text: value.text()?.into(), regex: OnceLock::new() }),
            "format" => Self::Format(value.text()?.into()),
            "x-kubernetes-list-type" if matches!(value.text()?, "set" | "map") => {
                Self::Unique(strings(schema, "x-kubernetes-list-map-keys"))
            }
            "allOf" => Self::AllOf(schemas()?),
            "anyOf" => Self::AnyOf(schemas()?),
            "oneOf" => Self::OneOf(schemas()?),
            "not" if value.is_mapping() => Self::Not(Box::new(Schema::of(value))),
            _ => return None,
        })
    }
}

fn strings(node: Node, key: &str) -> Vec<String> {
    node.list(key).filter_map(Node::text).map(Into::into).collect()
}
