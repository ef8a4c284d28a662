//! The spec of the Fleet resource.

use sdk::{Identity, Resource, Result};
use serde::Deserialize;

/// The settings of a fleet. The Fleet resource's directory is the fleet's root.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    /// Whether a prepared deployment whose policy is `Default` is approved at once.
    pub auto_approve: bool,
    /// How many deployments one run may remove.
    pub max_prune: usize,
    /// Whether a deployment that the API server would refuse stays unprepared.
    pub validate: bool,
    /// Directories or files of ValidatingAdmissionPolicies with their bindings. A deployment that one
    /// of them denies stays unprepared. This turns `validate` on.
    pub policies: Vec<String>,
    pub infra: Infra,
    /// What a HelmChart becomes, unless the Schedule config says otherwise.
    pub helm: HelmMode,
    pub plugins: Vec<Plugin>,
    /// The tool that is told in which order to apply a site's deployments.
    pub sync: Option<SyncTool>,
    /// Keeps what is generated on a branch of its own. `kweave ship --init` writes this.
    pub ship: Option<Ship>,
}

/// Where a fleet is shipped to, and from.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ship {
    /// The branch that clusters follow, which only `kweave ship` writes.
    pub branch: String,
    /// The branch whose tip is shipped.
    pub from: String,
}

impl Default for Ship {
    fn default() -> Self {
        Self { branch: "shipped".into(), from: "main".into() }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            auto_approve: true,
            max_prune: 10,
            validate: false,
            policies: Vec::new(),
            infra: Infra::Collect,
            helm: HelmMode::Flux,
            plugins: Vec::new(),
            sync: None,
            ship: None,
        }
    }
}

/// What applies a site on its cluster.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SyncTool {
    /// Each deployment gets a Flux Kustomization, in `sync/<site id>/`.
    Flux,
    /// Each object gets an Argo CD sync wave.
    ArgoCd,
}

/// What a HelmChart becomes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HelmMode {
    /// A Flux HelmRelease and its HelmRepository.
    #[default]
    Flux,
    /// The output of `helm template`.
    Template,
}

/// What becomes of a deployment's `infra.nephio.org` needs.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
pub enum Infra {
    /// They are listed in `schedule.yaml`.
    Collect,
    /// A deployment whose site cannot meet them also waits.
    Enforce,
}

/// A KRM function that resources of certain kinds trigger.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plugin {
    pub name: String,
    #[serde(default, rename = "type")]
    pub plugin_type: PluginType,
    pub triggers: Vec<Trigger>,
    /// A program and its arguments, relative to the fleet's root. With neither this nor `image`,
    /// a trigger waits until someone else marks it prepared.
    pub exec: Option<String>,
    /// A container image.
    pub image: Option<String>,
    #[serde(default)]
    pub input: Input,
}

/// How a function's ResourceList is written. It may answer in either form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    /// With the resources' comments.
    #[default]
    Yaml,
    /// For a language whose standard library reads no YAML.
    Json,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PluginType {
    #[default]
    Prepare,
    Validate,
    Schedule,
}

#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Trigger {
    pub api_version: String,
    pub kind: String,
}

impl Plugin {
    pub fn is_triggered_by(&self, identity: &Identity) -> bool {
        self.triggers
            .iter()
            .any(|trigger| trigger.kind == identity.kind && trigger.api_version == identity.api_version)
    }

    /// Whether it is somebody else's job, and only awaited here.
    pub fn is_external(&self) -> bool {
        self.exec.is_none() && self.image.is_none()
    }
}

impl Settings {
    pub fn of(fleet: &Resource) -> Result<Self> {
        fleet.check_fields(&["apiVersion", "kind", "metadata", "spec", "status"])?;
        let mut settings: Self = fleet.spec()?;
        settings.validate |= !settings.policies.is_empty();
        for (index, plugin) in settings.plugins.iter().enumerate() {
            let fault = match plugin {
                Plugin { exec: Some(_), image: Some(_), .. } => "has both exec and image; keep one",
                Plugin { plugin_type: PluginType::Schedule, .. } if plugin.is_external() => {
                    "schedules, so it needs exec or image"
                }
                _ if plugin.triggers.is_empty() => {
                    "has no triggers; list the apiVersion and kind that it handles"
                }
                _ if plugin.name.is_empty()
                    || !plugin.name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) =>
                {
                    "needs a name of letters, digits, - and _"
                }
                _ => continue,
            };
            return Err(fleet
                .error(format!("the plugin {:?} {fault}", plugin.name))
                .at(format!("spec.plugins[{index}]")));
        }
        Ok(settings)
    }

    pub fn plugins_of(&self, plugin_type: PluginType) -> impl Iterator<Item = &Plugin> {
        self.plugins.iter().filter(move |plugin| plugin.plugin_type == plugin_type)
    }
}
