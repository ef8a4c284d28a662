//! The files in `approvals/`, by which people approve changes where a fleet has a shipped branch.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use sdk::{API_VERSION, GROUP, Resource, Result, path};
use serde::{Deserialize, Serialize};
use yaml::Digest;

use crate::id::site_of;
use crate::state::Terms;

pub const KIND: &str = "Approval";
pub const DIRECTORY: &str = "approvals";

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApprovalSpec {
    /// Git's user.
    pub by: String,
    /// In RFC 3339.
    pub time: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The tip of the shipped branch at that time.
    pub shipped: String,
    /// By the deployment's ID: its [`Terms`], as [`entry`] writes them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub deployments: BTreeMap<String, String>,
    /// The entries that it takes back, by the name of the approval that has them. Taking them out of that
    /// file would conflict with another branch that does the same, or clears the file away.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub revokes: BTreeMap<String, BTreeMap<String, String>>,
    /// Removed sites whose empty directories may go. Each has the digest of its last state.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub forget: BTreeMap<String, String>,
    /// Digits that mean nothing, and keep Git from taking this file for another one under a new name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub salt: String,
}

pub struct ApprovalFile {
    pub resource: Resource,
    pub spec: ApprovalSpec,
}

/// One deployment's entry in one file.
#[derive(Clone)]
pub struct Grant {
    pub deployment: String,
    pub terms: Terms,
    pub file: Arc<ApprovalFile>,
}

#[derive(Clone, Default)]
pub struct Approvals {
    /// In the order of their paths.
    pub files: Vec<Arc<ApprovalFile>>,
    by_site: HashMap<String, Vec<Grant>>,
    /// By site: the digests that requests to forget it name.
    forgetting: HashMap<String, Vec<String>>,
}

pub fn entry(terms: Terms) -> String {
    format!("from {} to {}", terms.replaces, terms.objects)
}

pub fn terms_of(entry: &str) -> Option<Terms> {
    let (replaces, objects) = entry.strip_prefix("from ")?.split_once(" to ")?;
    Some(Terms { objects: Digest::parse(objects)?, replaces: Digest::parse(replaces)? })
}

impl Approvals {
    /// Those of the fleet at `root`.
    pub fn find<'r>(root: &str, resources: impl Iterator<Item = &'r Resource>) -> Result<Self> {
        let directory = path::join(root, DIRECTORY);
        let mut found: Vec<_> =
            resources.filter(|found| path::below(&directory, found.file()).is_some()).collect();
        found.sort_by_key(|resource| resource.position());
        let mut approvals = Self::default();
        found.into_iter().try_for_each(|resource| approvals.add(resource))?;
        for (name, entries) in approvals.files.iter().flat_map(|file| &file.spec.revokes) {
            for id in entries.keys() {
                let Some(grants) = approvals.by_site.get_mut(site_of(id)) else { continue };
                grants.retain(|grant| grant.deployment != *id || grant.file.resource.name() != name);
            }
        }
        Ok(approvals)
    }

    fn add(&mut self, resource: &Resource) -> Result<()> {
        if !resource.is(GROUP, KIND) {
            return Err(resource.error(format!(
                "{DIRECTORY}/ holds only resources with apiVersion: {API_VERSION} and kind: {KIND}; correct it, or move it away"
            )));
        }
        resource.check_fields(&["apiVersion", "kind", "metadata", "spec"])?;
        let file = Arc::new(ApprovalFile { resource: resource.clone(), spec: resource.spec()? });
        for (id, entry) in &file.spec.deployments {
            let terms = terms_of(entry).ok_or_else(|| {
                resource
                    .error(format!("the digests of {id} are damaged; delete this file, and approve again"))
            })?;
            let grant = Grant { deployment: id.clone(), terms, file: file.clone() };
            self.by_site.entry(site_of(id).into()).or_default().push(grant);
        }
        for (site, named) in &file.spec.forget {
            self.forgetting.entry(site.clone()).or_default().push(named.clone());
        }
        self.files.push(file);
        Ok(())
    }

    pub fn forgetting(&self, site: &str) -> &[String] {
        self.forgetting.get(site).map_or(&[], Vec::as_slice)
    }

    /// The entries for a site's deployments that nobody has revoked.
    pub fn of_site(&self, site: &str) -> &[Grant] {
        self.by_site.get(site).map_or(&[], Vec::as_slice)
    }

    /// Whether a file approves any objects for the deployment, in the place of that revision.
    pub fn has_unused(&self, deployment: &str, revision: Digest) -> bool {
        self.of_site(site_of(deployment))
            .iter()
            .any(|grant| grant.deployment == deployment && grant.terms.replaces == revision)
    }

    /// The first file that approves exactly these terms for the deployment.
    pub fn covering(&self, deployment: &str, terms: Terms) -> Option<&Arc<ApprovalFile>> {
        let mut grants = self.of_site(site_of(deployment)).iter();
        Some(&grants.find(|grant| grant.deployment == deployment && grant.terms == terms)?.file)
    }
}
