//! The files that `kweave images` must not harm, and those that must not stop it.

use super::{MIRROR, pod, refused, settles};
use crate::support::{Scratch, has_tools};

#[test]
fn a_broken_file_stops_the_work_only_if_it_was_named() {
    let scratch = Scratch::new();
    scratch.write("web.yaml", pod("web", "x.io/web:1")).write("broken.yaml", "apiVersion: v1\nimage: [\n");
    scratch.write("twice.yaml", pod("twice", "x.io/a:1\n    image: x.io/b:1"));
    refused(&scratch, &format!("{MIRROR} web.yaml broken.yaml"), &["broken.yaml"]);
    refused(&scratch, &format!("{MIRROR} web.yaml missing.yaml"), &["missing.yaml"]);
    refused(&scratch, &format!("{MIRROR} --strict"), &["broken.yaml", "duplicate key"]);
    let summary = scratch.run(MIRROR).mentioning(&["warning: broken.yaml", "warning: twice.yaml"]).success();
    assert_eq!(summary, "1 image changed in 1 file; 0 places and 2 files passed over.\n");
}

#[test]
fn ignored_and_excluded_files_stay_but_tracked_ones_are_not_ignored() {
    if !has_tools(&["git"]) {
        return;
    }
    let scratch = Scratch::new();
    for name in ["out/built", "out/tracked", "apps/old/web", "apps/web", "hidden"] {
        scratch.write(&format!("{name}.yaml"), pod("web", &format!("x.io/{name}:1")));
    }
    scratch.write(".gitignore", "out/\n").write(".krmignore", "hidden.yaml\n");
    scratch.run("git init -q . && git add -f out/tracked.yaml").success();
    let list = |arguments| scratch.run(&format!("kweave images list -o name {arguments}")).success();
    assert_eq!(list("--exclude old"), "x.io/apps/web:1\nx.io/out/tracked:1\n");
    assert_eq!(list("apps --exclude apps/old"), "x.io/apps/web:1\n");
    assert_eq!(list("out/built.yaml"), "x.io/out/built:1\n");
}

#[test]
fn an_encrypted_file_still_decrypts() {
    if !has_tools(&["sops", "age-keygen"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("web.yaml", pod("web", "x.io/web:1") + "password: example\n");
    let encrypt =
        "sops encrypt --in-place --age $(age-keygen -y key.txt) --encrypted-regex '^password$' web.yaml";
    scratch.run(&format!("age-keygen -o key.txt && {encrypt}")).success();
    assert!(settles(&scratch, MIRROR).contains("x.io/web:1 is left as it is, because SOPS"));
    scratch.run("SOPS_AGE_KEY_FILE=key.txt sops decrypt web.yaml").success();
}

#[test]
fn a_link_out_of_the_search_is_reported_and_not_followed() {
    let scratch = Scratch::new();
    scratch.write("other/web.yaml", pod("web", "x.io/web:1")).write("app/notes.txt", "");
    scratch.run("ln -s ../other app/link").success();
    refused(&scratch, &format!("{MIRROR} --strict app"), &["app/link", "links are not followed"]);
}

#[test]
fn what_a_fleet_generates_is_left_to_its_render() {
    let scratch = Scratch::new();
    scratch.run("kweave init edge && kweave render edge").success();
    let changed = scratch.run(&format!("{MIRROR} --check")).failure(&[]).stdout;
    let changed = String::from_utf8(changed).unwrap();
    assert!(changed.contains("edge/templates/") && !changed.contains("edge/deployments/"), "{changed}");
}
