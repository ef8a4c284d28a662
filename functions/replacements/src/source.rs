//! Finds the value that a replacement copies.

use sdk::{Resource, Result};
use yaml::{Digest, Document, Embedded, Node};

use crate::config::{Entry, Options};
use crate::describe;
use crate::dialect::Dialect;
use crate::index::Index;
use crate::path::{Path, Segment};
use crate::select::Selection;

pub enum Source {
    Value(Found),
    Field { selection: Box<Selection>, path: Path, options: Options, entry: Entry },
}

#[derive(Clone)]
pub enum Found {
    Scalar {
        text: String,
        is_string: bool,
    },
    /// The root is a mapping or a list.
    Collection(Document),
}

impl PartialEq for Found {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar { text, .. }, Self::Scalar { text: other, .. }) => text == other,
            (Self::Collection(own), Self::Collection(other)) => {
                Digest::of(own.root()) == Digest::of(other.root())
            }
            _ => false,
        }
    }
}

impl Found {
    pub fn of(node: Node) -> yaml::Result<Self> {
        match node.text_even_if_null() {
            Some(text) => Ok(Self::Scalar { text: text.into(), is_string: node.text_if_string().is_some() }),
            None => Document::of_node(node).map(Self::Collection),
        }
    }

    /// The part that `options` ask for.
    fn part(self, options: &Options) -> std::result::Result<Self, String> {
        let Options { delimiter, index, .. } = options;
        if delimiter.is_empty() {
            return Ok(self);
        }
        let Self::Scalar { text, is_string } = self else {
            return Err("a mapping or a list cannot be split; remove the delimiter".into());
        };
        match usize::try_from(*index).ok().and_then(|index| text.split(delimiter).nth(index)) {
            Some(part) => Ok(Self::Scalar { text: part.into(), is_string }),
            None => {
                let last = text.split(delimiter).count() - 1;
                Err(format!("its parts between {delimiter:?} have the indexes 0 to {last}, and not {index}"))
            }
        }
    }
}

impl Source {
    /// The secrets among what was `found`.
    pub fn secrets_in(&self, found: &Found, resources: &[&mut Resource], index: &Index) -> Vec<String> {
        let Self::Field { selection, path, options, .. } = self else { return Vec::new() };
        if path.segments[0].is_key("metadata") && !path.segments.iter().any(|step| step.is_key("annotations"))
        {
            return Vec::new();
        }
        let candidates = index.candidates(selection).into_iter().map(|place| &*resources[place]);
        let sources = candidates.filter(|resource| selection.matches(resource));
        let mut secrets = sources.flat_map(|resource| sdk::secrets::values_of(resource.document()));
        match found {
            Found::Scalar { text, .. } => {
                let is_part = !options.delimiter.is_empty();
                let is_secret = secrets.any(|secret| secret == *text || (is_part && secret.contains(text)));
                Vec::from_iter(is_secret.then(|| text.clone()))
            }
            Found::Collection(_) => secrets.collect(),
        }
    }

    pub fn value(&self, resources: &[&mut Resource], index: &Index, dialect: &Dialect) -> Result<Found> {
        let (selection, path, options, entry) = match self {
            Self::Value(value) => return Ok(value.clone()),
            Self::Field { selection, path, options, entry } => (selection, path, options, entry),
        };
        let candidates = index.candidates(selection).into_iter().map(|place| &*resources[place]);
        let mut matching = candidates.filter(|resource| selection.matches(resource));
        let resource = match (matching.next(), matching.next()) {
            (Some(only), None) => only,
            (Some(first), Some(second)) => {
                let (first, second) = (describe(first), describe(second));
                return Err(entry.error(format!("the source matches both {first} and {second}; narrow it")));
            }
            (None, _) => {
                return Err(entry.error(format!("the source matches no resource: {}", selection.describe())));
            }
        };
        let fault = |fault: String| entry.error(format!("{} of {}: {fault}", path.text, describe(resource)));
        let is_in_metadata = path.segments[0].is_key("metadata");
        if resource.is_encrypted() && !is_in_metadata {
            return Err(fault("SOPS encrypted it, so its value cannot be read".into()));
        }
        // kpt's own annotations would tie the target to the source's file.
        let takes_annotations =
            is_in_metadata && path.segments[1..].iter().all(|rest| rest.is_key("annotations"));
        let resource = if takes_annotations { &resource.copy()? } else { resource };
        let mut found = Vec::new();
        read(resource.root(), &path.segments, dialect, &mut found)
            .map_err(|error| fault(error.into_detail().message))?;
        match found.len() {
            0 => Err(fault("there is no such field, or it is empty".into())),
            count if count > 1 && !dialect.takes_first_source => {
                Err(fault(format!("the path matches {count} fields; narrow it to one")))
            }
            _ => found.swap_remove(0).part(options).map_err(fault),
        }
    }
}

fn read(node: Node, segments: &[Segment], dialect: &Dialect, found: &mut Vec<Found>) -> yaml::Result<()> {
    let Some((segment, rest)) = segments.split_first() else {
        if !node.is_empty() || (dialect.copies_empty_collections && !node.is_null()) {
            found.push(Found::of(node)?);
        }
        return Ok(());
    };
    if let Some(embedded) = dialect.enters_strings.then(|| Embedded::in_string(node)).flatten() {
        let mut roots = embedded.documents().iter().map(Document::root);
        return roots.try_for_each(|root| read(root, segments, dialect, found));
    }
    segment.children(node)?.into_iter().try_for_each(|(_, child)| read(child, rest, dialect, found))
}
