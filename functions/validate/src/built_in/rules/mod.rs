//! What the server demands of single fields. OpenAPI does not say this, and even its `required`
//! is wrong in both directions, so the rules are in the text files beside this one.
//!
//! A line that is not indented names types. Each line below it is a rule for them:
//!
//! ```text
//! name required dnsLabel               a field, and what must hold for it
//! secretRef.name required              the same further down, wherever `secretRef` is given
//! exactlyOne exec httpGet              also atMostOne and atLeastOne
//! if type=A|B: path forbidden          also `type!=A`; an empty choice is a field that is not given
//! ```
//!
//! | Demand | Meaning |
//! |---|---|
//! | `required`, `forbidden` | An empty string or list counts as not given. |
//! | `A\|B`, `=A` | One of these strings |
//! | `0..9`, `1..` | Bounds on a number |
//! | `nonNegative`, `positive` | Bounds on a quantity |
//! | `most:3` | The greatest length of a string or list |
//! | `unique`, `unique:name` | No two items, or their fields of that name, are the same. |
//! | `keys:FORMAT`, `FORMAT` | A format from `formats.rs` |
//!
//! A demand on a string or number also holds for each item of a list and each value of a map.

use yaml::Node;

use super::types::Type;
use crate::faults::Faults;
use crate::formats::{self, Format};
use crate::quantity;
use crate::read::{self, Read};

pub const FILES: [&str; 5] = [
    include_str!("pods.txt"),
    include_str!("storage.txt"),
    include_str!("workloads.txt"),
    include_str!("network.txt"),
    include_str!("cluster.txt"),
];

