//! Which preparer a resource has. `fleet::prepare` runs them.

use sdk::{GROUP, Resource, Result, path};

use super::{PluginType, Settings};
use crate::Kinds;
use crate::annotations::{EXPAND, PREPARE, PREPARED, When};

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Preparer {
    Merge,
    Plugin,
    Namespace,
    Expressions,
    Images,
    Labels,
    Pipeline,
}

/// The kinds that are preparers themselves.
const BY_KIND: &[(&str, &str, Preparer)] = &[
    (GROUP, "Merge", Preparer::Merge),
    ("workload.plugin.nephio.org", "Namespace", Preparer::Namespace),
    (GROUP, "Images", Preparer::Images),
    (GROUP, "Labels", Preparer::Labels),
];

impl Preparer {
    /// The name under which a Kptfile's pipeline runs per deployment, and not under kpt.
    pub const KPTFILE: &str = "Kptfile.yaml";

    pub fn of(resource: &Resource, settings: &Settings) -> Result<Option<Self>> {
        let identity = resource.identity();
        if let Some(&(.., preparer)) = BY_KIND.iter().find(|(group, kind, _)| identity.is(group, kind)) {
            return Ok(Some(preparer));
        }
        let is_trigger = |plugin: &super::Plugin| {
            let needs_mark = plugin.plugin_type == PluginType::Prepare || plugin.is_external();
            needs_mark && plugin.is_triggered_by(identity)
        };
        let is_dormant_kptfile =
            identity.is_kptfile() && resource.path().map(path::file_name) == Some(Self::KPTFILE);
        Ok(match () {
            () if settings.plugins.iter().any(is_trigger) => Some(Self::Plugin),
            () if is_dormant_kptfile => Self::has_pipeline(resource).then_some(Self::Pipeline),
            () => Self::expands(resource)?.then_some(Self::Expressions),
        })
    }

    pub fn has_pipeline(kptfile: &Resource) -> bool {
        matches!(kptfile.root().get("pipeline"), Ok(Some(pipeline)) if pipeline.entries().any(|steps| !steps.value.is_empty()))
    }

    /// Whether expressions anywhere in the resource are evaluated.
    pub fn expands(resource: &Resource) -> Result<bool> {
        Ok(resource.explicit(&EXPAND)?.unwrap_or(resource.identity().is_helm_chart()))
    }

    /// Whether the expressions of `resource`, which has this preparer, are evaluated before it runs.
    pub fn expands_first(self, resource: &Resource) -> Result<bool> {
        match self {
            Self::Plugin | Self::Pipeline => Self::expands(resource),
            _ => Ok(resource.explicit(&EXPAND)? != Some(false)),
        }
    }
}

/// Whether nothing remains to be done to the resource where it is.
pub fn is_prepared(resource: &Resource, settings: &Settings) -> Result<bool> {
    let is_prepared_here = resource.get(&PREPARE)? == When::Here;
    match resource.explicit(&PREPARED)? {
        Some(is_prepared) => Ok(is_prepared),
        None => Ok(!is_prepared_here || Preparer::of(resource, settings)?.is_none()),
    }
}
