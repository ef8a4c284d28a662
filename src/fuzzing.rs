//! What the targets in `fuzz/` check. Each function panics if a law is broken for its input.
//! The inputs that once broke one are in `testdata/fuzz`, and run as tests.

use kweave_images::{Images, Reference};
use kweave_labels::Labels;
use sdk::select::Selector;
use sdk::{BuiltIn, Config, Host, Manifests, Report, Resource};
use serde_json::json;
use yaml::laws::{self, Choices};
use yaml::{Digest, Document, Stream};

/// A generator that the input seeds, so that a failure repeats.
struct Seeded(Digest);

impl Choices for Seeded {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = Digest::of_all([self.0]);
        usize::from_str_radix(&self.0.short(7), 16).unwrap_or(0) % bound
    }
}

/// Parse, edit, parse again, compare. The scanner is also held against the parser crate.
pub fn editor(input: &[u8]) {
    let mut choices = Seeded(Digest::of_bytes(input));
    let documents = laws::round_trips(input);
    for document in documents.iter().filter(|document| laws::is_ordinary(document.root())) {
        let detached = document.detached().expect("a document can be copied");
        assert_eq!(detached.root().to_json(), document.root().to_json(), "{:?}", detached.text());
        laws::comments_leave_data_alone(document, &mut choices);
        if let Some((edited, data)) = laws::edit_matches_model(document, document.root(), &mut choices) {
            let followed = document.with_data_of(edited.root()).expect("a document can take any data");
            assert_eq!(followed.root().to_json(), data, "{:?} became {:?}", document.text(), followed.text());
        }
    }
}

/// What a function makes of `manifest`, unless it refuses. A second run must change nothing.
fn settles(function: BuiltIn, kind: &str, spec: serde_json::Value, manifest: &str) -> Option<String> {
    let config = json!({"apiVersion": sdk::API_VERSION, "kind": kind, "spec": spec});
    let config = Config::of([Resource::new(Document::new(&config.into()).ok()?).ok()?]).ok()?;
    let run = |text: &str| {
        let mut report = Report::default();
        let (_, mut resources) = Manifests::take_apart(Stream::parse(text.into()).ok()?, None, &mut report);
        function.call(&config, &mut resources, &Host::default(), &mut report);
        let edited = resources.first().filter(|_| !report.has_errors())?;
        edited.root();
        Some(edited.document().text().to_owned())
    };
    let once = run(manifest)?;
    assert_eq!(run(&once).as_ref(), Some(&once), "a second run changes it");
    Some(once)
}

/// The lines are: an image; a registry move; then rules, each a name, a new name and a new tag.
pub fn image_reference(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let lines: Vec<_> = text.split('\n').collect();
    let Some(reference) = Reference::parse(lines[0]) else { return };
    assert_eq!(reference.to_string(), lines[0]);

    let [_, from, to, rules @ ..] = &lines[..] else { return };
    let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let rule = |[name, new_name, new_tag]: &[&str; 3]| json!({"name": name, "newName": given(new_name), "newTag": given(new_tag)});
    let spec = json!({
        "images": rules.as_chunks().0.iter().map(rule).collect::<Vec<_>>(),
        "registries": Vec::from_iter(given(from).map(|from| json!({"from": from, "to": to}))),
    });
    let containers = json!([{"image": lines[0]}, {"image": {"repository": lines[0]}}]);
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": containers}});
    settles(BuiltIn::of::<Images>(), "Images", spec, &pod.to_string());
}

/// The first line is a path that is allowed, and the second one that is denied.
pub fn field_path(input: &[u8]) {
    const WORKLOAD: &str = "\
apiVersion: example.com/v1
kind: Queue
metadata: {name: mail, labels: &labels {app: web}}
spec:
  worker.image: web
  template: {metadata: {labels: *labels}}
  steps:
  - {name: first, image: web, replicas: 2, env: [{name: IMAGE, value: web}]}
  - {name: second, args: [--image=web, web], metadata: {}}
";
    let Ok(text) = str::from_utf8(input) else { return };
    let (allowed, denied) = text.split_once('\n').unwrap_or((text, ".none"));
    let filter = |path| json!([{"groupKind": "*", "image": [path], "labels": [path]}]);
    let selector = json!({"allow": filter(allowed), "deny": filter(denied)});
    // A filter may test the very values that an edit changes, so only plain paths must settle.
    let manifest = if text.contains('$') { WORKLOAD.replace("web", "Web") } else { WORKLOAD.into() };
    let images = json!({"images": [{"name": "web", "newTag": "2"}], "resourceSelector": selector});
    settles(BuiltIn::of::<Images>(), "Images", images, &manifest);
    let labels = if text.contains('$') { json!({}) } else { json!({"team": "shop"}) };
    settles(
        BuiltIn::of::<Labels>(),
        "Labels",
        json!({"labels": labels, "resourceSelector": selector}),
        &manifest,
    );
}

/// A selector means the same once it is printed and read again.
pub fn selector(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let Ok(selector) = Selector::parse(text) else { return };
    assert_eq!(Selector::parse(&selector.to_string()).as_ref(), Ok(&selector));
    selector.matches(|_| Some(text));
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_kept_inputs_break_no_law() {
        type Target = (&'static str, fn(&[u8]));
        let targets: [Target; 4] = [
            ("editor", super::editor),
            ("image_reference", super::image_reference),
            ("field_path", super::field_path),
            ("selector", super::selector),
        ];
        for (name, target) in targets {
            let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/fuzz").join(name);
            for file in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                println!("{}", file.display());
                target(&std::fs::read(file).unwrap());
            }
        }
    }
}
