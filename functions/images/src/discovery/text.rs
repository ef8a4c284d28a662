//! Images in text that has no structure: scripts, templates, and files before they are parsed.

use memchr::{memchr2_iter, memmem};

use super::naming::{Naming, Verdict};
use crate::image::Image;
use crate::reference::Reference;

fn is_of_reference(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-/:@".contains(&byte)
}

fn mentions_image(text: &[u8]) -> bool {
    let is_word = |at: usize| {
        at >= 3 && text.get(at - 3..at + 2).is_some_and(|word| word.eq_ignore_ascii_case(b"image"))
    };
    memchr2_iter(b'g', b'G', text).any(is_word)
}

/// Whether a path with a slash in it is followed by a tag or a digest.
fn has_versioned_path(text: &[u8]) -> bool {
    memchr2_iter(b':', b'@', text).any(|at| {
        let is_of_path = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
        text.get(at + 1).is_some_and(u8::is_ascii_alphanumeric)
            && text[..at].iter().rev().find(|byte| !is_of_path(byte)) == Some(&b'/')
    })
}

/// False only for text in which the search would find nothing, so that it need not be parsed.
pub fn may_hold_image(text: &[u8]) -> bool {
    mentions_image(text) || has_versioned_path(text) || memmem::find(text, b"repo").is_some()
}

/// Whether a variable or a template gives some of it.
pub fn is_templated(text: &str) -> bool {
    text.contains('$') || text.contains("{{")
}

/// The image in templated text whose name is written out, as in `shop/web:${TAG}`.
pub fn named_in_template(text: &str) -> Option<Image> {
    let literal = &text[..text.find(['$', '{'])?];
    let name = Reference::parse(literal.strip_suffix([':', '@']).unwrap_or(literal))?;
    (literal.ends_with([':', '@']) || name.tag.is_some()).then(|| Image::named(name.name))
}

/// The images that are written out in `text`, each with its line, counted from 0.
pub fn mentions(text: &str) -> Vec<(usize, Image)> {
    let mut found = Vec::new();
    for (number, line) in text.lines().enumerate() {
        if line.trim_start().starts_with('#') || !may_hold_image(line.as_bytes()) {
            continue;
        }
        let mut previous = "";
        for word in line.split(|letter: char| letter.is_whitespace() || "\"'=,;<>[]".contains(letter)) {
            let is_named = previous.ends_with(':') || previous.starts_with("--");
            let naming = if is_named { Naming::of(previous) } else { Naming::Silent };
            found.extend(in_word(word, naming).map(|image| (number, image)));
            previous = if word.is_empty() { previous } else { word };
        }
    }
    found
}

fn in_word(word: &str, naming: Naming) -> Option<Image> {
    let word = word.trim_start_matches(['(', '`']);
    let word = word.strip_prefix("docker://").unwrap_or(word);
    let image = if is_templated(word) {
        named_in_template(word).filter(|_| naming.is_of_image())?
    } else {
        let end = word.bytes().position(|byte| !is_of_reference(byte)).unwrap_or(word.len());
        Image::parse(word[..end].trim_end_matches('.'))?
    };
    (naming.judge(image.as_reference(), false) == Verdict::Image).then_some(image)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_mentions_images_but_not_addresses() {
        let script = "# was quay.io/a/old:1\ncurl https://example.com/a:1 oci://ghcr.io/a/chart:1\n\
            kubectl run --image=shop/web:2 x\ncrane copy \"quay.io/a/b:1\" $TO\n  image: shop/job:{{ .tag }}\n";
        let found: Vec<_> = mentions(script).iter().map(|(line, image)| format!("{line} {image}")).collect();
        assert_eq!(found, ["2 shop/web:2", "3 quay.io/a/b:1", "4 shop/job"]);
    }

    #[test]
    fn a_word_alone_is_mentioned_only_if_it_is_well_known() {
        let found = mentions("image: busybox\nthe image: see below\n");
        assert_eq!(found, [(0, Image::parse("busybox").unwrap())]);
    }

    #[test]
    fn ordinary_manifests_are_not_worth_parsing() {
        assert!(!may_hold_image(b"kind: Service\nlabels: {app.kubernetes.io/name: web}\nport: db:5432\n"));
        for text in ["A_IMAGE=x", "- --run=quay.io/a/b:1", "a: x.io/b@sha256:1", "repository: x"] {
            assert!(may_hold_image(text.as_bytes()), "{text}");
        }
    }
}
