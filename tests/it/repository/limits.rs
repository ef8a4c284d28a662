//! Past the search's limits, nothing is lost in silence, and memory stays under a cap.

use super::{MIRROR, pod};
use crate::functions::limits::capped;
use crate::support::Scratch;

#[test]
fn an_image_below_too_many_strings_is_reported() {
    let nested = |levels: usize| {
        let opening: String = (0..levels).map(|level| format!("{}text: |\n", " ".repeat(level))).collect();
        format!("apiVersion: v1\nkind: ConfigMap\n{opening}{}image: x.io/web:1\n", " ".repeat(levels))
    };
    let mirror = |input: &str| capped(&Scratch::new(), &format!("{MIRROR} --strict -"), input);
    assert_eq!(mirror(&nested(8)).success(), nested(8).replace("x.io", "m.io/x.io"));
    for levels in [9, 1000] {
        mirror(&nested(levels)).failure(&["x.io/web:1 is left as it is"]);
    }
}

#[test]
fn an_entry_above_too_many_kustomizations_still_finds_its_image() {
    const LEVELS: usize = 1000;
    let scratch = Scratch::new();
    scratch.write("0/kustomization.yaml", "resources: [../1]\nimages: [{name: x.io/web, newTag: v2}]\n");
    // Two ways down from each level, so that following every one would never end.
    for level in 1..LEVELS {
        let below = format!("../{}", level + 1);
        scratch.write(&format!("{level}/kustomization.yaml"), format!("resources: [{below}, {below}/]\n"));
    }
    scratch.write(&format!("{LEVELS}/kustomization.yaml"), "resources: [web.yaml]\n");
    scratch.write(&format!("{LEVELS}/web.yaml"), pod("web", "x.io/web:1"));
    capped(&scratch, MIRROR, "").success();
    assert_eq!(scratch.read(&format!("{LEVELS}/web.yaml")), pod("web", "m.io/x.io/web:1"));
    assert!(scratch.read("0/kustomization.yaml").contains("{name: m.io/x.io/web, newTag: v2}"));
}

#[test]
fn a_file_past_a_limit_is_refused_if_it_was_named_and_otherwise_passed_over() {
    let aliases: String = (0..40).map(|n| format!("a{0}: &a{0} [*a{n}, *a{n}, *a{n}]\n", n + 1)).collect();
    for (setting, text, variable) in [
        ("", format!("a0: &a0 {{image: x.io/a:1}}\n{aliases}"), "KWEAVE_MAX_ALIAS_RATIO"),
        ("", format!("image: {}{}\n", "[".repeat(100_000), "]".repeat(100_000)), "KWEAVE_MAX_NESTING"),
        ("KWEAVE_MAX_INPUT_BYTES=200", pod(&"a".repeat(200), "x.io/a:1"), "KWEAVE_MAX_INPUT_BYTES"),
    ] {
        let scratch = Scratch::new();
        scratch.write("large.yaml", &text).write("web.yaml", pod("web", "x.io/web:1"));
        capped(&scratch, &format!("{setting} {MIRROR} large.yaml"), "").failure(&["large.yaml", variable]);
        let summary = capped(&scratch, &format!("{setting} {MIRROR}"), "").mentioning(&[variable]).success();
        assert_eq!(summary, "1 image changed in 1 file; 0 places and 1 file passed over.\n");
    }
}

#[test]
fn aliases_that_multiply_inside_a_string_are_not_followed() {
    let aliases: String = (0..40).map(|n| format!("  a{0}: &a{0} [*a{n}, *a{n}, *a{n}]\n", n + 1)).collect();
    let input = format!("apiVersion: v1\nkind: ConfigMap\ntext: |\n  a0: &a0 {{image: x.io/a:1}}\n{aliases}");
    capped(&Scratch::new(), &format!("{MIRROR} --strict -"), &input).failure(&["x.io/a:1 is left as it is"]);
}
