//! Any files of a repository can be searched, followed and edited.

use kweave_images::discovery::{Follower, Inventory, Role, Scope, Source, edited_documents};
use kweave_images::{Layout, Mirror};
use yaml::Stream;

const FILES: [(&str, Role); 8] = [
    ("prod/kustomization.yaml", Role::Manifests),
    ("prod/web.yaml", Role::Manifests),
    ("prod/fleet.yaml", Role::Manifests),
    ("prod/values.yaml", Role::Values),
    ("base/kustomization.yaml", Role::Manifests),
    ("base/web.yaml", Role::Manifests),
    ("chart/Chart.yaml", Role::Manifests),
    ("chart/values.yaml", Role::Values),
];

/// A line of `====` parts the files. What is left after them is a template of the chart. Only `prod` is named.
pub fn environments(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let (mut texts, mut sources, mut streams) = (text.split("====\n"), Vec::new(), Vec::new());
    for ((file, role), text) in FILES.iter().zip(&mut texts) {
        let Ok(stream) = Stream::parse(text.into()) else { return };
        let mut source = Source::of_documents(file, &stream.documents, role);
        source.scope = if file.starts_with("prod/") { Scope::Named } else { Scope::Context };
        sources.push(source);
        streams.push(stream);
    }
    sources.extend(texts.map(|text| Source::of_template("chart/templates/pod.yaml", "chart", text)));
    let inventory = Inventory::new(sources);
    let notes = inventory.omissions();
    assert!(notes.iter().all(|note| note.source < inventory.sources().len()));
    let mut follower = Follower::new(&inventory);
    inventory.environments().iter().for_each(|environment| _ = follower.images(environment));

    let mirror = Mirror::new("mirror.example", &[], Layout::Nested).expect("the mirror is valid");
    let mut plan = inventory.plan(&mirror);
    inventory.plan_oci_charts(&mirror, &mut plan);
    for (source, edits) in plan.edits {
        assert!(inventory.is_named(source), "{} is outside the paths", FILES[source].0);
        for document in edited_documents(&streams[source].documents, &edits).unwrap_or_default() {
            assert!(Stream::parse(document.text().into()).is_ok(), "an edit has left {:?}", document.text());
        }
    }
}
