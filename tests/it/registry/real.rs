//! The distribution project's registry, filled and read by skopeo.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use super::{BASIC, PASSWORD, images, log_in, pin, refused, repository};
use crate::support::{Scratch, has_tools};

pub const TOOLS: &[&str] = &["docker-registry", "skopeo", "htpasswd", "openssl"];
const COPY: &str = "skopeo copy -q --all --insecure-policy --preserve-digests --src-tls-verify=false --dest-tls-verify=false";

pub struct Registry {
    pub host: String,
    server: Child,
    home: Scratch,
}

impl Registry {
    /// `setup` is a script that exports more of the registry's settings.
    pub fn start(setup: &str) -> Self {
        let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let home = Scratch::new();
        let storage = json!({"filesystem": {"rootdirectory": home.path("data")}});
        home.write(
            "config.yml",
            json!({"version": "0.1", "storage": storage, "http": {"addr": host}}).to_string(),
        );
        let mut command = home.command(&format!("{setup}\nexec docker-registry serve config.yml > log"));
        let server = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let is_up = (0..1200).any(|_| {
            std::thread::sleep(Duration::from_millis(50));
            TcpStream::connect(&host).is_ok()
        });
        let registry = Self { host, server, home };
        assert!(is_up, "the registry did not start");
        registry
    }

    /// Pushes an image for two platforms, and gives the digest of its index.
    pub fn push(&self, name: &str, content: &str) -> String {
        let layout = Scratch::new();
        let blob = |media_type: &str, value: Value| {
            let text = value.to_string();
            let hash = layout.pipe("sha256sum", &text).success()[..64].to_owned();
            layout.write(&format!("blobs/sha256/{hash}"), &text);
            json!({"mediaType": format!("application/vnd.oci.image.{media_type}.v1+json"), "digest": format!("sha256:{hash}"), "size": text.len()})
        };
        let image = |architecture: &str| {
            let rootfs = json!({"type": "layers", "diff_ids": []});
            let config = blob(
                "config",
                json!({"architecture": architecture, "os": "linux", "author": content, "rootfs": rootfs}),
            );
            let manifest = json!({"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json", "config": config, "layers": []});
            let mut entry = blob("manifest", manifest);
            entry["platform"] = json!({"architecture": architecture, "os": "linux"});
            entry
        };
        let platforms = [image("amd64"), image("arm64")];
        let index = blob(
            "index",
            json!({"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": platforms}),
        );
        layout.write("index.json", json!({"schemaVersion": 2, "manifests": [index]}).to_string());
        layout.write("oci-layout", r#"{"imageLayoutVersion": "1.0.0"}"#);
        layout
            .run(&format!("{COPY} --dest-creds alice:{PASSWORD} oci:. docker://{}/{name}", self.host))
            .success();
        index["digest"].as_str().unwrap().to_owned()
    }

    /// How many blobs and manifests it has been sent.
    pub fn uploads(&self) -> usize {
        self.home.read("log").matches("\"PUT ").count()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

#[test]
fn a_tag_is_pinned_to_its_index_and_stays_until_it_is_updated() {
    if !has_tools(TOOLS) {
        return;
    }
    let registry = Registry::start("");
    let (web, cache) = (format!("{}/shop/web:1", registry.host), format!("{}/cache", registry.host));
    let first = registry.push("shop/web:1", "first");
    let scratch = repository(&[web.clone(), cache.clone()]);
    refused(&scratch, "", &[&cache, "no such image or tag"]);

    let latest = registry.push("cache:latest", "cache");
    let unpinned = scratch.read("repo/pod.yaml");
    pin(&scratch, "--lock lock.yaml").success();
    assert_eq!(scratch.read("repo/pod.yaml"), unpinned);
    pin(&scratch, "").success();
    let pinned = scratch.read("repo/pod.yaml");
    assert!(
        pinned.contains(&format!("{web}@{first} # app")) && pinned.contains(&format!("@{latest} # app")),
        "{pinned}"
    );
    assert_eq!(scratch.pipe("kweave-images --config lock.yaml", unpinned).success(), pinned);

    let second = registry.push("shop/web:1", "second");
    pin(&scratch, "").success();
    assert_eq!(scratch.read("repo/pod.yaml"), pinned);
    pin(&scratch, "--update").success();
    assert_eq!(scratch.read("repo/pod.yaml"), pinned.replace(&first, &second));
}

#[test]
fn a_registry_with_tls_and_a_password_needs_both_to_be_right() {
    if !has_tools(TOOLS) {
        return;
    }
    let registry = Registry::start(&format!(
        "htpasswd -Bbc users alice {PASSWORD}
         openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem \
           -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
         export REGISTRY_AUTH=htpasswd REGISTRY_AUTH_HTPASSWD_REALM=test REGISTRY_AUTH_HTPASSWD_PATH=users \
           REGISTRY_HTTP_TLS_CERTIFICATE=cert.pem REGISTRY_HTTP_TLS_KEY=key.pem"
    ));
    let digest = registry.push("web:1", "private");
    let scratch = repository(&[format!("{}/web:1", registry.host)]);
    log_in(&scratch, &registry.host, BASIC);
    refused(&scratch, "", &["certificate"]);

    scratch.write("trusted.pem", registry.home.read("cert.pem"));
    log_in(&scratch, &registry.host, "YWxpY2U6d3Jvbmc=");
    refused(&scratch, "", &["refuses your credentials"]);
    log_in(&scratch, "other.example.com", BASIC);
    refused(&scratch, "", &["wants credentials"]);
    log_in(&scratch, &registry.host, BASIC);
    pin(&scratch, "").success();
    assert!(scratch.read("repo/pod.yaml").contains(&digest));

    // An authority in certs.d is trusted for the host that it is filed under, and for no other.
    scratch.run("mkdir -p docker/certs.d/other.example.com && mv trusted.pem docker/certs.d/other.example.com/ca.crt").success();
    refused(&scratch, "--update", &["certificate"]);
    scratch.run(&format!("cd docker/certs.d && mv other.example.com {}", registry.host)).success();
    pin(&scratch, "--update").success();

    // The copy goes from one repository of the registry to another, with the password and over TLS.
    images(&scratch, &format!("copy --to {}/mirror repo", registry.host)).success();
    images(&scratch, &format!("mirror --to {}/mirror repo", registry.host)).success();
    images(&scratch, "check --exists repo").success();
}

#[test]
fn skopeo_follows_the_plan_and_the_mirrored_repository_resolves() {
    if !has_tools(TOOLS) {
        return;
    }
    let (source, mirror) = (Registry::start(""), Registry::start(""));
    let digests =
        [source.push("shop/web:1", "web"), source.push("db:2", "db"), source.push("cache:latest", "cache")];
    let names = ["shop/web:1".into(), format!("db:2@{}", digests[1]), "cache".into()];
    let scratch = repository(&names.map(|name: String| format!("{}/{name}", source.host)));
    let command = format!("kweave images mirror --to {} repo", mirror.host);
    let copy =
        format!("while read -r from to; do {COPY} \"docker://$from\" \"docker://$to\" || exit; done < plan");
    scratch.run(&format!("{command} --plan > plan && {copy} && {command}")).success();

    drop(source);
    pin(&scratch, "--update").success();
    let pinned = scratch.read("repo/pod.yaml");
    assert!(
        digests.iter().all(|digest| pinned.contains(digest)) && pinned.matches(&mirror.host).count() == 3,
        "{pinned}"
    );
}
