//! The shipped fields that have another value on a cluster.
//!
//! A cluster holds more than it was given, so only what was shipped is compared. `spelling` knows how a
//! server rewrites values, `ownership` what its managed fields tell, and `autoscaling` who may set `replicas`.

mod autoscaling;
mod ownership;
mod spelling;
#[cfg(test)]
mod tests;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sdk::Resource;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use yaml::{FieldPath, Step};

pub use self::autoscaling::is_autoscaled;
use self::ownership::List;
use self::spelling::Field;
pub use self::spelling::bytes_of;
use crate::json::Fields;
use crate::secrecy::{self, ObjectSecrets};

pub const REPLICAS: &str = "spec.replicas";

/// The parts of `metadata` that an apply sets. A file that was exported from a cluster has others too.
const APPLIED_METADATA: [&str; 4] = ["labels", "annotations", "finalizers", "ownerReferences"];
/// Annotations that kubectl, kustomize or a controller writes or removes, whatever a file says.
const FOREIGN_ANNOTATIONS: [&str; 5] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "config.kubernetes.io/origin",
    "alpha.config.kubernetes.io/transformations",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// Its path in the shipped object, such as `spec.containers[0].image`.
    pub field: String,
    /// Each is a placeholder if either is secret.
    pub shipped: Json,
    /// Null if the cluster lacks the field.
    pub live: Json,
}

pub fn differences(shipped: &Resource, live: &Json) -> Vec<Difference> {
    let wanted = as_stored(shipped);
    let comparison = Comparison {
        live,
        is_built_in: shipped.identity().is_built_in(),
        is_encrypted: shipped.is_encrypted(),
    };
    let mut mismatches = Vec::new();
    comparison.compare(&wanted, live, &mut Vec::new(), &mut mismatches);
    if mismatches.is_empty() {
        return Vec::new();
    }
    let secrets = ObjectSecrets::of(shipped, live);
    let difference = |Mismatch { path, shipped, live }| {
        let [shipped, live] = secrets.veil(&path, [shipped, live]);
        Difference { field: FieldPath(&path).to_string(), shipped, live }
    };
    mismatches.into_iter().map(difference).collect()
}

/// The fields that an apply of this object sets, where the server keeps them.
fn as_stored(object: &Resource) -> Json {
    let Json::Object(mut fields) = object.root().to_json() else { return Json::Null };
    fields.retain(|key, _| match key.as_str() {
        "apiVersion" | "kind" | "status" => false,
        "sops" => !object.is_encrypted(),
        _ => true,
    });
    if let Some(Json::Object(metadata)) = fields.get_mut("metadata") {
        metadata.retain(|key, _| APPLIED_METADATA.contains(&key.as_str()));
        if let Some(Json::Object(annotations)) = metadata.get_mut("annotations") {
            annotations.retain(|key, _| {
                !FOREIGN_ANNOTATIONS.contains(&key.as_str()) && !sdk::annotations::is_orchestrators(key)
            });
        }
    }
    if object.is("", "Secret") {
        encode_string_data(&mut fields);
    }
    if object.is("rbac.authorization.k8s.io", "ClusterRole")
        && fields.get("aggregationRule").is_some_and(Json::is_object)
    {
        fields.remove("rules");
    }
    fields.into()
}

/// A server moves a Secret's `stringData` into its `data`, over any key that is there.
fn encode_string_data(secret: &mut Map<String, Json>) {
    let Some(Json::Object(texts)) = secret.remove("stringData") else { return };
    let mut data = secret.get("data").and_then(Json::as_object).cloned().unwrap_or_default();
    for (key, value) in texts {
        let encoded = match value.as_str() {
            Some(text) if !secrecy::is_ciphertext(text) => BASE64_STANDARD.encode(text).into(),
            _ => value,
        };
        data.insert(key, encoded);
    }
    secret.insert("data".into(), data.into());
}

struct Mismatch<'a> {
    path: Vec<Step<'a>>,
    shipped: &'a Json,
    live: &'a Json,
}

struct Comparison<'a> {
    /// The whole object.
    live: &'a Json,
    is_built_in: bool,
    is_encrypted: bool,
}

impl<'a> Comparison<'a> {
    fn compare(
        &self,
        shipped: &'a Json,
        live: &'a Json,
        path: &mut Vec<Step<'a>>,
        found: &mut Vec<Mismatch<'a>>,
    ) {
        let field = Field { path, kind: self.live.text("/kind"), is_built_in: self.is_built_in };
        let is_same = match (shipped, live) {
            (Json::Null, _) => true,
            // Without the key, all that can be known is that there is a value.
            (Json::String(text), _) if self.is_encrypted && secrecy::is_ciphertext(text) => !live.is_null(),
            (Json::Object(entries), Json::Object(_) | Json::Null) if entries.is_empty() => {
                field.is_as_empty_mapping(live)
            }
            (Json::Object(entries), Json::Object(_) | Json::Null) => {
                for (key, value) in entries {
                    path.push(Step::Key(key));
                    self.compare(value, &live[key], path, found);
                    path.pop();
                }
                true
            }
            (Json::Array(items), Json::Null) => items.is_empty(),
            (Json::Array(items), Json::Array(others)) => self.compare_lists(items, others, path, found),
            _ => field.is_same_scalar(shipped, live),
        };
        if !is_same {
            found.push(Mismatch { path: path.clone(), shipped, live });
        }
    }

    /// False if the lists differ as a whole. The differences of their items go to `found`.
    fn compare_lists(
        &self,
        shipped: &'a [Json],
        live: &'a [Json],
        path: &mut Vec<Step<'a>>,
        found: &mut Vec<Mismatch<'a>>,
    ) -> bool {
        let mut in_order = Vec::new();
        if shipped.len() == live.len() {
            for (index, (item, other)) in shipped.iter().zip(live).enumerate() {
                in_order.extend(self.compare_item(index, item, other, path));
            }
            if in_order.is_empty() {
                return true;
            }
        }
        let keys = match ownership::list_at(self.live, path) {
            List::Keyed(keys) => keys,
            List::Unowned if shipped.is_empty() => return true,
            _ if spelling::server_adds_to(self.live.text("/kind"), path) => Vec::new(),
            List::Atomic | List::Unowned => {
                found.extend(in_order);
                return shipped.len() == live.len();
            }
        };
        // Others may add items to such a list, as a webhook adds a sidecar, and in any place.
        for (index, item) in shipped.iter().enumerate() {
            let may_be_it =
                |other: &&Json| keys.iter().all(|key| item[key].is_null() || item[key] == other[key]);
            let candidates = live.iter().filter(|other| self.is_encrypted || may_be_it(other));
            let nearest =
                candidates.map(|other| self.compare_item(index, item, other, path)).min_by_key(Vec::len);
            match nearest {
                Some(mismatches) if mismatches.is_empty() || !keys.is_empty() => found.extend(mismatches),
                _ => {
                    let path = [path.as_slice(), &[Step::Index(index)]].concat();
                    found.push(Mismatch { path, shipped: item, live: &Json::Null });
                }
            }
        }
        true
    }

    fn compare_item(
        &self,
        index: usize,
        item: &'a Json,
        other: &'a Json,
        path: &mut Vec<Step<'a>>,
    ) -> Vec<Mismatch<'a>> {
        let mut found = Vec::new();
        path.push(Step::Index(index));
        self.compare(item, other, path, &mut found);
        path.pop();
        found
    }
}
