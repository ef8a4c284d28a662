//! Small changes to a valid resource, of which some make it invalid.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

pub struct Mutant {
    pub resource: Value,
    pub description: String,
}

pub struct Mutator<'a> {
    /// Each place in a sample that may be changed, as a JSON pointer.
    places: Vec<(&'a Value, String)>,
    /// By a field's name: the values that it has anywhere.
    values: BTreeMap<&'a str, Vec<&'a Value>>,
}

impl<'a> Mutator<'a> {
    pub fn of(samples: &'a [Value]) -> Self {
        let mut mutator = Self { places: Vec::new(), values: BTreeMap::new() };
        for sample in samples {
            mutator.collect(sample, sample, "");
        }
        // These choose the URL, so the server would not get to look at the resource.
        mutator.places.retain(|(_, pointer)| !["/apiVersion", "/kind"].contains(&pointer.as_str()));
        mutator
    }

    fn collect(&mut self, sample: &'a Value, value: &'a Value, pointer: &str) {
        let mut children = Vec::new();
        for (key, child) in value.as_object().into_iter().flatten() {
            self.values.entry(key).or_default().push(child);
            children.push((key.replace('~', "~0").replace('/', "~1"), child));
        }
        children.extend(
            value.as_array().into_iter().flatten().zip(0..).map(|(item, index)| (format!("{index}"), item)),
        );
        for (step, child) in children {
            self.places.push((sample, format!("{pointer}/{step}")));
            self.collect(sample, child, &format!("{pointer}/{step}"));
        }
    }

    pub fn mutant(&self, random: &mut Rng) -> Mutant {
        let (sample, pointer) = &self.places[random.usize(..self.places.len())];
        let (above, step) = pointer.rsplit_once('/').unwrap();
        let key = step.replace("~1", "/").replace("~0", "~");
        let (mut resource, old) = ((*sample).clone(), sample.pointer(pointer).unwrap());
        let change = match (random.usize(..10), resource.pointer_mut(above).unwrap()) {
            (0, Value::Object(fields)) => {
                fields.remove(&key);
                "removed".into()
            }
            (0, Value::Array(items)) => {
                items.remove(key.parse().unwrap());
                "removed".into()
            }
            (1, Value::Object(fields)) => {
                let misspelt =
                    [format!("{key}s"), key.to_uppercase(), format!("{key} x")][random.usize(..3)].clone();
                fields.remove(&key);
                fields.insert(misspelt.clone(), old.clone());
                format!("renamed to {misspelt}")
            }
            (1 | 2, Value::Array(items)) => {
                items.push(old.clone());
                "repeated".into()
            }
            (way, _) => {
                let new = match (way, self.values.get(key.as_str())) {
                    (2 | 3, Some(others)) => others[random.usize(..others.len())].clone(),
                    (4, _) => any_value(random),
                    _ => value_like(old, random),
                };
                let change = format!("set to {:.80}", new.to_string());
                *resource.pointer_mut(pointer).unwrap() = new;
                change
            }
        };
        Mutant {
            resource,
            description: format!("{} {} {pointer} {change}", sample["kind"], sample["metadata"]["name"]),
        }
    }
}

fn any_value(random: &mut Rng) -> Value {
    let values = [
        json!(null),
        json!("text"),
        json!("1"),
        json!(1),
        json!(1.5),
        json!(true),
        json!(["a"]),
        json!({"a": "b"}),
    ];
    random.choice(values).unwrap()
}

fn value_like(old: &Value, random: &mut Rng) -> Value {
    const TEXTS: [&str; 16] = [
        "",
        "other",
        "UPPER",
        "two words",
        "-dash",
        "under_score",
        "dotted.name",
        "a/b",
        "/root",
        "../up",
        "9",
        "-1",
        "150%",
        "1Gb",
        "300.0.0.1",
        "*",
    ];
    const NUMBERS: [i64; 9] = [-1, 0, 1, 2, 101, 4000, 70_000, 2_000_000_000, 5_000_000_000];
    match old {
        Value::String(text) => match random.usize(..8) {
            0 => text.to_lowercase().into(),
            1 => "x".repeat(random.choice([20, 60, 64, 254]).unwrap()).into(),
            _ => random.choice(TEXTS).into(),
        },
        Value::Number(_) => random.choice(NUMBERS).into(),
        Value::Bool(value) => (!value).into(),
        Value::Array(_) => random.choice([json!([]), json!([null])]).into(),
        _ => json!({}),
    }
}
