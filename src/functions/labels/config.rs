//! The config of `kweave-labels`, and Kubernetes' rules for labels.

use std::fmt;

use serde::{Deserialize, Deserializer, de};

use crate::function::Config;
use crate::functions::{CATALOG_GROUP, SKAFFOLD, check_no_flag_is_misspelt, skaffold_selector};
use crate::krm::{Context, Result};
use crate::select::ResourceSelector;
use crate::yaml::{self, Step};

/// Adds labels and a run ID.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct LabelsSpec {
    #[cfg_attr(test, schemars(with = "std::collections::BTreeMap<String, String>"))]
    pub labels: OrderedLabels,
    /// Any value, or `auto` for a digest of the labelled resources.
    pub run_id: Option<String>,
    /// The run ID's key; `skaffold.dev/run-id` by default.
    pub run_id_label: Option<String>,
    /// Whether an existing value is replaced. The run ID always is.
    pub overwrite: bool,
    /// Also labels the top-level metadata of every kind that is not selected.
    pub all_kinds: bool,
    pub resource_selector: ResourceSelector,
    /// Turns warnings into errors.
    pub strict: bool,
}

impl Default for LabelsSpec {
    fn default() -> Self {
        Self {
            labels: OrderedLabels::default(),
            run_id: None,
            run_id_label: None,
            overwrite: true,
            all_kinds: false,
            resource_selector: ResourceSelector::default(),
            strict: false,
        }
    }
}

/// Keys and values in the config's order.
#[derive(Debug, Default)]
pub struct OrderedLabels(pub Vec<(String, String)>);

impl<'de> Deserialize<'de> for OrderedLabels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct Entries;
        impl<'de> de::Visitor<'de> for Entries {
            type Value = OrderedLabels;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a mapping")
            }

            fn visit_map<A: de::MapAccess<'de>>(
                self,
                mut entries: A,
            ) -> std::result::Result<OrderedLabels, A::Error> {
                std::iter::from_fn(|| entries.next_entry().transpose())
                    .collect::<std::result::Result<_, _>>()
                    .map(OrderedLabels)
            }
        }
        deserializer.deserialize_map(Entries)
    }
}

impl LabelsSpec {
    pub fn read(config: &Config) -> Result<Self> {
        let mut spec: Self = config.spec("Labels", &[SKAFFOLD, (CATALOG_GROUP, "SetLabels")])?;
        spec.resource_selector.extend(skaffold_selector(config)?);
        for set_labels in config.foreign(CATALOG_GROUP, "SetLabels") {
            set_labels.check_fields(&["apiVersion", "kind", "metadata", "labels", "options"])?;
            let selector_option = set_labels.root().at(&["options", "setSelectorLabels"]).on(set_labels)?;
            if selector_option.map(yaml::deserialize).transpose().on(set_labels)? == Some(true) {
                return Err(
                    set_labels.error("a selector is never written; set options.setSelectorLabels to false")
                );
            }
            let labels = set_labels
                .root()
                .get("labels")
                .on(set_labels)?
                .map(yaml::deserialize::<OrderedLabels>)
                .transpose();
            spec.labels.0.extend(
                labels
                    .map_err(|error| error.under(Step::Key("labels")))
                    .on(set_labels)?
                    .unwrap_or_default()
                    .0,
            );
            spec.all_kinds = true;
        }
        let mut pairs = config.pairs();
        pairs.flag("strict", &mut spec.strict)?;
        pairs.flag("overwrite", &mut spec.overwrite)?;
        pairs.flag("allKinds", &mut spec.all_kinds)?;
        pairs.text("runId", &mut spec.run_id);
        pairs.text("runIdLabel", &mut spec.run_id_label);
        let labels = pairs.into_data(is_key)?;
        check_no_flag_is_misspelt(&labels, &["strict", "overwrite", "allKinds"])?;
        spec.labels.0.extend(labels);
        Ok(spec)
    }
}

fn is_value(text: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.is_empty()
        || (text.len() <= 63
            && text.starts_with(is_alphanumeric)
            && text.ends_with(is_alphanumeric)
            && text.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c)))
}

/// A name of at most 63 lower-case letters, digits and inner dashes, such as a namespace has.
pub fn is_dns_label(text: &str) -> bool {
    !text.is_empty() && is_value(text) && !text.contains(|c: char| c.is_ascii_uppercase() || "_.".contains(c))
}

pub fn is_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    !name.is_empty()
        && is_value(name)
        && prefix.is_none_or(|prefix| prefix.len() <= 253 && prefix.split('.').all(is_dns_label))
}

/// Why Kubernetes would refuse this label, if it would.
pub fn fault_of(key: &str, value: &str) -> Option<String> {
    let rule = "at most 63 letters, digits, -, _ and ., with a letter or digit at each end";
    match (is_key(key), is_value(value)) {
        (false, _) => Some(format!(
            "{key:?} is no valid label key; use {rule}, perhaps after a lower-case domain and /"
        )),
        (_, false) => Some(format!("{value:?} is no valid value for the label {key}; use {rule}")),
        _ => None,
    }
}
