//! Taking over the data of another version of a document, and previewing a change.

use fastrand::Rng;

use super::properties::for_seeds;
use super::{generate, parse};
use crate::{Change, Digest, Digester, LazyStream, Preview, laws};

#[track_caller]
fn check(before: &str, data: &str, after: &str) {
    assert_eq!(parse(before).with_data_of(parse(data).root()).unwrap().text(), after);
}

#[test]
fn an_item_is_known_by_its_name_its_flag_or_a_distinctive_entry() {
    check("a:\n- -v # loud\n- --log=info # level\n", "a: [--log=debug]", "a:\n- --log=debug # level\n");
    check("a:\n- x # one\n- y # two\n- x # three\n", "a: [y, x]", "a:\n- y # two\n- x # three\n");
    check("a:\n- x # one\n- y # two\n", "a: [z, y]", "a:\n- z # one\n- y # two\n");
    check(
        "a:\n- {path: /a, mode: ro} # A\n- {path: /b, mode: ro} # B\n",
        "a: [{path: /b, mode: rw}]",
        "a:\n- {path: /b, mode: rw} # B\n",
    );
    check(
        "a:\n# old\n- name: p # P\n- name: q # Q\n",
        "a: [{name: r}, {name: q}]",
        "a:\n- {name: r}\n- name: q # Q\n",
    );
}

#[test]
fn comments_follow_items_through_any_reordering() {
    for_seeds(|rng: &mut Rng| {
        let item = |number: &u8, value| {
            format!("# above {number}\n- name: n{number} # beside {number}\n  value: {value}\n")
        };
        let mut numbers: Vec<u8> = (0..rng.u8(2..8)).collect();
        let before: String = numbers.iter().map(|number| item(number, 0)).collect();
        rng.shuffle(&mut numbers);
        numbers.truncate(rng.usize(1..=numbers.len()));
        let after: String = numbers.iter().map(|number| item(number, rng.u8(..2))).collect();
        let data = parse(&format!("list:\n{after}")).root().to_json().to_string();
        check(&format!("list:\n{before}"), &data, &format!("list:\n{after}"));
    });
}

#[test]
fn a_preview_has_the_digest_of_the_edited_document() {
    for_seeds(|rng: &mut Rng| {
        let (document, donor) = (parse(&generate::document(rng)), parse(&generate::document(rng)));
        let Some(change) = laws::random_entries(document.root(), donor.root(), rng) else { return };
        let previewed =
            Digester::default().preview(Preview::Changed(Some(document.root()), &change)).finish();
        assert_eq!(previewed, Digest::of(document.apply(&change).unwrap().root()), "{:?}", document.text());
    });
}

#[test]
fn a_lazy_stream_keeps_edit_upon_edit() {
    for_seeds(|rng: &mut Rng| {
        let texts: Vec<_> =
            (0..3).map(|_| format!("---\nfirst: é{}\nlast: 😀\n", "é".repeat(rng.usize(..30)))).collect();
        let mut stream = LazyStream::cut(texts.concat().into()).unwrap();
        for (key, value) in [("last", "😁"), ("first", "è")] {
            stream.filter_map(|mut piece| {
                let edited = piece.parse().unwrap()[0].apply(&Change::set(value).at(&[key])).unwrap();
                piece.replace(edited.text());
                Some(())
            });
        }
        let mut written = Vec::new();
        stream.write(&mut written).unwrap();
        assert_eq!(String::from_utf8(written).unwrap(), "---\nfirst: è\nlast: 😁\n".repeat(3));
    });
}

#[test]
fn a_respelling_counts_only_if_it_cannot_be_a_programs_habit() {
    let before = "mode: 0644\nsize: 1e3\nopen: yes\nday: 2024-05-01\nold: 1.20\nnew: 1.2\n";
    let data = r#"{"mode": 420, "size": 1000.0, "open": true, "day": "2024-05-01", "old": 1.2, "new": 1.20}"#;
    check(before, data, &before.replace("new: 1.2", "new: 1.20"));
}

#[test]
fn a_collection_keeps_its_tag_in_flow_style() {
    check("a: [x]\n", "a: [x, !set [], !map {k: v}]", "a: [x, !set [], !map {k: v}]\n");
}
