//! What each command prints, and when it fails.

use serde_json::json;

use super::{MIRROR, pod, refused, settles};
use crate::support::{Scratch, data, has_tools, project};

fn shop() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "base/web.yaml",
        pod("web", "shop/web") + "    env:\n    - {name: CACHE_IMAGE, value: 'redis:7'}\n",
    );
    scratch.write("base/kustomization.yaml", "resources: [web.yaml]\n");
    scratch.write(
        "prod/kustomization.yaml",
        "resources: [../base]\nimages:\n- {name: shop/web, newTag: '1.10'}\n",
    );
    scratch
}

#[test]
fn the_guide_prints_what_it_shows() {
    let (scratch, guide) = (shop(), std::fs::read_to_string(project().join("docs/images.md")).unwrap());
    let examples: Vec<_> = guide.split("\n    $ ").skip(1).collect();
    assert_eq!(examples.len(), 5);
    for example in examples {
        let mut lines = example.lines();
        let command = lines.next().unwrap();
        let shown: String =
            lines.map_while(|line| Some(format!("{}\n", line.strip_prefix("    ")?))).collect();
        assert_eq!(scratch.run(command).success(), shown, "{command}");
    }
}

#[test]
fn a_list_is_data_too() {
    let scratch = shop();
    assert_eq!(scratch.run("kweave images list -o name").success(), "redis:7\nshop/web:1.10\n");
    let place =
        json!({"file": "prod/kustomization.yaml", "line": 3, "field": "images[0]", "placeholder": false});
    for format in ["json", "yaml"] {
        let listed = data(&scratch.run(&format!("kweave images list prod -o {format}")).success());
        assert_eq!(listed[0][0]["image"], "redis:7", "an overlay's base counts");
        assert_eq!(listed[0][1], json!({"image": "shop/web:1.10", "places": [place]}));
    }
}

#[test]
fn a_check_names_each_place_that_breaks_the_policy() {
    let scratch = shop();
    scratch.run("kweave images check --no-latest --registry docker.io").success();
    refused(&scratch, "kweave images check --no-latest base", &["base/web.yaml:6", "has no tag"]);
    refused(&scratch, "kweave images check --digests", &["base/web.yaml:8", "prod/kustomization.yaml:3"]);
    refused(&scratch, "kweave images check --registry docker.io/sho", &["shop/web:1.10 is not from"]);
    refused(&scratch, "kweave images check", &["nothing to check"]);
}

#[test]
fn mistakes_change_nothing() {
    let scratch = shop();
    refused(&scratch, "kweave images set shop/web=v2", &["shop/web=:v2"]);
    refused(&scratch, "kweave images set shop/web=:", &["write :TAG"]);
    refused(&scratch, "kweave images set base", &["there is no rule"]);
    refused(&scratch, "kweave images set --strict redis=:8 shop/wbe=:2", &["\"shop/wbe\" matched no image"]);
    refused(&scratch, "kweave images mirror --to mirror", &["names no host"]);
    refused(&scratch, "kweave images pin --lock base/web.yaml", &["was not written by --lock"]);
}

#[test]
fn a_diff_is_what_the_command_would_write() {
    if !has_tools(&["git"]) {
        return;
    }
    let scratch = shop();
    refused(&scratch, &format!("{MIRROR} --check"), &["not up to date"]);
    scratch
        .run(&format!("{MIRROR} --diff base prod > change && git apply change && {MIRROR} --check"))
        .success();
}

#[test]
fn a_plan_copies_a_pinned_image_by_its_digest() {
    let (scratch, digest) = (Scratch::new(), format!("sha256:{}", "a".repeat(64)));
    let images = [
        format!("x.io:5000/a:1@{digest}"),
        format!("x.io:5000/b:1@{digest}"),
        "x.io:5000/b:1".into(),
        "nginx".into(),
    ];
    scratch.write("pods.yaml", images.map(|image| pod("p", &image)).join("---\n"));
    let wanted = [
        format!("x.io:5000/a@{digest} m.io/x.io-5000/a:1\n"),
        "x.io:5000/b:1 m.io/x.io-5000/b:1\n".into(),
        format!("x.io:5000/b@{digest} m.io/x.io-5000/b@{digest}\n"),
    ];
    assert_eq!(scratch.run(&format!("{MIRROR} --plan --from x.io:5000")).success(), wanted.concat());
}

#[test]
fn the_function_keeps_an_overlays_pin_under_kpt() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let head = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n\
        metadata: {name: prod, annotations: {config.kubernetes.io/local-config: 'true'}}\nresources";
    let scratch = shop();
    scratch.edit("prod/kustomization.yaml", "resources", head).run("rm base/kustomization.yaml").success();
    settles(&scratch, "kpt fn eval --exec kweave-images -- discover=true shop/web=x.io/web");
    assert_eq!(
        scratch.data()["prod/kustomization.yaml"][0]["images"],
        json!([{"name": "x.io/web", "newTag": "1.10"}])
    );
}

#[test]
fn a_secret_is_no_image_because_its_key_mentions_one() {
    let scratch = Scratch::new();
    let data = "{IMAGE_UPLOADER: 'user:hush', IMAGE_DB: 'postgres:16', IMAGE_WEB: 'ghcr.io/shop/web:1'}";
    scratch.write(
        "secret.yaml",
        format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: api}}\nstringData: {data}\n"),
    );
    scratch
        .write("pod.yaml", pod("web", "web:1") + "    env: [{name: IMAGE_API_TOKEN, value: 'user:hush'}]\n");
    let said = scratch.run(&format!("kweave images list 2>&1 && {MIRROR} 2>&1")).success();
    assert!(!said.contains("hush"), "{said}");
    let moved = scratch.read("secret.yaml") + &scratch.read("pod.yaml");
    assert_eq!([moved.matches("'user:hush'").count(), moved.matches("m.io/").count()], [2, 3], "{moved}");
}
