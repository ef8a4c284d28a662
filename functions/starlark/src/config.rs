//! Finds the script in a `StarlarkRun`, a ConfigMap or the arguments.

use std::collections::BTreeMap;

use sdk::{CATALOG_GROUP, Config, Context, Finding, Flag, Report, Resource, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;
use yaml::{Change, Document, Value};

pub const STAND_IN: Flag = Flag::Names("stand-in");
pub const KIND: &str = "StarlarkRun";

/// The tags of the catalog's image. They give the same data, apart from [`GROUP_BLIND_VERSION`].
const VERSIONS: [&str; 16] = [
    "v0.3", "v0.3.0", "v0.4", "v0.4.0", "v0.4.1", "v0.4.2", "v0.4.3", "v0.5", "v0.5.0", "v0.5.1", "v0.5.2",
    "v0.5.3", "v0.5.4", "v0.5.5", "latest", "unstable",
];
/// Its `krmfn.match_gvk` takes the whole apiVersion for a version of the core group.
const GROUP_BLIND_VERSION: &str = "v0.5.1";

#[derive(Clone, Serialize, Deserialize)]
pub struct Script {
    pub source: String,
    /// The YAML of `ctx.resource_list["functionConfig"]`.
    pub config: String,
    /// Whether `krmfn.match_gvk` matches nothing outside the core group.
    pub is_group_blind: bool,
}

impl Script {
    pub fn of(config: &Config, report: &mut Report) -> Result<Self> {
        let document = function_config(config)?;
        let path: &[_] = if config.resources().is_empty() { &["data", "source"] } else { &["source"] };
        let source = match document.root().at(path)?.filter(|source| !source.is_null()) {
            Some(source) => {
                source.text().ok_or_else(|| format!("source is {}, not a script", source.describe()))
            }
            None => Ok(""),
        };
        let source = source.map_err(|message| config.blame(Finding::error(message)))?;
        if source.trim().is_empty() {
            let message = "there is no script; give it as `source` in a StarlarkRun or a ConfigMap, or as source=SCRIPT";
            return Err(config.blame(Finding::error(message)));
        }

        let version = config.names(STAND_IN).last();
        if let Some(unknown) = version.filter(|version| !VERSIONS.contains(version)) {
            let known = VERSIONS.join(", ");
            return Err(Finding::error(format!("cannot stand in for starlark:{unknown}, only for {known}")));
        }
        let is_group_blind = version == Some(GROUP_BLIND_VERSION);
        if is_group_blind && source.contains("match_gvk") {
            report.add(config.blame(Finding::warning(format!(
                "in starlark:{GROUP_BLIND_VERSION}, krmfn.match_gvk never matches an apiVersion that has a group, such as apps/v1; use another version"
            ))));
        }
        Ok(Self { source: source.into(), config: document.text().into(), is_group_blind })
    }
}

/// The config that the script sees, with the `KEY=VALUE` arguments in it.
fn function_config(config: &Config) -> Result<Document> {
    let mut pairs: BTreeMap<_, _> = config.pairs().into_data(|_| true)?.into_iter().collect();
    let copy_of = |resource: &Resource| Document::of_node(resource.root()).on(resource);
    let (document, source, section) = match (config.resources(), config.config_map()) {
        ([], Some(config_map)) => (copy_of(config_map)?, None, "data"),
        ([], None) => (empty_config_map()?, None, "data"),
        ([run], _) if run.is(CATALOG_GROUP, KIND) => (copy_of(run)?, pairs.remove("source"), "params"),
        ([other], _) => {
            return Err(other.error(format!(
                "this is not the function's config; use apiVersion {CATALOG_GROUP}/v1alpha1 and kind {KIND}, or a ConfigMap"
            )));
        }
        ([_, second, ..], _) => {
            return Err(second.error("a function takes one config; call it again for this one"));
        }
    };
    let pairs = pairs.into_iter().map(|(key, value)| (key.into(), Change::set(value))).collect();
    let mut changes = Vec::new();
    changes.extend(Change::any_entries(pairs).map(|change| (section.into(), change)));
    changes.extend(source.map(|source| ("source".into(), Change::set(source))));
    match Change::any_entries(changes) {
        Some(change) => Ok(document.apply(&change)?),
        None => Ok(document),
    }
}

/// What kpt makes of `KEY=VALUE` arguments.
fn empty_config_map() -> Result<Document> {
    let metadata = Value::mapping([("name", "function-input")]);
    let fields = [("apiVersion", "v1".into()), ("kind", "ConfigMap".into()), ("metadata", metadata)];
    Ok(Document::new(&Value::mapping(fields))?)
}

/// Other fields are allowed, because scripts read their own settings from them.
pub fn schema() -> serde_json::Value {
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": KIND,
        "type": "object",
        "required": ["apiVersion", "kind", "source"],
        "properties": {
            "apiVersion": {"const": format!("{CATALOG_GROUP}/v1alpha1")},
            "kind": {"const": KIND},
            "metadata": {"type": "object"},
            "source": {"description": "The script.", "type": "string", "minLength": 1},
            "params": {
                "description": "Values that the script reads from ctx.resource_list[\"functionConfig\"][\"params\"].",
                "type": "object",
            },
        },
    })
}
