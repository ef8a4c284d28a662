mod comments;
mod edits;
mod embedded;
mod generate;
mod properties;
mod reading;
mod versions;

use super::{Document, Stream};

fn parse(text: &str) -> Document {
    let mut stream = Stream::parse(text.into()).unwrap_or_else(|errors| panic!("{errors:?} in {text:?}"));
    stream.documents.remove(0)
}
