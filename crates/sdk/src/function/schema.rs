//! JSON Schemas of configs, for editors.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::Function;

/// The JSON Schema of the config resource of the function `F`, whose `spec` is a `Spec`.
///
/// It is draft 7, which the YAML language server reads.
pub fn schema_of<F: Function, Spec: JsonSchema>() -> Value {
    schema_of_kind::<Spec>(F::ABOUT.api_version, F::ABOUT.kind)
}

#[doc(hidden)]
pub fn schema_of_kind<Spec: JsonSchema>(api_version: &str, kind: &str) -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut spec = settings.into_generator().into_root_schema_for::<Spec>();
    spec.remove("title");
    json!({
        "$schema": spec.remove("$schema"),
        "title": kind,
        "type": "object",
        "required": ["apiVersion", "kind"],
        "additionalProperties": false,
        "properties": {
            "apiVersion": {"const": api_version},
            "kind": {"const": kind},
            "metadata": {"type": "object"},
            "spec": spec,
        },
    })
}
