//! `kweave images pin`, `copy` and `check --exists`, against registries on loopback.

mod copying;
mod copying_faults;
mod logins;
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

fn pin(scratch: &Scratch, flags: &str) -> Outcome {
    images(scratch, &format!("pin repo {flags}"))
}

/// With logins, credential helpers and trusted certificates from the scratch directory.
/// Its file `env` may export more variables.
fn images(scratch: &Scratch, arguments: &str) -> Outcome {
    scratch.run(&format!(
        "export DOCKER_CONFIG=$PWD/docker XDG_RUNTIME_DIR=$PWD/run XDG_CONFIG_HOME=$PWD/config SSL_CERT_FILE=trusted.pem PATH=$PWD/bin:$PATH
         if [ -f env ]; then . ./env; fi
         kweave images {arguments}"
    ))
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
