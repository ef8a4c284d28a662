//! Puts checks into a compiled expression.
//!
//! This takes minijinja's unstable API, which is why its version is pinned. The stable API has fuel
//! and filters, but no hook on a literal or an operator, and those need one:
//!
//! - Fuel charges for a list's own items, not for theirs. Sixty rounds of `a = [a, a]` are cheap,
//!   and comparing two such values never ends.
//! - Nothing bounds a value's depth. A loop over `a = [[[a]]]` overflows the stack.
//! - The compiler recurses along a chain of operators, before any fuel is spent.
//! - `<` sorts any text after any number, and cannot be replaced.

use std::borrow::Cow;

use minijinja::Error;
use minijinja::machinery::{self, Instruction, Instructions, Span, Token};
use minijinja::syntax::SyntaxConfig;

use super::bounds::{BOUNDED, PRINTED};
use super::engine::refusal;
use super::ordering::ORDERABLE;

/// Tells the interpreter not to cache the lookup of a filter or a test.
const UNCACHED: u8 = !0;

pub fn steps<'p, 's>(program: &'p Instructions<'s>) -> impl Iterator<Item = &'p Instruction<'s>> {
    (0..).map_while(|index| program.get(index))
}

/// The program with its checks. Without `prints`, its one value stays on the stack instead.
pub fn with_checks<'s>(program: &Instructions<'s>, prints: bool) -> Instructions<'s> {
    use Instruction::*;
    let groups: Vec<_> = steps(program).map(|step| checked_step(step.clone(), prints)).collect();
    let (mut starts, mut next) = (Vec::new(), 0);
    for group in &groups {
        starts.push(next);
        next += group.len() as u32;
    }
    let mut checked = Instructions::new(program.name(), program.source());
    for (index, group) in (0..).zip(groups) {
        for mut step in group {
            if let Iterate(target)
            | Jump(target)
            | JumpIfFalse(target)
            | JumpIfFalseOrPop(target)
            | JumpIfTrueOrPop(target) = &mut step
            {
                *target = starts.get(*target as usize).copied().unwrap_or(u32::MAX);
            }
            match program.get_span(index) {
                Some(span) => checked.add_with_span(step, span),
                None => checked.add(step),
            };
        }
    }
    checked
}

fn checked_step(step: Instruction<'_>, prints: bool) -> Vec<Instruction<'_>> {
    use Instruction::*;
    let check = |name| ApplyFilter(name, Some(1), UNCACHED);
    let test = |name| vec![PerformTest(name, Some(2), UNCACHED)];
    match step {
        // It makes nothing new, and weighing a large resource at each call would be quadratic.
        CallFunction("get", _) => vec![step],
        Emit if !prints => vec![check(BOUNDED)],
        Emit => vec![check(PRINTED), Emit],
        EmitRaw(text) => vec![LoadConst(text.into()), check(PRINTED), Emit],
        Add | Mul | StringConcat | BuildList(_) | BuildTuple(_) | BuildMap(_) | ApplyFilter(..)
        | CallFunction(..) | EndCapture => vec![step, check(BOUNDED)],
        Lt => test("lt"),
        Lte => test("le"),
        Gt => test("gt"),
        Gte => test("ge"),
        // A link of `a < b < c`. The operator's type is not exported, so it is known by its name.
        CompareAndPreserve(operator) if matches!(&*format!("{operator:?}"), "Lt" | "Lte" | "Gt" | "Gte") => {
            vec![BuildList(Some(2)), check(ORDERABLE), UnpackList(2), Swap, step]
        }
        _ => vec![step],
    }
}

/// As far as the source is valid. The compiler reports the rest.
fn tokens(source: &str) -> impl Iterator<Item = (Token<'_>, Span)> {
    machinery::tokenize(source, false, SyntaxConfig::default()).map_while(Result::ok)
}

/// Refuses a chain of operators, filters or `elif`s that could overflow the compiler's stack.
pub fn check_chains(source: &str) -> Result<(), Error> {
    let (mut branches, mut links) = (0, 0);
    for (token, _) in tokens(source) {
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
            let limit = yaml::limits::NESTING.exceeded();
            return Err(refusal(format!("it chains too many operations: {limit}")));
        }
    }
    Ok(())
}

/// The compiler would work `'10' > 9` out by itself, unchecked. `('10'|string) > 9` it leaves alone.
pub fn without_constant_orderings(source: &str) -> Cow<'_, str> {
    if !source.contains(['<', '>']) {
        return source.into();
    }
    let is_text = |token: &Token| matches!(token, Token::Str(_) | Token::String(_));
    let orders = |token: &Token| matches!(token, Token::Lt | Token::Lte | Token::Gt | Token::Gte);
    let (mut rewritten, mut copied) = (String::new(), 0);
    for [(before, _), (token, span), (after, _)] in tokens(source).collect::<Vec<_>>().array_windows() {
        // Adjacent literals are one text, and must stay adjacent.
        if is_text(token) && (orders(before) || orders(after)) && !is_text(before) && !is_text(after) {
            let (start, end) = (span.start_offset as usize, span.end_offset as usize);
            rewritten.extend([&source[copied..start], "(", &source[start..end], "|string)"]);
            copied = end;
        }
    }
    (rewritten + &source[copied..]).into()
}
