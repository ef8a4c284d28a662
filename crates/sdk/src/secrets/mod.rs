//! Which values are secret. Every diff, review, message and page asks here, and nowhere else.
//!
//! - Everything in a Secret but its identity, type, labels and key names.
//! - The literals of a `secretGenerator`, and the files that it reads.
//! - A chart's values under keys such as `password`, `token` and `secret`.
//! - Whatever was made from those. Who makes such a value calls [`mark`].
//!
//! A [`Veiled`] is a document's data with its secret values set apart.

mod keys;
mod marks;
mod rule;
mod veiled;

use yaml::{Document, Node, Step};

pub use self::keys::is_secret_key;
pub use self::marks::{is_mark, mark, mark_as, mark_copies};
use self::rule::Zone;
pub use self::rule::is_secret_object;
pub use self::veiled::{Hidden, Veiled};

/// What is shown in the place of a secret value.
pub const HIDDEN: &str = "(hidden)";

/// A shorter value is taken out of a message only where it is quoted, since it may be an ordinary word.
const SHORTEST_UNQUOTED: usize = 6;

/// Whether the field at `path` is secret, or would be if it held text.
pub fn is_secret_field(document: &Document, path: &[Step]) -> bool {
    let (mut node, mut zone) = (Some(document.root()), Zone::of_root(document.root()));
    for step in path {
        let child = node.and_then(|node| node.follow(&[*step]));
        (node, zone) = (child, zone.below(node, *step, child));
    }
    zone.hides() || node.is_some_and(|node| marks::Marks::of(document).has(node))
}

/// The secret values of a document.
pub fn values_of(document: &Document) -> Vec<String> {
    Veiled::if_secret(document).map(|veiled| veiled.values()).unwrap_or_default()
}

/// The message with a placeholder wherever it has one of `values`, or a line of one.
pub fn scrub(message: &str, values: &[String]) -> String {
    let pieces = values.iter().flat_map(|value| value.lines().map(str::trim).chain([value.as_str()]));
    let mut pieces: Vec<_> = pieces.filter(|piece| !piece.is_empty()).collect();
    pieces.sort_by_key(|piece| std::cmp::Reverse(piece.len()));
    let mut message = message.to_owned();
    for piece in pieces {
        let quoted = format!("{piece:?}");
        message = message.replace(&quoted, HIDDEN);
        if piece.len() >= SHORTEST_UNQUOTED {
            message = message.replace(piece, HIDDEN).replace(&quoted[1..quoted.len() - 1], HIDDEN);
        }
    }
    message
}

/// The files that a kustomization's `secretGenerator` reads, as it spells them.
pub fn generator_files(kustomization: Node<'_>) -> Vec<&str> {
    let generators = kustomization.get("secretGenerator").ok().flatten().into_iter().flat_map(Node::items);
    let sources =
        generators.flat_map(Node::entries).filter(|entry| ["envs", "env", "files"].contains(&entry.key));
    let names = sources.flat_map(|entry| entry.value.items().chain([entry.value])).filter_map(Node::text);
    // An entry of `files` may be `KEY=FILE`.
    names.map(|name| name.rsplit('=').next().unwrap_or(name)).collect()
}

#[cfg(test)]
mod tests;
