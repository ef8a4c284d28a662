//! The files in `clusters/` that kweave does not read, and that a cluster may: a kustomization without
//! an `apiVersion`, what that refers to, or a manifest that is listed in `.krmignore`.

use diff::{FileDiff, Line, Tag, VeiledPair};
use sdk::Result;
use yaml::{Digest, Stream};

use super::{Body, Detail, Effect, Kind, Object, ObjectChange};

pub struct OtherFile {
    /// From `clusters/`.
    pub path: String,
    /// `None` where it does not exist.
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// Whether a `secretGenerator` reads it.
    pub is_secret: bool,
}

impl OtherFile {
    pub(super) fn into_effect(self) -> Effect {
        let kind = match (&self.before, &self.after) {
            (None, _) => Kind::First,
            (_, None) => Kind::Removal,
            _ => Kind::Change,
        };
        let [before, after] = [self.before, self.after].map(|bytes| {
            bytes.map(|bytes| Object {
                digest: Digest::of_bytes(&bytes),
                body: Body::File { bytes, is_secret: self.is_secret },
            })
        });
        let change =
            ObjectChange { name: format!("File {}", sdk::path::file_name(&self.path)), before, after };
        Effect { is_by_hand: true, ..Effect::new(&self.path, kind, vec![change]) }
    }
}

pub(super) fn lines(bodies: [Option<&Body>; 2], detail: Detail) -> Result<Vec<Line>> {
    let mut is_all_secret = false;
    let texts = bodies.map(|body| match body {
        Some(Body::File { bytes, is_secret }) => {
            is_all_secret |= is_secret;
            str::from_utf8(bytes).ok()
        }
        _ => Some(""),
    });
    let note = |text: String| Line::new(Tag::Context, text);
    let [Some(old), Some(new)] = texts else { return Ok(vec![note("(it is not text)".into())]) };
    if detail.shows_secrets {
        return Ok(diff::lines(old, new));
    }
    let keys = match diff::of_file(old, new, is_all_secret) {
        FileDiff::Lines(lines) => return Ok(lines),
        FileDiff::Withheld(keys) => keys,
    };
    // One document can be shown with placeholders.
    let [old, new] = [old, new].map(|text| Stream::parse(text.into()).ok().map(|stream| stream.documents));
    if let (Some(old), Some(new), false) = (old, new, is_all_secret)
        && old.len().max(new.len()) == 1
        && let Some(VeiledPair { texts: [old, new], .. }) = VeiledPair::of(old.first(), new.first())?
    {
        return Ok(diff::lines(&old, &new));
    }
    let changed = keys.into_iter().map(|key| note(format!("{key}: (hidden, changed)")));
    Ok([note("(its text would show a secret)".into())].into_iter().chain(changed).collect())
}
