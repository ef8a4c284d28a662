//! The config and the manual of a function that only derives them. Its schema says what type each option has.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};
use yaml::Document;

use super::{About, Config, Configure, Function, schema_of};
use crate::krm::{Context, Finding, Report, Result};

impl<F: Function + DeserializeOwned + JsonSchema> Configure for F {
    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        let schema = &Self::schema()["properties"]["spec"];
        let typed = config.typed(&F::ABOUT)?;
        let written = typed.map(|typed| typed.root().get("spec").on(typed)).transpose()?.flatten();
        let written = written.filter(|spec| !spec.is_null());
        let pairs = config.all_pairs();
        if let Some(typed) = typed.filter(|_| pairs.is_empty() && written.is_some()) {
            return typed.field("spec")?.ok_or_else(|| typed.error("it has no spec"));
        }
        let mut options = written.and_then(|spec| spec.to_json().as_object().cloned()).unwrap_or_default();
        options.extend(options_of(pairs, schema)?);
        let options = Document::new(&Json::Object(options).into())?;
        yaml::deserialize(options.root()).map_err(|error| config.blame(Finding::from(error).without_line()))
    }

    fn schema() -> Json {
        schema_of::<F, F>()
    }
}

fn has_type(schema: &Json, name: &str) -> bool {
    schema["type"] == name
        || schema["type"].as_array().is_some_and(|names| names.iter().any(|own| own == name))
}

/// Each pair for a list adds an item to it.
fn options_of(pairs: &[(String, String)], schema: &Json) -> Result<Map<String, Json>> {
    let value_of = |text: &str, schema: &Json| {
        let is_text = !["integer", "number", "boolean", "object"].iter().any(|name| has_type(schema, name));
        if is_text { text.into() } else { serde_json::from_str(text).unwrap_or_else(|_| Json::from(text)) }
    };
    let mut options = Map::new();
    for (key, text) in pairs {
        let own = &schema["properties"][key];
        if !has_type(own, "array") {
            let value = value_of(text, own);
            if options.insert(key.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
                return Err(Finding::error(format!("{key} is given twice, with different values; keep one")));
            }
        } else if let Json::Array(items) = options.entry(key).or_insert(Json::Array(Vec::new())) {
            items.push(value_of(text, &own["items"]));
        }
    }
    Ok(options)
}

/// The text of `--help`, from the doc comments in a config's schema.
pub(super) fn manual(about: &About, schema: &Json) -> String {
    let (About { program, api_version, kind, .. }, spec) = (about, &schema["properties"]["spec"]);
    let mut text = spec["description"].as_str().map(|purpose| format!("{purpose}\n\n")).unwrap_or_default();
    text += &format!("Usage: {program} [--config FILE] [KEY=VALUE]... < MANIFESTS\n\n");
    text += &format!(
        "Options come from arguments, from a ConfigMap, or from the spec of a {kind}\nof apiVersion {api_version}. --schema prints its JSON Schema.\n"
    );
    for (key, option) in spec["properties"].as_object().into_iter().flatten() {
        let is_required = spec["required"].as_array().is_some_and(|keys| keys.iter().any(|own| own == key));
        text += &format!("\n  {key}{}\n", if is_required { " (required)" } else { "" });
        text.extend(
            option["description"].as_str().unwrap_or_default().lines().map(|line| format!("      {line}\n")),
        );
    }
    text
}
