//! Patterns with wildcards, and the images that they spare from a change.

use regex_lite::Regex;

use crate::image::{Image, Rewrite};

/// A glob as a regular expression. `one` is the expression for a character that `*` and `?` take.
/// `**` takes any, and `**/` any number of directories.
pub(crate) fn glob(pattern: &str, one: &str) -> Option<Regex> {
    let (mut expression, mut rest) = (String::from("^"), pattern);
    while let Some(first) = rest.chars().next() {
        let (piece, length) = match first {
            '*' if rest.starts_with("**/") => ("(?:.*/)?".into(), 3),
            '*' if rest.starts_with("**") => (".*".into(), 2),
            '*' => (format!("{one}*"), 1),
            '?' => (one.into(), 1),
            '[' => rest.find(']').map(|end| (rest[..=end].replacen("[!", "[^", 1), end + 1))?,
            _ => (regex_lite::escape(&rest[..first.len_utf8()]), first.len_utf8()),
        };
        expression.push_str(&piece);
        rest = &rest[length..];
    }
    Regex::new(&(expression + "$")).ok()
}

/// The images that `--except` names.
#[derive(Clone, Default)]
pub struct Exceptions(Vec<Regex>);

impl Exceptions {
    pub fn new(globs: &[String]) -> Result<Self, String> {
        let compile = |text: &String| glob(text, ".").ok_or_else(|| format!("{text:?} is not a glob"));
        globs.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    /// A pattern may match the name alone or with its tag, as it is written or with its host.
    pub fn has(&self, image: &Image) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let full = image.full_name();
        let short = full.strip_prefix("docker.io/library/").or(full.strip_prefix("docker.io/"));
        [&image.name, &full].into_iter().map(String::as_str).chain(short).any(|name| {
            let tagged = Image { name: name.into(), tag: image.tag.clone(), digest: None };
            let whole = Image { digest: image.digest.clone(), ..tagged.clone() };
            let spellings = [name.into(), tagged.to_string(), whole.to_string()];
            self.0.iter().any(|pattern| spellings.iter().any(|text| pattern.is_match(text)))
        })
    }
}

/// A rewrite that leaves the exceptions alone.
pub struct Sparing<'r>(pub &'r dyn Rewrite, pub &'r Exceptions);

impl Rewrite for Sparing<'_> {
    fn rewrite(&self, old: &Image) -> Option<Image> {
        if self.1.has(old) { None } else { self.0.rewrite(old) }
    }

    fn names(&self, image: &Image) -> bool {
        !self.1.has(image) && self.0.names(image)
    }

    fn is_sweeping(&self) -> bool {
        self.0.is_sweeping()
    }

    fn may_concern(&self, name_end: &str) -> bool {
        self.0.may_concern(name_end)
    }

    fn concerns(&self, image: &Image) -> bool {
        !self.1.has(image) && self.0.concerns(image)
    }
}

/// The places in `sorted` of the paths that a path with wildcards matches.
pub fn matching_paths<T>(pattern: &str, sorted: &[T], path_of: impl Fn(&T) -> &str) -> Vec<usize> {
    let literal = &pattern[..pattern.find(['*', '?', '[']).unwrap_or(pattern.len())];
    let first = sorted.partition_point(|item| path_of(item) < literal);
    let wildcards = if literal == pattern { None } else { glob(pattern, "[^/]") };
    let may_match = |&place: &usize| match wildcards {
        Some(_) => path_of(&sorted[place]).starts_with(literal),
        None => path_of(&sorted[place]) == pattern,
    };
    let matches =
        |&place: &usize| wildcards.as_ref().is_none_or(|glob| glob.is_match(path_of(&sorted[place])));
    (first..sorted.len()).take_while(may_match).filter(matches).collect()
}
