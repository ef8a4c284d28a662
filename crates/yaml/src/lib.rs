//! Lossless YAML: text, a flat table of nodes with byte spans, and edits spliced into the text.
//!
//! ```
//! use kweave_yaml::{Change, Stream};
//!
//! let stream = Stream::parse("spec:\n  image: 'web:1' # pinned\n".into()).unwrap();
//! let edited = stream.documents[0].apply(&Change::set("web:2").at(&["spec", "image"]))?;
//! assert_eq!(edited.text(), "spec:\n  image: 'web:2' # pinned\n");
//! # Ok::<(), kweave_yaml::Error>(())
//! ```
//!
//! - A [`Document`] is immutable and cheap to clone. An edit is a [`Change`] shaped like the data;
//!   applying it gives a new document, whose nodes are found only if somebody reads it.
//! - A [`Node`] shows data. Aliases and merge keys are resolved before a reader sees them.
//! - Documents are independent of each other, so they are parsed and edited on any thread.
//! - Parsing enforces the limits on nesting and aliases. Every walk after it is therefore bounded.
//!
//! This crate knows nothing of Kubernetes except how it reads scalars and merge keys. It is
//! internal to kweave, and its API may change in any release.

#[deny(missing_docs)]
mod change;
mod comments;
mod copy;
mod deserialize;
mod difference;
mod digest;
mod document;
mod edit;
mod embedded;
mod encoding;
mod events;
mod json_comments;
mod layout;
mod lazy;
mod lazy_list;
pub mod limits;
mod members;
mod mentions;
#[deny(missing_docs)]
mod node;
pub mod parallel;
mod preview;
mod scalar;
mod scanner;
mod search;
mod sharing;
mod stream;
mod text;
mod tree;
mod write;

#[cfg(any(test, feature = "laws"))]
pub mod laws;
#[cfg(test)]
mod tests;

pub use change::{Change, Key, Value};
pub use comments::{Comment, Commented};
pub use deserialize::{deserialize, deserialize_part, unknown_name};
pub use digest::{Digest, DigestVersion, Digester};
pub use document::{Document, Envelope};
pub use embedded::Embedded;
pub use encoding::Encoding;
pub use lazy::{LazyStream, Piece};
pub use lazy_list::LazyList;
pub use mentions::{Mentions, Word, Words};
pub use node::{Entry, FieldPath, Node, Step};
pub use preview::Preview;
pub use scalar::{Scalar, is_ambiguous};
pub use stream::{Format, Stream, StreamWriter};

/// Text that is not YAML, or data that are not what the reader needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<ErrorDetail>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ErrorDetail {
    pub message: String,
    pub line: Option<usize>,
    /// The path to the field, such as `spec.images[0]`; empty if unknown.
    pub field: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(ErrorDetail { message: message.into(), line: None, field: String::new() }))
    }

    /// Names the line, unless a nearer cause already has.
    fn on_line(mut self, line: usize) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    /// Puts `step` in front of the field's path, as the error travels up the document.
    pub fn under(mut self, step: Step) -> Self {
        let rest = &self.0.field;
        let dot = if rest.is_empty() || rest.starts_with('[') { "" } else { "." };
        self.0.field = format!("{}{dot}{rest}", FieldPath(&[step]));
        self
    }

    pub fn into_detail(self) -> ErrorDetail {
        *self.0
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Some(line) = self.0.line {
            write!(f, "line {line}: ")?;
        }
        if !self.0.field.is_empty() {
            write!(f, "{}: ", self.0.field)?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
