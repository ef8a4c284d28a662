//! Any text can stand in a fleet as an override, or as an approval.

use fleet::approval_files::Approvals;
use sdk::{BuiltIn, Config, Host, Manifests, Report, Resource};
use yaml::{Digest, Stream};

use crate::fleet_functions::{Prepare, Schedule};

const FLEET: [(&str, &str); 4] = [
    ("fleet.yaml", "apiVersion: fn.kweave.dev/v1alpha1\nkind: Fleet\nmetadata: {name: a}\n"),
    ("sites/a/site.yaml", "apiVersion: metadata.nephio.org/v1alpha1\nkind: Site\nmetadata: {name: a}\n"),
    (
        "deployments/a/web/settings.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata: {a: b}\n",
    ),
    (
        "deployments/a/web/pod.yaml",
        "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - {name: web, image: web}\n",
    ),
];

fn read(file: &str, text: &[u8]) -> Vec<Resource> {
    let Ok(stream) = Stream::parse(text.into()) else { return Vec::new() };
    Manifests::take_apart(stream, Some(&file.into()), &mut Report::default()).1
}

/// The digest of the result, or `None` after an error.
fn render(resources: &mut Vec<Resource>) -> Option<Digest> {
    for function in [BuiltIn::of::<Prepare>(), BuiltIn::of::<Schedule>()] {
        let mut report = Report::default();
        function.call(
            &Config::default(),
            resources,
            &Host { exec: sdk::Exec::Refused, ..Host::default() },
            &mut report,
        );
        (!report.has_errors()).then_some(())?;
    }
    Some(Digest::of_all(resources.iter().map(Resource::digest)))
}

/// An override is refused, or a second render changes nothing. An approval grants only what it spells out.
pub fn fleet_files(input: &[u8]) {
    let mut resources: Vec<_> = FLEET.iter().flat_map(|(file, text)| read(file, text.as_bytes())).collect();
    resources.extend(read("overrides/a/web/own.yaml", input));
    if let Some(first) = render(&mut resources) {
        assert!(render(&mut resources) == Some(first), "a second render differs");
    }

    let Ok(approvals) = Approvals::find("", read("approvals/own.yaml", input).iter()) else { return };
    for grant in approvals.of_site("a") {
        assert!(grant.file.spec.deployments.contains_key(&grant.deployment));
        assert!(approvals.covering(&grant.deployment, grant.terms).is_some());
    }
}
