//! Laws of Git's conflict markers, and of settling them.

use std::sync::Arc;

use sdk::{Manifests, Report, Resource};
use yaml::Stream;

use directory::markers::split;
use sdk::Conflict;

const FLEET: &[u8] = b"{apiVersion: fn.kweave.dev/v1alpha1, kind: Fleet, metadata: {name: fuzz}}";
const FILES: [&str; 4] = [
    "deployments/a/web/nephio-deployment.yaml",
    "topologies/main/nephio-deployment.yaml",
    "clusters/a/web/app.yaml",
    "schedule.yaml",
];

pub fn conflict_markers(input: &[u8]) {
    sides_come_back(input);
    let Some(sides) = split(input) else { return };
    assert!(split(&sides.ours).is_none() && split(&sides.theirs).is_none(), "a conflict is left");

    for file in FILES {
        let [ours, theirs] = [&sides.ours, &sides.theirs].map(|side| resources_of(file, side));
        let mut resources = resources_of("fleet.yaml", FLEET).expect("it is a resource");
        resources.extend(ours.iter().flatten().cloned());
        let conflict = Conflict { file: file.into(), line: sides.line, ours, theirs };
        if store::merges::settle(&mut resources, &[conflict], &|_| false, &mut Report::default()).is_ok() {
            _ = store::read(&resources, &mut Report::default());
        }
        resources.iter().for_each(|resource| _ = resource.root());
    }
}

/// The input's paragraphs are the parts of a conflict.
fn sides_come_back(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let has_marker = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|marker| text.contains(marker));
    let [before, ours, base, theirs, after] = text.splitn(5, "\n\n").collect::<Vec<_>>()[..] else { return };
    if has_marker {
        return;
    }
    let conflict =
        format!("{before}\n<<<<<<< a\n{ours}\n||||||| b\n{base}\n=======\n{theirs}\n>>>>>>> c\n{after}");
    let sides = split(conflict.as_bytes()).expect("it is a conflict");
    assert_eq!(sides.ours, format!("{before}\n{ours}\n{after}").as_bytes());
    assert_eq!(sides.theirs, format!("{before}\n{theirs}\n{after}").as_bytes());
    assert_eq!(sides.line, before.split('\n').count() + 1);
}

fn resources_of(file: &str, bytes: &[u8]) -> Option<Vec<Resource>> {
    let mut report = Report::default();
    let (_, resources) =
        Manifests::take_apart(Stream::parse(bytes.into()).ok()?, Some(&Arc::from(file)), &mut report);
    (!report.has_errors()).then_some(resources)
}
