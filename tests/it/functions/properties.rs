//! Images and labels against the same edit on a plain value, and input that is cut off.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::{CALLS, MANIFESTS};
use crate::support::{Scratch, data};

/// Any nesting of the keys that the functions look for.
fn fields(random: &mut Rng, depth: u8) -> Value {
    let mut mapping = Map::new();
    for _ in 0..random.u8(..5) {
        let (key, value) = match random.u8(..if depth == 0 { 3 } else { 6 }) {
            0 => ("image", json!(random.choice(["web", "web:1", "web:2", "webs:1", "a/web", "$(IMAGE)"]))),
            1 => ("note", json!(random.choice(["web:1", "two\nlines\n", "# no comment", ""]))),
            2 => {
                let labels = [json!(null), json!({}), json!({"app": "a"}), json!({"team": "old", "z": "1"})];
                ("metadata", if random.bool() { json!({"labels": random.choice(labels)}) } else { json!({}) })
            }
            3 => ("list", (0..random.u8(..3)).map(|_| fields(random, depth - 1)).collect()),
            _ => (random.choice(["a", "b"]).unwrap(), fields(random, depth - 1)),
        };
        mapping.insert(key.into(), value);
    }
    mapping.into()
}

fn edit_everywhere(value: &mut Value, edit: fn(&str, &mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| edit_everywhere(item, edit)),
        Value::Object(entries) => entries.iter_mut().for_each(|(key, value)| {
            edit(key, value);
            edit_everywhere(value, edit);
        }),
        _ => {}
    }
}

fn agrees(command: &str, edit: fn(&str, &mut Value)) {
    let mut random = Rng::with_seed(1);
    let mut resources: Vec<_> = (0..600)
        .map(|_| json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": fields(&mut random, 3)}))
        .collect();
    let write = |resource: &Value| match random.u8(..3) {
        0 => format!("--- # flow\n{resource}\n"),
        1 => format!("--- # flow, on many lines\n{resource:#}\n"),
        _ => format!("--- # block\n{}", serde_yaml::to_string(resource).unwrap()),
    };
    let input: String = resources.iter().map(write).collect();
    let scratch = Scratch::new();
    let output = scratch.pipe(command, &input).success();
    assert_ne!(output, input);
    assert_eq!(output.matches('#').count(), input.matches('#').count());
    let edited = data(&output);
    assert_eq!(edited.len(), resources.len());
    for (wanted, edited) in resources.iter_mut().zip(&edited) {
        edit_everywhere(wanted, edit);
        assert_eq!(edited, wanted);
    }
    assert_eq!(scratch.pipe(command, &output).success(), output);
}

#[test]
fn images_agree_with_a_plain_edit() {
    agrees("kweave-images web=example.com/web:2", |key, value| {
        if key == "image" && value.as_str().unwrap().split(':').next() == Some("web") {
            *value = "example.com/web:2".into();
        }
    });
}

#[test]
fn labels_agree_with_a_plain_edit() {
    agrees("kweave-labels team=shop version=1.10", |key, value| {
        if key == "metadata" {
            value["labels"]["team"] = "shop".into();
            value["labels"]["version"] = "1.10".into();
        }
    });
}

/// kpt deletes every file if a function succeeds and prints nothing.
#[test]
fn input_that_is_cut_off_never_succeeds_with_nothing() {
    let list =
        json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": data(MANIFESTS)});
    let scratch = Scratch::new();
    for input in [MANIFESTS.into(), serde_yaml::to_string(&list).unwrap(), list.to_string()] {
        for end in 1..input.len() {
            for call in CALLS {
                let outcome = scratch.pipe(&format!("exec {call}"), &input.as_bytes()[..end]);
                let is_sound =
                    outcome.code == Some(1) || (outcome.code == Some(0) && !outcome.stdout.is_empty());
                assert!(is_sound, "{call}, {end} bytes of {input}: {:?} {}", outcome.code, outcome.stderr);
            }
        }
    }
}
