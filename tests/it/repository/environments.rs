//! A path means what it builds; `diff` and `promote`.

use serde_json::json;

use super::*;
use crate::support::{data, has_tools};

#[test]
fn an_overlay_reaches_its_base_from_any_directory() {
    let scratch = overlays();
    for command in ["kweave images list -o name prod", "cd prod && kweave images list -o name"] {
        assert_eq!(scratch.run(command).success(), "shop/web:1\n");
    }
    assert!(scratch.run("cd prod && kweave images list").success().contains("../base/web.yaml:6"));
    settles(&scratch, "cd prod && kweave images set shop/web=:2");
    assert_eq!(
        scratch.read("prod/kustomization.yaml"),
        "resources: [../base]\nimages:\n- name: shop/web\n  newTag: \"2\"\n"
    );
    assert_eq!(scratch.read("base/web.yaml"), pod("web", "shop/web:1"));
}

#[test]
fn a_base_that_cannot_be_read_is_named() {
    let scratch = overlays();
    scratch.write("base/web.yaml", "image: [").write("staging/kustomization.yaml", "resources: [../gone]\n");
    refused(
        &scratch,
        "kweave images check --no-latest --strict prod",
        &["base/kustomization.yaml", "web.yaml cannot be read"],
    );
    refused(&scratch, "kweave images check --no-latest --strict staging", &["gone cannot be read"]);
}

#[test]
fn a_deployers_entry_says_all_that_the_one_it_replaces_did() {
    let scratch = overlays();
    let flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: shop}\nspec:\n  path: ./prod\n";
    scratch.write("flux/shop.yaml", flux);
    scratch.write(
        "prod/kustomization.yaml",
        "resources: [../base]\nimages: [{name: shop/web, newName: a.io/web}]\n",
    );
    settles(&scratch, "kweave images set a.io/web=:2 flux");
    let entries = &data(&scratch.read("flux/shop.yaml"))[0]["spec"]["images"];
    assert_eq!(*entries, json!([{"name": "shop/web", "newName": "a.io/web", "newTag": "2"}]));
    if has_tools(&["kustomize"]) {
        assert_eq!(scratch.run("kweave images list --build -o name flux").success(), "a.io/web:2\n");
    }
}

#[test]
fn a_damaged_archive_is_named_and_one_that_leaves_its_directory_is_not_read() {
    let scratch = Scratch::new();
    chart(&scratch, "shop", "image: {repository: shop/web, tag: '1'}\n", &[PLAIN_IMAGE]);
    scratch.write("shop/charts/cut-1.0.0.tgz", "not an archive").write("x/values.yaml", "a: 1\n");
    scratch.run("cd shop/charts && tar -czPf out-1.0.0.tgz ../../x/values.yaml").success();
    let words = ["cut-1.0.0.tgz: this archive is passed over", "out-1.0.0.tgz", "leads out of it"];
    refused(&scratch, "kweave images check --no-latest --strict shop", &words);
}

