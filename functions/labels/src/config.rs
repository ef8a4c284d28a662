//! The config of `kweave-labels`, and the other tools' forms that it also reads.

use sdk::select::{ResourceSelector, skaffold};
use sdk::string_map::OrderedPairs;
use sdk::{CATALOG_GROUP, Config, Context, Report, Resource, Result, names};
use serde::Deserialize;

/// Adds and removes labels, and adds a run ID.
#[derive(Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct LabelsSpec {
    pub labels: OrderedPairs,
    /// The keys of labels to remove.
    pub remove: Vec<String>,
    /// Any value, or `auto` for a digest of the labelled resources.
    pub run_id: Option<String>,
    /// The run ID's key; `skaffold.dev/run-id` by default.
    pub run_id_label: Option<String>,
    /// Whether an existing value is replaced; true by default. The run ID always is.
    pub overwrite: Option<bool>,
    /// Also labels the top-level metadata of every kind that is not selected.
    pub all_kinds: bool,
    pub resource_selector: ResourceSelector,
    /// Turns warnings into errors.
    pub strict: bool,
    #[serde(skip)]
    pub arguments: Vec<(String, String)>,
}

impl LabelsSpec {
    pub fn read(config: &Config, report: &mut Report) -> Result<Self> {
        let mut spec: Self = config.spec::<crate::Labels, _>()?;
        spec.resource_selector.extend(skaffold::resource_selector(config, report)?);
        for set_labels in config.foreign(CATALOG_GROUP, "SetLabels") {
            spec.add_set_labels(set_labels)?;
        }
        let mut pairs = config.pairs();
        pairs.flag("strict", &mut spec.strict)?;
        pairs.flag("overwrite", spec.overwrite.get_or_insert(true))?;
        pairs.flag("allKinds", &mut spec.all_kinds)?;
        pairs.text("runId", &mut spec.run_id);
        pairs.text("runIdLabel", &mut spec.run_id_label);
        spec.arguments = pairs.into_data(|key| names::is_key(key.trim_end_matches('-')))?;
        Ok(spec)
    }

    fn add_set_labels(&mut self, config: &Resource) -> Result<()> {
        config.check_fields(&["apiVersion", "kind", "metadata", "labels", "options"])?;
        let selector_option = config.root().at(&["options", "setSelectorLabels"]).on(config)?;
        if selector_option.map(yaml::deserialize).transpose().on(config)? == Some(true) {
            return Err(config.error("a selector is never written; set options.setSelectorLabels to false"));
        }
        self.labels.0.extend(config.field::<OrderedPairs>("labels")?.unwrap_or_default().0);
        self.all_kinds = true;
        Ok(())
    }
}
