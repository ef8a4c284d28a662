//! The field paths of a resourceSelector.

use serde::Deserialize;
use yaml::Step;

use super::json_path::JsonPath;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Path {
    pub text: String,
    pub form: PathForm,
}

#[derive(Clone, Debug)]
pub enum PathForm {
    /// `.*`
    Everywhere,
    Dotted(Vec<Segment>),
    Json(JsonPath),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Segment {
    /// A key, or one of the parts between the dots of a key.
    Name(String),
    /// `*` or `[*]`
    Any,
    Index(usize),
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let form = match text.as_str() {
            ".*" => PathForm::Everywhere,
            json if json.starts_with('$') => PathForm::Json(JsonPath::parse(json)?),
            dotted => PathForm::Dotted(segments(dotted).ok_or_else(|| {
                format!("{text:?} is not a field path; write .*, a path such as .spec.steps[*].image, or a JSONPath that begins with $")
            })?),
        };
        Ok(Self { text, form })
    }
}

fn segments(text: &str) -> Option<Vec<Segment>> {
    let mut segments = Vec::new();
    for part in text.strip_prefix('.')?.split('.') {
        let mut pieces = part.split('[');
        segments.push(match pieces.next()? {
            "*" => Segment::Any,
            name if !name.is_empty() && !name.contains(']') => Segment::Name(name.into()),
            _ => return None,
        });
        for subscript in pieces {
            segments.push(match subscript.strip_suffix(']')? {
                "*" => Segment::Any,
                number => Segment::Index(number.parse().ok()?),
            });
        }
    }
    Some(segments)
}

impl Path {
    /// Whether it names `other` or a field below it, in so many words.
    pub fn is_at_or_below(&self, other: &Self) -> bool {
        let rest = self.text.trim_start_matches('$').strip_prefix(&other.text);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }
}

/// What is left of `segments` after `step`, if they lead that way. A list is stepped through
/// without being named.
pub fn follow<'p>(segments: &'p [Segment], step: Step) -> Option<&'p [Segment]> {
    match (segments.split_first()?, step) {
        ((Segment::Any, rest), _) => Some(rest),
        ((Segment::Index(wanted), rest), Step::Index(index)) => (*wanted == index).then_some(rest),
        ((Segment::Name(_), _), Step::Index(_)) => Some(segments),
        (_, Step::Key(key)) => {
            key.split('.').try_fold(segments, |segments, part| match segments.split_first()? {
                (Segment::Name(name), rest) if name == part => Some(rest),
                _ => None,
            })
        }
    }
}
