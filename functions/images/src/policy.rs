//! What images must be like.

use sdk::path;
use serde::Deserialize;

use crate::image::Image;
use crate::mirrors::registry_prefix;

/// Each image that breaks it is an error.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Policy {
    /// Hosts, each perhaps with whole path segments after it. Without any, all are allowed.
    pub registries: Vec<String>,
    /// Refuses the tag `latest`, and an image with neither tag nor digest.
    pub no_latest: bool,
    /// Refuses an image without a digest.
    pub digests: bool,
}

impl Policy {
    /// With each registry in its one spelling, as [`Policy::breach`] needs it.
    pub fn checked(mut self) -> Result<Self, String> {
        for registry in &mut self.registries {
            *registry = registry_prefix(registry)?;
        }
        Ok(self)
    }

    pub fn is_empty(&self) -> bool {
        self.registries.is_empty() && !self.no_latest && !self.digests
    }

    /// All that is wrong with an image, as one sentence.
    pub fn breach(&self, image: &Image) -> Option<String> {
        let mut faults = Vec::new();
        if !self.allows_name(&image.full_name()) {
            faults.push(format!("is not from {}", self.registries.join(" or ")));
        }
        if self.no_latest && image.digest.is_none() && image.pulled_tag() == Some("latest") {
            let has_tag = image.tag.text().is_some();
            faults.push(if has_tag { "has the tag latest" } else { "has no tag, which means latest" }.into());
        }
        if self.digests && image.digest.is_none() {
            faults.push("has no digest".into());
        }
        (!faults.is_empty()).then(|| format!("{image} {}", faults.join(", and ")))
    }

    pub(crate) fn allows_name(&self, full_name: &str) -> bool {
        let holds = |prefix: &String| prefix == full_name || path::below(prefix, full_name).is_some();
        self.registries.is_empty() || self.registries.iter().any(holds)
    }
}
