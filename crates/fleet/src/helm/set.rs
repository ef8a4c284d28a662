//! The grammar of `helm --set`: paths such as `a.b[0].c`, typed values, lists and backslashes.

use std::str::Chars;

use serde_json::{Map, Value as Json};

/// Helm's own bounds.
const LARGEST_INDEX: usize = 65536;
const MOST_LEVELS: usize = 30;

#[derive(Clone)]
pub enum Segment {
    Key(String),
    Index(usize),
}

/// Never empty, and starts with a key.
pub type Path = Vec<Segment>;

/// Makes a value of text whose backslashes are gone.
type Typing = fn(String) -> Json;

struct Reader<'a>(Chars<'a>);

impl Reader<'_> {
    /// The text up to one of `stops`, and that one. A backslash makes the next character plain.
    fn until(&mut self, stops: &[char]) -> (String, Option<char>) {
        let mut text = String::new();
        while let Some(character) = self.0.next() {
            match character {
                '\\' => text.extend(self.0.next()),
                _ if stops.contains(&character) => return (text, Some(character)),
                _ => text.push(character),
            }
        }
        (text, None)
    }

    fn take(&mut self, character: char) -> bool {
        self.0.as_str().starts_with(character) && self.0.next().is_some()
    }

    fn is_done(&self) -> bool {
        self.0.as_str().is_empty()
    }

    /// Reads a path through its `end`, which is `=` or the end of the text.
    fn path(&mut self, end: Option<char>) -> Option<Path> {
        let stops: &[char] = if end.is_some() { &['.', '[', '=', ','] } else { &['.', '['] };
        let mut path = Path::new();
        loop {
            let (key, mut stop) = self.until(stops);
            if key.is_empty() {
                return None;
            }
            path.push(Segment::Key(key));
            while stop == Some('[') {
                let (digits, bracket) = self.until(&[']']);
                let index =
                    digits.parse().ok().filter(|&index| index <= LARGEST_INDEX && bracket.is_some())?;
                path.push(Segment::Index(index));
                stop = self.0.next();
            }
            if stop != Some('.') {
                return (stop == end && path.len() <= MOST_LEVELS).then_some(path);
            }
        }
    }

    /// Reads a value and the comma after it. `None` for a list that is not closed.
    fn value(&mut self, typing: Typing) -> Option<Json> {
        if !self.take('{') {
            return Some(typing(self.until(&[',']).0));
        }
        let mut items = Vec::new();
        loop {
            let (item, stop) = self.until(&[',', '}']);
            items.push(typing(item));
            if stop? == '}' {
                self.take(',');
                return Some(items.into());
            }
        }
    }
}

/// Booleans, null and whole numbers without a leading zero. Anything else stays text.
fn typed(text: String) -> Json {
    match text.to_ascii_lowercase().as_str() {
        "true" => true.into(),
        "false" => false.into(),
        "null" => Json::Null,
        _ if text != "0" && text.starts_with('0') => text.into(),
        _ => text.parse::<i64>().map_or_else(|_| text.into(), Into::into),
    }
}

pub fn parse_path(name: &str) -> Result<Path, String> {
    Reader(name.chars()).path(None).ok_or_else(|| {
        format!("{name:?} is not a parameter name; write it as for `helm --set`, such as a.b[0].c")
    })
}

/// The path as `--set` takes it.
pub fn spell(path: &[Segment]) -> String {
    let mut text = String::new();
    for segment in path {
        match segment {
            Segment::Index(index) => text += &format!("[{index}]"),
            Segment::Key(key) => {
                if !text.is_empty() {
                    text.push('.');
                }
                text.extend(key.chars().flat_map(|character| ['\\', character]));
            }
        }
    }
    text
}

/// Whether a parameter's value is JSON or a template, which `--set` would tear apart.
pub fn is_verbatim(text: &str) -> bool {
    if !text.starts_with('{') {
        return false;
    }
    let mut reader = Reader(text[1..].chars());
    let (_, stop) = reader.until(&['{', '}', '"', '\'', '\n']);
    stop != Some('}') || !reader.is_done()
}

/// A parameter has one value, so a comma outside a list needs no backslash.
pub fn parameter(text: &str) -> Json {
    let mut reader = Reader(text.chars());
    match text {
        "{}" => Json::Array(Vec::new()),
        _ if is_verbatim(text) => text.into(),
        _ if text.starts_with('{') => reader.value(typed).unwrap_or_default(),
        _ => typed(reader.until(&[]).0),
    }
}

/// What Flux sets for a `targetPath` that is not literal: `--set PATH=TEXT`, or `--set-string` if
/// the text is in quotes. A comma starts a further assignment. `None` if Helm would refuse it.
pub fn assignments(path: &Path, text: &str) -> Option<Vec<(Path, Json)>> {
    const QUOTES: [char; 2] = ['"', '\''];
    let is_quoted = QUOTES.iter().any(|&quote| text.starts_with(quote) && text.ends_with(quote));
    let (text, typing): (_, Typing) =
        if is_quoted { (text.trim_matches(QUOTES), Json::String) } else { (text, typed) };
    let mut reader = Reader(text.chars());
    let mut assignments = vec![(path.clone(), reader.value(typing)?)];
    while !reader.is_done() {
        assignments.push((reader.path(Some('='))?, reader.value(typing)?));
    }
    Some(assignments)
}

pub fn get<'v>(values: &'v Json, path: &[Segment]) -> Option<&'v Json> {
    path.iter().try_fold(values, |value, segment| match segment {
        Segment::Key(key) => value.get(key),
        Segment::Index(index) => value.get(index),
    })
}

/// Makes the mappings and lists on the way, in the place of whatever else is there.
pub fn put(values: &mut Json, path: &[Segment], value: Json) {
    let mut place = values;
    for segment in path {
        place = match segment {
            Segment::Key(key) => {
                if !place.is_object() {
                    *place = Json::Object(Map::new());
                }
                &mut place[key]
            }
            Segment::Index(index) => {
                let mut items = place.as_array_mut().map(std::mem::take).unwrap_or_default();
                items.resize(items.len().max(index + 1), Json::Null);
                *place = items.into();
                &mut place[index]
            }
        };
    }
    *place = value;
}
