//! Regular expressions as Go reads them, which is how the API server does.

use std::sync::OnceLock;

use regex_lite::Regex;

/// The ASCII characters of Unicode's classes, for use inside brackets.
const ASCII_OF_CLASSES: [(&str, &str); 13] = [
    ("L", "A-Za-z"),
    ("Lu", "A-Z"),
    ("Ll", "a-z"),
    ("Latin", "A-Za-z"),
    ("N", "0-9"),
    ("Nd", "0-9"),
    ("Z", r"\x20"),
    ("Zs", r"\x20"),
    ("M", r"\x{300}"),
    ("P", r##"!"#%\&'()*,\-./:;?@\[\\\]_{}"##),
    ("S", r"$+<=>\^`|\~"),
    ("C", r"\x00-\x1f\x7f"),
    ("Cc", r"\x00-\x1f\x7f"),
];

pub struct Pattern {
    pub text: String,
    /// `regex_lite` has no Unicode tables, so such a pattern is only right for ASCII.
    needs_unicode: bool,
    regex: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let needs_unicode = [r"\p", r"\P", "(?i"].iter().any(|part| text.contains(part));
        Self { text: text.into(), needs_unicode, regex: OnceLock::new() }
    }

    /// `None` if only Go can tell what the pattern matches in `subject`.
    pub fn regex_for(&self, subject: &str) -> Option<&Regex> {
        if self.needs_unicode && !subject.is_ascii() {
            return None;
        }
        self.regex.get_or_init(|| Regex::new(&translated(&self.text)?).ok()).as_ref()
    }
}

/// Go takes some characters literally that are operators in Rust, such as `[` and `&` inside brackets.
fn translated(go: &str) -> Option<String> {
    let (mut rust, mut rest) = (String::new(), go);
    let (mut is_in_brackets, mut follows_class) = (false, false);
    while let Some(character) = rest.chars().next() {
        let mut length = character.len_utf8();
        let is_after_class = std::mem::take(&mut follows_class);
        match character {
            '\\' => {
                let escaped = rest[1..].chars().next()?;
                length += escaped.len_utf8();
                if matches!(escaped, 'p' | 'P' | 'x') && rest[length..].starts_with('{') {
                    length = rest.find('}')? + 1;
                } else if matches!(escaped, 'p' | 'P') {
                    length += 1;
                }
                follows_class = "dDsSwWpP".contains(escaped);
                match escaped {
                    '<' | '>' => rust.push(escaped),
                    'p' | 'P' => {
                        let name = rest.get(2..length)?.trim_matches(['{', '}']);
                        let (_, ascii) = ASCII_OF_CLASSES.iter().find(|(known, _)| *known == name)?;
                        rust += &match (is_in_brackets, escaped) {
                            (true, 'p') => (*ascii).to_owned(),
                            (true, _) => return None,
                            (false, 'p') => format!("[{ascii}]"),
                            (false, _) => format!("[^{ascii}]"),
                        };
                    }
                    _ => rust += &rest[..length],
                }
            }
            '[' if !is_in_brackets => {
                is_in_brackets = true;
                length += usize::from(rest[length..].starts_with('^'));
                length += usize::from(rest[length..].starts_with(']'));
                rust += &rest[..length];
            }
            '[' if rest.starts_with("[:")
                && let Some(end) = rest.find(":]") =>
            {
                (length, follows_class) = (end + 2, true);
                rust += &rest[..length];
            }
            ']' => {
                is_in_brackets = false;
                rust.push(character);
            }
            '[' | '&' | '~' if is_in_brackets => rust.extend(['\\', character]),
            '-' if is_in_brackets && (is_after_class || rust.ends_with('-')) => rust += r"\-",
            '{' if !is_in_brackets && !is_repetition(rest) => rust += r"\{",
            _ => rust.push(character),
        }
        rest = &rest[length..];
    }
    Some(rust)
}

/// Whether the text begins as `{2}`, `{2,}` and `{2,5}` do.
fn is_repetition(text: &str) -> bool {
    text[1..].split_once('}').is_some_and(|(bounds, _)| {
        let (least, most) = bounds.split_once(',').unwrap_or((bounds, ""));
        !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
    })
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn patterns_mean_what_they_mean_in_go() {
        for (pattern, subject, verdict) in [
            (r"^[\w-.]+$", "a-b.c", Some(true)),
            (r"^[a&&b[]+$", "&[", Some(true)),
            (r"^\<a\>{x}{,2}$", "<a>{x}{,2}", Some(true)),
            (r"^[[:alpha:]-]{2,3}$", "a-", Some(true)),
            (r"^[\p{L}\pN]+\PL$", "a1!", Some(true)),
            (r"^\p{Lu}$", "a", Some(false)),
            (r"(?i)^abc$", "ABC", Some(true)),
            (r"^\d$", "٣", Some(false)),
            (r"^\p{L}$", "é", None),
            (r"\p{Greek}", "a", None),
            (r"\p", "a", None),
        ] {
            let found = Pattern::new(pattern).regex_for(subject).map(|regex| regex.is_match(subject));
            assert_eq!(found, verdict, "{pattern}");
        }
    }
}
