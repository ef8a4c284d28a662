//! Counts what one evaluation does, so that no expression takes long or fills the memory.
//!
//! The API server stops an expression at a cost of a million. The prices here are in hundredths of its
//! unit and no higher than its own, so what is stopped here would be stopped there.

use std::cell::Cell;

use cel::ExecutionError;
use cel::common::types::{CelBytes, CelList, CelMap, CelOptional, CelString};
use cel::common::value::Val;

use super::Failure;

const LIMIT: usize = 100_000_000;
/// One turn of `all`, `map` and the like. A byte of a string costs 1.
pub const TURN: usize = 300;
/// An item of a list, or a field of a map.
pub const ITEM: usize = 10;

thread_local! {
    static SPENT: Cell<usize> = const { Cell::new(0) };
}

pub fn start() {
    SPENT.set(0);
}

pub fn is_exceeded() -> bool {
    SPENT.get() > LIMIT
}

pub fn charge(price: usize) -> Result<(), ExecutionError> {
    SPENT.set(SPENT.get().saturating_add(price));
    if is_exceeded() { Err(Failure::TooCostly.raised()) } else { Ok(()) }
}

pub fn length(value: &dyn Val) -> usize {
    value.as_sizer().map_or(0, |sizer| usize::try_from(*sizer.size().inner()).unwrap_or(0))
}

/// The price of reading or copying a value. The lists and maps of a resource are shared, not copied.
pub fn weight(value: &dyn Val) -> usize {
    if let Some(text) = value.downcast_ref::<CelString>() {
        text.inner().len()
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        bytes.inner().len()
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.iter().map(|item| ITEM + weight(item.as_ref())).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().map(|(key, item)| ITEM + weight(key.inner()) + weight(item.as_ref())).sum()
    } else if let Some(optional) = value.downcast_ref::<CelOptional>() {
        optional.option().map_or(0, weight)
    } else {
        value.downcast_ref::<super::List>().map_or(0, |list| list.items().len() * ITEM)
    }
}
