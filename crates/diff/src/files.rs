//! The diff of a whole file. It must apply, so it can have no placeholders: it shows no secret, or is withheld.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use sdk::secrets::{self, Hidden, Veiled};
use yaml::{Document, Node, Stream};

use crate::{Line, Tag, numbered_lines};

pub enum FileDiff {
    Lines(Vec<Line>),
    /// Its lines would show a secret. These keys have changed, such as `Secret db: data.password`.
    Withheld(Vec<String>),
}

/// `is_all_secret` is for a file that a `secretGenerator` reads.
pub fn of_file(old: &str, new: &str, is_all_secret: bool) -> FileDiff {
    let [before, after] = [old, new].map(|text| Version::of(text, is_all_secret));
    let lines = numbered_lines(old, new);
    let is_secret = |(line, [old, new]): &(Line, [Option<usize>; 2])| {
        line.tag != Tag::Hunk
            && (old.is_some_and(|number| before.is_secret(number, &line.text))
                || new.is_some_and(|number| after.is_secret(number, &line.text)))
    };
    if lines.iter().any(is_secret) {
        let [before, after] = [before, after].map(|version| version.fields());
        let keys: BTreeSet<_> = before.symmetric_difference(&after).map(|(key, _)| key.clone()).collect();
        FileDiff::Withheld(keys.into_iter().collect())
    } else {
        FileDiff::Lines(lines.into_iter().map(|(line, _)| line).collect())
    }
}

/// One version of a file.
struct Version<'t> {
    text: &'t str,
    /// `None` if it is not YAML data.
    documents: Option<Vec<Document>>,
    /// Line numbers, from 1.
    secret_lines: Vec<RangeInclusive<usize>>,
    /// The lines of Secrets, whose comments may hold an earlier value.
    of_secrets: Vec<RangeInclusive<usize>>,
}

impl<'t> Version<'t> {
    fn of(text: &'t str, is_all_secret: bool) -> Self {
        let documents = Stream::parse(text.into()).ok().map(|stream| stream.documents);
        let documents = documents.filter(|all| all.iter().all(|document| document.root().text().is_none()));
        let (mut secret_lines, mut of_secrets) = (Vec::new(), Vec::new());
        if is_all_secret || (documents.is_none() && may_hold_secrets(text)) {
            secret_lines.push(1..=usize::MAX);
        }
        let mut first = 1;
        for document in documents.iter().flatten() {
            let next = first + document.text().matches('\n').count();
            let last = if document.text().ends_with('\n') { next - 1 } else { next };
            secret_lines.extend(lines_of_secrets(document, last));
            of_secrets.extend(secrets::is_secret_object(document.root()).then_some(first..=last));
            first = next;
        }
        Self { text, documents, secret_lines, of_secrets }
    }

    fn is_secret(&self, number: usize, line: &str) -> bool {
        let is_among = |ranges: &[RangeInclusive<usize>]| ranges.iter().any(|range| range.contains(&number));
        let comment = line.split_once('#').map(|(_, comment)| comment);
        (is_among(&self.secret_lines) && !matches!(line.trim(), "" | "---"))
            || secrets::is_mark(line)
            || comment.is_some_and(|comment| is_among(&self.of_secrets) || assigns_secret(comment))
    }

    /// Each scalar's key and text.
    fn fields(&self) -> BTreeSet<(String, String)> {
        let mut fields = BTreeSet::new();
        let Some(documents) = &self.documents else {
            let pairs = self.text.lines().map(Hidden::assignment).filter(|pair| !pair.prefix.is_empty());
            return pairs.map(|pair| (pair.prefix.trim_end_matches('=').into(), pair.value)).collect();
        };
        for document in documents {
            let text = |keys| document.root().text_at(keys).ok().flatten();
            let owner = match (text(&["kind"]), text(&["metadata", "name"])) {
                (Some(kind), Some(name)) => format!("{kind} {name}: "),
                _ => String::new(),
            };
            note_fields(&Veiled::of(document), &owner, "", &mut fields);
        }
        fields
    }
}

fn note_fields(value: &Veiled, owner: &str, path: &str, fields: &mut BTreeSet<(String, String)>) {
    let key = || format!("{owner}{}", path.trim_start_matches('.'));
    match value {
        Veiled::Shown(value) => _ = fields.insert((key(), value.to_string())),
        Veiled::Hidden(Hidden { prefix, value, .. }) => {
            fields.insert((
                format!("{} {}", key(), prefix.trim_end_matches('=')).trim_end().into(),
                value.clone(),
            ));
        }
        Veiled::Embedded(inner) => note_fields(inner, owner, path, fields),
        Veiled::Mapping(entries) => {
            entries
                .iter()
                .for_each(|(key, value)| note_fields(value, owner, &format!("{path}.{key}"), fields));
        }
        Veiled::Sequence(items) => {
            for (index, item) in items.iter().enumerate() {
                note_fields(item, owner, &format!("{path}[{index}]"), fields);
            }
        }
    }
}

/// As in `password: old` or `TOKEN=old`.
fn assigns_secret(line: &str) -> bool {
    let Some((key, value)) = line.split_once([':', '=']) else { return false };
    let key = key.trim().trim_start_matches("- ").trim_start_matches("export ");
    !key.contains(' ') && secrets::is_secret_key(key) && !matches!(value.trim(), "" | "\"\"")
}

/// For text that cannot be read as data, such as a file with conflict markers.
fn may_hold_secrets(text: &str) -> bool {
    text.contains("Secret")
        || text.contains("secretGenerator")
        || text.lines().any(|line| secrets::is_mark(line) || assigns_secret(line))
}

/// Each secret reaches from its own line to the line before the next node, or to the `last` one.
fn lines_of_secrets(document: &Document, last: usize) -> Vec<RangeInclusive<usize>> {
    let secrets = Veiled::secret_nodes(document);
    if secrets.is_empty() {
        return Vec::new();
    }
    let (mut starts, mut open) = (BTreeSet::new(), vec![document.root()]);
    while let Some(node) = open.pop() {
        starts.insert(node.line());
        open.extend(node.entries().flat_map(|entry| [entry.key_node, entry.value]).chain(node.items()));
    }
    let end = |node: &Node| starts.range(node.line() + 1..).next().map_or(last, |next| next - 1);
    secrets.iter().map(|node| node.line()..=end(node).max(node.line())).collect()
}
