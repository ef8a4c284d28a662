//! Seeded properties over generated documents, with `serde_yaml` as the independent reader.
//! `KWEAVE_TEST_SEEDS` runs more of them.

use fastrand::Rng;
use serde_json::Value as Json;

use super::{generate, parse};
use crate::laws::{self, Choices};
use crate::{Change, Document, Node, Step, Value};

pub fn for_seeds(check: impl Fn(&mut Rng)) {
    let count = std::env::var("KWEAVE_TEST_SEEDS").map_or(1500, |count| count.parse().unwrap());
    (0..count).for_each(|seed| check(&mut Rng::with_seed(seed)));
}

pub fn independent_reading(text: &str) -> Json {
    fn resolve_merges(value: serde_yaml::Value) -> Json {
        match value {
            serde_yaml::Value::Sequence(items) => items.into_iter().map(resolve_merges).collect(),
            serde_yaml::Value::Mapping(entries) => {
                let mut merged = serde_json::Map::new();
                for (key, value) in entries {
                    match (key.as_str().unwrap(), resolve_merges(value)) {
                        ("<<", Json::Object(base)) => merged.extend(base),
                        (key, value) => _ = merged.insert(key.into(), value),
                    }
                }
                merged.into()
            }
            scalar => serde_json::to_value(scalar).unwrap(),
        }
    }
    resolve_merges(serde_yaml::from_str(text).unwrap_or_else(|error| panic!("{error} in {text:?}")))
}

#[test]
fn documents_are_read_as_serde_yaml_reads_them_and_written_back_unchanged() {
    for_seeds(|rng| {
        let text = generate::document(rng);
        let documents = laws::round_trips(text.as_bytes());
        assert_eq!(documents.len(), 1, "{text:?}");
        assert_eq!(documents[0].root().to_json(), independent_reading(&text), "{text:?}");
    });
}

#[test]
fn an_edit_gives_the_data_of_the_same_edit_on_a_plain_value() {
    for_seeds(|rng| {
        let (document, donor) = (parse(&generate::document(rng)), parse(&generate::document(rng)));
        if let Some((edited, expected)) = laws::edit_matches_model(&document, donor.root(), rng) {
            assert_eq!(
                independent_reading(edited.text()),
                expected,
                "{:?} became {:?}",
                document.text(),
                edited.text()
            );
        }
    });
}

/// Every text of so many `pieces`, some of which may be empty.
fn all_texts(pieces: &[&str], length: u32) -> impl Iterator<Item = String> {
    let piece = |number: usize, place| pieces[number / pieces.len().pow(place) % pieces.len()];
    (0..pieces.len().pow(length)).map(move |number| (0..length).map(|place| piece(number, place)).collect())
}

/// Unless it is not YAML.
fn takes_copies_and_edits(text: &str, rng: &mut Rng) {
    for document in
        laws::round_trips(text.as_bytes()).iter().filter(|document| laws::is_ordinary(document.root()))
    {
        assert_eq!(document.detached().unwrap().root().to_json(), document.root().to_json(), "{text:?}");
        laws::comments_leave_data_alone(document, rng);
        (0..6).for_each(|_| _ = laws::edit_matches_model(document, document.root(), rng));
    }
}

/// Signs that are text in one place are indicators beside a space, and random documents seldom have them.
#[test]
fn every_short_flow_collection_of_signs_takes_an_edit() {
    let rng = &mut Rng::with_seed(1);
    for inside in all_texts(&["", "?", "-", ":", "a", ",", " ", "&b", "!"], 4) {
        takes_copies_and_edits(&format!("{{{inside}}}"), rng);
        takes_copies_and_edits(&format!("k: [{inside}]"), rng);
    }
}

#[test]
fn every_short_ending_of_a_block_scalar_takes_an_edit() {
    let rng = &mut Rng::with_seed(1);
    for start in ["k: |", "k: |+ # c", "k: >2+", "k: |-", "k:\n- |+", "? |+"] {
        for ending in all_texts(&["", "\n", "\n  x", " ", "  "], 4) {
            takes_copies_and_edits(&format!("{start}{ending}"), rng);
        }
    }
}

#[test]
fn edited_json_stays_json() {
    for_seeds(|rng| {
        let donor = parse(&generate::document(rng));
        let data = parse(&generate::document(rng)).root().to_json();
        let document = parse(&if rng.bool() { format!("{data:#}") } else { data.to_string() });
        if let Some((edited, expected)) = laws::edit_matches_model(&document, donor.root(), rng) {
            assert_eq!(edited.text().parse::<Json>().ok(), Some(expected), "{}", edited.text());
        }
    });
}

#[test]
fn the_change_between_two_documents_turns_one_into_the_other() {
    for_seeds(|rng| {
        let (old, new) = (parse(&generate::document(rng)), parse(&generate::document(rng)));
        let nested =
            |document: &Document| Document::new(&Value::mapping([("root", document.root())])).unwrap();
        let (old, new) = (nested(&old), nested(&new));
        let edited = old.with_data_of(new.root()).unwrap();
        assert_eq!(independent_reading(edited.text()), new.root().to_json(), "{:?}", old.text());
        assert!(
            edited.with_data_of(new.root()).unwrap() == edited,
            "a second run changes {:?}",
            edited.text()
        );
    });
}

