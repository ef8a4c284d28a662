//! Any text can be the name of an image, or the index of an OCI layout.

use std::fs;

use kweave_oci::{Layout, Reference};

/// The first line is a name, and the rest an index. A name that is taken reads the same once it is written.
pub fn layouts(input: &[u8]) {
    let Some((name, index)) = str::from_utf8(input).ok().and_then(|text| text.split_once('\n')) else {
        return;
    };
    let directory = tempfile::tempdir().expect("there is a temporary directory");
    for (file, text) in [("oci-layout", "{}"), ("index.json", index)] {
        fs::write(directory.path().join(file), text).expect("the directory can be written");
    }
    let listed = Layout::open(directory.path()).and_then(|layout| layout.images()).unwrap_or_default();
    for written in listed.into_iter().chain(name.parse().ok()).map(|image: Reference| image.to_string()) {
        assert_eq!(written.parse().ok().as_ref().map(Reference::to_string), Some(written));
    }
}
