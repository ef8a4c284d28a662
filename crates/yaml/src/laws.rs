//! What must hold for any text and any change. The property tests and the fuzzer both call these.

use serde_json::Value as Json;

use super::text::{Text, has_break};
use super::tree::Form;
use super::{Change, Comment, Document, Node, Stream, StreamWriter, Value, events, scanner};

/// A source of choices: a seeded generator in tests, the fuzzer's bytes otherwise.
pub trait Choices {
    /// A number below `bound`.
    fn below(&mut self, bound: usize) -> usize;

    fn pick<'a, T>(&mut self, options: &'a [T]) -> &'a T {
        &options[self.below(options.len())]
    }
}

/// Strings that a careless writer would turn into something else.
pub const AWKWARD_STRINGS: &[&str] = &[
    "plain",
    "two words",
    "",
    " padded ",
    "no",
    "Y",
    "~",
    "null",
    "1.10",
    "12e03",
    "0o14",
    "089",
    "12:30",
    "2024-05-01",
    "a: b",
    "a #b",
    "#c",
    "- d",
    "[e]",
    "{f}",
    "g, h",
    "it's",
    "\"q\"",
    "back\\slash",
    "*i",
    "&j",
    "!k",
    "|",
    "---",
    "<<",
    "é😀",
    "tab\there",
    "line\n",
    "two\nlines",
    "gap\n\nbelow\n",
    "kept\n\n",
    " in\ndented",
    "\u{7}\u{85}\u{2028}",
    "shop/web:1.0",
    "ends:",
    "? x",
];

/// If the scanner takes `source`, its table is the parser crate's. Says whether it took it.
pub fn scanner_agrees(source: &str) -> bool {
    let Some(table) = scanner::scan(source) else { return false };
    assert_eq!(Ok(table), events::parse(&Text::new(source.into())), "in {source:?}");
    true
}

/// A stream that parses is written back as it was, and each of its documents can be copied.
pub fn round_trips(input: &[u8]) -> Vec<Document> {
    let Ok(stream) = Stream::parse(input.to_vec()) else { return Vec::new() };
    let mut output = Vec::new();
    let mut writer = StreamWriter::new(&mut output, stream.format).expect("memory takes any write");
    for document in &stream.documents {
        scanner_agrees(document.text());
        writer.keep(document, true).expect("memory takes any write");
    }
    assert_eq!(output, input);
    stream.documents
}

/// A random change to a mapping gives the data that the same change to plain JSON gives. Returns
/// the edited document and those data.
pub fn edit_matches_model(
    document: &Document,
    donor: Node,
    choices: &mut impl Choices,
) -> Option<(Document, Json)> {
    let (root, mut expected) = (document.root(), document.root().to_json());
    let change = random_entries(root, donor, choices)?;
    apply_to_model(&mut expected, &change);
    let edited = document.apply(&change).unwrap_or_else(|error| panic!("{error} in {:?}", document.text()));
    assert_eq!(edited.root().to_json(), expected, "{:?} became {:?}", document.text(), edited.text());
    Some((edited, expected))
}

/// New comments in random places change no data. Returns the edited document.
pub fn comments_leave_data_alone(document: &Document, choices: &mut impl Choices) -> Option<Document> {
    fn gather<'a>(node: Node<'a>, places: &mut Vec<Comment<'a>>) {
        for child in node.commented() {
            places.extend(child.above.into_iter().chain(child.beside));
            if child.is_written_here {
                gather(child.value, places);
            }
        }
    }
    let mut places = Vec::from_iter(document.closing_comment());
    gather(document.root(), &mut places);
    places.retain(|_| choices.below(3) == 0);
    let mut lines = || [vec![], vec!["new"], vec!["# new", "new: \"line\"\n- x"]][choices.below(3)].clone();
    let edits: Vec<_> = places.into_iter().map(|place| (place, lines())).collect();
    let edited = (!edits.is_empty()).then(|| document.with_comments(edits))?;
    let edited = edited.unwrap_or_else(|error| panic!("{error} in {:?}", document.text()));
    assert_eq!(
        edited.root().to_json(),
        document.root().to_json(),
        "{:?} became {:?}",
        document.text(),
        edited.text()
    );
    Some(edited)
}

/// Whether the data are a mapping that JSON can model: unique, textual keys and proper merges.
pub fn is_ordinary(root: Node) -> bool {
    let tree = root.tree;
    let is_fine = |id| {
        let node = Node::new(tree, id);
        let has_proper_pairs = tree.pairs(node.id).all(|(key, value)| {
            let (name, base) = (Node::new(tree, key), Node::new(tree, value));
            let is_base = base.is_mapping() || (base.is_sequence() && base.items().all(Node::is_mapping));
            // Kubernetes refuses a flow mapping's key that runs over lines.
            let is_on_one_line = tree.form(node.id) == Form::BlockMapping || !has_break(tree.source(key));
            is_on_one_line
                && name.text().is_some_and(|text| text != "<<" || (tree.is_merge_key(key) && is_base))
        });
        matches!(tree.tag(id), None | Some("!!str" | "!!merge" | "!custom"))
            && (!node.is_mapping() || (has_proper_pairs && node.unique_entries().is_ok()))
    };
    root.is_mapping() && (root.id..tree.after(root.id)).all(is_fine)
}

