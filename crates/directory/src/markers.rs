//! Git's conflict markers.

/// A text with every conflict resolved for one side, and for the other.
#[derive(Debug, PartialEq)]
pub struct Sides {
    pub ours: Vec<u8>,
    pub theirs: Vec<u8>,
    /// The line of the first conflict marker.
    pub line: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Ours,
    /// The common ancestor, which the styles `diff3` and `zdiff3` show.
    Base,
    Theirs,
}

/// The character that a line repeats, if it is a marker.
fn marker(line: &[u8]) -> Option<u8> {
    let first = *line.first().filter(|first| b"<|=>".contains(first))?;
    let length = line.iter().take_while(|&&byte| byte == first).count();
    (length >= 7 && line.get(length).is_none_or(u8::is_ascii_whitespace)).then_some(first)
}

/// `None` unless the text has conflicts, and all of them are whole. They nest where markers were committed.
pub fn split(text: &[u8]) -> Option<Sides> {
    let (mut ours, mut theirs, mut first_line) = (Vec::new(), Vec::new(), None);
    let mut open = Vec::new();
    for (index, line) in text.split_inclusive(|&byte| byte == b'\n').enumerate() {
        let bare = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        match (marker(bare), open.last_mut()) {
            (Some(b'<'), _) => {
                first_line.get_or_insert(index + 1);
                open.push(Section::Ours);
            }
            (Some(b'|'), Some(section)) => *section = Section::Base,
            (Some(b'='), Some(section)) => *section = Section::Theirs,
            (Some(b'>'), Some(_)) => _ = open.pop(),
            _ => {
                if open.iter().all(|section| *section == Section::Ours) {
                    ours.extend_from_slice(line);
                }
                if open.iter().all(|section| *section == Section::Theirs) {
                    theirs.extend_from_slice(line);
                }
            }
        }
    }
    first_line.filter(|_| open.is_empty()).map(|line| Sides { ours, theirs, line })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_gets_the_common_lines_and_its_own() {
        let text = "a\r\n<<<<<<< HEAD\r\nb\r\n||||||| base\r\nc\r\n=======\r\nd\r\n>>>>>>> 1a2b (x: y)\r\ne";
        let expected = Sides { ours: b"a\r\nb\r\ne".into(), theirs: b"a\r\nd\r\ne".into(), line: 2 };
        assert_eq!(split(text.as_bytes()), Some(expected));
    }

    #[test]
    fn a_heading_or_half_a_conflict_is_not_one() {
        assert_eq!(split(b"Title\n=======\n"), None);
        assert_eq!(split(b"<<<<<<< HEAD\na\n=======\n"), None);
    }
}
