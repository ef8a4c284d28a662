//! `kweave-labels`: adds labels and a run ID to the selected labels mappings.

mod config;
mod selectors;

use foldhash::{HashMap, HashSet};

pub use self::config::{LabelsSpec, is_dns_label};
use self::selectors::Services;
use crate::function::{Config, Function, Host};
use crate::krm::{Context, Report, Resource, Result};
use crate::select::{self, Field, Fields, Purpose};
use crate::yaml::{self, Change, Digest, Node, Step};

const DEFAULT_RUN_ID_LABEL: &str = "skaffold.dev/run-id";
const AUTO: &str = "auto";
const RUN_ID_DIGITS: usize = 16;

pub struct Labels(LabelsSpec);

#[derive(Clone, Copy)]
struct Label<'a> {
    key: &'a str,
    value: &'a str,
    overwrites: bool,
}

impl Function for Labels {
    const NAME: &'static str = "labels";
    const MANUAL: &'static str = include_str!("../../../functions/labels/README.md");

    fn configure(config: &Config) -> Result<Self> {
        let function = Self(LabelsSpec::read(config)?);
        let fault = |label: Label| {
            let message = config::fault_of(label.key, label.value)?;
            let field: &[_] = match function.0.run_id.is_some() && label.key == function.run_id_key() {
                true if config::is_key(label.key) => &[Step::Key("runId")],
                true => &[Step::Key("runIdLabel")],
                false => &[Step::Key("labels"), Step::Key(label.key)],
            };
            Some(super::config_error(config, "Labels", field, message))
        };
        super::refuse(function.labels().into_iter().filter_map(fault))?;
        Ok(function)
    }

    fn is_strict(&self) -> bool {
        self.0.strict
    }

    fn run(&self, resources: &mut Vec<Resource>, _: &Host, report: &mut Report) -> Result<()> {
        let mut labels = self.labels();
        let keys = labels.iter().map(|label| label.key).collect();
        let services = Services::of(resources, &keys, report);
        let otherwise = self.0.all_kinds.then_some(".metadata.labels");
        let mut editable = super::editable(resources, &self.0.resource_selector, Purpose::Labels, otherwise);
        editable.retain(|(_, fields)| !fields.is_empty());

        let run_id;
        if self.0.run_id.as_deref() == Some(AUTO) {
            // With `auto` as a stand-in, the data are the same before and after a run.
            let trial = Labeller { labels: &labels, keys: &keys, services: &services };
            let digests = Report::default().map(&editable, |(resource, fields), report| {
                Ok(trial.label(resource, fields, report)?.map(|labelled| labelled.digest()))
            });
            run_id = Digest::of_all(digests.into_iter().flatten().flatten()).short(RUN_ID_DIGITS);
            labels.iter_mut().next_back().into_iter().for_each(|label| label.value = &run_id);
        }
        let labeller = Labeller { labels: &labels, keys: &keys, services: &services };
        report.map(editable, |(resource, fields), report| {
            labeller
                .label(resource, &fields, report)
                .map(|labelled| labelled.map(|labelled| *resource = labelled))
        });
        Ok(())
    }
}

impl Labels {
    fn run_id_key(&self) -> &str {
        self.0.run_id_label.as_deref().unwrap_or(DEFAULT_RUN_ID_LABEL)
    }

    /// In the config's order, the run ID last. Of two with one key the later counts.
    fn labels(&self) -> Vec<Label<'_>> {
        let key = self.run_id_key();
        let run_id = self.0.run_id.as_deref().map(|value| Label { key, value, overwrites: true });
        let given =
            self.0.labels.0.iter().map(|(key, value)| Label { key, value, overwrites: self.0.overwrite });
        let mut seen = HashSet::default();
        let mut labels: Vec<_> = given.chain(run_id).rev().filter(|label| seen.insert(label.key)).collect();
        labels.reverse();
        labels
    }
}

struct Labeller<'a> {
    labels: &'a [Label<'a>],
    keys: &'a HashSet<&'a str>,
    services: &'a Services,
}

impl<'a> Labeller<'a> {
    /// `None` if the resource has no selected field.
    fn label(&self, resource: &Resource, fields: &Fields, report: &mut Report) -> Result<Option<Resource>> {
        let mut is_selected = false;
        let change = fields.edit(resource.root(), |field| {
            is_selected = true;
            self.label_field(field, resource, report)
        });
        match change.on(resource)? {
            Some(change) => resource.edited(&change).map(Some),
            None => Ok(is_selected.then(|| resource.clone())),
        }
    }

    fn label_field(
        &self,
        field: &Field,
        resource: &Resource,
        report: &mut Report,
    ) -> yaml::Result<Option<Change<'a>>> {
        let warning = |message: String| field.warning(message, resource);
        if select::is_selector(field.path) {
            report.add(warning(
                "a selector is never written; take this path out of the resourceSelector".into(),
            ));
            return Ok(None);
        }
        let current = self.current_values(field.node)?;
        let is_of_pods = selectors::is_of_pods(field, resource);
        let workload = if is_of_pods { selectors::of_workload(field, self.keys)? } else { None };
        let services = field
            .node
            .filter(|_| is_of_pods)
            .map(|labels| self.services.selecting(labels, &resource.identity().namespace));
        let selectors = || workload.iter().chain(services.iter().flatten().copied());

        let mut changes = Vec::new();
        for &Label { key, value, overwrites } in self.labels {
            let old = current.get(key).copied();
            let old_text = old.and_then(Node::text);
            if old.and_then(Node::string) == Some(value) || (old_text.is_some() && !overwrites) {
                continue;
            }
            match selectors().find(|selector| selector.needs(key, old_text, value)) {
                Some(selector) if old_text != Some(value) => report.add(warning(format!(
                    "the label {key} is not set to {value:?}, because the selector of {} depends on it; use another key",
                    selector.owner()
                ))),
                _ => {
                    report.edit(resource, field.path.iter().copied().chain([Step::Key(key)]), old_text, value);
                    changes.push((key.into(), Change::set(value)));
                }
            }
        }
        Ok(Change::any_entries(changes))
    }

    /// The values that the keys being set have now.
    fn current_values<'n>(&self, labels: Option<Node<'n>>) -> yaml::Result<HashMap<&'n str, Node<'n>>> {
        let mut values = HashMap::default();
        let Some(labels) = labels.filter(|labels| !labels.is_null()) else { return Ok(values) };
        if !labels.is_mapping() {
            return Err(labels.error(format!(
                "labels must be a mapping, not {}; mend them, or deny this path",
                labels.describe()
            )));
        }
        for entry in labels.entries().filter(|entry| self.keys.contains(entry.key)) {
            if values.insert(entry.key, entry.value).is_some() {
                labels.get(entry.key)?;
            }
        }
        Ok(values)
    }
}
