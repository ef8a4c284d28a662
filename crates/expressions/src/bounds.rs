//! Bounds the size and the depth of the values that one evaluation makes.

use std::cell::Cell;

use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, Value};

use super::engine::{refusal, unchecked};
use super::scope::ENCRYPTED;
use crate::limits;

/// The filter for a value that was just made. No expression can spell this name.
pub const BOUNDED: &str = "<bounded>";
/// The filter for a value that is about to become text.
pub const PRINTED: &str = "<printed>";

/// All the values of one evaluation together may be this many times the limit on one.
const INTERMEDIATE_FACTOR: usize = 16;
const MOST_LEVELS: usize = 64;
/// These can multiply a value in a single step, so they are checked before they run.
const MULTIPLYING_FILTERS: [&str; 7] = ["batch", "format", "indent", "join", "replace", "slice", "tojson"];

thread_local!(static BYTES_LEFT: Cell<usize> = const { Cell::new(0) });

pub fn register(environment: &mut Environment) {
    environment.add_filter(BOUNDED, bounded);
    environment.add_filter(PRINTED, printed);
    for name in MULTIPLYING_FILTERS {
        environment.add_filter(name, move |arguments: Rest<ValueOrKwargs>| {
            multiplying(name, &arguments.into_values())
        });
    }
}

/// Starts an evaluation on this thread.
pub fn reset() {
    BYTES_LEFT.set(limits::EXPRESSION_BYTES.get().saturating_mul(INTERMEDIATE_FACTOR));
}

pub fn too_large() -> Error {
    refusal(format!("the result is too large: {}", limits::EXPRESSION_BYTES.exceeded()))
}

pub fn bounded(value: Value) -> Result<Value, Error> {
    // Jinja prints an error that is inside a mapping as text.
    if value.as_str().is_some_and(|text| text.contains(ENCRYPTED)) {
        return Err(refusal(ENCRYPTED));
    }
    BYTES_LEFT.set(BYTES_LEFT.get().checked_sub(weight(&value)?).ok_or_else(too_large)?);
    Ok(value)
}

fn printed(value: Value) -> Result<Value, Error> {
    match value.kind() {
        ValueKind::Bool => Ok(value.is_true().to_string().into()),
        // `x if condition`, without `else`, gives an undefined value that prints as nothing.
        ValueKind::Undefined => Ok(value),
        _ => {
            let value = bounded(value)?;
            require_defined(&value)?;
            Ok(value)
        }
    }
}

/// Takes about the value's size in bytes from `left`, and stops as soon as that runs out.
fn weigh(value: &Value, levels: usize, left: &mut usize) -> Option<()> {
    *left = left.checked_sub(value.as_str().map_or(1, str::len).max(1))?;
    if matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) {
        for child in value.try_iter().into_iter().flatten() {
            weigh(&child, levels.checked_sub(1)?, left)?;
            if value.kind() == ValueKind::Map {
                weigh(&value.get_item(&child).ok()?, levels - 1, left)?;
            }
        }
    }
    Some(())
}

fn weight(value: &Value) -> Result<usize, Error> {
    let mut left = limits::EXPRESSION_BYTES.get();
    weigh(value, MOST_LEVELS, &mut left).ok_or_else(too_large)?;
    Ok(limits::EXPRESSION_BYTES.get() - left)
}

/// Jinja would print an undefined item of a list as text. The value must have been weighed.
pub fn require_defined(value: &Value) -> Result<(), Error> {
    let mut children = value.try_iter().into_iter().flatten();
    match value.kind() {
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        ValueKind::Invalid => Err(refusal(ENCRYPTED)),
        ValueKind::Seq | ValueKind::Iterable => children.try_for_each(|item| require_defined(&item)),
        ValueKind::Map => children.try_for_each(|key| require_defined(&value.get_item(&key)?)),
        _ => Ok(()),
    }
}

/// The result of these filters is at most their input's length times their largest argument.
fn multiplying(name: &str, arguments: &[Value]) -> Result<Value, Error> {
    for argument in arguments {
        weight(argument)?;
        require_defined(argument)?;
    }
    let size = |value: &Value| value.as_usize().map_or_else(|| weight(value), Ok);
    let mut largest = 1;
    for argument in arguments.iter().skip(1) {
        let named = argument.try_iter().ok().filter(|_| argument.is_kwargs()).into_iter().flatten();
        for value in named.filter_map(|key| argument.get_item(&key).ok()).chain([argument.clone()]) {
            largest = largest.max(if name == "format" { weight(&value)? } else { size(&value)? });
        }
    }
    let input = arguments.first().cloned().unwrap_or_default();
    if let Some(format) = input.as_str().filter(|_| name == "format") {
        let widths = format.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
        largest = widths.map(|digits| digits.parse().unwrap_or(usize::MAX)).fold(largest, usize::max);
    }
    let count = if name == "join" { input.len().unwrap_or(weight(&input)?) } else { weight(&input)? };
    let most = limits::EXPRESSION_BYTES.get().saturating_mul(4 * INTERMEDIATE_FACTOR);
    if count.max(1).saturating_mul(largest) > most {
        return Err(too_large());
    }
    bounded(unchecked().apply_filter(name, arguments)?)
}
