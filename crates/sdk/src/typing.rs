//! Gives text the type that the field it goes into needs.

use yaml::{Node, Scalar, Step, Value};

/// The keys under which Kubernetes takes a number or a string: `80` or `http`, `1` or `500m`.
const NUMBER_OR_STRING: [&str; 10] = [
    "cpu",
    "ephemeral-storage",
    "maxSurge",
    "maxUnavailable",
    "memory",
    "minAvailable",
    "port",
    "sizeLimit",
    "storage",
    "targetPort",
];

/// `text` as the number, boolean or string that it would be without quotes.
pub fn inferred(text: &str) -> Value<'static> {
    match Scalar::of_plain(text) {
        Scalar::String(_) => text.to_owned().into(),
        Scalar::Null if text.is_empty() => String::new().into(),
        _ if serde_json::from_str::<serde_json::Value>(text).is_ok() => {
            Value::Literal(text.to_owned().into())
        }
        other => other.to_json().into(),
    }
}

/// `text` with the type of the scalar `old`, which is at `path`. It is an error if it cannot have that.
pub fn like(old: Node, path: &[Step], text: &str) -> yaml::Result<Value<'static>> {
    let is_number = |scalar| matches!(scalar, Scalar::Integer(_) | Scalar::Float(_));
    let takes_either = matches!(path.last(), Some(Step::Key(key)) if NUMBER_OR_STRING.contains(key));
    let wanted = match (old.scalar(), Scalar::of_plain(text)) {
        (Some(Scalar::String(_)), _) => return Ok(text.to_owned().into()),
        _ if holds_string(path) => return Ok(text.to_owned().into()),
        (Some(Scalar::Null), _) | (Some(Scalar::Bool(_)), Scalar::Bool(_)) => return Ok(inferred(text)),
        (Some(Scalar::Bool(_)), _) => "true or false",
        (Some(_), new) if is_number(new) || takes_either => return Ok(inferred(text)),
        (Some(_), _) => "a number",
        (None, _) if old.is_mapping() => "a mapping",
        (None, _) => "a list",
    };
    Err(old.error(format!(
        "this field holds {wanted}, and {text:?} is not; give {wanted}, or write the present value in quotes"
    )))
}

/// Whether Kubernetes takes nothing but a string at `path`.
pub fn holds_string(path: &[Step]) -> bool {
    use Step::{Index, Key};
    matches!(
        path,
        [.., Key("labels" | "annotations" | "matchLabels" | "nodeSelector"), Key(_)]
            | [.., Key("env"), Index(_), Key("value")]
            | [.., Key("args" | "command"), Index(_)]
            | [Key("metadata"), Key("name" | "namespace")]
    )
}

/// Whether the scalar `node` has the data of `value`, a string or a literal.
pub fn is_same(node: Node, value: &Value) -> bool {
    match value {
        Value::String(text) => node.text_if_string() == Some(text),
        Value::Literal(text) => node.scalar() == Some(Scalar::of_plain(text)),
        _ => false,
    }
}
