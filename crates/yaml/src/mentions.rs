//! Lets a walk skip the branches in which a word cannot occur.

use memchr::memmem::Finder;

use super::Node;

/// A word to be found in any letter case.
#[derive(Clone, Copy)]
pub struct Word {
    text: &'static str,
    /// Its rarest letter, and the place of that.
    rarest: Option<(usize, u8)>,
}

impl Word {
    /// `text` is in lower case.
    pub fn new(text: &'static str) -> Self {
        const COMMONEST_FIRST: &[u8] = b"eatrnisompcldg";
        let rarest = text.bytes().enumerate().max_by_key(|(_, letter)| {
            COMMONEST_FIRST.iter().position(|common| common == letter).unwrap_or(usize::MAX)
        });
        Self { text, rarest }
    }
}

/// Where a word stands in the text of a node.
pub struct Mentions(Option<Vec<usize>>);

impl Mentions {
    pub fn of(root: Node, Word { text: word, rarest }: Word) -> Self {
        let (start, text) = (root.tree.span(root.id).start, root.tree.source(root.id).as_bytes());
        // An alias or an escape can give a node a word that its text does not show.
        let is_hidden = root.tree.table.shares_nodes || memchr::memchr(b'\\', text).is_some();
        let Some((place, letter)) = rarest.filter(|_| !is_hidden) else { return Self(None) };
        let starts = memchr::memchr2_iter(letter, letter.to_ascii_uppercase(), text)
            .filter_map(|at| at.checked_sub(place));
        let is_word = |&at: &usize| {
            let is_same = |(found, wanted): (&u8, u8)| found.to_ascii_lowercase() == wanted;
            text.get(at..at + word.len()).is_some_and(|found| found.iter().zip(word.bytes()).all(is_same))
        };
        Self(Some(starts.filter(is_word).map(|at| start + at).collect()))
    }

    /// Whether a key or scalar below `node` may contain the word.
    #[inline]
    pub fn may_be_in(&self, node: Node) -> bool {
        let span = node.tree.span(node.id);
        self.0.as_ref().is_none_or(|places| {
            places.get(places.partition_point(|&at| at < span.start)).is_some_and(|&at| at < span.end)
        })
    }
}

/// Finds the texts in which a key or value may be exactly one of some words, without parsing them.
pub struct Words(Vec<Finder<'static>>);

impl Words {
    pub fn new<'w>(words: impl IntoIterator<Item = &'w str>) -> Self {
        Self(words.into_iter().map(|word| Finder::new(word).into_owned()).collect())
    }

    pub fn may_be_in(&self, text: &str) -> bool {
        // Past this many words, searching for each takes longer than parsing.
        self.0.len() > 16 || self.0.iter().any(|word| may_hold_scalar(text, word))
    }
}

fn may_hold_scalar(text: &str, word: &Finder) -> bool {
    let is_whole = |at: usize| {
        let before = text[..at].bytes().next_back();
        let after = text[at + word.needle().len()..].trim_start_matches([' ', '\t']).bytes().next();
        before.is_none_or(|byte| !byte.is_ascii_alphanumeric())
            && after.is_none_or(|byte| b":,]}#'\"\r\n".contains(&byte))
    };
    // An escape can spell any word.
    let has_escape =
        |at: usize| matches!(text.as_bytes().get(at + 1), Some(b'x' | b'u' | b'U' | b'/' | b'\r' | b'\n'));
    word.find_iter(text.as_bytes()).any(is_whole)
        || memchr::memchr_iter(b'\\', text.as_bytes()).any(has_escape)
}
