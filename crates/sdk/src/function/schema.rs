//! JSON Schemas of configs, for editors.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::krm::API_VERSION;

/// Of a resource of kweave's own `kind`. It is draft 7, which the YAML language server reads.
pub fn schema_of<Spec: JsonSchema>(kind: &str) -> Value {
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
            "apiVersion": {"const": API_VERSION},
            "kind": {"const": kind},
            "metadata": {"type": "object"},
            "spec": spec,
        },
    })
}
