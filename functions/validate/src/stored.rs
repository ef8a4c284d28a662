//! What every kind of object has in common, as CEL sees it on the server.

use serde_json::Value;

use crate::Options;
use crate::cel::{self, Failure, Field, Map};
use crate::faults::has_placeholder;

/// Stands for a value that the cluster chooses. No text in a manifest has reason to be this one.
pub const CHOSEN: &str = "\0chosen by the cluster";
/// Stands for a value that SOPS has encrypted.
const ENCRYPTED: &str = "\0encrypted";
/// The label that the server gives to every Namespace.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub fn must_be_known(json: &Value, options: Options) -> Result<(), Failure> {
    match json.as_str() {
        Some(CHOSEN) => Err(Failure::unknown("it reads a field that the cluster fills in")),
        Some(ENCRYPTED) => Err(Failure::unknown("it reads a value that SOPS has encrypted")),
        Some(text) if options.spares_placeholders && has_placeholder(text) => {
            Err(Failure::unknown("it reads a value that holds a placeholder"))
        }
        _ => Ok(()),
    }
}

/// Data without a schema.
pub fn untyped(json: &Value, options: Options) -> Field {
    must_be_known(json, options)?;
    Ok(match json.as_object() {
        Some(fields) => Box::new(Map::of_keys(
            fields.iter().map(|(key, value)| (key.as_str(), untyped(value, options))).collect(),
        )),
        None => cel::plain(json),
    })
}

/// Gives an object the `metadata` that it has when it is admitted. `namespace` is `None` for a kind without one.
pub fn complete_metadata(object: &mut Value, namespace: Option<&str>) {
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
        annotations.retain(|key, _| !sdk::annotations::is_orchestrators(key));
    }
    metadata.retain(|field, value| {
        field != "namespace"
            && !value.is_null()
            && value.as_object().is_none_or(|entries| !entries.is_empty())
    });
    metadata.extend(namespace.map(|namespace| ("namespace".into(), namespace.into())));
    for field in ["uid", "creationTimestamp", "generation", "managedFields"] {
        metadata.insert(field.into(), CHOSEN.into());
    }
}

/// Leaves what SOPS would decrypt, with each encrypted value unknown.
pub fn hide_ciphertext(json: &mut Value) {
    let is_hidden = |json: &Value| json.as_str().is_some_and(|text| text.starts_with("ENC["));
    match json {
        Value::Array(items) if items.iter().any(is_hidden) => *json = ENCRYPTED.into(),
        Value::Array(items) => items.iter_mut().for_each(hide_ciphertext),
        Value::Object(fields) => {
            fields.remove("sops");
            fields.values_mut().for_each(hide_ciphertext);
        }
        _ if is_hidden(json) => *json = ENCRYPTED.into(),
        _ => {}
    }
}