/// A change to one node, chosen at random among those that `fits` accepts.
fn change_somewhere<'a>(
    root: Node<'a>,
    rng: &mut Rng,
    change: impl Fn(Node<'a>) -> Option<Change<'a>>,
) -> Option<Change<'a>> {
    fn descend<'a>(
        node: Node<'a>,
        rng: &mut Rng,
        change: &impl Fn(Node<'a>) -> Option<Change<'a>>,
    ) -> Option<Change<'a>> {
        if let Some(change) = change(node).filter(|_| !node.is_mapping() || rng.bool()) {
            return Some(change);
        }
        let (mut position, chosen) = (0, rng.below(node.entries().count().max(node.items().count()).max(1)));
        let visit = |_: Step, child| {
            position += 1;
            Ok::<_, ()>((position - 1 == chosen).then(|| descend(child, rng, change)).flatten())
        };
        Change::of_children(node, visit).unwrap()
    }
    descend(root, rng, &change)
}

fn unshared_document(rng: &mut Rng) -> Document {
    std::iter::repeat_with(|| generate::document(rng))
        .find(|text| !text.contains('*'))
        .map(|text| parse(&text))
        .unwrap()
}

#[test]
fn replacing_a_string_changes_only_its_own_bytes() {
    for_seeds(|rng| {
        let document = unshared_document(rng);
        let replace = |node: Node| {
            (node.text() == Some("web") || node.text() == Some("single")).then(|| Change::set("NEW"))
        };
        let Some(change) = change_somewhere(document.root(), rng, replace) else { return };
        let edited = document.apply(&change).unwrap();
        let restored = ["web", "single"].map(|old| edited.text().replace("NEW", old));
        assert!(
            edited.text().contains("NEW") && restored.contains(&document.text().to_owned()),
            "{:?}",
            edited.text()
        );
    });
}

#[test]
fn adding_a_key_keeps_every_other_byte() {
    for_seeds(|rng| {
        let document = unshared_document(rng);
        let add = |node: Node| node.is_mapping().then(|| Change::set("VALUE").at(&["NEW"]));
        let Some(change) = change_somewhere(document.root(), rng, add) else { return };
        let edited = document.apply(&change).unwrap();

        let mut new_bytes = edited.text().chars();
        assert!(document.text().chars().all(|old| new_bytes.any(|new| new == old)), "{:?}", edited.text());
        let significant = |text: &str| text.replace([' ', ',', '{', '}', '\r', '\n'], "");
        assert_eq!(significant(&edited.text().replacen("NEW: VALUE", "", 1)), significant(document.text()));
    });
}

#[test]
fn documents_keep_their_data_and_comments_through_a_list() {
    for_seeds(|rng| {
        let documents: Vec<_> = (0..3).map(|_| parse(&generate::document(rng))).collect();
        let list = parse(rng.pick::<&str>(&["items:\n- a: 1\nlast: 1\n", "items:\n    - a: 1"]));
        let list = list.apply(&Change::Members(&documents).at(&["items"])).unwrap();
        let (_, members) = list.members("items").unwrap();
        assert_eq!(members.len(), documents.len());
        for (document, member) in documents.iter().zip(members) {
            let copy = member.detached().unwrap();
            assert_eq!(independent_reading(copy.text()), document.root().to_json(), "{:?}", list.text());
            assert_eq!(
                copy.text().matches('#').count(),
                document.text().matches('#').count(),
                "{:?}",
                list.text()
            );
            laws::edit_matches_model(&member, document.root(), rng);
        }
    });
}

#[test]
fn the_scanner_agrees_with_the_crate_on_damaged_documents_too() {
    let taken = std::cell::Cell::new(0);
    for_seeds(|rng| {
        let mut text: Vec<char> = generate::document(rng).chars().collect();
        for _ in 0..4 {
            taken.set(taken.get() + usize::from(laws::scanner_agrees(&text.iter().collect::<String>())));
            let (at, new) = (rng.below(text.len()), *rng.pick(b" \n\t:-#'\"[]{},|>?\\.a") as char);
            match rng.below(3) {
                0 => text[at] = new,
                1 => text.insert(at, new),
                _ => _ = text.remove(at),
            }
        }
    });
    assert!(taken.get() > 500, "the scanner took only {} documents", taken.get());
}

/// `.ci/run` points `KWEAVE_TEST_CORPUS` at real manifests and at the YAML test suite.
#[test]
fn the_scanner_agrees_with_the_crate_on_a_corpus() {
    fn texts(path: &std::path::Path) -> Vec<Vec<u8>> {
        let case = |line: &str| line.parse::<Json>().unwrap()["yaml"].as_str().unwrap().into();
        match path.extension().and_then(|extension| extension.to_str()) {
            _ if path.is_dir() => {
                path.read_dir().unwrap().flat_map(|entry| texts(&entry.unwrap().path())).collect()
            }
            Some("yaml" | "yml") => vec![std::fs::read(path).unwrap()],
            Some("jsonl") => std::fs::read_to_string(path).unwrap().lines().map(case).collect(),
            _ => Vec::new(),
        }
    }
    let own_examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
    let corpus = std::env::var("KWEAVE_TEST_CORPUS").unwrap_or(own_examples.into());
    let documents: Vec<_> = texts(corpus.as_ref()).iter().flat_map(|text| laws::round_trips(text)).collect();
    let taken = documents.iter().filter(|document| laws::scanner_agrees(document.text())).count();
    println!("the scanner took {taken} of {} documents", documents.len());
    assert!(taken * 2 > documents.len());
    for (seed, document) in
        documents.iter().enumerate().filter(|(_, document)| laws::is_ordinary(document.root()))
    {
        laws::edit_matches_model(document, document.root(), &mut Rng::with_seed(seed as u64));
    }
}
