//! `quantity('500m')` and its methods.

use cel::common::types::{INT_TYPE, Kind, STRING_TYPE, Type};
use cel::common::value::CowVal;
use cel::{Env, ExecutionError};

use super::{
    Arguments, Declared, Hidden, Outcome, boolean, declare_order, error, global, integer, integer_at, member,
    string_at,
};
use crate::cel::{Failure, number};
use crate::quantity::{self, BILLION};

const QUANTITY: Type = Type::simple_type(Kind::Opaque, "kubernetes.Quantity");

#[derive(Clone, Debug)]
struct Quantity {
    billionths: i128,
    /// To Go, `1000m` and `1.5Gi` are no integers, because of how it holds them.
    is_held_as_integer: bool,
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.billionths == other.billionths
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        self.billionths.partial_cmp(&other.billionths)
    }
}

impl Hidden for Quantity {
    fn cel_type() -> &'static Type {
        static TYPE: Type = QUANTITY;
        &TYPE
    }
}

impl Quantity {
    fn parse(text: &str) -> Result<Self, ExecutionError> {
        if !is_quantity(text) {
            return Err(error("quantity() was given a text that is not a quantity"));
        }
        let billionths = quantity::billionths(text).ok_or_else(too_large)?;
        let has_fraction = text.contains('.') && !text.ends_with(['k', 'M', 'G', 'T', 'P', 'E']);
        Ok(Self { billionths, is_held_as_integer: !has_fraction && !text.ends_with(['m', 'u', 'n']) })
    }

    fn integer(&self) -> Option<i64> {
        let is_whole = self.is_held_as_integer && self.billionths % BILLION == 0;
        if is_whole { (self.billionths / BILLION).try_into().ok() } else { None }
    }
}

fn is_quantity(text: &str) -> bool {
    text.trim() == text && sdk::quantity::approximate(text).is_some()
}

fn too_large() -> ExecutionError {
    Failure::unknown("kweave cannot count one of its quantities").raised()
}

pub fn declare(env: &mut Env) -> Declared {
    global(env, "quantity", [STRING_TYPE], |args| Quantity::parse(string_at(&args, 0))?.into_outcome())?;
    global(env, "isQuantity", [STRING_TYPE], |args| boolean(is_quantity(string_at(&args, 0))))?;
    global(env, "sign", [QUANTITY], sign)?;
    member(env, "sign", [QUANTITY], sign)?;
    member(env, "isInteger", [QUANTITY], |args| boolean(Quantity::at(&args, 0).integer().is_some()))?;
    member(env, "asInteger", [QUANTITY], |args| {
        integer(Quantity::at(&args, 0).integer().ok_or_else(|| error("the quantity is not an integer"))?)
    })?;
    member(env, "asApproximateFloat", [QUANTITY], |args| {
        Ok(CowVal::Owned(number(Quantity::at(&args, 0).billionths as f64 / 1e9)))
    })?;
    for other in [QUANTITY, INT_TYPE] {
        member(env, "add", [QUANTITY, other.to_owned()], |args| combine(&args, i128::checked_add))?;
        member(env, "sub", [QUANTITY, other], |args| combine(&args, i128::checked_sub))?;
    }
    declare_order::<Quantity>(env)
}

fn sign<'b, 'v>(args: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    integer(Quantity::at(&args, 0).billionths.signum() as i64)
}

fn combine<'b, 'v>(args: &Arguments<'b, 'v>, operation: fn(i128, i128) -> Option<i128>) -> Outcome<'b, 'v> {
    let first = Quantity::at(args, 0);
    let second = match integer_at(args, 1) {
        Some(whole) => &Quantity { billionths: i128::from(whole) * BILLION, is_held_as_integer: true },
        None => Quantity::at(args, 1),
    };
    let billionths = operation(first.billionths, second.billionths).ok_or_else(too_large)?;
    Quantity { billionths, is_held_as_integer: first.is_held_as_integer && second.is_held_as_integer }
        .into_outcome()
}
