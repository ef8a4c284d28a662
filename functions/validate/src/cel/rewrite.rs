//! Changes a parsed expression, so that it counts its own cost and means what it means in Go.
//!
//! It adds calls of functions whose names begin with `@`, which no expression can spell.

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, ListExpr, LiteralValue, operators};
use cel::common::types::{CelBool, DYN_TYPE, Kind, STRING_TYPE};
use cel::common::value::CowVal;
use cel::{DeclarationError, Env, IdedExpr};

use super::library::{Arguments, ENVIRONMENT, Outcome, boolean, global, string_at};
use super::values::{self, Map};
use super::{Failure, Program, cost};

/// Evaluation recurses, and a long chain of operators is as deep as it is long.
const DEEPEST: usize = 250;
/// The functions that compare each item of a list with each other one.
const QUADRATIC: [&str; 4] = ["distinct", "sets.contains", "sets.equivalent", "sets.intersects"];
/// The functions whose work does not grow with their arguments.
const CONSTANT: [&str; 5] = ["size", "type", "dyn", "hasValue", "startsWith"];

pub fn program(mut tree: IdedExpr) -> Result<Program, Failure> {
    let mut missing_function = None;
    visit(&mut tree, 0, &mut missing_function)?;
    Ok(Program { tree, missing_function })
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

fn call(name: &str, target: Option<IdedExpr>, args: Vec<IdedExpr>) -> IdedExpr {
    node(Expr::Call(CallExpr { func_name: name.into(), target: target.map(Box::new), args }))
}

fn wrap(name: &str, tree: &mut IdedExpr) {
    *tree = call(name, None, vec![std::mem::take(tree)]);
}

fn is_literal(tree: &IdedExpr) -> bool {
    matches!(tree.expr, Expr::Literal(_))
}

fn visit(tree: &mut IdedExpr, depth: usize, missing: &mut Option<String>) -> Result<(), Failure> {
    if depth > DEEPEST {
        return Err(Failure::unknown(format!("it is nested more than {DEEPEST} deep")));
    }
    let mut visit = |child: &mut IdedExpr| visit(child, depth + 1, missing);
    match &mut tree.expr {
        Expr::Select(select) => {
            visit(&mut select.operand)?;
            if select.test {
                wrap("@fields", &mut select.operand);
            }
        }
        Expr::List(list) => {
            for item in &mut list.elements {
                visit(item)?;
                wrap("@weighed", item);
            }
        }
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    for part in [&mut entry.key, &mut entry.value] {
                        visit(part)?;
                        wrap("@weighed", part);
                    }
                }
            }
        }
        Expr::Comprehension(each) => {
            for part in [&mut each.iter_range, &mut each.accu_init, &mut each.loop_step, &mut each.result] {
                visit(part)?;
            }
            // A loop that cannot end early is paid for at its start.
            if is_literal(&each.loop_cond) {
                wrap("@all_turns", &mut each.iter_range);
            } else {
                wrap("@weighed", &mut each.iter_range);
                wrap("@turn", &mut each.loop_cond);
            }
        }
        Expr::Call(called) => {
            called.target.as_deref_mut().into_iter().chain(&mut called.args).try_for_each(visit)?;
            if called.func_name.starts_with(char::is_alphabetic) {
                *tree = function(std::mem::take(called), missing);
            } else {
                operator(called);
            }
        }
        Expr::Struct(_) => return Err(Failure::unknown("kweave cannot build an object of a named type")),
        Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => {}
    }
    Ok(())
}

fn operator(called: &mut CallExpr) {
    let has_literal = called.args.iter().any(is_literal);
    // A macro's own `result + [item]` must keep its shape, by which the crate appends in place.
    let is_of_macro = matches!(called.args.first(), Some(IdedExpr { expr: Expr::Ident(name), .. }) if name.starts_with('@'));
    match called.func_name.as_str() {
        operators::EQUALS if !has_literal => called.func_name = "@equal".into(),
        operators::NOT_EQUALS if !has_literal => called.func_name = "@unequal".into(),
        operators::IN => called.func_name = "@among".into(),
        operators::OPT_SELECT | operators::OPT_INDEX => wrap("@fields", &mut called.args[0]),
        operators::ADD if !is_of_macro => called.args.iter_mut().for_each(|part| wrap("@weighed", part)),
        _ => {}
    }
}

