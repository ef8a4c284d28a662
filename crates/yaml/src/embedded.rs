//! YAML or JSON that is held in a string, such as a file in a ConfigMap.

use super::{Change, Document, Node, Result, Stream, StreamWriter};

/// The documents in a string. An edit changes only its own bytes, in them and in the string's file.
pub struct Embedded(Stream);

impl Embedded {
    /// `None` unless `node` is a string that holds a mapping or a list.
    pub fn in_string(node: Node) -> Option<Self> {
        let stream = Stream::parse(node.text_if_string()?.into()).ok()?;
        let holds_data = |document: &Document| document.root().is_mapping() || document.root().is_sequence();
        stream.documents.iter().any(holds_data).then_some(Self(stream))
    }

    /// Their lines are counted from the string's first.
    pub fn documents(&self) -> &[Document] {
        &self.0.documents
    }

    /// The change to the string that makes the change which `visit` gives for each document's root.
    pub fn edit<'a>(
        &'a self,
        mut visit: impl FnMut(Node<'a>) -> Result<Option<Change<'a>>>,
    ) -> Result<Option<Change<'static>>> {
        let mut edited = Vec::new();
        for document in self.documents() {
            edited.push(match visit(document.root())? {
                Some(change) => document.apply(&change)?,
                None => document.clone(),
            });
        }
        if edited == self.documents() {
            return Ok(None);
        }
        let bytes = StreamWriter::to_bytes(self.0.format, |writer| {
            edited.iter().try_for_each(|document| writer.write(document.text()))
        });
        Ok(Some(Change::set(String::from_utf8_lossy(&bytes).into_owned())))
    }
}
