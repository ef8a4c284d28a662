//! Searches eight bytes at a time. Keys and indentation are too short for `memchr` to pay off.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// The first place from `at` on where `marks` sets a bit, given eight bytes that read as 0 past
/// the end. It must mark a 0.
#[inline]
fn find(bytes: &[u8], mut at: usize, marks: impl Fn(u64) -> u64) -> usize {
    loop {
        let rest = bytes.get(at..).unwrap_or_default();
        let word = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
        match marks(u64::from_le_bytes(word)) {
            0 => at += 8,
            found => return at + found.trailing_zeros() as usize / 8,
        }
    }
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

#[inline]
pub fn skip_spaces(bytes: &[u8], at: usize) -> usize {
    find(bytes, at, |word| without(word, b' '))
}

/// The next `:`, `#`, tab or line break, or the end: where a plain scalar may end.
#[inline]
pub fn next_plain_stop(bytes: &[u8], at: usize) -> usize {
    find(bytes, at, |word| below(word, b' ') | below(without(word, b':'), 1) | below(without(word, b'#'), 1))
}
