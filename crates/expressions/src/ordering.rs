//! Refuses to order text against a number. Jinja would put any text last, so `"2" > 10` would hold.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters, tests};

use super::engine::refusal;

/// The filter for a list of values that are about to be ordered. No expression can spell this name.
pub const ORDERABLE: &str = "<orderable>";

type Test = fn(&Value, &Value) -> bool;
type Filter = fn(&State, Value, Kwargs) -> Result<Value, Error>;

const TESTS: [(&[&str], Test); 4] = [
    (&["lt", "lessthan", "<"], tests::is_lt),
    (&["le", "<="], tests::is_le),
    (&["gt", "greaterthan", ">"], tests::is_gt),
    (&["ge", ">="], tests::is_ge),
];
const FILTERS: [(&str, Filter); 3] = [("min", filters::min), ("max", filters::max), ("sort", filters::sort)];

pub fn register(environment: &mut Environment) {
    environment.add_filter(ORDERABLE, |values: Value| check_items(&values).map(|()| values));
    for (names, test) in TESTS {
        for &name in names {
            environment.add_test(name, move |left: &Value, right: &Value| {
                if left.is_undefined() || right.is_undefined() {
                    return Err(ErrorKind::UndefinedError.into());
                }
                check_pair(left, right).map(|()| test(left, right))
            });
        }
    }
    for (name, filter) in FILTERS {
        environment.add_filter(name, move |state: &State, values: Value, options: Kwargs| {
            check_items(&keys_of(&values, &options)?)?;
            filter(state, values, options)
        });
    }
}

/// What a filter orders its items by.
fn keys_of(values: &Value, options: &Kwargs) -> Result<Value, Error> {
    let Ok(Some(attribute)) = options.peek::<Option<&str>>("attribute") else { return Ok(values.clone()) };
    let follow = |item: Value, step: &str| match step.parse() {
        Ok(index) => item.get_item_by_index(index).unwrap_or_default(),
        Err(_) => item.get_attr(step).unwrap_or_default(),
    };
    Ok(values.try_iter()?.map(|item| attribute.split('.').fold(item, follow)).collect::<Vec<_>>().into())
}

fn check_items(values: &Value) -> Result<(), Error> {
    let items: Vec<_> = values.try_iter()?.collect();
    items.array_windows().try_for_each(|[left, right]| check_pair(left, right))
}

fn check_pair(left: &Value, right: &Value) -> Result<(), Error> {
    use ValueKind::{Iterable, Number, Seq, String};
    let (text, number) = match (left.kind(), right.kind()) {
        (String, Number) => (left, right),
        (Number, String) => (right, left),
        // Lists are ordered by their first items that differ.
        (Seq | Iterable, Seq | Iterable) => {
            let differing = left.try_iter()?.zip(right.try_iter()?).find(|(left, right)| left != right);
            return differing.map_or(Ok(()), |(left, right)| check_pair(&left, &right));
        }
        _ => return Ok(()),
    };
    Err(refusal(format!(
        "the text {:?} cannot be ordered against the number {number}; \
         make a number of it with `| int` or `| float`",
        format!("{:.60}", text.as_str().unwrap_or_default())
    )))
}
