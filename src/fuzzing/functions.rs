//! Laws of the functions, and of the small languages that they parse.

use kweave_images::discovery::{Inventory, Role, Source};
use kweave_images::{Images, Reference};
use kweave_labels::Labels;
use kweave_replacements::Replacements;
use kweave_setters::{CATALOG, Setters, Values};
use sdk::select::Selector;
use sdk::{BuiltIn, Config, Host, Manifests, Report, Resource};
use serde_json::{Value, json};
use yaml::{Document, Stream};

/// What a function makes of a stream, unless it refuses. Whatever it makes can be read again.
fn run(function: BuiltIn, kind: &str, spec: &Value, stream: &str) -> Option<String> {
    let config = json!({"apiVersion": sdk::API_VERSION, "kind": kind, "spec": spec});
    let config = Config::of([Resource::new(Document::new(&config.into()).ok()?).ok()?]).ok()?;
    let mut report = Report::default();
    let (manifests, mut resources) =
        Manifests::take_apart(Stream::parse(stream.into()).ok()?, None, &mut report);
    function.call(&config, &mut resources, &Host::default(), &mut report);
    if report.has_errors() {
        return None;
    }
    let output = manifests.put_together(resources).ok()?.to_bytes();
    let text = String::from_utf8_lossy(&output).into_owned();
    assert!(Stream::parse(output).is_ok(), "{stream:?} became {text:?}");
    Some(text)
}

/// The same, where a second run must change nothing.
fn settles(function: BuiltIn, kind: &str, spec: Value, stream: &str) -> Option<String> {
    let once = run(function, kind, &spec, stream)?;
    assert_eq!(run(function, kind, &spec, &once).as_ref(), Some(&once), "a second run changes it");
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

/// The lines are: a path; a value; a delimiter; an index; then the resources. The path is read and written.
pub fn replacement_path(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let [path, value, delimiter, index, stream] = text.splitn(5, '\n').collect::<Vec<_>>()[..] else {
        return;
    };
    let function = BuiltIn::of::<Replacements>();
    let spec = |replacement: Value| json!({"replacements": [replacement]});
    for create in [false, true] {
        let options = match index.parse::<i64>() {
            Ok(index) => json!({"delimiter": delimiter, "index": index, "create": create}),
            Err(_) => json!({"create": create}),
        };
        let targets = json!([{"select": {"kind": "Target"}, "fieldPaths": [path], "options": options}]);
        let source = json!({"kind": "Source", "fieldPath": path, "options": options});
        run(function, "Replacements", &spec(json!({"source": source, "targets": targets})), stream);

        let writing = spec(json!({"sourceValue": value, "targets": targets}));
        let Some(once) = run(function, "Replacements", &writing, stream) else { continue };
        // A path may test the very value that it leads to, and then lead elsewhere or nowhere.
        if !path.contains('=') {
            let twice = run(function, "Replacements", &writing, &once);
            assert!(twice.is_none_or(|twice| twice == once), "a second run changes {once:?}");
        }
    }
}

/// The first line is `NAME=VALUE` pairs between semicolons, and the rest is resources with markers.
pub fn setter_pattern(input: &[u8]) {
    let Some((pairs, stream)) = str::from_utf8(input).ok().and_then(|text| text.split_once('\n')) else {
        return;
    };
    let pairs = pairs.split(';').filter_map(|pair| pair.split_once('='));
    let values: Values = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    settles(BuiltIn::of::<Setters>(), "Setters", json!({"setters": values}), stream);

    // The catalog's greedy splits need not settle.
    let Ok(stream) = Stream::parse(stream.into()) else { return };
    let (_, mut resources) = Manifests::take_apart(stream, None, &mut Report::default());
    Setters::new(values, &CATALOG).apply(resources.iter_mut().collect(), &mut Report::default());
    resources.iter().for_each(|resource| _ = resource.root());
}

/// Any text, as a script, an env file, a chart's template, and a string in resources that are searched.
pub fn text_references(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let sources = vec![
        Source::of_text("run.sh", text),
        Source::of_env(".env", text),
        Source::of_template("chart/templates/pod.yaml", "chart", text),
    ];
    let inventory = Inventory::new(sources);
    let lines = inventory.omissions().into_iter().map(|note| note.line);
    for line in lines.chain(inventory.uses().iter().map(|used| used.line)) {
        assert!((1..=text.lines().count()).contains(&line), "there is no line {line}");
        assert!(Source::may_matter("run.sh", text, &Role::Text), "the file would not be searched");
    }

    let container = json!({"image": "shop/web", "args": text.lines().collect::<Vec<_>>(), "env": [{"name": "A_IMAGE", "value": text}]});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [container]}});
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"run.sh": text, "values.yaml": text}});
    let spec = json!({
        "discover": true,
        "images": [{"name": "shop/web", "newTag": "2"}],
        "registries": [{"from": "quay.io", "to": "mirror.example/quay"}],
    });
    let [pod, map] = [pod, map].map(|data| Document::new(&data.into()).expect("any data can be written"));
    settles(BuiltIn::of::<Images>(), "Images", spec, &format!("{}---\n{}", pod.text(), map.text()));
}
