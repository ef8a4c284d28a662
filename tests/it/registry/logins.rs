//! Where logins are found, and which of several counts.

use serde_json::json;

use super::mock::{Mock, response};
use super::protocol::{assert_pins, found, using};
use super::{BASIC, PASSWORD, log_in, refused};

/// `alice:expired`.
const EXPIRED: &str = "YWxpY2U6ZXhwaXJlZA==";

fn private_registry() -> Mock {
    Mock::start(|request, _| match request.authorization == Some(format!("Basic {BASIC}")) {
        true => found(),
        false => response(401, "WWW-Authenticate: Basic realm=\"mock\"\r\n", ""),
    })
}

#[test]
fn each_file_of_logins_wins_over_those_after_it() {
    let registry = private_registry();
    let files =
        ["named.json", "run/containers/auth.json", "config/containers/auth.json", "docker/config.json"];
    let login = |host: &str, auth| json!({"auths": {host: {"auth": auth}}}).to_string();
    for (place, file) in files.iter().enumerate() {
        let scratch = using(&registry);
        scratch.write("env", "export REGISTRY_AUTH_FILE=named.json");
        files[..place]
            .iter()
            .for_each(|earlier| _ = scratch.write(earlier, login("other.example.com", EXPIRED)));
        files[place..].iter().for_each(|later| _ = scratch.write(later, login(&registry.host, EXPIRED)));
        refused(&scratch, "", &["refuses your credentials", file]);
        assert_pins(scratch.write(file, login(&registry.host, BASIC)));
    }
}

#[test]
fn a_login_for_the_longest_part_of_the_path_counts() {
    let registry = private_registry();
    let key = |path| format!("{}{path}", registry.host);
    let auths = json!({key(""): {"auth": EXPIRED}, key("/shop"): {"auth": BASIC}, key("/shop/other"): {"auth": EXPIRED}});
    assert_pins(using(&registry).write("run/containers/auth.json", json!({"auths": auths}).to_string()));
}

#[test]
fn a_store_wins_over_a_password_that_was_left_in_the_file() {
    let registry = private_registry();
    let scratch = using(&registry);
    let config = json!({"credsStore": "safe", "auths": {&registry.host: {"auth": EXPIRED}}});
    let helper =
        format!("#!/bin/sh\ncat >/dev/null\necho '{}'\n", json!({"Username": "alice", "Secret": PASSWORD}));
    scratch.write("docker/config.json", config.to_string()).write("bin/docker-credential-safe", helper);
    scratch.run("chmod +x bin/*").success();
    assert_pins(&scratch);
}

#[test]
fn a_damaged_file_is_named_and_hides_no_other() {
    let registry = private_registry();
    let scratch = using(&registry);
    scratch.write("run/containers/auth.json", format!("{{\"auths\": {BASIC}"));
    refused(&scratch, "", &["run/containers/auth.json cannot be read"]);
    log_in(&scratch, &registry.host, BASIC);
    assert_pins(&scratch);
}
