//! The objects with which one cluster follows its site.

use nephio::{Area, SyncTool};
use sdk::{Resource, path};
use serde_json::{Value as Json, json};

use super::{DIRECTORY, FLUX_NAMESPACE, SOURCE, as_label, decryption, kustomization};
use crate::model::Fleet;

/// The Kustomization that applies a site as a whole.
pub const WHOLE: &str = "fleet";
/// The one that applies `sync/<site id>/`. Under the other's name it would prune all that the other has applied.
pub const IN_PARTS: &str = "fleet-sync";

/// Where a cluster gets its site from.
pub enum Origin {
    Git {
        url: String,
        branch: String,
    },
    /// `url` is the site's own repository in a registry.
    Oci {
        url: String,
        tag: String,
        is_plain_http: bool,
    },
}

pub struct Bootstrap<'a> {
    pub fleet: &'a Fleet,
    pub site: &'a str,
    /// The fleet's directory, from the top of its repository.
    pub root: &'a str,
    pub origin: Origin,
    /// The name of the Secret with the origin's credentials, for Flux.
    pub secret: Option<&'a str>,
    /// Those that the site has, or is to get.
    pub objects: Vec<&'a Resource>,
}

impl Bootstrap<'_> {
    pub fn objects_for(&self, tool: SyncTool) -> Vec<Json> {
        match tool {
            SyncTool::Flux => self.for_flux(),
            SyncTool::ArgoCd => vec![self.application()],
        }
    }

    pub fn needs_decryption(&self) -> bool {
        decryption(self.objects.iter().copied()).is_some()
    }

    fn directory_in(&self, area: &str) -> String {
        path::join(&path::join(self.root, area), self.site)
    }

    fn for_flux(&self) -> Vec<Json> {
        let (kind, mut spec) = match &self.origin {
            Origin::Git { url, branch } => ("GitRepository", json!({"url": url, "ref": {"branch": branch}})),
            Origin::Oci { url, tag, .. } => ("OCIRepository", json!({"url": url, "ref": {"tag": tag}})),
        };
        spec["interval"] = "1m".into();
        if matches!(self.origin, Origin::Oci { is_plain_http: true, .. }) {
            spec["insecure"] = true.into();
        }
        if let Some(name) = self.secret {
            spec["secretRef"] = json!({"name": name});
        }
        let source = json!({
            "apiVersion": "source.toolkit.fluxcd.io/v1",
            "kind": kind,
            "metadata": {"name": SOURCE, "namespace": FLUX_NAMESPACE},
            "spec": spec,
        });
        let in_parts = self.fleet.settings.sync == Some(SyncTool::Flux);
        vec![source, if in_parts { self.applying_parts(kind) } else { self.applying_whole(kind) }]
    }

    fn applying_whole(&self, source_kind: &str) -> Json {
        let mut whole = kustomization(WHOLE, &self.directory_in(Area::Clusters.directory()), source_kind);
        if let Some(decryption) = decryption(self.objects.iter().copied()) {
            whole["spec"]["decryption"] = decryption;
        }
        whole
    }

    /// The site's Kustomizations are made to wait for this one. Otherwise they would apply a new commit
    /// with the settings of the last, and could prune an object that has only moved.
    fn applying_parts(&self, source_kind: &str) -> Json {
        let mut root = kustomization(IN_PARTS, &self.directory_in(DIRECTORY), source_kind);
        let patch = format!(
            "- {{op: add, path: /spec/dependsOn/-, value: {{name: {IN_PARTS}}}}}\n\
             - {{op: replace, path: /spec/sourceRef/kind, value: {source_kind}}}\n"
        );
        let target = json!({"kind": "Kustomization", "name": "kweave-.*"});
        root["spec"]["patches"] = json!([{"target": target, "patch": patch}]);
        root
    }

    fn application(&self) -> Json {
        let (Origin::Git { url, branch: revision } | Origin::Oci { url, tag: revision, .. }) = &self.origin;
        let name = as_label(self.site);
        json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": if name.is_empty() { WHOLE } else { &name }, "namespace": "argocd"},
            "spec": {
                "project": "default",
                "source": {
                    "repoURL": url,
                    "targetRevision": revision,
                    "path": self.directory_in(Area::Clusters.directory()),
                    "directory": {"recurse": true},
                },
                "destination": {"server": "https://kubernetes.default.svc"},
                "syncPolicy": {
                    "automated": {"prune": true, "selfHeal": true, "allowEmpty": true},
                    // Without the second, a Job that is marked for replacement would run again at every sync.
                    "syncOptions": ["ServerSideApply=true", "ApplyOutOfSyncOnly=true"],
                },
            },
        })
    }
}
