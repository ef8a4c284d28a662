use fastrand::Rng;

use super::properties::{for_seeds, independent_reading};
use super::{generate, parse};
use crate::{Change, Document, Embedded, Value};

/// The document after `change` was made inside the string under its key `file`.
fn edited(document: &Document, change: &Change<'static>) -> Document {
    let embedded = Embedded::in_string(document.root().get("file").unwrap().unwrap()).unwrap();
    let outer = embedded.edit(|_| Ok(Some(change.clone()))).unwrap().unwrap();
    document.apply(&outer.at(&["file"])).unwrap()
}

#[test]
fn every_style_of_string_keeps_its_layout() {
    let texts = [
        "file: |\n      # deep\n      image: web:1   \n\n      x: [a]\nnext: 1\n",
        "file: |2+ # kept\n  image: web:1\n\n\nnext: 1\n",
        "file: >-\n  {\"a\":\n  1, \"image\":\n  \"web:1\"}\n",
        "file: \"a: \\u003cb\\u003e\\nimage: web:1\\n\\\n  c: d\\n\"\n",
        "file: '{\"it''s\": 1,\n  \"image\": \"web:1\"}'\n",
        "{\"file\": \"{\\\"url\\\":\\\"a\\/b\\\",\\\"image\\\":\\\"web:1\\\"}\"}",
        "file: |\n    a: 1\n    image: web:1",
    ];
    for text in texts.into_iter().flat_map(|text| [text.to_owned(), text.replace('\n', "\r\n")]) {
        let result = edited(&parse(&text), &Change::set("mirror/web:20").at(&["image"]));
        assert_eq!(result.text(), text.replace("web:1", "mirror/web:20"));
    }
}

#[test]
fn a_literal_block_gains_and_loses_lines_in_place() {
    let document = parse("file: | # config\n     a: 1  \n     b: 2\n     c: 3\nnext: 1\n");
    let result = edited(&document, &Change::entries([("b", Change::Remove), ("d", Change::set("x"))]));
    assert_eq!(result.text(), "file: | # config\n     a: 1  \n     c: 3\n     d: x\nnext: 1\n");
}

#[test]
fn only_a_mapping_or_a_list_is_embedded() {
    for text in ["plain words", "'{unclosed'", "7", "''"] {
        assert!(Embedded::in_string(parse(text).root()).is_none(), "{text}");
    }
}

#[test]
fn an_edit_inside_any_string_gives_the_edited_text() {
    for_seeds(|rng: &mut Rng| {
        let inner = generate::document(rng);
        let outer = match rng.u8(..3) {
            0 => Document::new(&Value::mapping([("file", &inner)])).unwrap(),
            1 => parse(&serde_yaml::to_string(&serde_json::json!({"file": inner})).unwrap()),
            _ => parse(&serde_json::json!({"file": inner}).to_string()),
        };
        let new = inner.replace(
            rng.choice(["web", "a", "\n", ": ", "1"]).unwrap(),
            rng.choice(["N'\"\\é", "", "x y", "\nz\n"]).unwrap(),
        );
        let result = outer.apply(&Change::set(&new).at(&["file"])).unwrap();
        assert_eq!(
            independent_reading(result.text())["file"],
            new,
            "{:?} became {:?}",
            outer.text(),
            result.text()
        );
    });
}

#[test]
fn a_json_list_or_an_empty_object_stays_json() {
    let host = Change::set("db").at(&["host"]);
    assert_eq!(edited(&parse("file: '{}'"), &host).text(), r#"file: '{"host": "db"}'"#);
    let list = parse(r#"file: '[{"id":1}]'"#);
    assert_eq!(
        edited(&list, &host.along(&[crate::Step::Index(0)])).text(),
        r#"file: '[{"id":1,"host":"db"}]'"#
    );
}
