//! `kweave images pin` and `mirror --plan`, against registries on loopback.

pub mod mock;
mod protocol;
pub mod real;

use crate::support::{Outcome, Scratch};

/// A repository with one Pod that runs these images.
fn repository(images: &[String]) -> Scratch {
    let containers: String = images.iter().map(|image| format!("  - image: {image} # app\n")).collect();
    let scratch = Scratch::new();
    scratch.write(
        "repo/pod.yaml",
        format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec:\n  containers:\n{containers}"),
    );
    scratch
}

/// With Docker's config, credential helpers and trusted certificates from the scratch directory.
fn pin(scratch: &Scratch, flags: &str) -> Outcome {
    scratch.run(&format!("DOCKER_CONFIG=$PWD/docker SSL_CERT_FILE=trusted.pem PATH=$PWD/bin:$PATH kweave images pin repo {flags}"))
}

const PASSWORD: &str = "open-sesame";
/// `alice:` and [`PASSWORD`], in base64.
const BASIC: &str = "YWxpY2U6b3Blbi1zZXNhbWU=";

fn log_in(scratch: &Scratch, host: &str, auth: &str) {
    scratch.write("docker/config.json", serde_json::json!({"auths": {host: {"auth": auth}}}).to_string());
}

/// A look-up that must fail with `words`, write nothing, and show no credential.
#[track_caller]
fn refused(scratch: &Scratch, flags: &str, words: &[&str]) {
    let before = scratch.read("repo/pod.yaml");
    let outcome = pin(scratch, flags).failure(words);
    assert!(!outcome.stderr.contains(PASSWORD) && !outcome.stderr.contains(BASIC), "{}", outcome.stderr);
    assert_eq!(scratch.read("repo/pod.yaml"), before);
}
