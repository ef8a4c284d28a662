//! `kweave-labels`: adds labels and a run ID to the selected labels mappings, and removes labels.

mod config;
mod selecting;
mod selectors;

use sdk::select::{self, Field, FieldRules, PathList, Selection, skaffold};
use sdk::string_map::{KeyEdit, KeyEdits};
use sdk::{
    API_VERSION, About, Config, Configure, Context, Finding, Function, Report, Resource, Resources, Result,
    about, names,
};
use yaml::{Change, Digest, Step};

use self::config::LabelsSpec;
use self::selectors::Selectors;

static FIELDS: FieldRules = FieldRules::in_metadata(PathList::Labels, &["metadata", "labels"]);
const DEFAULT_RUN_ID_LABEL: &str = "skaffold.dev/run-id";
const AUTO: &str = "auto";
const RUN_ID_DIGITS: usize = 16;

pub struct Labels {
    /// In the config's order.
    edits: Vec<KeyEdit>,
    run_id: Option<KeyEdit>,
    selection: Selection,
    is_strict: bool,
}

impl Configure for Labels {
    fn configure(config: &Config, report: &mut Report) -> Result<Self> {
        let spec = LabelsSpec::read(config, report)?;
        let key = spec.run_id_label.unwrap_or(DEFAULT_RUN_ID_LABEL.into());
        let function = Self {
            edits: KeyEdit::list(spec.labels, spec.remove, spec.arguments, spec.overwrite != Some(false)),
            run_id: spec.run_id.map(|value| KeyEdit { key, value: Some(value), overwrites: true }),
            selection: spec.resource_selector.select(&FIELDS, spec.all_kinds.then_some(".metadata.labels")),
            is_strict: spec.strict,
        };
        let edits = function.edits_with(function.run_id.clone());
        Finding::refuse_config(edits.iter().filter_map(|edit| function.fault_of(edit, config)))?;
        Ok(function)
    }

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, LabelsSpec>()
    }
}

impl Function for Labels {
    const ABOUT: About = about!(API_VERSION, "Labels")
        .manual(include_str!("../README.md"))
        .flags(&[skaffold::PROFILE])
        .other_configs(&[skaffold::KIND, (sdk::CATALOG_GROUP, "SetLabels")]);

    fn is_strict(&self) -> bool {
        self.is_strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        let mut edits = self.edits_with(self.run_id.clone());
        let selectors = Selectors::among(resources, &edits, report);
        if let Some(run_id) = self.run_id.clone().filter(|run_id| run_id.value.as_deref() == Some(AUTO)) {
            let value = Some(self.digest_of_result(resources, &edits, &selectors).short(RUN_ID_DIGITS));
            edits = self.edits_with(Some(KeyEdit { value, ..run_id }));
        }
        resources.edit(report, |resource, report| {
            let fields = self.selection.fields_of(resource);
            fields.edit(resource, |field| label(field, resource, &edits, &selectors, report))
        });
        Ok(())
    }
}

impl Labels {
    fn edits_with(&self, run_id: Option<KeyEdit>) -> KeyEdits {
        KeyEdits::new(self.edits.iter().cloned().chain(run_id).collect())
    }

    fn fault_of(&self, edit: &KeyEdit, config: &Config) -> Option<Finding> {
        let message = names::fault_of_label(&edit.key, edit.value.as_deref().unwrap_or_default())?;
        let is_run_id = self.run_id.as_ref().is_some_and(|run_id| run_id.key == edit.key);
        let field: &[_] = match edit.value {
            None => &[Step::Key("remove")],
            Some(_) if !is_run_id => &[Step::Key("labels"), Step::Key(&edit.key)],
            Some(_) if names::is_key(&edit.key) => &[Step::Key("runId")],
            Some(_) => &[Step::Key("runIdLabel")],
        };
        Some(config.error_at::<Self>(field, message))
    }

    /// Of the resources that have a selected field, as `edits` would leave them. With `auto` as the
    /// run ID's stand-in, those data are the same before and after a run.
    fn digest_of_result(&self, resources: &mut Resources, edits: &KeyEdits, selectors: &Selectors) -> Digest {
        Digest::of_all(resources.read(&mut Report::default(), |resource, report| {
            let (fields, mut is_selected) = (self.selection.fields_of(resource), false);
            let change = fields.change(resource.root(), |field| {
                is_selected = true;
                label(field, resource, edits, selectors, report)
            });
            Ok(match change.on(resource)? {
                Some(change) => Some(resource.digest_after(&change)),
                None => is_selected.then(|| resource.digest_in(yaml::DigestVersion::V1, |_| false)),
            })
        }))
    }
}

fn label<'a>(
    field: &Field,
    resource: &Resource,
    edits: &'a KeyEdits,
    selectors: &Selectors,
    report: &mut Report,
) -> yaml::Result<Option<Change<'a>>> {
    if select::is_selector(field.path) {
        let message = "a selector is never written; take this path out of the resourceSelector";
        report.add(field.warning(message.into(), resource));
        return Ok(None);
    }
    let guards = selectors.guarding(field, resource, edits)?;
    edits.change(field, resource, report, |edit, current| {
        guards.owner_that_needs(edit, current).map(|owner| match &edit.value {
            Some(value) => format!(
                "the label {} is not set to {value:?}, because the selector of {owner} depends on it; use another key",
                edit.key
            ),
            None => format!("the label {} is not removed, because the selector of {owner} depends on it", edit.key),
        })
    })
}
