//! A value that was made from a secret can be in any field of any object. So a comment at the top of
//! the object lists short digests of such values. It goes wherever the object goes, into `clusters/` and
//! Git's history, and since it is no data, it changes no digest and no approval. A JSON file can have no
//! comment, and has the same text in an annotation.

use std::collections::BTreeSet;

use foldhash::HashSet;
use yaml::{Digest, Document, Node, Stream};

use crate::{Resource, Result};

const PREFIX: &str = "# kweave hides the values that were made from secrets:";
const ANNOTATION: &str = "fn.kweave.dev/hidden";
const DIGITS: usize = 8;

/// Whether this line is such a comment. A digest helps to guess a value, so it is not shown either.
pub fn is_mark(line: &str) -> bool {
    line.contains(PREFIX)
}

pub struct Marks<'d>(Vec<&'d str>);

impl<'d> Marks<'d> {
    pub fn of(document: &'d Document) -> Self {
        let ends_list = |letter: char| letter != ' ' && !letter.is_ascii_hexdigit();
        let lists = document.text().split(PREFIX).skip(1).filter_map(|rest| rest.split(ends_list).next());
        Self(lists.flat_map(str::split_whitespace).collect())
    }

    pub fn has(&self, node: Node) -> bool {
        !self.0.is_empty() && node.text().is_some_and(|text| self.0.contains(&digest_of(text).as_str()))
    }
}

fn digest_of(text: &str) -> String {
    Digest::of_text(text).short(DIGITS)
}

/// The resource with a note that the scalars which `is_made_from_secret` accepts are secret, in
/// addition to those that already were.
pub fn mark(resource: &Resource, is_made_from_secret: &dyn Fn(Node) -> bool) -> Result<Resource> {
    let earlier = Marks::of(resource.document());
    let hidden = scalars_of(resource).filter(|&node| earlier.has(node) || is_made_from_secret(node));
    let digests: BTreeSet<_> = hidden.filter_map(Node::text).map(digest_of).collect();
    let is_marked_already = digests.iter().all(|digest| earlier.0.contains(&digest.as_str()));
    if is_marked_already || resource.is_encrypted() {
        return Ok(resource.clone());
    }
    let note = format!("{PREFIX} {}", Vec::from_iter(digests).join(" "));
    if resource.document().is_json() {
        // The JSON of a stream or a ResourceList only passes through, and must keep its data.
        let is_stored = resource.file().ends_with(".json");
        return resource.annotated(is_stored.then_some((ANNOTATION, Some(note.as_str()))).as_slice());
    }
    let detached = resource.document().detached()?;
    let newline = if detached.text().contains("\r\n") { "\r\n" } else { "\n" };
    let mut text = note + newline;
    text.extend(detached.text().split_inclusive('\n').filter(|line| !line.starts_with(PREFIX)));
    let stream = Stream::parse(text.into()).map_err(|mut errors| errors.remove(0))?;
    stream.documents.first().map_or_else(|| Ok(resource.clone()), |marked| resource.with_other_text(marked))
}

/// A copy in another style, with the note that its `original` has.
pub fn mark_as(copy: &Resource, original: &Resource) -> Result<Resource> {
    let marks = Marks::of(original.document());
    if marks.0.is_empty() {
        return Ok(copy.clone());
    }
    mark(&copy.annotated(&[(ANNOTATION, None)])?, &|node| marks.has(node))
}

/// What a program has made of `original`, or made anew, with a note of each new value that holds one of `secrets`.
pub fn mark_copies(resource: &Resource, original: Option<&Resource>, secrets: &[String]) -> Result<Resource> {
    let is_untouched = original.is_some_and(|original| original.document() == resource.document());
    if secrets.is_empty() || is_untouched || super::is_secret_object(resource.root()) {
        return Ok(resource.clone());
    }
    let earlier = original.map(|original| Marks::of(original.document()));
    let old: HashSet<_> = original.into_iter().flat_map(scalars_of).filter_map(Node::text).collect();
    let holds = |text: &str, secret: &String| {
        text == secret || (secret.len() >= super::SHORTEST_UNQUOTED && text.contains(secret))
    };
    mark(resource, &|node| {
        let new = node.text_if_string().filter(|text| !old.contains(text));
        new.is_some_and(|text| secrets.iter().any(|secret| holds(text, secret)))
            || earlier.as_ref().is_some_and(|earlier| earlier.has(node))
    })
}

fn scalars_of(resource: &Resource) -> impl Iterator<Item = Node<'_>> {
    let mut open = vec![resource.root()];
    let nodes = std::iter::from_fn(move || {
        open.pop().inspect(|node| open.extend(node.entries().map(|entry| entry.value).chain(node.items())))
    });
    nodes.filter(|node| node.text().is_some_and(|text| !text.is_empty()))
}
