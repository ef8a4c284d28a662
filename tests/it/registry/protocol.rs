//! What a real registry does not do on demand: tokens, rate limits, redirects and silence.

use super::mock::{Mock, Request, response};
use super::{BASIC, PASSWORD, log_in, pin, refused, repository};
use crate::support::Scratch;

fn digest() -> String {
    format!("sha256:{}", "ab".repeat(32))
}

pub fn found() -> Option<String> {
    response(200, &format!("Docker-Content-Digest: {}\r\n", digest()), "")
}

pub fn using(registry: &Mock) -> Scratch {
    repository(&[format!("{}/shop/web:1", registry.host)])
}

#[track_caller]
pub fn assert_pins(scratch: &Scratch) {
    pin(scratch, "").success();
    assert!(scratch.read("repo/pod.yaml").contains(&format!("/shop/web:1@{} # app", digest())));
}

/// A registry that takes the token `t0ken`, from `service`.
fn registry_behind(service: &Mock) -> Mock {
    let challenge =
        format!("WWW-Authenticate: Bearer realm=\"http://{}/token\",service=\"a, b\"\r\n", service.host);
    Mock::start(move |request, _| match request.authorization.as_deref() {
        Some("Bearer t0ken") => found(),
        _ => response(401, &challenge, ""),
    })
}

fn token_service(accepts: fn(&Request) -> bool) -> Mock {
    Mock::start(move |request, _| match accepts(request) {
        true => response(200, "", r#"{"access_token": "t0ken"}"#),
        false => response(401, "", &format!("wrong: {:?}", request.authorization)),
    })
}

#[test]
fn a_public_image_gets_an_anonymous_token() {
    let service = token_service(|request| request.authorization.is_none());
    assert_pins(&using(&registry_behind(&service)));
    let line = service.requests().remove(0).line.replace("%3A", ":").replace("%2F", "/");
    assert!(line.starts_with("GET /token?scope=repository:shop/web:pull&service=a"), "{line}");
}

#[test]
fn a_password_or_an_identity_token_buys_a_token() {
    let service = token_service(|request| {
        request.authorization == Some(format!("Basic {BASIC}"))
            || request.body.contains("refresh_token=identity")
    });
    let registry = registry_behind(&service);
    refused(&using(&registry), "", &["shop/web:1", "docker login"]);

    let scratch = using(&registry);
    log_in(&scratch, &registry.host, BASIC);
    assert_pins(&scratch);
    assert!(
        registry
            .requests()
            .iter()
            .all(|request| !request.authorization.iter().any(|sent| sent.contains(BASIC)))
    );

    let scratch = using(&registry);
    let config = serde_json::json!({"auths": {&registry.host: {"identitytoken": "identity"}}});
    assert_pins(scratch.write("docker/config.json", config.to_string()));
}

#[test]
fn a_credential_helper_is_asked_and_never_quoted() {
    let service = token_service(|request| request.authorization == Some(format!("Basic {BASIC}")));
    let registry = registry_behind(&service);
    let scratch = using(&registry);
    scratch.write(
        "docker/config.json",
        serde_json::json!({"credHelpers": {&registry.host: "test"}}).to_string(),
    );
    let install = |exit| {
        let answer = format!(r#"{{"Username": "alice", "Secret": "{PASSWORD}"}}"#);
        scratch.write(
            "bin/docker-credential-test",
            format!("#!/bin/sh\ncat >/dev/null\necho '{answer}'\nexit {exit}\n"),
        );
        scratch.run("chmod +x bin/*").success();
    };
    install(1);
    refused(&scratch, "", &["credential helper"]);
    install(0);
    assert_pins(&scratch);
}

#[test]
fn credentials_do_not_follow_a_redirect() {
    let service = token_service(|request| request.authorization.is_none());
    let other = registry_behind(&service);
    let location = format!("Location: http://{}/v2/copy/web/manifests/1\r\n", other.host);
    let registry = Mock::start(move |request, _| match request.authorization {
        Some(_) => response(307, &location, ""),
        None => response(401, "WWW-Authenticate: Basic realm=\"mock\"\r\n", ""),
    });
    let scratch = using(&registry);
    log_in(&scratch, &registry.host, BASIC);
    assert_pins(&scratch);
    let sent =
        other.requests().into_iter().chain(service.requests()).filter_map(|request| request.authorization);
    assert_eq!(sent.collect::<Vec<_>>(), ["Bearer t0ken"]);
}

#[test]
fn a_busy_registry_is_asked_again_unless_its_wait_is_long() {
    let registry = Mock::start(|_, number| match number {
        0 => response(429, "Retry-After: 1\r\n", ""),
        1 => response(503, "Retry-After: Thu, 01 Jan 2015 00:00:00 GMT\r\n", ""),
        _ => found(),
    });
    assert_pins(&using(&registry));
    assert_eq!(registry.requests().len(), 3);

    let registry = Mock::start(|_, _| response(429, "Retry-After: 21600\r\n", ""));
    refused(&using(&registry), "", &["429", "21600 seconds"]);
    assert_eq!(registry.requests().len(), 1);
}

#[test]
fn a_stalled_registry_is_waited_for_once_and_not_for_each_image() {
    let (stalled, working) = (Mock::start(|_, _| None), Mock::start(|_, _| found()));
    let mut images: Vec<_> = (0..20).map(|tag| format!("{}/web:{tag}", stalled.host)).collect();
    images.push(format!("{}/web:1", working.host));
    refused(&repository(&images), "--timeout 1", &[&stalled.host, "no answer"]);
    assert!(stalled.requests().len() <= 4);
}

#[test]
fn without_a_digest_header_the_manifest_is_hashed_and_other_pages_are_refused() {
    let serving = |body: &'static str| Mock::start(move |_, _| response(200, "", body));
    let scratch = using(&serving(r#"{"schemaVersion":2}"#));
    pin(&scratch, "").success();
    let hash = scratch.pipe("sha256sum", r#"{"schemaVersion":2}"#).success();
    assert!(scratch.read("repo/pod.yaml").contains(&format!("web:1@sha256:{} ", &hash[..64])));

    refused(&using(&serving("<html>Please sign in</html>")), "", &["other than a manifest"]);
    let forged =
        Mock::start(|_, _| response(200, "Docker-Content-Digest: sha256:x, privileged: true\r\n", ""));
    refused(&using(&forged), "", &["digest that is not valid"]);
}

#[test]
fn a_redirect_within_the_registry_keeps_the_token_and_the_challenge_gives_the_scope() {
    let service = token_service(|request| request.line.contains("upstream%2Fshop%2Fweb"));
    let challenge = format!(
        "WWW-Authenticate: Bearer realm=\"http://{}/token\",scope=\"repository:upstream/shop/web:pull\"\r\n",
        service.host
    );
    let registry = Mock::start(move |request, _| match request.authorization {
        None => response(401, &challenge, ""),
        Some(_) if request.line.contains("/new/") => found(),
        Some(_) => response(307, "Location: /v2/new/web/manifests/1\r\n", ""),
    });
    assert_pins(&using(&registry));
    assert_eq!(service.requests().len(), 1);

    let circular = Mock::start(|_, _| response(307, "Location: 1\r\n", ""));
    refused(&using(&circular), "", &["redirects without end"]);
}