fn function(mut called: CallExpr, missing: &mut Option<String>) -> IdedExpr {
    // In `sets.contains(a, b)`, what looks like the target is a part of the name.
    if let Some(Expr::Ident(prefix)) = called.target.as_deref().map(|target| &target.expr)
        && let name = format!("{prefix}.{}", called.func_name)
        && ENVIRONMENT.function(&name).is_some()
    {
        (called.func_name, called.target) = (name, None);
    }
    let name = called.func_name.clone();
    if ENVIRONMENT.function(&name).is_none() {
        missing.get_or_insert(name.clone());
    }
    if let ("or" | "orValue", Some(_), [_]) = (name.as_str(), &called.target, &called.args[..]) {
        return lazy_alternative(called);
    }
    // The crate appends in place here too.
    if name == "cel.@mapInsert" {
        called.args.iter_mut().skip(1).for_each(|part| wrap("@weighed", part));
    } else if !CONSTANT.contains(&name.as_str()) {
        let price = if QUADRATIC.contains(&name.as_str()) { "@paired" } else { "@weighed" };
        let parts = called.target.as_deref_mut().into_iter().chain(&mut called.args);
        parts.filter(|part| !is_literal(part)).for_each(|part| wrap(price, part));
    }
    // These can give far more than they get, so they are paid for before they run.
    if let ("replace" | "join", Some(_), 1..) = (name.as_str(), &called.target, called.args.len()) {
        called.args.splice(..0, called.target.take().map(|target| *target));
        called.func_name = format!("@{name}");
    }
    let mut tree = node(Expr::Call(called));
    if name == "lists.range" {
        wrap("@weighed", &mut tree);
    }
    tree
}

/// Go evaluates the `b` of `a.orValue(b)` only if `a` has no value. A loop without turns gives `a` a name.
fn lazy_alternative(mut called: CallExpr) -> IdedExpr {
    let first = || node(Expr::Ident("@first".into()));
    let if_given = if called.func_name == "or" { first() } else { call("value", Some(first()), Vec::new()) };
    let choice = vec![call("hasValue", Some(first()), Vec::new()), if_given, called.args.remove(0)];
    node(Expr::Comprehension(Box::new(ComprehensionExpr {
        iter_range: node(Expr::List(ListExpr::default())),
        iter_var: "@unused".into(),
        iter_var2: None,
        accu_var: "@first".into(),
        accu_init: called.target.map(|target| *target).unwrap_or_default(),
        loop_cond: node(Expr::Literal(LiteralValue::Boolean(false.into()))),
        loop_step: first(),
        result: call(operators::CONDITIONAL, None, choice),
    })))
}

/// Declares the functions that a rewritten expression calls.
pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    global(env, "@weighed", [DYN_TYPE], |mut args| {
        cost::charge(cost::weight(&*args[0])).map(|()| args.remove(0))
    })?;
    global(env, "@paired", [DYN_TYPE], |mut args| {
        cost::charge(cost::weight(&*args[0]) + cost::length(&*args[0]).saturating_pow(2))
            .map(|()| args.remove(0))
    })?;
    global(env, "@all_turns", [DYN_TYPE], |mut args| {
        cost::charge(cost::weight(&*args[0]) + cost::length(&*args[0]) * cost::TURN).map(|()| args.remove(0))
    })?;
    global(env, "@turn", [DYN_TYPE], |args| {
        let goes_on = args[0].downcast_ref::<CelBool>().is_some_and(|goes_on| *goes_on.inner());
        cost::charge(cost::TURN).and(boolean(goes_on))
    })?;
    // To Go, a null or a scalar has no fields, and asking for one is no error.
    global(env, "@fields", [DYN_TYPE], |mut args| match args[0].get_type().kind() {
        Kind::Map | Kind::List | Kind::Opaque => Ok(args.remove(0)),
        _ => Ok(CowVal::owned(Map::of_keys(Vec::new()))),
    })?;
    global(env, "@equal", [DYN_TYPE, DYN_TYPE], |args| boolean(values::are_equal(&*args[0], &*args[1])?))?;
    global(env, "@unequal", [DYN_TYPE, DYN_TYPE], |args| boolean(!values::are_equal(&*args[0], &*args[1])?))?;
    global(env, "@among", [DYN_TYPE, DYN_TYPE], |args| boolean(values::contains(&*args[1], &*args[0])?))?;
    global(env, "@replace", [STRING_TYPE, STRING_TYPE, STRING_TYPE], replace)?;
    global(env, "@replace", [STRING_TYPE, STRING_TYPE, STRING_TYPE, DYN_TYPE], replace)?;
    global(env, "@join", [DYN_TYPE, STRING_TYPE], |args| {
        cost::charge(cost::length(&*args[0]).saturating_mul(string_at(&args, 1).len()))?;
        call_member("join", args)
    })
}

fn replace<'b, 'v>(args: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let places = string_at(&args, 0).matches(string_at(&args, 1)).count();
    cost::charge(places.saturating_mul(string_at(&args, 2).len()))?;
    call_member("replace", args)
}

fn call_member<'b, 'v>(name: &str, args: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    match ENVIRONMENT.function(name).and_then(|function| function.find_overload(true, &args)) {
        Some(function) => function(args),
        None => Err(Failure::Error(format!("{name}() does not take values of these types")).raised()),
    }
}
