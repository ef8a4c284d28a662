//! The functions that Kubernetes gives to CEL. The crate has those of Go's own extensions.

mod lists;
mod patterns;
mod quantities;
mod urls;
mod versions;

use std::any::Any;
use std::fmt::Debug;
use std::sync::{Arc, LazyLock};

use cel::common::functions::Function;
use cel::common::types::{CelBool, CelInt, CelString, Type};
use cel::common::value::{CowVal, StaticVal, Val};
use cel::{DeclarationError, Env, ExecutionError, extensions};

use super::{Failure, rewrite};

pub static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.set_error_on_duplicate_map_keys(false);
    for declare in [
        extensions::strings,
        extensions::lists,
        extensions::sets,
        extensions::network,
        extensions::two_var_comprehensions,
        lists::declare,
        patterns::declare,
        quantities::declare,
        urls::declare,
        versions::declare,
        rewrite::declare,
    ] {
        declare(&mut env).expect("no function is declared twice");
    }
    Arc::new(env)
});

pub type Arguments<'b, 'v> = Vec<CowVal<'b, 'v>>;
pub type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;
type Declared = Result<(), DeclarationError>;

fn id(name: &str, types: &[Type]) -> String {
    types.iter().fold(name.into(), |id, next| format!("{id} {}", next.name()))
}

/// Declares `name(a, b)`.
pub fn global<const N: usize>(env: &mut Env, name: &str, types: [Type; N], function: Function) -> Declared {
    env.add_overload(name, &id(name, &types), Vec::from(types), function)
}

/// Declares `a.name(b)`.
fn member<const N: usize>(env: &mut Env, name: &str, types: [Type; N], function: Function) -> Declared {
    let (id, mut types) = (format!(".{}", id(name, &types)), Vec::from(types));
    env.add_member_overload(name, &id, types.remove(0), types, function)
}

/// The crate has checked the arguments' types by the time a function runs.
pub fn string_at<'a>(args: &'a Arguments, place: usize) -> &'a str {
    args[place].downcast_ref::<CelString>().map(CelString::inner).unwrap_or_default()
}

fn integer_at(args: &Arguments, place: usize) -> Option<i64> {
    args.get(place)?.downcast_ref::<CelInt>().map(|integer| *integer.inner())
}

pub fn boolean<'b, 'v>(value: bool) -> Outcome<'b, 'v> {
    Ok(CowVal::owned(CelBool::from(value)))
}

fn integer<'b, 'v>(value: i64) -> Outcome<'b, 'v> {
    Ok(CowVal::owned(CelInt::from(value)))
}

fn string<'b, 'v>(value: &str) -> Outcome<'b, 'v> {
    Ok(CowVal::Owned(super::text(value)))
}

fn error(message: &str) -> ExecutionError {
    Failure::Error(message.into()).raised()
}

/// A type of Kubernetes' own, whose values only functions can look into.
trait Hidden: Clone + Debug + PartialEq + Send + Sync + 'static {
    fn cel_type() -> &'static Type;

    fn at<'a>(args: &'a Arguments, place: usize) -> &'a Self {
        &args[place].downcast_ref::<Opaque<Self>>().expect("the crate has checked the type").0
    }

    fn into_outcome<'b, 'v>(self) -> Outcome<'b, 'v> {
        Ok(CowVal::owned(Opaque(self)))
    }
}

#[derive(Clone, Debug)]
struct Opaque<T>(T);

impl<T: Hidden> StaticVal for Opaque<T> {}

impl<T: Hidden> Val for Opaque<T> {
    fn get_type(&self) -> &Type {
        T::cel_type()
    }

    fn cel_type() -> &'static Type {
        T::cel_type()
    }

    fn equals(&self, other: &dyn Val) -> bool {
        other.downcast_ref::<Self>().is_some_and(|other| self.0 == other.0)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(self.clone())
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

/// Declares `compareTo`, `isLessThan` and `isGreaterThan`.
fn declare_order<T: Hidden + PartialOrd>(env: &mut Env) -> Declared {
    let both = || [T::cel_type().to_owned(), T::cel_type().to_owned()];
    member(env, "isLessThan", both(), |args| boolean(T::at(&args, 0) < T::at(&args, 1)))?;
    member(env, "isGreaterThan", both(), |args| boolean(T::at(&args, 0) > T::at(&args, 1)))?;
    member(env, "compareTo", both(), |args| {
        integer(T::at(&args, 0).partial_cmp(T::at(&args, 1)).map_or(0, |order| order as i64))
    })
}
