//! `kweave images copy` between real registries, read back by skopeo and oras.

use super::real::{Registry, TOOLS};
use super::{images, repository};
use crate::support::{Scratch, has_tools};

const SKOPEO: &str = "skopeo copy -q --all --insecure-policy --src-tls-verify=false";

/// The digest of what skopeo finds under this name, once it has fetched every part.
fn pulled(scratch: &Scratch, name: &str) -> String {
    let hash = scratch
        .run(&format!("rm -rf got && {SKOPEO} {name} dir:got && sha256sum got/manifest.json"))
        .success();
    format!("sha256:{}", &hash[..64])
}

fn in_mirror(mirror: &Registry, source: &Registry, name: &str) -> String {
    format!("{}/{}/{name}", mirror.host, source.host.replace(':', "-"))
}

#[test]
fn every_platform_arrives_with_its_digest_and_a_second_copy_sends_nothing() {
    if !has_tools(TOOLS) {
        return;
    }
    let (source, mirror) = (Registry::start(""), Registry::start(""));
    let old = source.push("shop/web:1", "old");
    let (new, db) = (source.push("shop/web:1", "new"), source.push("db:2", "new"));
    let names = ["shop/web:1".into(), format!("shop/web:1@{old}"), format!("db:2@{db}")];
    let scratch = repository(&names.map(|name: String| format!("{}/{name}", source.host)));
    let copy = format!("copy --to {} repo", mirror.host);
    images(&scratch, &format!("mirror --to {} repo", mirror.host)).success();
    images(&scratch, "check --exists repo").failure(&["pod.yaml:6", "shop/web:1 cannot be pulled"]);

    assert!(images(&scratch, &copy).success().ends_with("3 images copied, 0 already there.\n"));
    images(&scratch, "check --exists repo").success();
    let digest_of = |name: &str| pulled(&scratch, &format!("docker://{}", in_mirror(&mirror, &source, name)));
    assert_eq!(
        [digest_of("shop/web:1"), digest_of(&format!("shop/web@{old}")), digest_of("db:2")],
        [new, old, db]
    );

    let uploads = mirror.uploads();
    assert_eq!(images(&scratch, &copy).success(), "0 images copied, 3 already there.\n");
    assert!(uploads > 0 && mirror.uploads() == uploads);

    let newer = source.push("shop/web:1", "newer");
    assert!(images(&scratch, &copy).success().ends_with("1 image copied, 2 already there.\n"));
    assert_eq!(digest_of("shop/web:1"), newer);
}

#[test]
fn a_layout_carries_images_with_their_signatures_across_a_gap() {
    if !has_tools(TOOLS) || !has_tools(&["oras"]) {
        return;
    }
    let (source, mirror) = (Registry::start(""), Registry::start(""));
    let (web, digest) = (format!("{}/web:1", source.host), source.push("web:1", "web"));
    let signature_tag = format!("web:{}.sig", digest.replace(':', "-"));
    let scratch = repository(std::slice::from_ref(&web));
    images(&scratch, "copy --to oci:carried repo").success();
    assert_eq!(pulled(&scratch, &format!("oci:carried:{web}")), digest);

    // What is attached later, or to one platform only, still comes along.
    let signature = source.push(&signature_tag, "signature");
    assert!(images(&scratch, "copy --to oci:carried repo").success().contains("1 image copied"));
    let attach =
        "echo parts > sbom && oras attach --plain-http --artifact-type example/sbom --platform linux/arm64";
    scratch.run(&format!("{attach} {web} sbom")).success();
    assert!(images(&scratch, "copy --to oci:carried repo").success().contains("1 image copied"));
    let [web, signed] = ["web:1", &signature_tag].map(|name| in_mirror(&mirror, &source, name));
    drop(source);

    scratch.run("rm -r repo sbom").success();
    assert!(
        images(&scratch, &format!("copy --from-layout carried --to {}", mirror.host))
            .success()
            .contains("1 image copied")
    );
    assert_eq!(
        [&web, &signed].map(|name| pulled(&scratch, &format!("docker://{name}"))),
        [digest, signature]
    );
    let found = format!(
        "oras discover --plain-http --platform linux/arm64 --format json {web} | grep -o '[^\"]*@sha256:[0-9a-f]*' | tail -1"
    );
    scratch.run(&format!("oras pull --plain-http $({found})")).success();
    assert_eq!(scratch.read("sbom"), "parts\n");
}

#[test]
fn a_repository_that_has_moved_fills_a_layout_from_the_sources() {
    if !has_tools(TOOLS) {
        return;
    }
    let source = Registry::start("");
    let (web, digest) = (format!("{}/web:1", source.host), source.push("web:1", "web"));
    let scratch = repository(std::slice::from_ref(&web));
    images(&scratch, "mirror --to mirror.example.com repo").success();
    images(&scratch, "copy --to oci:carried --for mirror.example.com repo").success();
    assert_eq!(pulled(&scratch, &format!("oci:carried:{web}")), digest);
}
