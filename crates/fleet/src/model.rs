//! The half of a fleet that people write.

use std::collections::BTreeMap;
use std::sync::Arc;

use nephio::metadata::Overlay;
use nephio::{Area, Settings};
use sdk::{Resource, Result, path};
use yaml::Digest;

use crate::approval_files::Approvals;
use crate::catalog::Catalog;
use crate::freeze::Freezes;
use crate::overrides::Overrides;
use crate::package::Package;
use crate::topology::{SiteSpec, Stated};

#[derive(Clone)]
pub struct Fleet {
    /// The Fleet resource.
    pub resource: Resource,
    pub settings: Settings,
    pub overlay: Arc<Overlay>,
    pub templates: Catalog,
    pub sites: Catalog,
    /// By ID.
    pub topologies: BTreeMap<String, Package>,
    pub overrides: Overrides,
    pub freezes: Freezes,
    /// The resources at the paths of `spec.policies`.
    pub policies: Vec<Resource>,
    /// The sites that Site resources chose at earlier runs, by [`Fleet::owner_name`], where the resources
    /// themselves do not say.
    pub choices: BTreeMap<String, String>,
    /// `None` where approvals are annotations on the deployments.
    pub approval_files: Option<Approvals>,
}

impl Fleet {
    /// Whether the output of the deployment with this ID may not change.
    pub fn is_frozen(&self, deployment: &str) -> bool {
        let freeze = self.freezes.get(path::directory(deployment));
        freeze.is_some_and(|freeze| freeze.spec.holds(path::file_name(deployment)))
    }

    pub fn is_site_frozen(&self, site: &str) -> bool {
        self.freezes.get(site).is_some_and(|freeze| freeze.spec.holds_whole_site())
    }

    /// Its directory, from the root of the resources.
    pub fn root(&self) -> &str {
        path::directory(self.resource.file())
    }

    pub fn directory_of(&self, area: Area, id: &str) -> String {
        path::join(&path::join(self.root(), area.directory()), id)
    }

    /// A Placement or Site of `package`, as what it makes records it: `topologies/edge/web`.
    pub fn owner_name(&self, package: &Package, resource: &Resource) -> String {
        path::join(path::below(self.root(), &package.directory).unwrap_or_default(), resource.name())
    }

    /// The site that a Site resource of `package` chose or made at an earlier run.
    pub fn chosen_by<'a>(&'a self, site: &'a Stated<SiteSpec>, package: &Package) -> Result<Option<&'a str>> {
        Ok(site
            .chosen()?
            .or_else(|| self.choices.get(&self.owner_name(package, site.resource)).map(String::as_str)))
    }

    /// The plugins' config, which is an input of every deployment.
    pub fn plugins_config(&self) -> Option<yaml::Node<'_>> {
        self.resource.root().at(&["spec", "plugins"]).ok()?.filter(|plugins| !plugins.is_empty())
    }

    pub fn plugins_digest(&self) -> Digest {
        self.plugins_config().map_or_else(|| Digest::of_text(""), Digest::of)
    }
}
