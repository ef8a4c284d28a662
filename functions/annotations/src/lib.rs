//! `kweave-annotations`: sets and removes annotations.

use sdk::select::{FieldRules, PathList, ResourceSelector, Selection};
use sdk::string_map::{KeyEdit, KeyEdits, OrderedPairs};
use sdk::{
    API_VERSION, About, Config, Configure, Finding, Function, Report, Resources, Result, about, annotations,
    names,
};
use serde::Deserialize;
use yaml::Step;

static FIELDS: FieldRules = FieldRules::in_metadata(PathList::Annotations, &["metadata", "annotations"]);

/// Sets and removes annotations.
#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct AnnotationsSpec {
    annotations: OrderedPairs,
    /// The keys of annotations to remove.
    remove: Vec<String>,
    /// Whether an existing value is replaced; true by default.
    overwrite: Option<bool>,
    resource_selector: ResourceSelector,
    /// Turns warnings into errors.
    strict: bool,
}

pub struct Annotations {
    edits: KeyEdits,
    selection: Selection,
    is_strict: bool,
}

impl Configure for Annotations {
    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        let mut spec: AnnotationsSpec = config.spec::<Self, _>()?;
        let (mut pairs, mut overwrites) = (config.pairs(), spec.overwrite.unwrap_or(true));
        pairs.flag("strict", &mut spec.strict)?;
        pairs.flag("overwrite", &mut overwrites)?;
        let arguments = pairs.into_data(|key| names::is_key(key.trim_end_matches('-')))?;
        let edits = KeyEdits::new(KeyEdit::list(spec.annotations, spec.remove, arguments, overwrites));
        Finding::refuse_config(edits.iter().filter_map(|edit| fault_of(edit, config)))?;
        let selection = spec.resource_selector.select(&FIELDS, Some(".metadata.annotations"));
        Ok(Self { edits, selection, is_strict: spec.strict })
    }

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, AnnotationsSpec>()
    }
}

impl Function for Annotations {
    const ABOUT: About = about!(API_VERSION, "Annotations").manual(include_str!("../README.md"));

    fn is_strict(&self) -> bool {
        self.is_strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        resources.edit(report, |resource, report| {
            let fields = self.selection.fields_of(resource);
            fields.edit(resource, |field| self.edits.change(field, resource, report, |_, _| None))
        });
        Ok(())
    }
}

fn fault_of(KeyEdit { key, value, .. }: &KeyEdit, config: &Config) -> Option<Finding> {
    let message = if annotations::is_orchestrators(key) {
        format!("{key} is how kpt and kustomize keep track of a resource; use another key")
    } else {
        names::fault_of_annotation(key, value.as_deref().unwrap_or_default())?
    };
    let field: &[_] =
        if value.is_some() { &[Step::Key("annotations"), Step::Key(key)] } else { &[Step::Key("remove")] };
    Some(config.error_at::<Annotations>(field, message))
}
