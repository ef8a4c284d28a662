//! Keeps `schemas/` true to the Rust types. `KWEAVE_UPDATE_SCHEMAS=1 cargo test schemas` rewrites it.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::fleet::{ReconcileSpec, ScheduleSpec};
use crate::functions::images::ImagesSpec;
use crate::functions::labels::LabelsSpec;
use crate::functions::merge::MergeSpec;
use crate::functions::metadata::MetadataSpec;
use crate::krm::API_VERSION;
use crate::packages::Settings;

/// Draft 7, which the YAML language server reads.
fn schema_of<Spec: JsonSchema>(kind: &str) -> (&str, Value) {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut spec = settings.into_generator().into_root_schema_for::<Spec>();
    spec.remove("title");
    let schema = json!({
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
    });
    (kind, schema)
}

#[test]
fn the_schemas_match_the_types() {
    let schemas = [
        schema_of::<ImagesSpec>("Images"),
        schema_of::<LabelsSpec>("Labels"),
        schema_of::<MetadataSpec>("Metadata"),
        schema_of::<MergeSpec>("Merge"),
        schema_of::<ReconcileSpec>("Place"),
        schema_of::<ReconcileSpec>("Prepare"),
        schema_of::<ScheduleSpec>("Schedule"),
        schema_of::<Settings>("Fleet"),
    ];
    for (kind, schema) in schemas {
        let file = format!("{}/schemas/{}.json", env!("CARGO_MANIFEST_DIR"), kind.to_lowercase());
        let text = format!("{schema:#}\n");
        if std::env::var_os("KWEAVE_UPDATE_SCHEMAS").is_some() {
            std::fs::write(&file, &text).unwrap();
        }
        assert_eq!(std::fs::read_to_string(&file).unwrap(), text, "{file} is out of date");
    }
}
