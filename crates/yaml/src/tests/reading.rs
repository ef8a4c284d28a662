use serde_json::json;

use super::parse;
use crate::{Digest, Stream, laws};

fn error_of(input: impl Into<Vec<u8>>) -> String {
    Stream::parse(input.into()).err().expect("the input is refused")[0].to_string()
}

/// The expected value is what `kubectl label --local -o json` prints for this mapping.
#[test]
fn merge_keys_are_read_as_kubernetes_reads_them() {
    let document = parse("a: own\n<<: [{a: m1, b: m1}, {b: m2, c: m2}]\nc: own\n");
    assert_eq!(document.root().to_json(), json!({"a": "m1", "b": "m1", "c": "own"}));
}

#[test]
fn a_digest_ignores_how_the_data_are_written() {
    let digest = |text| Digest::of(parse(text).root());
    assert_eq!(digest("a: &x [1, true] # c\nb: *x\n"), digest(r#"{"b": [1, true], "a": [1, true]}"#));
    assert_ne!(digest("a: 1\n"), digest("a: '1'\n"));
    assert_ne!(digest("a: [b, c]\n"), digest("a: [[b], c]\n"));
}

#[test]
fn streams_are_cut_at_their_markers_in_any_encoding() {
    let text = "# licence\n---\na: é\n...\n%YAML 1.2\n---\n# empty\n--- {b: 2}";
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect();
    for input in
        [text.into(), format!("\u{feff}{text}").into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
    {
        let input: Vec<u8> = input;
        let data: Vec<_> =
            laws::round_trips(&input).iter().map(|document| document.root().to_json()).collect();
        assert_eq!(data, [json!({"a": "é"}), json!(null), json!({"b": 2})]);
    }
}

#[test]
fn json_is_read_with_surrogate_pairs_and_as_a_series_of_values() {
    let documents = laws::round_trips(b"{\"a\": \"\\ud83d\\ude00\"}\n{\"b\":\t1}\n");
    let data: Vec<_> = documents.iter().map(|document| document.root().to_json()).collect();
    assert_eq!(data, [json!({"a": "😀"}), json!({"b": 1})]);
}

#[test]
fn errors_name_the_line_of_the_whole_input() {
    assert!(error_of("a: 1\n---\nb: 2\nc: }\n").starts_with("line 4: invalid YAML"));
    assert_eq!(
        error_of(*b"a: 1\nb: caf\xe9\n"),
        "line 2: the byte 0xe9 is not valid UTF-8; save the text as UTF-8"
    );
    assert_eq!(
        error_of("\ta: b\n"),
        "line 1: invalid YAML: this line is indented with a tab; indent with spaces"
    );
    assert_eq!(error_of("a: &x [*x]\n"), "line 1: the alias *x is inside its own anchor");
}

#[test]
fn bytes_that_are_not_text_in_a_known_encoding_are_refused() {
    for bytes in [&b"a\0:\0"[..], b"\0a\0:", b"\xff\xfe\0\0a\0\0\0", b"\0\0\xfe\xff\0\0\0a"] {
        assert!(error_of(bytes).ends_with("as UTF-8"), "{bytes:?}");
    }
    for bytes in [&b"\xff\xfea\0:"[..], b"\xfe\xff\xd8\0\0a"] {
        assert!(error_of(bytes).contains("damaged"), "{bytes:?}");
    }
}

#[test]
fn a_lone_dash_in_brackets_is_text_as_it_is_to_kubernetes() {
    let text = "a: [-f, -]\nb: {-: -, c: [-,-]}\nd: \"[\\t, -]\"\ne: |\n  [x, -]\nf: g, -, h\n";
    assert_eq!(parse(text).root().to_json(), super::properties::independent_reading(text));
}

#[test]
fn a_byte_order_mark_before_a_later_documents_first_key_is_refused() {
    for text in ["a: 1\n...\n\u{feff}b: 2\n", "# One\n# Two\n\u{feff}- b\n"] {
        let errors = crate::Stream::parse(text.into()).err().unwrap();
        assert!(errors[0].to_string().starts_with("line 3: a byte order mark"), "{errors:?}");
    }
}
