//! Evaluates one expression: Jinja with kweave's filters, and with bounded work.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use minijinja::machinery::{self, Instruction};
use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, UndefinedBehavior, Value};

use super::{bounds, filters, network, ordering, program};
use crate::limits;

static PLAIN: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
});

static CHECKED: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = PLAIN.clone();
    environment.set_syntax(SyntaxConfig::builder().keep_trailing_newline(true).build().unwrap_or_default());
    environment.set_fuel(Some(limits::EXPRESSION_STEPS.get() as u64));
    environment.set_debug(true);
    environment.remove_global("debug");
    bounds::register(&mut environment);
    ordering::register(&mut environment);
    filters::register(&mut environment);
    network::register(&mut environment);
    environment
});

/// Has Jinja's own filters and tests, for those of ours that stand in for them.
pub fn unchecked() -> State<'static, 'static> {
    PLAIN.empty_state()
}

/// An error that is shown as this message alone.
pub fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

/// The value of text that is one whole `{{ expression }}`, else the text that it renders.
pub fn evaluate(source: &str, context: Value) -> Result<Value, String> {
    run(source, context).map_err(|error| match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => format!("it takes too long: {}", limits::EXPRESSION_STEPS.exceeded()),
        (ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    })
}

fn run(source: &str, context: Value) -> Result<Value, Error> {
    program::check_chains(source)?;
    let source = program::without_constant_orderings(source);
    let template = CHECKED.template_from_str(&source)?;
    let compiled = &machinery::get_compiled_template(&template).instructions;
    let outputs =
        program::steps(compiled).filter(|step| matches!(step, Instruction::Emit | Instruction::EmitRaw(_)));
    let is_whole =
        source.starts_with("{{") && source.ends_with("}}") && !source.contains("{%") && outputs.count() <= 1;

    bounds::reset();
    let checked = program::with_checks(compiled, !is_whole);
    let (blocks, mut text) = (BTreeMap::new(), String::new());
    let (value, _) = machinery::eval(
        &CHECKED,
        &checked,
        context,
        &blocks,
        &mut machinery::make_string_output(&mut text),
        AutoEscape::None,
    )?;
    bounds::bounded(value.filter(|_| is_whole).unwrap_or(text.into()))
}
