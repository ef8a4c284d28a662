//! Manifests and configs as editors, Windows and PowerShell save them.

use super::{CALLS, MANIFESTS};
use crate::support::{Scratch, data};

fn crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

pub const FORMS: [fn(&str) -> Vec<u8>; 4] = [
    |text| crlf(text).into(),
    |text| format!("\u{feff}{text}").into(),
    |text| format!("\u{feff}{}", crlf(text)).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
];

#[test]
fn the_output_has_the_inputs_encoding_and_line_ends() {
    let scratch = Scratch::new();
    for call in CALLS {
        let clean = scratch.pipe(call, MANIFESTS).success();
        assert_ne!(clean, MANIFESTS);
        for form in FORMS {
            assert_eq!(scratch.pipe(call, form(MANIFESTS)).stdout, form(&clean), "{call}");
        }
        assert_eq!(data(&scratch.pipe(call, MANIFESTS.trim_end()).success()), data(&clean));
    }
}

#[test]
fn configs_are_read_in_every_form() {
    for form in FORMS {
        let scratch = Scratch::new();
        scratch
            .write("builds.json", form("{\"builds\": [\n{\"imageName\": \"web\", \"tag\": \"web:2\"}]}\n"));
        scratch.write("config.yaml", form("apiVersion: v1\nkind: ConfigMap\ndata:\n  strict: true\n"));
        let output = scratch.pipe("kweave-images --config config.yaml --builds builds.json", MANIFESTS);
        assert_eq!(output.success(), MANIFESTS.replace("web:1", "web:2"));
    }
}
