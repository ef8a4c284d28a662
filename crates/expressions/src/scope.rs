//! What an expression can see, and how values pass between YAML and Jinja.

use std::cell::OnceCell;

use minijinja::Value;
use minijinja::value::ValueKind;
use nephio::metadata::Metadata;
use sdk::Resource;
use serde_json::Value as Json;
use yaml::{Node, Scalar};

use super::engine::refusal;
use super::lookup::Lookup;

pub const ENCRYPTED: &str = "it reads a value that SOPS encrypted, and only a cluster can decrypt that";

/// What an expression can see of a site.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub id: &'a str,
    pub metadata: &'a Metadata,
    pub resources: &'a [Resource],
}

pub struct Scope<'a> {
    pub deployment: &'a str,
    /// A topology has none.
    pub site: Option<Site<'a>>,
    pub sites: &'a [Site<'a>],
    pub resources: &'a [Resource],
}

/// A scope as Jinja sees it. Each part is made once, and only if an expression needs it.
pub(super) struct Names<'a> {
    pub scope: &'a Scope<'a>,
    package: Lookup,
    site: OnceCell<Value>,
    sites: OnceCell<Value>,
}

impl<'a> Names<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        Self { scope, package: Lookup::new(scope.resources), site: OnceCell::new(), sites: OnceCell::new() }
    }

    /// Later expressions see `resource` at this place in the package.
    pub fn replace(&self, place: usize, resource: &Resource) {
        self.package.replace(place, resource);
    }

    pub fn context_for(&self, expression: &str) -> Value {
        let Scope { deployment, site, sites, .. } = *self.scope;
        let mut names = vec![
            ("deployment", Value::from_pairs([("id", deployment)])),
            ("get", self.package.clone().into_function()),
        ];
        if let Some(site) = site {
            names.push(("site", self.site.get_or_init(|| site_value(site)).clone()));
        }
        // Jinja reaches a name only by spelling it.
        if expression.contains("sites") {
            let all = || sites.iter().map(|&site| site_value(site)).collect::<Vec<_>>().into();
            names.push(("sites", self.sites.get_or_init(all).clone()));
        }
        Value::from_pairs(names)
    }
}

fn site_value(site: Site) -> Value {
    let metadata = Value::from_pairs(site.metadata.iter().map(|(key, value)| (key.as_str(), value.as_str())));
    Value::from_pairs([
        ("id", site.id.into()),
        ("metadata", metadata),
        ("get", Lookup::new(site.resources).into_function()),
    ])
}

pub(super) fn from_yaml(node: Node) -> Value {
    match node.scalar() {
        Some(Scalar::Null) => Value::from(()),
        Some(Scalar::Bool(value)) => value.into(),
        Some(Scalar::Integer(value)) => value.into(),
        Some(Scalar::Float(value)) => value.into(),
        // Jinja fails where it meets an error as a value.
        Some(Scalar::String(value)) if value.starts_with("ENC[AES256_GCM,") => refusal(ENCRYPTED).into(),
        Some(Scalar::String(value)) => value.into(),
        None if node.is_sequence() => node.items().map(from_yaml).collect::<Vec<_>>().into(),
        None => Value::from_pairs(node.entries().map(|entry| (entry.key, from_yaml(entry.value)))),
    }
}

pub(super) fn to_json(value: &Value) -> Result<Json, String> {
    let children = || value.try_iter().into_iter().flatten();
    Ok(match value.kind() {
        ValueKind::Undefined => return Err("undefined value".into()),
        ValueKind::Invalid => return Err(ENCRYPTED.into()),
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
