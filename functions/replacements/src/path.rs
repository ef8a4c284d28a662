//! kustomize's field paths: `spec.containers.[name=web].ports.0`.

use yaml::{Node, Step};

use crate::dialect::Matching;
use crate::pattern::Pattern;

pub struct Path {
    pub text: String,
    pub segments: Vec<Segment>,
}

pub enum Segment {
    /// A mapping's key. In a list, an index or `-` for the last item.
    Name(String),
    /// `*`
    Every,
    /// `[key=value]`, or `[=value]` with an empty key.
    Match { key: String, value: Pattern },
}

impl Path {
    pub fn parse(text: &str, matching: Matching) -> Result<Self, String> {
        let fault = |fault: &str| format!("{text:?} is not a field path: {fault}");
        let mut parts = split(text).into_iter();
        let mut segments = Vec::new();
        while let Some(mut part) = parts.next() {
            while part.starts_with('[') && !part.ends_with(']') {
                part = format!("{part}.{}", parts.next().ok_or_else(|| fault("close its ["))?);
            }
            let bracketed = part.strip_prefix('[').and_then(|part| part.strip_suffix(']'));
            segments.push(match (bracketed, bracketed.and_then(|inner| inner.split_once('='))) {
                (_, Some((key, value))) => {
                    Segment::Match { key: key.into(), value: Pattern::new(value, matching)? }
                }
                (Some(key), None) => Segment::Name(key.into()),
                _ if part == "*" => Segment::Every,
                _ if part.is_empty() => return Err(fault("put a name on both sides of each dot")),
                _ => Segment::Name(part),
            });
        }
        Ok(Self { text: text.into(), segments })
    }
}

/// At each dot that has no backslash before it. A path may begin with a dot.
fn split(text: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for piece in text.strip_prefix('.').unwrap_or(text).split('.') {
        match parts.last_mut() {
            Some(last) if last.ends_with('\\') => {
                last.pop();
                last.extend([".", piece]);
            }
            _ => parts.push(piece.into()),
        }
    }
    parts
}

impl Segment {
    pub fn is_key(&self, key: &str) -> bool {
        matches!(self, Self::Name(name) if name == key)
    }

    /// The children of `node` that it leads to. It is an error if `node` cannot have such children.
    pub fn children<'a>(&'a self, node: Node<'a>) -> yaml::Result<Vec<(Step<'a>, Node<'a>)>> {
        let items = node.items().enumerate().map(|(index, item)| (Step::Index(index), item));
        match self {
            _ if node.is_null() => Ok(Vec::new()),
            Self::Name(key) if node.is_mapping() => {
                Ok(node.get(key)?.map(|child| (Step::Key(key), child)).into_iter().collect())
            }
            Self::Name(name) if node.is_sequence() => {
                match name.parse() {
                    Ok(index) => Ok(items.skip(index).take(1).collect()),
                    Err(_) if name == "-" => Ok(items.last().into_iter().collect()),
                    Err(_) => Err(node
                        .error(format!("this is a list, so put an index, [key=value] or * before {name}"))),
                }
            }
            Self::Name(name) => Err(node.error(format!("{} has no field {name}", node.describe()))),
            _ if !node.is_sequence() => {
                Err(node.error(format!("expected a list, found {}", node.describe())))
            }
            Self::Every => Ok(items.collect()),
            Self::Match { key, value } => {
                let mut matching = Vec::new();
                for (step, item) in items {
                    let text = compared(item, key).map_err(|error| error.under(step))?;
                    if text.is_some_and(|text| value.matches(text)) {
                        matching.push((step, item));
                    }
                }
                Ok(matching)
            }
        }
    }
}

/// The text of a list's item that `[key=value]` looks at.
pub fn compared<'a>(item: Node<'a>, key: &str) -> yaml::Result<Option<&'a str>> {
    if key.is_empty() { Ok(item.text()) } else { item.text_at(&[key]) }
}
