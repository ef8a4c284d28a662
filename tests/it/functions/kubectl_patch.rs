//! `Override` and `ByKey` against `kubectl patch --local`, on seeded random resources.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::support::{Scratch, data, has_tools};

/// kubectl applies one patch to many targets in one call.
const PATCHES: u64 = 15;
const TARGETS: usize = 12;

struct Generator {
    random: Rng,
    is_patch: bool,
}

impl Generator {
    fn word(&mut self) -> Value {
        self.random.choice(["a", "b", "1", "true", "x y"]).unwrap().into()
    }

    /// Some of these fields. A patch deletes a few.
    fn some_of<const N: usize>(&mut self, fields: [(&str, Value); N]) -> Value {
        let mut kept = Map::new();
        for (key, value) in fields {
            match self.random.u8(..12) {
                0 if self.is_patch => kept.insert(key.into(), Value::Null),
                0..4 => None,
                _ => kept.insert(key.into(), value),
            };
        }
        kept.into()
    }

    fn tree(&mut self, depth: u8) -> Value {
        match self.random.u8(..6) {
            _ if depth == 0 => self.word(),
            0 => self.random.u8(..).into(),
            1 => json!([self.word(), {"name": self.word()}]),
            _ => {
                let fields = ["p", "q", "r"].map(|key| (key, self.tree(depth - 1)));
                self.some_of(fields)
            }
        }
    }

    /// Items with distinct keys, in any order. A patch deletes a few.
    fn list(&mut self, key: &str, item: fn(&mut Self) -> Value) -> Value {
        let mut numbers = [1, 2, 3, 4, 5];
        self.random.shuffle(&mut numbers);
        let count = self.random.usize(1..=numbers.len());
        let keyed = |number: &u8| {
            let deletes = self.is_patch && self.random.u8(..6) == 0;
            let mut item = if deletes { json!({"$patch": "delete"}) } else { item(self) };
            item[key] = if key.ends_with("ort") { json!(number) } else { json!(format!("n{number}")) };
            item
        };
        numbers[..count].iter().map(keyed).collect()
    }

    fn container(&mut self) -> Value {
        let fields = [
            ("image", self.word()),
            ("args", json!([self.word(), self.word()])),
            ("env", self.list("name", |g| json!({"value": g.word()}))),
            ("ports", self.list("containerPort", |g| json!({"name": g.word()}))),
            ("volumeMounts", self.list("mountPath", |g| json!({"name": g.word()}))),
        ];
        self.some_of(fields)
    }

    fn pod_spec(&mut self) -> Value {
        let nodes = [("p", self.word()), ("q", self.word())];
        let fields = [
            ("containers", self.list("name", Self::container)),
            ("volumes", self.list("name", |g| json!({"hostPath": {"path": g.word()}}))),
            ("tolerations", json!([{"key": self.word()}])),
            ("nodeSelector", self.some_of(nodes)),
        ];
        self.some_of(fields)
    }

    fn service_spec(&mut self) -> Value {
        json!({"ports": self.list("port", |g| json!({"name": g.word()})), "externalIPs": [self.word()]})
    }
}

/// kubectl copies a new list item as it is, with the patch's nulls and directives in it.
fn without_leftovers(value: Value) -> Value {
    match value {
        Value::Array(items) => {
            items.into_iter().filter(|item| item.get("$patch").is_none()).map(without_leftovers).collect()
        }
        Value::Object(entries) => {
            let kept = entries.into_iter().filter(|(_, value)| !value.is_null());
            kept.map(|(key, value)| (key, without_leftovers(value))).collect()
        }
        scalar => scalar,
    }
}

fn compare(kind: &str, patch_type: &str, lists: &str, spec: fn(&mut Generator) -> Value) {
    if !has_tools(&["kubectl"]) {
        return;
    }
    let resource = |number: usize, spec: &Value| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": format!("r{number}")}, "spec": spec});
    let stream = |resources: &[Value]| {
        resources
            .iter()
            .map(|resource| format!("---\n{}", serde_yaml::to_string(resource).unwrap()))
            .collect::<String>()
    };
    let scratch = Scratch::new();
    for seed in 0..PATCHES {
        let mut generator = Generator { random: Rng::with_seed(seed), is_patch: false };
        let targets: Vec<_> = (0..TARGETS).map(|number| resource(number, &spec(&mut generator))).collect();
        generator.is_patch = true;
        let patch = spec(&mut generator);
        let mut sources: Vec<_> = (0..TARGETS).map(|number| resource(number, &patch)).collect();
        for source in &mut sources {
            source["metadata"]["annotations"] =
                json!({"nephio.org/merge": "Override", "fn.kweave.dev/merge-lists": lists});
        }

        scratch
            .write("targets.yaml", stream(&targets))
            .write("patch.json", json!({"spec": patch}).to_string());
        let kubectl = format!(
            "kubectl patch --local -f targets.yaml --patch-file patch.json --type {patch_type} -o json"
        );
        let printed = scratch.run(&kubectl).success();
        let wanted: Vec<Value> =
            serde_json::Deserializer::from_str(&printed).into_iter().map(Result::unwrap).collect();
        let wanted: Vec<_> =
            if lists == "ByKey" { wanted.into_iter().map(without_leftovers).collect() } else { wanted };
        let output = scratch.pipe("kweave-merge", stream(&targets) + &stream(&sources)).success();
        let merged = data(&output);
        assert_eq!((merged.len(), wanted.len()), (TARGETS, TARGETS));
        for ((target, merged), wanted) in targets.iter().zip(&merged).zip(&wanted) {
            assert!(
                merged == wanted,
                "seed {seed}\ntarget  {target}\npatch   {patch}\nkweave  {merged}\nkubectl {wanted}"
            );
        }
        let again = scratch.pipe("kweave-merge", output.clone() + &stream(&sources)).success();
        assert_eq!(again, output, "seed {seed}, merged again");
    }
}

#[test]
fn override_is_json_merge_patch() {
    compare("Pod", "merge", "Replace", |generator| json!({"tree": generator.tree(4)}));
}

#[test]
fn by_key_merges_a_pod_as_kubectl_does() {
    compare("Pod", "strategic", "ByKey", Generator::pod_spec);
}

#[test]
fn by_key_merges_a_service_as_kubectl_does() {
    compare("Service", "strategic", "ByKey", Generator::service_spec);
}
