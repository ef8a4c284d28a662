//! `isSorted`, `sum`, `min`, `max`, `indexOf` and `lastIndexOf`.

use std::cmp::Ordering;

use cel::common::types::{DYN_TYPE, LIST_TYPE};
use cel::common::value::{CowVal, Val};
use cel::{Env, ExecutionError};

use super::{Arguments, Declared, Outcome, boolean, error, integer, member};
use crate::cel::values::{are_equal, items};

pub fn declare(env: &mut Env) -> Declared {
    member(env, "isSorted", [LIST_TYPE], |args| {
        for (earlier, later) in items(&*args[0]).zip(items(&*args[0]).skip(1)) {
            if order(earlier, later)? == Ordering::Greater {
                return boolean(false);
            }
        }
        boolean(true)
    })?;
    member(env, "sum", [LIST_TYPE], sum)?;
    member(env, "min", [LIST_TYPE], |args| extreme(&args, Ordering::Less))?;
    member(env, "max", [LIST_TYPE], |args| extreme(&args, Ordering::Greater))?;
    member(env, "indexOf", [LIST_TYPE, DYN_TYPE], |args| {
        integer(places(&args)?.first().map_or(-1, |at| *at))
    })?;
    member(env, "lastIndexOf", [LIST_TYPE, DYN_TYPE], |args| integer(places(&args)?.pop().unwrap_or(-1)))
}

fn order(first: &dyn Val, second: &dyn Val) -> Result<Ordering, ExecutionError> {
    first.as_comparer().ok_or_else(|| error("the list's items have no order"))?.compare(second)
}

fn sum<'b, 'v>(args: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let mut items = items(&*args[0]);
    let Some(mut total) = items.next().map(Val::clone_as_boxed) else { return integer(0) };
    for item in items {
        let adder = total.as_adder().ok_or_else(|| error("the list's items cannot be added"))?;
        total = adder.add(item)?.into_owned();
    }
    Ok(CowVal::Owned(total))
}

fn extreme<'b, 'v>(args: &Arguments<'b, 'v>, side: Ordering) -> Outcome<'b, 'v> {
    let mut items = items(&*args[0]);
    let mut best = items.next().ok_or_else(|| error("an empty list has no least or greatest item"))?;
    for item in items {
        if order(item, best)? == side {
            best = item;
        }
    }
    Ok(CowVal::Owned(best.clone_as_boxed()))
}

fn places(args: &Arguments) -> Result<Vec<i64>, ExecutionError> {
    let mut places = Vec::new();
    for (place, item) in (0..).zip(items(&*args[0])) {
        if are_equal(item, &*args[1])? {
            places.push(place);
        }
    }
    Ok(places)
}
