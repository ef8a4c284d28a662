//! Finds the documents that were meant as resources, and lack `apiVersion` or `kind`.

use sdk::Finding;
use yaml::Node;

use crate::read::Read;

const KEYS: [&str; 2] = ["apiVersion", "kind"];

/// The error in a document that is not a resource, if it is one but for those keys.
pub fn headless(root: Node) -> Option<Finding> {
    let is_given = |key: &str| root.given(key).and_then(Node::text).is_some();
    let misspelt = |key: &str| {
        root.entries().find(|entry| {
            entry.key != key
                && strsim::osa_distance(&entry.key.trim().to_lowercase(), &key.to_lowercase()) <= 1
        })
    };
    let signs = KEYS.iter().filter(|key| is_given(key) || misspelt(key).is_some()).count();
    let has_metadata = root.child("metadata").is_some_and(Node::is_mapping);
    // A kustomization may leave out its apiVersion.
    if signs + usize::from(has_metadata) < 2
        || (root.string("kind") == "Kustomization" && root.child("spec").is_none())
    {
        return None;
    }
    // A key that is there twice cannot be read either, and reading the document has reported it.
    let key = KEYS.into_iter().find(|key| !is_given(key) && root.get(key).is_ok())?;
    Some(match misspelt(key) {
        Some(entry) => Finding::error(format!("unknown field {:?}; a resource needs {key:?}", entry.key))
            .on_line(entry.key_node.line()),
        None => Finding::error(format!("the field {key:?} is missing or empty, and every resource needs it"))
            .on_line(root.line()),
    })
}
