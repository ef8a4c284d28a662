//! Laws of the YAML editor.

use yaml::laws::{self, Choices};
use yaml::{Change, Digest, Document, Embedded, Node};

/// A generator that the input seeds, so that a failure repeats.
struct Seeded(Digest);

impl Choices for Seeded {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = Digest::of_all([self.0]);
        usize::from_str_radix(&self.0.short(7), 16).unwrap_or(0) % bound
    }
}

/// Parse, edit, parse again, compare. The scanner is also held against the parser crate.
pub fn editor(input: &[u8]) {
    let mut choices = Seeded(Digest::of_bytes(input));
    let documents = laws::round_trips(input);
    for document in documents.iter().filter(|document| laws::is_ordinary(document.root())) {
        let detached = document.detached().expect("a document can be copied");
        assert_eq!(detached.root().to_json(), document.root().to_json(), "{:?}", detached.text());
        laws::comments_leave_data_alone(document, &mut choices);
        if let Some((edited, data)) = laws::edit_matches_model(document, document.root(), &mut choices) {
            let followed = document.with_data_of(edited.root()).expect("a document can take any data");
            assert_eq!(followed.root().to_json(), data, "{:?} became {:?}", document.text(), followed.text());
        }
    }
}

/// New comments change no data and can be handed on. An edit of YAML in a string arrives whole.
pub fn comments(input: &[u8]) {
    let mut choices = Seeded(Digest::of_bytes(input));
    for document in laws::round_trips(input).iter().filter(|document| laws::is_ordinary(document.root())) {
        let with_comments_of = |other: &Document| {
            let outcome = document.with_comments_of(other);
            outcome.unwrap_or_else(|error| panic!("{error} in {:?} from {:?}", document.text(), other.text()))
        };
        assert_eq!(with_comments_of(document).text(), document.text());
        if let Some(commented) = laws::comments_leave_data_alone(document, &mut choices) {
            let followed = with_comments_of(&commented);
            assert_eq!(followed.root().to_json(), document.root().to_json(), "{:?}", followed.text());
        }
        for entry in document.root().entries() {
            edit_embedded(document, &[entry.key], entry.value, &mut choices);
        }
    }
}

fn edit_embedded<'a>(outer: &Document, keys: &[&'a str], node: Node<'a>, choices: &mut Seeded) {
    for entry in node.entries() {
        edit_embedded(outer, &[keys, &[entry.key]].concat(), entry.value, choices);
    }
    let Some(embedded) = Embedded::in_string(node) else { return };
    let (mut documents, mut expected) = (embedded.documents().iter(), Vec::new());
    let change = embedded.edit(|root| {
        let document = documents.next().expect("each document is visited once");
        let change = laws::is_ordinary(root).then(|| laws::random_entries(root, root, choices)).flatten();
        expected.push(match &change {
            Some(change) => document.apply(change)?.root().to_json(),
            None => root.to_json(),
        });
        Ok(change)
    });
    let Some(change): Option<Change> = change.expect("embedded text takes any change") else { return };
    let edited =
        outer.apply(&change.at(keys)).unwrap_or_else(|error| panic!("{error} in {:?}", outer.text()));
    let reopened = edited.root().at(keys).ok().flatten().and_then(Embedded::in_string);
    let found = reopened.iter().flat_map(Embedded::documents).map(|document| document.root().to_json());
    assert_eq!(found.collect::<Vec<_>>(), expected, "{:?} became {:?}", outer.text(), edited.text());
}
