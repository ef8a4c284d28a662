//! Gives a setter's text a type, and never another spelling: `0123` does not become `83`.

use sdk::typing;
use yaml::{Node, Scalar, Step, Value};

/// `text` with the type of the scalar `old`, which is at `path`.
pub fn for_field(old: Node, path: &[Step], text: &str) -> yaml::Result<Value<'static>> {
    Ok(match typing::like(old, path, text)? {
        Value::Literal(_) if old.is_null() => for_new_field(path.last().copied(), text),
        Value::Literal(_) => Value::Literal(text.to_owned().into()),
        string => string,
    })
}

/// For a field with no type to go by. Text that is an unusual spelling of a number or a boolean, such as
/// `0123` or `no`, is a string. Only a file's mode is meant to be octal.
pub fn for_new_field(step: Option<Step>, text: &str) -> Value<'static> {
    let is_literal = match Scalar::of_plain(text) {
        Scalar::String(_) => false,
        Scalar::Integer(_) if matches!(step, Some(Step::Key("mode" | "defaultMode"))) => true,
        _ => serde_json::from_str::<serde_json::Value>(text).is_ok(),
    };
    if is_literal { Value::Literal(text.to_owned().into()) } else { text.to_owned().into() }
}