/// Each rule, with the name of its type.
pub fn lines(files: &[&'static str]) -> Vec<(&'static str, &'static str)> {
    let (mut lines, mut names) = (Vec::new(), "");
    for line in files.iter().flat_map(|file| file.lines()).filter(|line| !line.trim().starts_with('#')) {
        match line.strip_prefix("  ") {
            Some(rule) => lines.extend(names.split(' ').map(|name| (name, rule))),
            None => names = line,
        }
    }
    lines
}

pub struct Rule {
    condition: Option<Condition>,
    subject: Subject,
    /// The place of the field without which the rule holds anyway, if there is one.
    trigger: Option<usize>,
}

struct Condition {
    field: &'static str,
    choices: &'static str,
    is_negated: bool,
}

enum Subject {
    Field { path: Vec<&'static str>, demands: Vec<Demand> },
    Choice { fields: Vec<&'static str>, needs_one: bool, allows_more: bool },
}

enum Demand {
    Required,
    Forbidden,
    Longest(usize),
    Unique(Option<&'static str>),
    Keys(&'static Format),
    Each(ValueDemand),
}

enum ValueDemand {
    OneOf(&'static str),
    Within(i64, i64),
    NonNegative,
    Positive,
    Format(&'static Format),
}

impl Rule {
    /// The rules are part of the program, so a malformed one is a panic in every test.
    pub fn parse(line: &'static str, owner: &Type) -> Self {
        let (condition, line) = match line.strip_prefix("if ").and_then(|line| line.split_once(": ")) {
            Some((condition, rest)) => (Some(Condition::parse(condition)), rest),
            None => (None, line),
        };
        let (first, rest) = line.split_once(' ').expect("a rule has two words or more");
        let choice = |needs_one, allows_more| Subject::Choice {
            fields: rest.split(' ').collect(),
            needs_one,
            allows_more,
        };
        let subject = match first {
            "exactlyOne" => choice(true, false),
            "atLeastOne" => choice(true, true),
            "atMostOne" => choice(false, false),
            _ => Subject::Field {
                path: first.split('.').collect(),
                demands: rest.split(' ').map(Demand::parse).collect(),
            },
        };
        let trigger = match &subject {
            Subject::Field { path, demands } if path.len() > 1 || !matches!(demands[0], Demand::Required) => {
                owner.place_of(path[0])
            }
            _ => condition
                .as_ref()
                .filter(|condition| !condition.holds_for(""))
                .and_then(|condition| owner.place_of(condition.field)),
        };
        Self { condition, subject, trigger }
    }

    /// Whether it can fail for an object whose fields are at the places of these bits.
    pub fn concerns(&self, present: u128) -> bool {
        self.trigger.is_none_or(|place| present & 1 << place != 0)
    }

    pub fn check<'a>(&self, object: Node<'a>, faults: &mut Faults<'a>) {
        let text_of = |field| object.child(field).and_then(Node::text).unwrap_or_default();
        if self.condition.as_ref().is_some_and(|condition| !condition.holds_for(text_of(condition.field))) {
            return;
        }
        let count = faults.count();
        match &self.subject {
            Subject::Field { path, demands } => check_field(object, path, demands, faults),
            Subject::Choice { fields, needs_one, allows_more } => {
                let mut given = object
                    .entries()
                    .filter(|entry| fields.contains(&entry.key) && read::is_given(entry.value));
                match (given.next(), given.next()) {
                    (None, _) if *needs_one => {
                        faults.add(object, format!("one of {} is needed", fields.join(", ")))
                    }
                    (Some(first), Some(second)) if !allows_more => {
                        faults.add(
                            second.key_node,
                            format!("{} and {} cannot both be given", first.key, second.key),
                        );
                    }
                    _ => {}
                }
            }
        }
        if let Some(Condition { field, .. }) = self.condition.as_ref().filter(|_| faults.count() > count) {
            let value = Some(text_of(field)).filter(|text| !text.is_empty()).unwrap_or("not given");
            faults.explain_since(count, &format!("when {field} is {value}"));
        }
    }

    #[cfg(test)]
    pub fn paths(&self) -> Vec<Vec<&str>> {
        let mut paths: Vec<_> = self.condition.iter().map(|condition| vec![condition.field]).collect();
        match &self.subject {
            Subject::Field { path, .. } => paths.push(path.clone()),
            Subject::Choice { fields, .. } => paths.extend(fields.iter().map(|field| vec![*field])),
        }
        paths
    }
}

impl Condition {
    fn parse(text: &'static str) -> Self {
        let (field, choices) = text.split_once('=').expect("a condition has an =");
        Self { field: field.trim_end_matches('!'), choices, is_negated: field.ends_with('!') }
    }

    fn holds_for(&self, value: &str) -> bool {
        self.choices.split('|').any(|choice| choice == value) != self.is_negated
    }
}

fn check_field<'a>(object: Node<'a>, path: &[&str], demands: &[Demand], faults: &mut Faults<'a>) {
    let [field, rest @ ..] = path else { return };
    match object.given(field) {
        Some(node) if rest.is_empty() => demands.iter().for_each(|demand| demand.check(node, faults)),
        Some(node) if node.is_sequence() => {
            node.items().for_each(|item| check_field(item, rest, demands, faults))
        }
        Some(node) => check_field(node, rest, demands, faults),
        None if rest.is_empty() && matches!(demands[0], Demand::Required) => faults.missing(object, field),
        None => {}
    }
}

impl Demand {
    fn parse(word: &'static str) -> Self {
        let format = |name| formats::named(name).unwrap_or_else(|| panic!("there is no format {name}"));
        let number = |text: &str| text.parse::<i64>().expect("a bound is a number");
        match word {
            "required" => Self::Required,
            "forbidden" => Self::Forbidden,
            "unique" => Self::Unique(None),
            "nonNegative" => Self::Each(ValueDemand::NonNegative),
            "positive" => Self::Each(ValueDemand::Positive),
            _ if let Some(field) = word.strip_prefix("unique:") => Self::Unique(Some(field)),
            _ if let Some(length) = word.strip_prefix("most:") => Self::Longest(number(length) as usize),
            _ if let Some(name) = word.strip_prefix("keys:") => Self::Keys(format(name)),
            _ if word.contains(['|', '=']) => Self::Each(ValueDemand::OneOf(word.trim_start_matches('='))),
            _ if let Some((least, most)) = word.split_once("..") => Self::Each(ValueDemand::Within(
                number(least),
                if most.is_empty() { i64::MAX } else { number(most) },
            )),
            _ => Self::Each(ValueDemand::Format(format(word))),
        }
    }

    fn check<'a>(&self, node: Node<'a>, faults: &mut Faults<'a>) {
        match self {
            Self::Required => {}
            Self::Forbidden => faults.add(node, "this field is not allowed"),
            Self::Longest(most) => {
                if node.text().map_or_else(|| node.items().count(), str::len) > *most {
                    faults.expected(
                        node,
                        &format!(
                            "at most {most} {}",
                            if node.is_sequence() { "items" } else { "characters" }
                        ),
                    );
                }
            }
            Self::Unique(field) => {
                let keys =
                    node.items().filter_map(|item| field.map_or(Some(item), |field| item.given(field)));
                faults.unique(keys.filter_map(|key| Some((key, key.text()?))), field.unwrap_or("value"));
            }
            Self::Keys(format) => {
                // A key such as `on` or `0x10` reaches the server in another spelling.
                for entry in node
                    .entries()
                    .filter(|entry| entry.key_node.text_if_string().is_some() && !(format.holds)(entry.key))
                {
                    faults.expected(entry.key_node, &format!("as a key {}", format.description));
                }
            }
            Self::Each(demand) if node.text().is_some() => demand.check(node, faults),
            Self::Each(demand) => {
                node.items()
                    .chain(node.entries().map(|entry| entry.value))
                    .for_each(|child| demand.check(child, faults));
            }
        }
    }
}

impl ValueDemand {
    fn check<'a>(&self, node: Node<'a>, faults: &mut Faults<'a>) {
        let text = if node.is_null() { Some("") } else { node.text_if_string() };
        let wanted = match *self {
            Self::OneOf(choices)
                if text.is_some_and(|text| !choices.split('|').any(|choice| choice == text)) =>
            {
                if choices.contains('|') {
                    format!("one of {}", choices.replace('|', ", "))
                } else {
                    choices.into()
                }
            }
            Self::Within(least, most)
                if read::integer(node).is_some_and(|value| value < least || value > most) =>
            {
                if most == i64::MAX { format!("at least {least}") } else { format!("{least} to {most}") }
            }
            Self::NonNegative if quantity::of(node).is_some_and(|value| value < 0.0) => "at least 0".into(),
            Self::Positive if quantity::of(node).is_some_and(|value| value <= 0.0) => "more than 0".into(),
            Self::Format(format) if text.is_some_and(|text| !(format.holds)(text)) => {
                format.description.into()
            }
            _ => return,
        };
        faults.expected(node, &wanted);
    }
}
