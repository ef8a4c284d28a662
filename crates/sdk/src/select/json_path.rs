//! JSONPath, through `jsonpath_lib`, with the bounds that the crate lacks.

use std::sync::Arc;

use foldhash::HashSet;
use jsonpath_lib::Compiled;
use serde_json::Value as Json;
use yaml::limits::Limit;

use super::json_path_forms;

static NODES: Limit = Limit::new(10_000_000, "nodes visited by one JSONPath", "KWEAVE_MAX_JSONPATH_NODES");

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

fn compile(text: &str) -> Result<Arc<Compiled>, String> {
    let invalid =
        || format!("{text:?} is not a valid JSONPath; write one such as $..env[?(@.name == 'X')].value");
    if text.len() > LONGEST || !is_balanced(text) {
        return Err(invalid());
    }
    let compiled = Compiled::compile(text).map_err(|_| invalid())?;
    json_path_forms::check(text)
        .map_err(|fault| format!("the JSONPath {text:?} is not supported: {fault}"))?;
    Ok(Arc::new(compiled))
}

impl JsonPath {
    pub fn parse(text: &str) -> Result<Self, String> {
        let whole = compile(text)?;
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
        let fault = match self.most_visits(root) > NODES.get() as f64 {
            true => NODES.exceeded(),
            false => match path.select(root) {
                Ok(found) => return Ok(found.into_iter().map(address).collect()),
                Err(fault) => fault.to_string(),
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
