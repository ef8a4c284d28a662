//! Expressions in keys. The values are filled in first, under their old keys, and then the keys change.

use foldhash::HashSet;
use sdk::{Context, Resource, Result};
use serde_json::Value as Json;
use yaml::{Node, Step, Value};

use crate::{Expansion, reads_secret};

/// The new key of one entry.
pub struct Renaming<'a> {
    /// Leads to the entry through the old keys.
    pub path: Vec<Step<'a>>,
    pub key: String,
}

/// What leads to the same place once the keys have changed.
pub fn renamed_path<'r>(path: &[Step<'r>], renamings: &'r [Renaming]) -> Vec<Step<'r>> {
    let mut renamed = path.to_vec();
    for renaming in renamings.iter().filter(|renaming| path.starts_with(&renaming.path)) {
        renamed[renaming.path.len() - 1] = Step::Key(&renaming.key);
    }
    renamed
}

pub fn rename(resource: Resource, renamings: &[Renaming]) -> Result<Resource> {
    if renamings.is_empty() {
        return Ok(resource);
    }
    if resource.is_encrypted() {
        return Ok(resource.refusing_edit());
    }
    let key_of = |path: &[Step]| {
        let (last, above) = path.split_last()?;
        let entry = resource.root().follow(above)?.entries().find(|entry| Step::Key(entry.key) == *last)?;
        Some(entry.key_node)
    };
    let keys: Vec<_> =
        renamings.iter().filter_map(|renaming| Some((key_of(&renaming.path)?, &*renaming.key))).collect();
    resource.with_edited_document(resource.document().with_keys(&keys).on(&resource)?)
}

impl<'a> Expansion<'a> {
    /// Evaluates the keys of `mapping`, which is at the present path.
    pub(crate) fn visit_keys(&mut self, mapping: Node<'a>) -> yaml::Result<()> {
        let first = self.renamings.len();
        for entry in mapping.entries() {
            self.path.push(Step::Key(entry.key));
            let outcome = self.visit_key(entry.key, entry.key_node);
            self.path.pop();
            outcome.map_err(|error| error.under(Step::Key(entry.key)))?;
        }
        let renamings = &self.renamings[first..];
        if renamings.is_empty() {
            return Ok(());
        }
        let old_keys: HashSet<_> = renamings.iter().filter_map(|renaming| renaming.path.last()).collect();
        let staying = mapping.unique_entries()?.map(|entry| entry.key);
        let mut keys: HashSet<_> = staying.filter(|key| !old_keys.contains(&Step::Key(key))).collect();
        match renamings.iter().find(|renaming| !keys.insert(&renaming.key)) {
            Some(Renaming { key, .. }) => Err(mapping.error(format!(
                "an expression gives the key {key:?}, which is there already; change one of them"
            ))),
            None => Ok(()),
        }
    }

    fn visit_key(&mut self, old: &str, node: Node<'a>) -> yaml::Result<()> {
        let Some(expression) = self.expression_at(node, true) else { return Ok(()) };
        if reads_secret(&expression) {
            return Err(node.error("a key is never hidden, so its expression may not read a secret"));
        }
        let key = match self.result_of(&expression, node)? {
            None => return Ok(()),
            Some(Json::String(text)) if !text.is_empty() => text,
            Some(scalar @ (Json::Number(_) | Json::Bool(_))) => scalar.to_string(),
            Some(other) => {
                return Err(node.error(format!("its expression gives {other}, which cannot be a key")));
            }
        };
        if key != old {
            self.renamings.push(Renaming { path: self.path.clone(), key: key.clone() });
        }
        self.keep(expression, &Value::from(key), true)
    }
}