#[test]
fn warnings_are_grouped_by_cause() {
    let scratch = Scratch::new();
    (0..8).for_each(|number| _ = scratch.write(&format!("{number}.yaml"), pod("web", "shop/web:${TAG}")));
    let lines = |flags| {
        scratch
            .run(&format!("kweave images list {flags}"))
            .stderr
            .lines()
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let (brief, whole) = (lines(""), lines("-v"));
    assert_eq!((brief.len(), whole.len()), (6, 9));
    assert!(
        brief[5].contains("in 8 places an image is templated: change it where") && brief[5].contains("-v"),
        "{brief:?}"
    );
    let findings = data(&scratch.run("kweave images check --no-latest -o json").success());
    assert_eq!(findings[0].as_array().unwrap().len(), 8);
}

#[test]
fn a_flat_mirror_refuses_two_images_of_one_name() {
    let scratch = Scratch::new();
    scratch.write("a.yaml", pod("a", "a.io/shop/web:1")).write("b.yaml", pod("b", "b.io/web:2"));
    for plan in ["", "--plan"] {
        refused(
            &scratch,
            &format!("{MIRROR} --layout flat {plan}"),
            &["a.io/shop/web and b.io/web would both be m.io/web"],
        );
    }
    settles(&scratch, &format!("{MIRROR} --layout flat --except 'b.io/*'"));
    assert_eq!(scratch.read("a.yaml"), pod("a", "m.io/web:1"));
    // The name does not tell which image is in the mirror already.
    refused(&scratch, &format!("{MIRROR} --layout flat"), &["b.io/web", "m.io/web"]);
}

#[test]
fn promote_follows_the_source_and_refuses_to_guess() {
    let scratch = overlays();
    let digest = format!("sha256:{}", "a".repeat(64));
    scratch.run(&format!("kweave images set shop/web=:2@{digest} staging && {MIRROR} prod")).success();
    let differences = data(&scratch.run("kweave images diff staging prod -o json").success());
    let row =
        json!({"image": "shop/web", "a": format!("shop/web:2@{digest}"), "b": "m.io/docker.io/shop/web:1"});
    assert_eq!(differences, [json!([row])]);

    refused(&scratch, "kweave images promote staging prod shop/wbe", &["do not both build shop/wbe"]);
    refused(&scratch, "kweave images promote staging .", &["the target holds the source"]);
    settles(&scratch, "kweave images promote staging prod");
    assert_eq!(
        scratch.run("kweave images list -o name prod").success(),
        format!("m.io/docker.io/shop/web:2@{digest}\n")
    );

    scratch.write("two/a.yaml", pod("a", "shop/web:3")).write("two/b.yaml", pod("b", "shop/web:4"));
    refused(&scratch, "kweave images promote two prod", &["both", "web:3", "web:4"]);
}

#[test]
fn diff_since_names_what_came_went_and_changed() {
    if !has_tools(&["git"]) {
        return;
    }
    let scratch = overlays();
    scratch
        .run("git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm one")
        .success();
    assert_eq!(scratch.run("kweave images diff --since HEAD").success(), "No image differs.\n");
    scratch.run("kweave images set shop/web=:2 prod && mv staging test").success();
    let rows = data(&scratch.run("kweave images diff --since HEAD -o json").success());
    let row = |environment, before: Option<&str>, now: Option<&str>| json!({"environment": environment, "image": "shop/web", "before": before, "now": now});
    let (old, new) = (Some("shop/web:1"), Some("shop/web:2"));
    assert_eq!(rows, [json!([row("prod", old, new), row("staging", old, None), row("test", None, old)])]);
    assert_eq!(scratch.run("cd prod && kweave images diff --since HEAD -o name").success(), ".\n");
    refused(&scratch, "kweave images diff --since nowhere", &["no revision"]);
}

#[test]
fn a_baseline_passes_what_it_recorded_wherever_that_moves() {
    let (scratch, check) = (Scratch::new(), "kweave images check --no-latest");
    scratch.write("app/web.yaml", pod("web", "shop/web:latest"));
    scratch.run(&format!("{check} --write-baseline known.json app || true")).success();
    scratch.write("app/web.yaml", format!("# The shop\n{}", pod("web", "shop/web:latest")));
    scratch.run(&format!("{check} --baseline known.json app")).success();
    scratch.write("app/cache.yaml", pod("cache", "redis:latest"));
    let found = scratch.run(&format!("! {check} --baseline known.json -o github app")).success();
    assert!(found.contains("::error file=app/cache.yaml,line=6") && !found.contains("web"), "{found}");
}

#[test]
fn a_named_directory_whose_recipe_does_not_parse_stops_every_command() {
    for recipe in ["prod/kustomization.yaml", "prod/values.yaml"] {
        let scratch = overlays();
        scratch.write("prod/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}\n");
        scratch.write(recipe, "images:\n\t- name: shop/web\n");
        for command in ["check --no-latest prod", "list prod", "diff base prod", "set shop/web=:2 prod"] {
            refused(&scratch, &format!("kweave images {command}"), &[recipe, "indent with spaces"]);
        }
    }
}
