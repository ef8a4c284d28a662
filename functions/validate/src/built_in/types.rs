//! The fields of Kubernetes' own types, read from `types.txt`.
//!
//! `tests/types.rs` writes that file from the source of `k8s-openapi`. Compiling the crate's own
//! schemas instead would slow every build, and running them every start.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::defaults::{self, Preset};
use super::relations::{self, Relation};
use super::rules::{self, Rule};
use crate::release::Releases;

/// Its selector is for a metrics adapter, so it may hold what no label can.
const OPAQUE: &str = "autoscaling.v2.MetricIdentifier";

pub static TYPES: LazyLock<Types> = LazyLock::new(Types::read);

pub struct Types {
    all: Vec<Type>,
    places: HashMap<&'static str, usize>,
    /// By kind: each apiVersion that has it, and the place of its type.
    pub kinds: HashMap<&'static str, Vec<(&'static str, usize)>>,
}

pub struct Type {
    /// Sorted by name.
    pub fields: Vec<(&'static str, Shape)>,
    pub name: &'static str,
    pub releases: Releases,
    /// Those of each field.
    pub releases_of_fields: Vec<Releases>,
    /// Each keyed list's field, and the keys of its items. A set has none.
    pub keyed_lists: Vec<(&'static str, Vec<&'static str>)>,
    pub presets: Vec<Preset>,
    pub rules: Vec<Rule>,
    pub relation: Option<Relation>,
    /// Whether the server passes it on without looking at the values in it.
    pub is_opaque: bool,
}

pub enum Shape {
    Any,
    Boolean,
    Bytes,
    Int32,
    Int64,
    IntOrString,
    Number,
    Quantity,
    String,
    Time,
    List(Box<Shape>),
    Map(Box<Shape>),
    /// The place of its type.
    Object(usize),
}

impl Types {
    /// A line is a type's name, its apiVersion or `-`, and its fields as `name:shape`. Where not
    /// every release has the type or a field, `@34-37` follows.
    fn read() -> Self {
        let lines = || include_str!("types.txt").lines().filter(|line| !line.starts_with('#'));
        let places = lines().filter_map(|line| line.split(' ').next()).zip(0..).collect();
        let mut types = Self { all: Vec::new(), places, kinds: HashMap::default() };
        for line in lines() {
            let mut words = line.split(' ');
            let (name, api_version) = words.next().zip(words.next()).expect("a line has two words");
            let (api_version, releases) = Releases::split_off(api_version);
            if api_version != "-" {
                let kind = name.rsplit('.').next().unwrap_or(name);
                types.kinds.entry(kind).or_default().push((api_version, types.all.len()));
            }
            let fields = words.filter_map(|field| field.split_once(':'));
            let fields = fields.map(|(name, shape)| {
                let (shape, releases) = Releases::split_off(shape);
                ((name, types.shape(shape)), releases)
            });
            let (fields, releases_of_fields) = fields.unzip();
            let (keyed_lists, presets, rules) = Default::default();
            let is_opaque = name == OPAQUE;
            types.all.push(Type {
                fields,
                name,
                releases,
                releases_of_fields,
                keyed_lists,
                presets,
                rules,
                relation: None,
                is_opaque,
            });
        }
        for line in include_str!("keys.txt").lines().filter(|line| !line.starts_with('#')) {
            let (name, lists) = line.split_once(' ').expect("a line has two words");
            let lists = lists.split(' ').map(|list| list.split_once(':').unwrap_or((list, "")));
            types.all[types.places[name]].keyed_lists =
                lists.map(|(field, keys)| (field, keys.split_terminator(',').collect())).collect();
        }
        for (name, line) in rules::lines(&[defaults::FILE]) {
            types.all[types.places[name]].presets.extend(Preset::parse(line));
        }
        for (name, line) in rules::lines(&rules::FILES) {
            let owner = &mut types.all[types.places[name]];
            let rule = Rule::parse(line, owner);
            owner.rules.push(rule);
        }
        for &(name, relation) in relations::ALL {
            types.all[types.places[name]].relation = Some(relation);
        }
        types
    }

    fn shape(&self, text: &str) -> Shape {
        match text {
            "any" => Shape::Any,
            "bool" => Shape::Boolean,
            "bytes" => Shape::Bytes,
            "int32" => Shape::Int32,
            "int64" => Shape::Int64,
            "intOrString" => Shape::IntOrString,
            "number" => Shape::Number,
            "quantity" => Shape::Quantity,
            "string" => Shape::String,
            "time" => Shape::Time,
            _ if let Some(item) = text.strip_prefix("[]") => Shape::List(Box::new(self.shape(item))),
            _ if let Some(value) = text.strip_prefix("{}") => Shape::Map(Box::new(self.shape(value))),
            name => Shape::Object(self.places[name]),
        }
    }

    pub fn at(&self, place: usize) -> &Type {
        &self.all[place]
    }

    pub fn named(&self, name: &str) -> &Type {
        self.at(self.places[name])
    }
}

impl Type {
    pub fn place_of(&self, field: &str) -> Option<usize> {
        self.fields.binary_search_by_key(&field, |(name, _)| name).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leads_somewhere(shape: &Shape, path: &[&str]) -> bool {
        match (shape, path) {
            (_, []) => true,
            (Shape::List(item), _) => leads_somewhere(item, path),
            (Shape::Object(place), [field, rest @ ..]) => {
                let owner = TYPES.at(*place);
                owner.place_of(field).is_some_and(|place| leads_somewhere(&owner.fields[place].1, rest))
            }
            _ => false,
        }
    }

    #[test]
    fn every_rule_names_fields_that_exist() {
        for (name, &place) in &TYPES.places {
            assert!(TYPES.at(place).fields.len() <= 128, "{name} has more fields than a set of them holds");
            let owner = TYPES.at(place);
            let lists = owner.keyed_lists.iter().map(|(field, _)| *field);
            for field in lists.chain(owner.presets.iter().map(|preset| preset.field)) {
                assert!(owner.place_of(field).is_some(), "{name} has no {field}");
            }
            for path in TYPES.at(place).rules.iter().flat_map(Rule::paths) {
                assert!(leads_somewhere(&Shape::Object(place), &path), "{name} has no {path:?}");
            }
        }
    }
}
