//! Reading an object's fields by JSON pointer, such as `/spec/replicas`. A missing field is empty.

use serde_json::Value as Json;

pub trait Fields {
    fn at(&self, pointer: &str) -> &Json;

    fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }

    fn number(&self, pointer: &str) -> Option<i64> {
        self.at(pointer).as_i64()
    }

    fn items(&self, pointer: &str) -> &[Json] {
        self.at(pointer).as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self, pointer: &str) -> impl Iterator<Item = (&String, &Json)> {
        self.at(pointer).as_object().into_iter().flatten()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.at("/metadata/labels")[key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.at("/metadata/annotations")[key].as_str()
    }

    /// The object's API group and kind.
    fn group_kind(&self) -> (&str, &str) {
        (sdk::path::directory(self.text("/apiVersion")), self.text("/kind"))
    }

    /// The owner that manages the object, as a ReplicaSet does its pods.
    fn controller(&self) -> Option<&Json> {
        self.items("/metadata/ownerReferences").iter().find(|owner| owner["controller"] == true)
    }
}

impl Fields for Json {
    fn at(&self, pointer: &str) -> &Json {
        pointer.split('/').skip(1).fold(self, |value, key| &value[key])
    }
}
