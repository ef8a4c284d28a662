//! Copies into a layout, from a registry that misbehaves or has the referrers API.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};

use super::mock::{Mock, response};
use super::{images, repository};
use crate::support::{Outcome, Scratch};

const IMAGE: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";

/// By digest.
#[derive(Clone, Default)]
struct Content(BTreeMap<String, String>);

impl Content {
    fn add(&mut self, media_type: &str, text: String) -> Value {
        let digest = format!("sha256:{}", &Scratch::new().pipe("sha256sum", &text).success()[..64]);
        let descriptor = json!({"mediaType": media_type, "digest": digest, "size": text.len()});
        self.0.insert(digest, text);
        descriptor
    }

    fn image(&mut self, layer: &str) -> Value {
        let [config, layer] = ["{}", layer].map(|text| self.add("application/octet-stream", text.into()));
        self.add(
            IMAGE,
            json!({"schemaVersion": 2, "mediaType": IMAGE, "config": config, "layers": [layer]}).to_string(),
        )
    }
}

/// It has `web:1`, with this layer. `special` may answer a request, given its line and the usual body.
/// An empty answer closes the connection, and `STALL` leaves it open.
fn source(
    mut content: Content,
    layer: &str,
    special: impl Fn(&str, &str) -> Option<String> + Send + 'static,
) -> Mock {
    let tagged = content.image(layer)["digest"].as_str().unwrap().to_owned();
    Mock::start(move |request, _| {
        let version = request.line.rsplit('/').next().unwrap();
        let body = content
            .0
            .get(if version == "1" { tagged.as_str() } else { version })
            .filter(|_| !request.line.contains("referrers"));
        match (special(&request.line, body.map_or("", String::as_str)), body) {
            (Some(answer), _) => (answer != STALL).then_some(answer),
            (None, Some(body)) => response(200, "", body),
            (None, None) => response(404, "", ""),
        }
    })
}

const STALL: &str = "stall";

fn using(registry: &Mock) -> Scratch {
    repository(&[format!("{}/web:1", registry.host)])
}

fn copy(scratch: &Scratch) -> Outcome {
    images(scratch, "copy --to oci:out --timeout 2 repo")
}

/// The layout's blobs as text, and how many entries its index has.
fn held(scratch: &Scratch) -> (Vec<String>, usize) {
    let files = scratch
        .files()
        .into_iter()
        .filter(|(path, _)| path.starts_with("out/blobs") || path.starts_with("out/."));
    let index: Value = serde_json::from_str(&scratch.read("out/index.json")).unwrap();
    (
        files.map(|(_, bytes)| String::from_utf8(bytes).unwrap()).collect(),
        index["manifests"].as_array().unwrap().len(),
    )
}

#[test]
fn a_blob_or_a_manifest_with_a_wrong_digest_is_not_stored() {
    let registry =
        source(Content::default(), "layer", |_, body| response(200, "", "later").filter(|_| body == "layer"));
    let scratch = using(&registry);
    copy(&scratch).failure(&["web:1", "does not have that digest"]);
    assert_eq!(held(&scratch), (vec!["{}".into()], 0));

    let is_by_digest = |line: &str| line.starts_with("GET /v2/web/manifests/sha256:");
    let registry = source(Content::default(), "layer", move |line, body| {
        response(200, "", &format!("{body} ")).filter(|_| is_by_digest(line))
    });
    copy(&using(&registry)).failure(&["web:1", "does not have that digest"]);
}

#[test]
fn a_download_that_breaks_off_is_tried_again_and_the_next_copy_goes_on_from_there() {
    let tries = AtomicUsize::new(0);
    let registry = source(Content::default(), "layer", move |_, body| {
        let is_cut = body == "layer" && tries.fetch_add(1, Relaxed) < 4;
        Some(response(200, "", body)?.replace("layer", "la")).filter(|_| is_cut)
    });
    let scratch = using(&registry);
    copy(&scratch).failure(&["web:1", "broke off the connection", "goes on where"]);
    assert_eq!(held(&scratch), (vec!["{}".into()], 0));

    let blobs_asked =
        || registry.requests().iter().filter(|request| request.line.contains("/blobs/")).count();
    let before = blobs_asked();
    copy(&scratch).success();
    assert_eq!(blobs_asked() - before, 2, "only the layer, which breaks off once more");
    assert!(held(&scratch).0.contains(&"layer".into()) && held(&scratch).1 == 1);
}

#[test]
fn a_registry_that_stalls_or_sets_a_long_wait_is_given_up() {
    let stalling = source(Content::default(), "layer", |_, body| (body == "layer").then(|| STALL.into()));
    copy(&using(&stalling)).failure(&["web:1", "no answer"]);
    let limited = source(Content::default(), "layer", |line, _| {
        response(429, "Retry-After: 900\r\n", "").filter(|_| line.contains("/blobs/"))
    });
    copy(&using(&limited)).failure(&["429", "900 seconds"]);
}

#[test]
fn a_full_disk_leaves_no_part_of_a_blob() {
    let registry = source(Content::default(), &"x".repeat(100_000), |_, _| None);
    let scratch = using(&registry);
    copy(scratch.write("env", "trap '' XFSZ; ulimit -f 20")).failure(&["cannot write out/blobs/sha256/"]);
    assert_eq!(held(&scratch), (vec!["{}".into()], 0));
    copy(scratch.write("env", "")).success();
    assert_eq!(held(&scratch).1, 1);
}

#[test]
fn referrers_are_read_from_every_page_of_the_api() {
    let mut content = Content::default();
    let subject = content.image("layer")["digest"].as_str().unwrap().to_owned();
    let pages = ["signature", "sbom"]
        .map(|layer| json!({"schemaVersion": 2, "manifests": [content.image(layer)]}).to_string());
    let registry = source(content, "layer", move |line, _| match line.split_once("/referrers/")?.1 {
        "second" => response(200, &format!("Content-Type: {INDEX}\r\n"), &pages[1]),
        digest if digest == subject => response(
            200,
            &format!("Content-Type: {INDEX}\r\nLink: </v2/web/referrers/second>; rel=\"next\"\r\n"),
            &pages[0],
        ),
        _ => None,
    });
    let scratch = using(&registry);
    copy(&scratch).success();
    let (blobs, _) = held(&scratch);
    assert!(
        ["layer", "signature", "sbom"].iter().all(|layer| blobs.iter().any(|blob| blob == layer)),
        "{blobs:?}"
    );
}

#[test]
fn a_directory_that_is_no_layout_is_left_alone_and_a_layout_cannot_lead_out_of_itself() {
    let scratch = repository(&["registry.example.com/web:1".into()]);
    let before = scratch.files();
    images(&scratch, "copy --to oci:repo repo").failure(&["repo holds other files"]);
    images(&scratch, "copy --from-layout repo --to oci:out").failure(&["repo is no OCI layout"]);
    assert_eq!(scratch.files(), before);

    let entry = json!({"mediaType": IMAGE, "digest": "sha256:../../../repo/pod.yaml", "size": 1});
    scratch
        .write("bad/oci-layout", "{}")
        .write("bad/index.json", json!({"schemaVersion": 2, "manifests": [entry]}).to_string());
    images(&scratch, "copy --from-layout bad --to oci:out").failure(&["bad/index.json"]);
}
