//! What an expression can see, and how values pass between YAML and Jinja.

use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, Value};
use sdk::Resource;
use serde_json::Value as Json;
use yaml::{Node, Scalar};

use crate::fleet::catalog::Entry;

pub struct Scope<'a> {
    pub deployment: &'a str,
    /// A topology has none.
    pub site: Option<&'a Entry>,
    pub sites: &'a [&'a Entry],
    pub resources: &'a [Resource],
}

impl Scope<'_> {
    pub(super) fn to_value(&self) -> Value {
        let names = [
            ("deployment", Value::from_pairs([("id", self.deployment)])),
            ("get", getter(self.resources)),
            ("sites", self.sites.iter().map(|site| site_value(site)).collect::<Vec<_>>().into()),
        ];
        Value::from_pairs(names.into_iter().chain(self.site.map(|site| ("site", site_value(site)))))
    }
}

fn site_value(site: &Entry) -> Value {
    let metadata = Value::from_pairs(site.metadata.iter().map(|(key, value)| (key.as_str(), value.as_str())));
    Value::from_pairs([
        ("id", site.id().into()),
        ("metadata", metadata),
        ("get", getter(&site.package.resources)),
    ])
}

/// `get(group, version, kind, name)`: the one resource that fits, or an undefined value.
fn getter(resources: &[Resource]) -> Value {
    let resources = resources.to_vec();
    Value::from_function(move |group: String, version: String, kind: String, name: Option<String>| {
        let api_version = sdk::path::join(&group, &version);
        let mut found = resources.iter().filter(|resource| {
            let identity = resource.identity();
            identity.kind == kind
                && identity.api_version == api_version
                && name.as_ref().is_none_or(|name| *name == identity.name)
        });
        let failure = |message: String| Error::new(ErrorKind::InvalidOperation, message);
        match (found.next(), found.next()) {
            (Some(only), None) => {
                only.copy().map(|copy| from_yaml(copy.root())).map_err(|error| failure(error.to_string()))
            }
            (None, _) => Ok(Value::UNDEFINED),
            (Some(first), Some(second)) => Err(failure(format!(
                "get finds both {} and {}; give it a name as its fourth argument",
                first.identity(),
                second.identity()
            ))),
        }
    })
}

fn from_yaml(node: Node) -> Value {
    match node.scalar() {
        Some(Scalar::Null) => Value::from(()),
        Some(Scalar::Bool(value)) => value.into(),
        Some(Scalar::Integer(value)) => value.into(),
        Some(Scalar::Float(value)) => value.into(),
        Some(Scalar::String(value)) => value.into(),
        None if node.is_sequence() => node.items().map(from_yaml).collect::<Vec<_>>().into(),
        None => Value::from_pairs(node.entries().map(|entry| (entry.key, from_yaml(entry.value)))),
    }
}

pub(super) fn to_json(value: &Value) -> Result<Json, String> {
    let children = || value.try_iter().into_iter().flatten();
    Ok(match value.kind() {
        ValueKind::Undefined => return Err("undefined value".into()),
        ValueKind::None => Json::Null,
        ValueKind::Bool => value.is_true().into(),
        ValueKind::Number => {
            value.to_string().parse().map_err(|_| format!("{value} is not a number that Kubernetes takes"))?
        }
        ValueKind::String => value.to_string().into(),
        ValueKind::Seq | ValueKind::Iterable => {
            children().map(|item| to_json(&item)).collect::<Result<_, _>>()?
        }
        ValueKind::Map => {
            let entry =
                |key: Value| Ok((key.to_string(), to_json(&value.get_item(&key).unwrap_or_default())?));
            Json::Object(children().map(entry).collect::<Result<_, String>>()?)
        }
        _ => return Err("its result is not data; call the function, or take a field of it".into()),
    })
}