pub fn random_entries<'a>(node: Node<'a>, donor: Node<'a>, choices: &mut impl Choices) -> Option<Change<'a>> {
    let mut changes = Vec::new();
    for (position, entry) in node.entries().enumerate() {
        // A root keeps its first entry: no function empties a resource.
        let may_remove = position > 0 || node.id > 0;
        if let Some(change) = random_change(entry.value, donor, choices)
            .filter(|change| may_remove || *change != Change::Remove)
        {
            changes.push((entry.key.into(), change));
        }
    }
    let key = *choices.pick(AWKWARD_STRINGS);
    if choices.below(3) == 1 && key != "<<" && node.entries().all(|entry| entry.key != key) {
        changes.push((key.into(), Change::Set(random_value(donor, 2, choices))));
    }
    Change::any_entries(changes)
}

fn random_change<'a>(node: Node<'a>, donor: Node<'a>, choices: &mut impl Choices) -> Option<Change<'a>> {
    match choices.below(10) {
        1 => Some(Change::Remove),
        2 => Some(Change::Set(random_value(donor, 2, choices))),
        3..=7 if node.text_if_string().is_some() => {
            // A string that is nearly the old one is edited where it stands.
            let old = node.text_if_string()?;
            let (before, after) = old.split_at(old.floor_char_boundary(choices.below(old.len() + 1)));
            let after = &after[after.ceil_char_boundary(choices.below(3).min(after.len()))..];
            Some(Change::set([before, *choices.pick(AWKWARD_STRINGS), after].concat()))
        }
        3..=7 if node.is_mapping() => random_entries(node, donor, choices),
        3..=7 if node.is_sequence() => {
            let items = node.items().enumerate();
            let changed = items
                .filter_map(|(index, item)| Some((index, random_change(item, donor, choices)?)))
                .collect();
            let place = choices.below(node.items().count() + 1);
            let inserted = (0..choices.below(3)).map(|_| (place, random_value(donor, 1, choices))).collect();
            Some(Change::Items { changed, inserted })
        }
        _ => None,
    }
}

fn random_value<'a>(donor: Node<'a>, depth: usize, choices: &mut impl Choices) -> Value<'a> {
    match choices.below(8) {
        1 => Value::Literal((*choices.pick(&["7", "true", "null", "1.5"])).into()),
        2 | 3 => {
            let id = donor.id + choices.below(donor.tree.after(donor.id) - donor.id);
            Value::Copy(Node::new(donor.tree, id))
        }
        4 if depth > 0 => {
            let keys = &["k", "no", "a: b"][..choices.below(4)];
            Value::mapping(keys.iter().map(|&key| (key, random_value(donor, depth - 1, choices))))
        }
        5 if depth > 0 => {
            Value::sequence((0..choices.below(3)).map(|_| random_value(donor, depth - 1, choices)))
        }
        _ => (*choices.pick(AWKWARD_STRINGS)).into(),
    }
}

fn model_of(value: &Value) -> Json {
    match value {
        Value::String(text) => Json::from(&**text),
        Value::Literal(text) => text.parse().expect("literals are JSON"),
        Value::Copy(node) => node.to_json(),
        Value::Mapping(entries) => entries.iter().map(|(key, value)| (&*key.text, model_of(value))).collect(),
        Value::Sequence(items) => items.iter().map(model_of).collect(),
    }
}

fn apply_to_model(model: &mut Json, change: &Change) {
    match (change, model) {
        (Change::Entries(changes), Json::Object(entries)) => {
            for (key, change) in changes {
                match change {
                    Change::Remove => _ = entries.remove(&*key.text),
                    _ => apply_to_model(entries.entry(&*key.text).or_insert(Json::Null), change),
                }
            }
        }
        (Change::Items { changed, inserted }, Json::Array(items)) => {
            let old = std::mem::take(items).into_iter().map(Some).chain([None]);
            for (index, item) in old.enumerate() {
                items.extend(
                    inserted.iter().filter(|(before, _)| *before == index).map(|(_, value)| model_of(value)),
                );
                match (item, changed.iter().find(|(changed, _)| *changed == index)) {
                    (None, _) | (_, Some((_, Change::Remove))) => {}
                    (Some(mut item), change) => {
                        change.into_iter().for_each(|(_, change)| apply_to_model(&mut item, change));
                        items.push(item);
                    }
                }
            }
        }
        (Change::Set(value), model) => *model = model_of(value),
        _ => unreachable!("random changes fit their nodes"),
    }
}
