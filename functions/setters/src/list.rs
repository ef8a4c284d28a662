//! Gives a marked list new items.

use sdk::typing;
use yaml::{Change, Digest, Document, Entry, Node, Step, Stream, Value};

use crate::markers::Marked;
use crate::{Dialect, spelling};

/// `None` unless `text` is one YAML list.
pub fn parse(text: &str) -> Option<Document> {
    let [document] = Stream::parse(text.into()).ok()?.documents.try_into().ok()?;
    let document: Document = document;
    document.root().is_sequence().then_some(document)
}

/// The items that stay at either end keep their text and comments.
pub fn change(field: &Marked, text: &str, dialect: &Dialect) -> yaml::Result<Option<Change<'static>>> {
    let list = field.node;
    let given = parse(if text.trim().is_empty() { "[]" } else { text }).ok_or_else(|| {
        list.error(format!("{} marks a list, and {text:?} is not one; write [a, b]", field.pattern.text))
    })?;
    let old: Vec<_> = list.items().collect();
    let holds_strings = dialect.keeps_types
        && (typing::holds_string(&[field.path, &[Step::Index(0)]].concat())
            || (!old.is_empty() && old.iter().all(|item| item.text_if_string().is_some())));
    // Among nothing but numbers or booleans, `0644` or `no` is one more.
    let is_literal = |item: Node| item.text().is_some() && item.text_if_string().is_none();
    let holds_literals = !old.is_empty() && old.iter().copied().chain(given.root().items()).all(is_literal);
    let item = |item: Node| match item.text() {
        Some(text) if holds_strings => Value::from(text.to_owned()),
        _ => owned(item, None, dialect.keeps_types && !holds_literals),
    };
    let new: Vec<_> = given.root().items().map(item).collect();

    let written = Document::new(&Value::Sequence(new.clone()))?;
    let old_digests: Vec<_> = old.iter().copied().map(Digest::of).collect();
    let new_digests: Vec<_> = written.root().items().map(Digest::of).collect();
    if list.is_sequence() && old_digests == new_digests {
        return Ok(None);
    }
    if old.is_empty() || new.is_empty() {
        return Ok(Some(Change::Set(Value::Sequence(new))));
    }
    let head = old_digests.iter().zip(&new_digests).take_while(|(old, new)| old == new).count();
    let from_the_end = old_digests[head..].iter().rev().zip(new_digests[head..].iter().rev());
    let tail = from_the_end.take_while(|(old, new)| old == new).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);
    let change_at =
        |index: usize| if index < new_end { Change::Set(new[index].clone()) } else { Change::Remove };
    Ok(Some(Change::Items {
        changed: (head..old_end).map(|index| (index, change_at(index))).collect(),
        inserted: (old_end..new_end).map(|index| (old_end, new[index].clone())).collect(),
    }))
}

/// The same data, spelt as they were typed. With `quotes_unusual`, text such as `0123` is a string.
fn owned(node: Node, step: Option<Step>, quotes_unusual: bool) -> Value<'static> {
    if node.is_mapping() {
        let value = |entry: Entry| owned(entry.value, Some(Step::Key(entry.key)), quotes_unusual);
        return Value::mapping(node.entries().map(|entry| (entry.key.to_owned(), value(entry))));
    }
    match (node.text_if_string(), node.text()) {
        (Some(text), _) => text.to_owned().into(),
        (None, Some(text)) if quotes_unusual || !node.is_plain() => spelling::for_new_field(step, text),
        (None, Some(text)) => Value::Literal(text.to_owned().into()),
        (None, None) if node.is_null() => serde_json::Value::Null.into(),
        (None, None) => Value::sequence(node.items().map(|item| owned(item, None, quotes_unusual))),
    }
}
