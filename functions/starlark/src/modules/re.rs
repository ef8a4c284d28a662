//! `re.star`. Its names are Python's, but its patterns and results are those of the catalog's
//! function. That ignores `flags` and `count`, so here they bring a warning and change nothing.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, anyhow};
use regex::Regex;
use starlark::environment::{FrozenModule, GlobalsBuilder, LibraryExtension, Module};
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::syntax::AstModule;
use starlark::values::tuple::AllocTuple;
use starlark::values::{Heap, Value};

use super::{go, warn};
use crate::dialect::DIALECT;

const MOST_CACHED: usize = 64;

const SOURCE: &str = r#"
_functions = dict(search = search, match = match, split = split, findall = findall, sub = sub)

def _compile(pattern, flags = 0):
    search(pattern, "", flags)
    return struct(**{name: partial(function, pattern) for name, function in _functions.items()})

re = struct(compile = _compile, **_functions)
"#;

pub fn module() -> starlark::Result<FrozenModule> {
    let extensions = [LibraryExtension::StructType, LibraryExtension::Partial];
    let globals = GlobalsBuilder::extended_by(&extensions).with(functions).build();
    Module::with_temp_heap(|module| {
        let program = AstModule::parse("re.star", SOURCE.into(), &DIALECT)?;
        Evaluator::new(&module).eval_module(program, &globals)?;
        Ok(module.freeze()?)
    })
}

#[starlark_module]
fn functions(builder: &mut GlobalsBuilder) {
    fn search<'v>(
        pattern: &str,
        string: &str,
        flags: Option<i32>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        warn_of_flags(flags);
        // In characters, as the script's slices count.
        let position = |offset: usize| string[..offset].chars().count();
        let found =
            compiled(pattern)?.find(string).map(|found| vec![position(found.start()), position(found.end())]);
        Ok(found.map_or(Value::new_none(), |range| heap.alloc(range)))
    }

    fn r#match<'v>(
        pattern: &str,
        string: &str,
        flags: Option<i32>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Vec<Value<'v>>> {
        warn_of_flags(flags);
        let tuple_of = |groups: regex::Captures| {
            heap.alloc(AllocTuple(groups.iter().map(|group| group.map_or("", |group| group.as_str()))))
        };
        Ok(compiled(pattern)?.captures_iter(string).map(tuple_of).collect())
    }

    fn findall<'v>(
        pattern: &str,
        string: &str,
        flags: Option<i32>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        warn_of_flags(flags);
        Ok(heap.alloc(AllocTuple(compiled(pattern)?.find_iter(string).map(|found| found.as_str()))))
    }

    fn split<'v>(
        pattern: &str,
        string: &str,
        #[starlark(default = 0)] maxsplit: i32,
        flags: Option<i32>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        warn_of_flags(flags);
        let most = usize::try_from(maxsplit).ok().filter(|&most| most > 0).unwrap_or(usize::MAX);
        Ok(heap.alloc(AllocTuple(pieces(&*compiled(pattern)?, string, most))))
    }

    fn sub(
        pattern: &str,
        repl: &str,
        string: &str,
        count: Option<i32>,
        flags: Option<i32>,
    ) -> anyhow::Result<String> {
        warn_of_flags(flags);
        if count.is_some_and(|count| count != 0) {
            warn("re.sub ignores count and replaces every match, as in the catalog's function");
        }
        Ok(compiled(pattern)?.replace_all(string, repl).into_owned())
    }
}

fn warn_of_flags(flags: Option<i32>) {
    if flags.is_some_and(|flags| flags != 0) {
        warn("re ignores flags, as in the catalog's function; put them in the pattern, as in (?i)web");
    }
}

/// An empty match at either end of the text makes no empty piece.
fn pieces<'t>(regex: &Regex, text: &'t str, most: usize) -> Vec<&'t str> {
    if text.is_empty() && !regex.as_str().is_empty() {
        return vec![""];
    }
    let (mut pieces, mut start, mut end) = (Vec::new(), 0, 0);
    for separator in regex.find_iter(text) {
        if pieces.len() + 1 == most {
            break;
        }
        end = separator.start();
        if separator.end() > 0 {
            pieces.push(&text[start..end]);
        }
        start = separator.end();
    }
    if end < text.len() {
        pieces.push(&text[start..]);
    }
    pieces
}

fn compiled(pattern: &str) -> Result<Rc<Regex>> {
    thread_local! {
        static CACHE: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
    }
    CACHE.with_borrow_mut(|cache| {
        if let Some(regex) = cache.get(pattern) {
            return Ok(regex.clone());
        }
        let regex = Regex::new(&go::pattern(pattern)).map_err(|error| {
            let report = error.to_string();
            let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
            anyhow!("cannot use the pattern {pattern:?}: {cause}")
        })?;
        if cache.len() == MOST_CACHED {
            cache.clear();
        }
        Ok(cache.entry(pattern.into()).or_insert(Rc::new(regex)).clone())
    })
}
