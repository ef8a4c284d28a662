//! JSONPath, through `jsonpath_lib`, with the bounds that the crate lacks.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use foldhash::HashSet;
use jsonpath_lib::Compiled;
use serde_json::Value as Json;

use crate::limits;

/// The crate's parser recurses over the text.
const LONGEST: usize = 1000;

#[derive(Clone, Debug)]
pub struct JsonPath {
    text: String,
    whole: Arc<Compiled>,
    /// For a path that ends in `.key`: the rest of it, and that key.
    parent: Option<(Arc<Compiled>, String)>,
}

/// Nodes of one JSON value, by their addresses.
pub type Matches = HashSet<usize>;

pub fn address(value: &Json) -> usize {
    std::ptr::from_ref(value).addr()
}

/// The crate panics on some paths that it parses, such as a slice with a step of 0.
fn guarded<T, E: ToString>(work: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    static QUIET: std::sync::Once = std::sync::Once::new();
    thread_local!(static IS_GUARDED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    QUIET.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic)
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(false);
    outcome.map_or(Err("it uses a form that is not supported".into()), |result| {
        result.map_err(|error| error.to_string())
    })
}

impl JsonPath {
    pub fn parse(text: &str) -> Result<Self, String> {
        let compile = |text: &str| guarded(|| Compiled::compile(text)).map(Arc::new);
        let whole = Some(text)
            .filter(|text| text.len() <= LONGEST && is_balanced(text))
            .and_then(|text| compile(text).ok());
        let whole = whole.ok_or_else(|| {
            format!("{text:?} is no valid JSONPath; write one such as $..env[?(@.name == 'X')].value")
        })?;
        let is_key =
            |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let parent = text.rsplit_once('.').filter(|(parent, key)| is_key(key) && !parent.ends_with('.'));
        let parent = parent.and_then(|(parent, key)| Some((compile(parent).ok()?, key.to_owned())));
        Ok(Self { text: text.into(), whole, parent })
    }

    pub fn select(&self, root: &Json) -> Result<Matches, String> {
        self.run(&self.whole, root)
    }

    /// The mappings in which the path's last key would be, and that key.
    pub fn select_parents(&self, root: &Json) -> Result<Option<(Matches, &str)>, String> {
        self.parent.as_ref().map(|(parent, key)| Ok((self.run(parent, root)?, key.as_str()))).transpose()
    }

    fn run(&self, path: &Compiled, root: &Json) -> Result<Matches, String> {
        let fault = match self.most_visits(root) > limits::JSONPATH_NODES.get() as f64 {
            true => limits::JSONPATH_NODES.exceeded(),
            false => match guarded(|| path.select(root)) {
                Ok(found) => return Ok(found.into_iter().map(address).collect()),
                Err(fault) => fault,
            },
        };
        Err(format!("the JSONPath {:?} cannot be followed: {fault}", self.text))
    }

    /// Each `..` after the first can reach a node once from each of its ancestors, and each union
    /// once for each of its members.
    fn most_visits(&self, root: &Json) -> f64 {
        fn visits(value: &Json, depth: f64, descents: i32) -> f64 {
            let items = value.as_array().into_iter().flatten();
            let children = items.chain(value.as_object().into_iter().flat_map(|entries| entries.values()));
            depth.powi(descents) + children.map(|child| visits(child, depth + 1.0, descents)).sum::<f64>()
        }
        let descents = self.text.matches("..").count().saturating_sub(1) as i32;
        let unions: f64 = self.text.split('[').map(|subscript| subscript.split(',').count() as f64).product();
        visits(root, 1.0, descents) * unions
    }
}

/// The crate ignores an unfinished end, which would hide a typing error.
fn is_balanced(text: &str) -> bool {
    let (mut open, mut quote) = (Vec::new(), None);
    for character in text.chars() {
        match (quote, character) {
            (Some(closing), _) => quote = Some(closing).filter(|&closing| closing != character),
            (None, '\'' | '"') => quote = Some(character),
            (None, '[') => open.push(']'),
            (None, '(') => open.push(')'),
            (None, ']' | ')') if open.pop() != Some(character) => return false,
            _ => {}
        }
    }
    open.is_empty() && quote.is_none()
}
