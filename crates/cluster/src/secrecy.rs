//! Keeps secrets out of differences, reasons and logs. `sdk::secrets` says what is one.

use sdk::Resource;
use sdk::secrets::{self, HIDDEN, Veiled};
use serde_json::Value as Json;
use yaml::{Document, Step, Value};

use crate::Verdict;
use crate::drift::bytes_of;
use crate::json::Fields;

/// As SOPS writes it.
pub fn is_ciphertext(text: &str) -> bool {
    text.starts_with("ENC[AES256_GCM,")
}

/// The secrets of one object, as it was shipped and as a cluster has it.
pub struct ObjectSecrets<'o> {
    shipped: &'o Resource,
    /// `None` if they could not be found, and so anything may be one.
    values: Option<Vec<Json>>,
}

impl<'o> ObjectSecrets<'o> {
    pub fn of(shipped: &'o Resource, live: &Json) -> Self {
        let values = Document::new(&Value::from(live.clone())).ok().map(|live| {
            let nodes = [shipped.document(), &live].into_iter().flat_map(Veiled::secret_nodes);
            nodes.map(yaml::Node::to_json).collect()
        });
        Self { shipped, values }
    }

    /// The two values of a field, or placeholders if either holds a secret.
    pub fn veil(&self, path: &[Step], values: [&Json; 2]) -> [Json; 2] {
        let is_secret = secrets::is_secret_field(self.shipped.document(), path)
            || values.iter().any(|value| self.is_in(value));
        values.map(|value| if is_secret && !value.is_null() { HIDDEN.into() } else { value.clone() })
    }

    fn is_in(&self, value: &Json) -> bool {
        match value {
            Json::Array(items) => items.iter().any(|item| self.is_in(item)),
            Json::Object(entries) => entries.values().any(|entry| self.is_in(entry)),
            Json::String(text) if is_ciphertext(text) => true,
            scalar => self.values.as_ref().is_none_or(|values| values.contains(scalar)),
        }
    }
}

/// Secret values, to be taken out of text that a cluster or a program wrote.
#[derive(Default)]
pub struct Scrubber(Vec<String>);

impl Scrubber {
    pub fn of<'r>(objects: impl IntoIterator<Item = &'r Resource>) -> Self {
        let mut scrubber = Self::default();
        for object in objects {
            if object.is("", "Secret") {
                scrubber.add_secret(&object.root().to_json());
            } else {
                scrubber.0.extend(secrets::values_of(object.document()));
            }
        }
        scrubber
    }

    /// Its values both as they are written and as a pod gets them.
    pub fn add_secret(&mut self, secret: &Json) {
        let written = secret.entries("/data").chain(secret.entries("/stringData"));
        self.0.extend(written.filter_map(|(_, value)| value.as_str()).map(Into::into));
        let decoded = secret.entries("/data").filter_map(|(_, value)| bytes_of(value));
        self.0.extend(decoded.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    }

    pub fn text(&self, text: &str) -> String {
        secrets::scrub(text, &self.0)
    }

    pub fn verdict(&self, verdict: &mut Verdict) {
        verdict.reason = self.text(&verdict.reason);
        for difference in &mut verdict.differences {
            self.value(&mut difference.shipped);
            self.value(&mut difference.live);
        }
    }

    fn value(&self, value: &mut Json) {
        match value {
            Json::String(text) => *text = self.text(text),
            Json::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Json::Object(entries) => entries.values_mut().for_each(|entry| self.value(entry)),
            _ => {}
        }
    }
}
