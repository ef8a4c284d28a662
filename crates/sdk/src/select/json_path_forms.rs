//! Finds the forms of JSONPath that `jsonpath_lib` parses, and then panics on.
//!
//! The crate works out a filter on a stack of operands. Some steps take their own path's operand off
//! that stack, so that a comparison later finds it empty. Others insist on an empty stack.

type Result<T> = std::result::Result<T, &'static str>;

const ZERO_STEP: &str = "the step of a slice must not be 0";
const NOT_FINITE: &str = "a number must be finite";
const SEVERAL_IN_FILTER: &str = "a filter cannot hold a slice, or a list of keys or indexes";
const FILTER_FROM_ROOT: &str = "a path from $ inside a filter cannot have a filter of its own";
const ROOT_BEFORE_VALUE: &str = "write the value first and the path from $ second, as in 1 == $.a";
const NOT_COMPARABLE: &str = "a path from @ with [0], [*] or ..[ ] cannot be compared, or joined by && or ||; \
    filter the list itself, as in .args[?(@ == 'x')]";

/// The characters that end a key without quotes, as white space does.
const PUNCTUATION: &str = ".*[]()@?,:<>=&|!";

/// `text` must be a path that the crate has compiled. The error says what to write in its place.
pub(super) fn check(text: &str) -> Result<()> {
    let mut reader = Reader { rest: text };
    reader.eat("$");
    reader.steps(Start::Top).map(drop)
}

/// Where a run of steps starts.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    /// The `$` that opens the whole path.
    Top,
    /// An `@` in a filter.
    Item,
    /// A `$` in a filter.
    Root,
}

/// What a part of a filter does to the crate's stack.
#[derive(Clone, Copy, Default)]
struct Effect {
    /// Its operand may be gone, which is harmless only if no operator needs it.
    loses_operand: bool,
    /// It is an `@` that no key follows, for which the stack holds only a placeholder.
    is_placeholder: bool,
    /// There is an `@` in it.
    names_item: bool,
}

impl Effect {
    /// The effect of an operator between the two.
    fn joined(self, other: Self) -> Result<Self> {
        if self.loses_operand || other.loses_operand {
            return Err(NOT_COMPARABLE);
        }
        Ok(Self { names_item: self.names_item || other.names_item, ..Self::default() })
    }
}

/// What stands between square brackets.
enum Subscript {
    Key,
    IndexOrAll,
    /// A slice, or a list of keys or indexes.
    Several,
    Filter(Effect),
}

/// Follows the crate's grammar. It need not notice mistakes, since the crate has refused them.
struct Reader<'t> {
    rest: &'t str,
}

impl<'t> Reader<'t> {
    fn steps(&mut self, start: Start) -> Result<Effect> {
        let mut effect = Effect { loses_operand: false, is_placeholder: true, names_item: true };
        loop {
            let descends = self.eat("..");
            let has_dot = descends || self.eat(".");
            if self.eat("[") {
                match self.subscript()? {
                    Subscript::Several if start == Start::Item => return Err(SEVERAL_IN_FILTER),
                    Subscript::Filter(_) if start == Start::Root => return Err(FILTER_FROM_ROOT),
                    Subscript::Filter(inner) => {
                        effect.loses_operand |=
                            inner.loses_operand || inner.is_placeholder || (descends && !inner.names_item);
                    }
                    Subscript::Key if !descends => effect.is_placeholder = false,
                    _ => effect.loses_operand = true,
                }
            } else if !has_dot {
                // Outside a filter, and from `$`, the steps have a stack of their own.
                return Ok(if start == Start::Item { effect } else { Effect::default() });
            } else if !self.eat("*") {
                self.word();
                effect.is_placeholder = false;
            }
        }
    }

    /// Reads from after `[` to after `]`.
    fn subscript(&mut self) -> Result<Subscript> {
        self.skip_spaces();
        let subscript = if self.eat("?") {
            Subscript::Filter(self.group()?)
        } else if self.quoted() {
            let mut subscript = Subscript::Key;
            while self.eat(",") {
                self.skip_spaces();
                self.quoted();
                self.skip_spaces();
                subscript = Subscript::Several;
            }
            subscript
        } else {
            let inside = self.take_until(|c| c == ']');
            if inside.split(':').nth(2).is_some_and(|step| step.trim().parse() == Ok(0_usize)) {
                return Err(ZERO_STEP);
            }
            if inside.contains([':', ',']) { Subscript::Several } else { Subscript::IndexOrAll }
        };
        self.skip_spaces();
        self.eat("]");
        Ok(subscript)
    }

    /// Reads conditions in parentheses.
    fn group(&mut self) -> Result<Effect> {
        self.eat("(");
        let mut effect = self.condition()?;
        while self.eat("&&") || self.eat("||") {
            effect = effect.joined(self.condition()?)?;
        }
        self.eat(")");
        Ok(effect)
    }

    fn condition(&mut self) -> Result<Effect> {
        self.skip_spaces();
        let is_from_root = self.rest.starts_with('$');
        let mut effect = if self.rest.starts_with('(') { self.group()? } else { self.operand()? };
        self.skip_spaces();
        if ["==", "!=", "<=", ">=", "<", ">"].iter().any(|operator| self.eat(operator)) {
            self.skip_spaces();
            // The crate would take the value for a further step of the path.
            if is_from_root && !self.rest.starts_with(['@', '$']) {
                return Err(ROOT_BEFORE_VALUE);
            }
            effect = effect.joined(self.operand()?)?;
            self.skip_spaces();
        }
        Ok(effect)
    }

    fn operand(&mut self) -> Result<Effect> {
        if self.eat("@") {
            return self.steps(Start::Item);
        }
        if self.eat("$") {
            return self.steps(Start::Root);
        }
        if self.quoted() {
            return if self.rest.starts_with(',') { Err(SEVERAL_IN_FILTER) } else { Ok(Effect::default()) };
        }
        let value = self.take_until(|c| c != '.' && ends_word(c));
        if value.parse().is_ok_and(|number: f64| !number.is_finite()) {
            return Err(NOT_FINITE);
        }
        Ok(Effect::default())
    }

    /// A `$` starts a new word, except within a word that starts with one.
    fn word(&mut self) {
        let has_dollar = self.rest.starts_with('$');
        self.take_until(|c| ends_word(c) || (c == '$' && !has_dollar));
    }

    /// Reads a text in quotes, if one comes next. The crate lets a backslash escape only the first quote.
    fn quoted(&mut self) -> bool {
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) else { return false };
        if self.take_until(|c| quote.contains(c)).ends_with('\\') {
            self.eat(quote);
            self.take_until(|c| quote.contains(c));
        }
        self.eat(quote);
        true
    }

    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    fn take_until(&mut self, is_end: impl Fn(char) -> bool) -> &'t str {
        let (taken, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_start();
    }
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || PUNCTUATION.contains(character)
}
