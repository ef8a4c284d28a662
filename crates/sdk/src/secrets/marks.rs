//! A value that was made from a secret can be in any field of any object. So a comment at the top of
//! the object lists short digests of such values. It goes wherever the object goes, into `clusters/` and
//! Git's history, and since it is no data, it changes no digest and no approval.

use std::collections::BTreeSet;

use yaml::{Digest, Document, Node, Stream};

use crate::{Resource, Result};

const PREFIX: &str = "# kweave hides the values that were made from secrets:";
const DIGITS: usize = 8;

/// Whether this line is such a comment. A digest helps to guess a value, so it is not shown either.
pub fn is_mark(line: &str) -> bool {
    line.contains(PREFIX)
}

pub struct Marks<'d>(Vec<&'d str>);

impl<'d> Marks<'d> {
    pub fn of(document: &'d Document) -> Self {
        let lists = document.text().split(PREFIX).skip(1).filter_map(|rest| rest.lines().next());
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
/// addition to those that already were. JSON has no comments, and stays as it is.
pub fn mark(resource: &Resource, is_made_from_secret: &dyn Fn(Node) -> bool) -> Result<Resource> {
    let (earlier, mut digests) = (Marks::of(resource.document()), BTreeSet::new());
    let mut open = vec![resource.root()];
    while let Some(node) = open.pop() {
        open.extend(node.entries().map(|entry| entry.value).chain(node.items()));
        if let Some(text) = node.text().filter(|text| !text.is_empty())
            && (earlier.has(node) || is_made_from_secret(node))
        {
            digests.insert(digest_of(text));
        }
    }
    let is_marked_already = digests.iter().all(|digest| earlier.0.contains(&digest.as_str()));
    if is_marked_already || resource.document().is_json() || resource.is_encrypted() {
        return Ok(resource.clone());
    }
    let detached = resource.document().detached()?;
    let newline = if detached.text().contains("\r\n") { "\r\n" } else { "\n" };
    let mut text = format!("{PREFIX} {}{newline}", Vec::from_iter(digests).join(" "));
    text.extend(detached.text().split_inclusive('\n').filter(|line| !line.starts_with(PREFIX)));
    let stream = Stream::parse(text.into()).map_err(|mut errors| errors.remove(0))?;
    stream.documents.first().map_or_else(|| Ok(resource.clone()), |marked| resource.with_other_text(marked))
}
