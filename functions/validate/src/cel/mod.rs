//! CEL as the API server evaluates it: the `cel` crate, with Kubernetes' libraries and a limit on cost.
//!
//! An evaluation has a third outcome besides a value and an error. Where it reaches something that
//! only a cluster knows, or that is not implemented here, it is [`Failure::Unknown`].

mod cost;
mod library;
mod rewrite;
#[cfg(test)]
mod tests;
mod values;

use std::cell::RefCell;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use cel::common::types::{CelBool, CelOptional, CelString};
use cel::{Context, ExecutionError, IdedExpr};
use foldhash::HashMap;

use self::library::ENVIRONMENT;
pub use self::values::{Datum, Field, List, Map, converted, number, plain, text};

/// The API server reads no longer expression.
const LONGEST_EXPRESSION: usize = 100_000;
/// How many expressions are remembered, so that a process that lives long does not grow without end.
const MOST_SHARED: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The API server would get an error too.
    Error(String),
    /// It costs more than the API server allows.
    TooCostly,
    /// Why the result cannot be told here.
    Unknown(String),
}

thread_local! {
    /// CEL keeps only one of several errors, so an error that is no plain one is noted here.
    static DOUBT: RefCell<Option<Failure>> = const { RefCell::new(None) };
}

impl Failure {
    pub fn unknown(why: impl Into<String>) -> Self {
        Self::Unknown(why.into())
    }

    /// As an error of the evaluation that is under way.
    fn raised(&self) -> ExecutionError {
        if !matches!(self, Self::Error(_)) {
            DOUBT.set(Some(self.clone()));
        }
        ExecutionError::InternalError(self.to_string())
    }

    fn of(error: ExecutionError) -> Self {
        match &error {
            ExecutionError::InternalError(message) => Self::Error(message.clone()),
            ExecutionError::NoSuchKey(key) => Self::Error(format!("no such key: {key}")),
            ExecutionError::UndeclaredReference(name) => {
                Self::unknown(format!("kweave does not know {name}"))
            }
            // Operators are the same everywhere, but the server may have more forms of a function.
            ExecutionError::NoSuchOverload(overload)
                if overload.function().starts_with(char::is_alphabetic)
                    && !overload.argument_types().iter().any(|name| name == "null_type") =>
            {
                Self::Unknown(error.to_string())
            }
            _ => Self::Error(error.to_string()),
        }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Error(message) | Self::Unknown(message) => f.write_str(message),
            Self::TooCostly => f.write_str("it costs more than the API server's limit for one expression"),
        }
    }
}

/// The names that expressions can use.
pub struct Scope(Context<'static, 'static>);

impl Scope {
    pub fn new() -> Self {
        Self(Context::with_env(ENVIRONMENT.clone()))
    }

    pub fn set(&mut self, name: &str, value: Datum) {
        self.0.add_variable_as_val(name, value);
    }

    pub fn set_to_none(&mut self, name: &str) {
        self.set(name, Box::new(CelOptional::none()));
    }
}

/// It is parsed when it is first needed, and once for all who have the same text.
#[derive(Clone)]
pub struct Expression(Arc<Source>);

struct Source {
    text: String,
    program: OnceLock<Result<Program, Failure>>,
}

struct Program {
    tree: IdedExpr,
    /// A function that it calls and that is not implemented here.
    missing_function: Option<String>,
}

impl Expression {
    pub fn new(text: &str) -> Self {
        static KNOWN: LazyLock<Mutex<HashMap<String, Expression>>> = LazyLock::new(Mutex::default);
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() >= MOST_SHARED {
            known.clear();
        }
        let new = || Self(Arc::new(Source { text: text.into(), program: OnceLock::new() }));
        known.entry(text.into()).or_insert_with(new).clone()
    }

    /// On one line, and cut short for a message.
    pub fn shown(&self) -> String {
        crate::faults::on_one_line(&self.0.text)
    }

    fn program(&self) -> Result<&Program, Failure> {
        let parse = || {
            if self.0.text.chars().count() > LONGEST_EXPRESSION {
                return Err(Failure::Error(format!("it has more than {LONGEST_EXPRESSION} characters")));
            }
            let parser = ENVIRONMENT.parser().enable_ident_escape_syntax(true).max_recursion_depth(250);
            let tree = parser.parse(&self.0.text).map_err(|errors| {
                let first = errors.errors.first().map(|error| crate::faults::on_one_line(&error.msg));
                Failure::Error(first.unwrap_or_default())
            })?;
            rewrite::program(tree)
        };
        self.0.program.get_or_init(parse).as_ref().map_err(Clone::clone)
    }

    /// Why it is not CEL.
    pub fn syntax_error(&self) -> Option<String> {
        match self.program() {
            Err(Failure::Error(message)) => Some(message),
            _ => None,
        }
    }

    pub fn uses(&self, variable: &str) -> bool {
        self.0.text.contains(variable)
            && self.program().is_ok_and(|program| program.tree.references().has_variable(variable))
    }

    pub fn evaluate(&self, scope: &Scope) -> Result<Datum, Failure> {
        let program =
            self.program().map_err(|why| Failure::unknown(format!("it cannot be read as CEL: {why}")))?;
        cost::start();
        let outcome = cel::Value::resolve_val(&program.tree, &scope.0).map(|value| value.into_owned());
        let doubt = DOUBT.take();
        if cost::is_exceeded() {
            return Err(Failure::TooCostly);
        }
        outcome.map_err(|error| match (doubt, &program.missing_function) {
            (Some(doubt), _) => doubt,
            (None, Some(name)) if self.uses("authorizer") => {
                Failure::unknown(format!("it asks the cluster's authorizer, with {name}()"))
            }
            (None, Some(name)) => Failure::unknown(format!("kweave does not have the function {name}()")),
            (None, None) => Failure::of(error),
        })
    }

    pub fn holds(&self, scope: &Scope) -> Result<bool, Failure> {
        let value = self.evaluate(scope)?;
        let verdict = value.downcast_ref::<CelBool>().map(|verdict| *verdict.inner());
        verdict.ok_or_else(|| Failure::Error(format!("it gives a {}, not a bool", value.get_type().name())))
    }

    /// The text of a `messageExpression`. `None` where the server falls back on the plain message.
    pub fn message(&self, scope: &Scope) -> Option<String> {
        let value = self.evaluate(scope).ok()?;
        let message = value.downcast_ref::<CelString>()?.inner().trim();
        (!message.is_empty() && !message.contains('\n') && message.len() <= 5 << 10).then(|| message.into())
    }
}
