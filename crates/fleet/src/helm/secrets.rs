//! Finds what a chart has made from its secret values.
//!
//! A chart may put a password into a URL, encode it or hash it. So it is rendered a second time with
//! other secrets, and each value that then comes out differently was made from one.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sdk::secrets;
use sdk::{Resource, Result};
use serde_json::Value as Json;
use yaml::{Document, Node};

/// The scalars of some values, as text. A switch is no secret.
pub fn scalars_in(values: &Json) -> Vec<String> {
    match values {
        Json::Object(fields) => fields.values().flat_map(scalars_in).collect(),
        Json::Array(items) => items.iter().flat_map(scalars_in).collect(),
        Json::String(text) if !text.is_empty() => vec![text.clone()],
        Json::Number(number) => vec![number.to_string()],
        _ => Vec::new(),
    }
}

/// Those of a chart's values that are secret by their keys.
pub fn among(values: &Json) -> Result<Vec<String>> {
    Ok(secrets::values_of(&Document::new(&values.clone().into())?))
}

/// The values with another text of the same form in the place of each secret.
pub fn disguised(values: &Json, secrets: &[String]) -> Json {
    match values {
        Json::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), disguised(value, secrets))).collect()
        }
        Json::Array(items) => items.iter().map(|item| disguised(item, secrets)).collect(),
        Json::String(text) if secrets.contains(text) => shifted(text).into(),
        // Such as `--token=…`, or YAML in a string.
        Json::String(text) if text.contains(['=', '\n']) => {
            secrets.iter().fold(text.clone(), |text, secret| text.replace(secret, &shifted(secret))).into()
        }
        Json::Number(number) if secrets.contains(&number.to_string()) => {
            number.as_i64().map_or(0, |number| number ^ 1).into()
        }
        _ => values.clone(),
    }
}

/// Each letter and digit becomes its neighbour.
fn shifted(text: &str) -> String {
    let shift = |character: char| match character {
        'z' | 'Z' | '9' => char::from(character as u8 - 1),
        _ if character.is_ascii_alphanumeric() => char::from(character as u8 + 1),
        _ => character,
    };
    let shifted: String = text.chars().map(shift).collect();
    if shifted == text { shifted + "x" } else { shifted }
}

/// The objects with their secrets marked. `twins` are those of the second rendering, which a chart may
/// have refused. An object without a twin is searched for the secrets themselves.
pub fn marked(objects: &[Resource], twins: &[Resource], secrets: &[String]) -> Result<Vec<Resource>> {
    let encoded = secrets.iter().map(|secret| BASE64_STANDARD.encode(secret));
    let forms: Vec<_> = secrets.iter().cloned().chain(encoded).collect();
    let has_secret =
        |node: Node| node.text().is_some_and(|text| forms.iter().any(|form| text.contains(form)));
    let mark = |object: &Resource| match twins.iter().find(|twin| twin.identity() == object.identity()) {
        // All of it is hidden anyway.
        _ if secrets::is_secret_object(object.root()) => Ok(object.clone()),
        Some(twin) => {
            let mut differing = Vec::new();
            note_differing(object.root(), Some(twin.root()), &mut differing);
            secrets::mark(object, &|node| differing.contains(&node))
        }
        None => secrets::mark(object, &has_secret),
    };
    objects.iter().map(mark).collect()
}

fn note_differing<'o>(node: Node<'o>, twin: Option<Node>, differing: &mut Vec<Node<'o>>) {
    for entry in node.entries() {
        note_differing(entry.value, twin.and_then(|twin| twin.get(entry.key).ok()?), differing);
    }
    let mut others = twin.into_iter().flat_map(Node::items);
    node.items().for_each(|item| note_differing(item, others.next(), differing));
    if node.text().is_some() && node.text() != twin.and_then(Node::text) {
        differing.push(node);
    }
}
