//! Jinja with bounded work.
//!
//! `minijinja` counts steps but not bytes, and forty steps can double a string forty times. So the
//! compiled program gets a check after each instruction that can grow a value, and the filters
//! that can multiply one in a single step are checked before they run.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use minijinja::machinery::{self, Instruction, Instructions, Token};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value};

use crate::limits;

/// All the values of one evaluation together may be this many times the limit on one.
const INTERMEDIATE_FACTOR: usize = 16;
const MOST_LEVELS: usize = 64;
const MULTIPLYING_FILTERS: [&str; 7] = ["batch", "format", "indent", "join", "replace", "slice", "tojson"];
/// Tells the interpreter not to cache a filter's lookup.
const UNCACHED: u8 = !0;

thread_local!(static BYTES_LEFT: Cell<usize> = const { Cell::new(0) });

static PLAIN: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
});

static BOUNDED: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = PLAIN.clone();
    environment.set_syntax(SyntaxConfig::builder().keep_trailing_newline(true).build().unwrap_or_default());
    environment.set_fuel(Some(limits::EXPRESSION_STEPS.get() as u64));
    environment.set_debug(true);
    environment.remove_global("debug");
    environment.add_filter("<bounded>", bounded);
    environment.add_filter("<printed>", |value: Value| match value.kind() {
        ValueKind::Bool => Ok(Value::from(value.is_true().to_string())),
        // `x if condition`, without `else`, gives an undefined value that prints as nothing.
        ValueKind::Undefined => Ok(value),
        _ => bounded(value).and_then(|value| require_defined(&value).map(|()| value)),
    });
    for name in MULTIPLYING_FILTERS {
        environment.add_filter(name, move |arguments: Rest<ValueOrKwargs>| {
            multiplying(name, &arguments.into_values())
        });
    }
    environment
});

fn too_large() -> Error {
    Error::new(
        ErrorKind::InvalidOperation,
        format!("the result is too large: {}", limits::EXPRESSION_BYTES.exceeded()),
    )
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
    weigh(value, MOST_LEVELS, &mut left).map(|()| limits::EXPRESSION_BYTES.get() - left).ok_or_else(too_large)
}

fn bounded(value: Value) -> Result<Value, Error> {
    BYTES_LEFT.set(BYTES_LEFT.get().checked_sub(weight(&value)?).ok_or_else(too_large)?);
    Ok(value)
}

/// Jinja would print an undefined item of a list as text. The value must have been weighed.
fn require_defined(value: &Value) -> Result<(), Error> {
    let mut children = value.try_iter().into_iter().flatten();
    match value.kind() {
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        ValueKind::Seq | ValueKind::Iterable => children.try_for_each(|item| require_defined(&item)),
        ValueKind::Map => children.try_for_each(|key| require_defined(&value.get_item(&key)?)),
        _ => Ok(()),
    }
}

/// The result of these filters is at most their input's length times their largest argument.
fn multiplying(name: &str, arguments: &[Value]) -> Result<Value, Error> {
    let size = |value: &Value| value.as_usize().map_or_else(|| weight(value), Ok);
    arguments.iter().try_for_each(|argument| weight(argument).and_then(|_| require_defined(argument)))?;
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
    if count.max(1).saturating_mul(largest)
        > limits::EXPRESSION_BYTES.get().saturating_mul(4 * INTERMEDIATE_FACTOR)
    {
        return Err(too_large());
    }
    bounded(PLAIN.empty_state().apply_filter(name, arguments)?)
}

/// The program with its checks. Without `prints`, its one value stays on the stack instead.
fn with_checks<'s>(program: &Instructions<'s>, prints: bool) -> Instructions<'s> {
    use Instruction::*;
    let check = |name| ApplyFilter(name, Some(1), UNCACHED);
    let originals = (0..).map_while(|index| program.get(index).cloned());
    let groups: Vec<Vec<_>> = originals
        .map(|instruction| match instruction {
            Emit if !prints => vec![check("<bounded>")],
            Emit => vec![check("<printed>"), Emit],
            EmitRaw(text) => vec![LoadConst(text.into()), check("<printed>"), Emit],
            Add | Mul | StringConcat | BuildList(_) | BuildTuple(_) | BuildMap(_) | ApplyFilter(..)
            | CallFunction(..) | EndCapture => {
                vec![instruction, check("<bounded>")]
            }
            other => vec![other],
        })
        .collect();
    let starts: Vec<u32> = groups
        .iter()
        .scan(0, |next, group| Some(std::mem::replace(next, *next + group.len() as u32)))
        .collect();
    let mut checked = Instructions::new(program.name(), program.source());
    for (index, group) in (0..).zip(groups) {
        for mut instruction in group {
            if let Iterate(target)
            | Jump(target)
            | JumpIfFalse(target)
            | JumpIfFalseOrPop(target)
            | JumpIfTrueOrPop(target) = &mut instruction
            {
                *target = starts.get(*target as usize).copied().unwrap_or(u32::MAX);
            }
            match program.get_span(index) {
                Some(span) => checked.add_with_span(instruction, span),
                None => checked.add(instruction),
            };
        }
    }
    checked
}

/// Jinja compiles a chain of operators, filters or `elif`s by recursion, without a bound of its own.
fn check_chains(source: &str) -> Result<(), String> {
    let (mut branches, mut links) = (0, 0);
    for (token, _) in machinery::tokenize(source, false, SyntaxConfig::default()).map_while(Result::ok) {
        match token {
            Token::VariableStart | Token::BlockStart => links = 0,
            Token::Ident("elif") => branches += 1,
            Token::Ident("and" | "or" | "not" | "if" | "is" | "in") => links += 1,
            Token::Ident(_)
            | Token::Str(_)
            | Token::String(_)
            | Token::Int(_)
            | Token::Comma
            | Token::Colon => {}
            _ => links += 1,
        }
        if branches + links > yaml::limits::NESTING.get() {
            return Err(format!("it chains too many operations: {}", yaml::limits::NESTING.exceeded()));
        }
    }
    Ok(())
}

/// The value of text that is one whole `{{ expression }}`, else the text that it renders.
pub fn evaluate(source: &str, context: Value) -> Result<Value, String> {
    check_chains(source)?;
    let run = || {
        let template = BOUNDED.template_from_str(source)?;
        let program = &machinery::get_compiled_template(&template).instructions;
        let mut outputs = (0..)
            .map_while(|index| program.get(index))
            .filter(|step| matches!(step, Instruction::Emit | Instruction::EmitRaw(_)));
        let is_whole = source.starts_with("{{")
            && source.ends_with("}}")
            && !source.contains("{%")
            && outputs.nth(1).is_none();

        BYTES_LEFT.set(limits::EXPRESSION_BYTES.get().saturating_mul(INTERMEDIATE_FACTOR));
        let (program, blocks, mut text) = (with_checks(program, !is_whole), BTreeMap::new(), String::new());
        let (value, _) = machinery::eval(
            &BOUNDED,
            &program,
            context,
            &blocks,
            &mut machinery::make_string_output(&mut text),
            AutoEscape::None,
        )?;
        bounded(value.filter(|_| is_whole).unwrap_or(text.into()))
    };
    run().map_err(|error| match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => format!("it takes too long: {}", limits::EXPRESSION_STEPS.exceeded()),
        (ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    })
}
