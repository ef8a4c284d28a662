//! What the real kustomize builds differs by the requested images, and by nothing else.

use super::{MIRROR, built, pod, refused, settles};
use crate::support::{Scratch, has_tools};

fn base_and_overlay(entries: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("base/web.yaml", pod("web", "shop/web:1"))
        .write("base/kustomization.yaml", "resources: [web.yaml]\n");
    scratch.write("prod/kustomization.yaml", format!("resources: [../base]\nimages: [{entries}]\n"));
    scratch
}

#[test]
fn an_entry_gives_what_it_gave_with_the_requested_change() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    let (bump, pin) = ("kweave images set shop/web=:3", "{name: shop/web, newTag: '2'}");
    for (entries, command, wanted) in [
        (pin, MIRROR, "m.io/docker.io/shop/web:2"),
        (pin, "kweave images mirror --to m.io prod", "m.io/docker.io/shop/web:2"),
        (pin, bump, "shop/web:3"),
        ("{name: 'shop/web:1', newTag: '2'}", MIRROR, "m.io/docker.io/shop/web:2"),
        ("{name: shop/web, newName: a/b}, {name: a/b, newTag: '2'}", MIRROR, "m.io/docker.io/a/b:2"),
        ("{name: shop/web, newName: x.io/web, newTag: '2'}", bump, "x.io/web:3"),
        ("{name: shop/web, newName: x.io/other}", bump, "x.io/other:1"),
        ("{name: shop/web, newName: x.io/other}", "kweave images set x.io/other=:3", "x.io/other:3"),
        ("{name: docker.io/shop/web, newTag: unused}", MIRROR, "m.io/docker.io/shop/web:1"),
    ] {
        let scratch = base_and_overlay(entries);
        settles(&scratch, command);
        assert_eq!(built(&scratch, "kustomize build prod"), [wanted], "{command} on {entries}");
    }
}

#[test]
fn an_invalid_name_is_no_fault_if_an_entry_replaces_it() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    let scratch = base_and_overlay("{name: gcr.io/PROJECT_ID/web, newName: gcr.io/shop/web}");
    scratch.write("base/web.yaml", pod("web", "gcr.io/PROJECT_ID/web:1"));
    let check = "kweave images check --strict --registry m.io";
    refused(&scratch, &format!("{check} base"), &["base/web.yaml", "not a valid reference"]);
    settles(&scratch, &format!("{MIRROR} --strict"));
    assert_eq!(built(&scratch, "kustomize build prod"), ["m.io/gcr.io/shop/web:1"]);
    scratch.run(check).success();
}

#[test]
fn images_from_inside_and_outside_the_run_each_keep_their_pin() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    let scratch = base_and_overlay("{name: shop/web, newTag: '2'}");
    scratch.write("prod/job.yaml", pod("job", "shop/web:1")).edit(
        "prod/kustomization.yaml",
        "../base",
        "../base, job.yaml",
    );
    settles(&scratch, &format!("{MIRROR} prod"));
    assert_eq!(built(&scratch, "kustomize build prod"), ["m.io/docker.io/shop/web:2"; 2]);
}

#[test]
fn an_overlay_that_would_lose_its_pin_outside_the_run_is_named() {
    let scratch = base_and_overlay("{name: shop/web, newTag: '2'}");
    for part in ["base", "--exclude prod"] {
        refused(
            &scratch,
            &format!("{MIRROR} --strict {part}"),
            &["prod/kustomization.yaml:2", "gets another name"],
        );
    }
}

#[test]
fn generators_and_patch_files_are_reached() {
    let scratch = Scratch::new();
    let generator = "{name: a, literals: ['JOB_IMAGE=shop/job:1'], envs: [params], files: [config.json]}";
    scratch.write(
        "kustomization.yaml",
        format!("configMapGenerator: [{generator}]\npatches: [{{path: patch.yaml}}]\n"),
    );
    scratch
        .write("params", "# images\r\nUI_IMAGE=shop/ui:1\r\nMODE=fast")
        .write("config.json", "{\"image\": \"shop/agent:1\"}");
    scratch.write("patch.yaml", "- {op: add, path: /spec/containers/-, value: {name: a, image: proxy}}\n");
    assert_eq!(settles(&scratch, MIRROR), "");
    assert!(scratch.read("kustomization.yaml").contains("'JOB_IMAGE=m.io/docker.io/shop/job:1'"));
    assert_eq!(scratch.read("params"), "# images\r\nUI_IMAGE=m.io/docker.io/shop/ui:1\r\nMODE=fast");
    assert_eq!(scratch.read("config.json"), "{\"image\": \"m.io/docker.io/shop/agent:1\"}");
    assert!(scratch.read("patch.yaml").contains("image: m.io/docker.io/library/proxy"));
}

#[test]
fn kustomizations_that_list_each_other_end_the_search() {
    let scratch = base_and_overlay("{name: shop/web, newTag: '2'}");
    scratch.edit("base/kustomization.yaml", "web.yaml", "web.yaml, ../prod");
    settles(&scratch, MIRROR);
    assert!(scratch.read("base/web.yaml").contains("m.io/docker.io/shop/web:1"));
}

#[test]
fn random_layers_build_the_mirrored_images() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    const NAMES: [&str; 3] = ["a.io/web", "b.io/api", "c.io/job"];
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut entries = || {
            let entry = |_| {
                let (name, other) = (NAMES[random.usize(..3)], NAMES[random.usize(..3)]);
                match random.u8(..3) {
                    0 => format!("{{name: {name}, newName: {other}}}"),
                    1 => format!("{{name: {name}, newTag: v{}}}", random.u8(..)),
                    _ => format!("{{name: {name}, newName: {other}, newTag: v{}}}", random.u8(..)),
                }
            };
            format!("images: [{}]\n", (0..2).map(entry).collect::<Vec<_>>().join(", "))
        };
        let scratch = Scratch::new();
        scratch.write("base/pods.yaml", pod("a", "a.io/web:1") + "---\n" + &pod("b", "b.io/api"));
        scratch.write("base/kustomization.yaml", format!("resources: [pods.yaml]\n{}", entries()));
        scratch.write("part/kustomization.yaml", format!("kind: Component\n{}", entries()));
        scratch.write("prod/job.yaml", pod("c", "c.io/job:1"));
        let lists = "resources: [../base, job.yaml]\ncomponents: [../part]";
        scratch.write("prod/kustomization.yaml", format!("{lists}\n{}", entries()));
        let wanted: Vec<_> =
            built(&scratch, "kustomize build prod").iter().map(|image| format!("m.io/{image}")).collect();
        assert_eq!(settles(&scratch, MIRROR), "", "seed {seed}");
        assert_eq!(built(&scratch, "kustomize build prod"), wanted, "seed {seed}");
    }
}
