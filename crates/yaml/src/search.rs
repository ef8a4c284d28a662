//! Searches in text. Keys, lines and indentation are too short for `memchr` to pay off, and are taken eight bytes at
//! a time. A whole input is long enough for threads.

use std::ops::Range;

use memchr::memmem::Finder;

use crate::parallel;

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// The first place from `at` on where `marks` sets a bit, given eight bytes that read as 0 past
/// the end. It must mark a 0.
#[inline(always)]
fn find(bytes: &[u8], mut at: usize, marks: impl Fn(u64) -> u64) -> usize {
    loop {
        let word = match bytes.get(at..at.wrapping_add(8)).and_then(|word| word.try_into().ok()) {
            Some(word) => u64::from_le_bytes(word),
            None => last_word(bytes, at),
        };
        match marks(word) {
            0 => at += 8,
            found => return at + found.trailing_zeros() as usize / 8,
        }
    }
}

#[cold]
#[inline(never)]
fn last_word(bytes: &[u8], at: usize) -> u64 {
    bytes.iter().skip(at).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// Marks the first byte that is below `bound`, and perhaps some after it.
#[inline]
fn below(word: u64, bound: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(bound)) & !word & (ONES * 0x80)
}

#[inline]
fn without(word: u64, byte: u8) -> u64 {
    word ^ (ONES * u64::from(byte))
}

#[inline(always)]
pub fn skip_spaces(bytes: &[u8], at: usize) -> usize {
    find(bytes, at, |word| without(word, b' '))
}

/// The next `:`, `#`, tab or line break, or the end: where a plain scalar may end.
#[inline(always)]
pub fn next_plain_stop(bytes: &[u8], at: usize) -> usize {
    find(bytes, at, |word| below(word, b' ') | below(without(word, b':'), 1) | below(without(word, b'#'), 1))
}

/// The next `"`, `\`, tab or line break, or the end: where a double-quoted scalar may stop being simple.
#[inline(always)]
pub fn next_quoted_stop(bytes: &[u8], at: usize) -> usize {
    find(bytes, at, |word| below(word, b' ') | below(without(word, b'"'), 1) | below(without(word, b'\\'), 1))
}

/// The next line break, or the end.
#[inline]
pub fn next_break(bytes: &[u8], mut at: usize) -> usize {
    loop {
        at = find(bytes, at, |word| below(word, b' '));
        if matches!(bytes.get(at), None | Some(b'\n' | b'\r')) {
            return at;
        }
        at += 1;
    }
}

/// The places that `find` gives for each section of a text of this length. A long text is searched on all cores.
pub fn in_sections<I: Iterator<Item = usize>>(
    length: usize,
    find: impl Fn(Range<usize>) -> I + Sync + Send,
) -> Vec<usize> {
    const SECTION: usize = 1 << 16;
    let sections = (0..length).step_by(SECTION).map(|start| start..length.min(start + SECTION));
    parallel::map(sections, |section| Vec::from_iter(find(section))).concat()
}

/// Where `word` starts in `text`. Of places that overlap, some may be missing.
pub fn places_of(word: &[u8], text: &[u8]) -> Vec<usize> {
    let finder = &Finder::new(word);
    in_sections(text.len(), |Range { start, end }| {
        finder.find_iter(&text[start..text.len().min(end + word.len() - 1)]).map(move |at| start + at)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_once_wherever_it_lies_among_the_sections() {
        for place in (1 << 16) - 5..(1 << 16) + 2 {
            let text = [&vec![b' '; place][..], b"word word"].concat();
            assert_eq!(places_of(b"word", &text), [place, place + 5]);
        }
    }

    #[test]
    fn a_search_finds_what_a_plain_loop_finds() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let letter = |rng: &mut fastrand::Rng| {
                if rng.u8(..12) > 0 { b'a' } else { b"\n\r\0:# \xff"[rng.usize(..7)] }
            };
            let bytes: Vec<u8> = (0..rng.usize(..50)).map(|_| letter(&mut rng)).collect();
            let at = rng.usize(..=bytes.len());
            let first = |stops: &[u8]| {
                (at..bytes.len()).find(|&at| stops.contains(&bytes[at])).unwrap_or(bytes.len())
            };
            assert_eq!(next_break(&bytes, at), first(b"\n\r"));
            assert_eq!(next_plain_stop(&bytes, at), first(b"\n\r\0:#"));
        }
    }
}
