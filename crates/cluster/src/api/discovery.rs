//! Which kinds a cluster serves, and at which paths.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use futures_util::future::join_all;
use sdk::Identity;
use serde_json::Value as Json;
use tokio::sync::OnceCell;

use super::{Connection, Fault, escaped};
use crate::json::Fields;

#[derive(Clone)]
pub struct Kind {
    pub api_version: String,
    pub name: String,
    pub plural: String,
    pub is_namespaced: bool,
    /// Whether its objects are stored, unlike reviews and metrics, which a server makes up for each request.
    pub is_stored: bool,
}

type Kinds = Result<Rc<[Kind]>, Fault>;

/// By apiVersion. Each is asked for once, however many objects wait for it.
#[derive(Default)]
pub struct Discovery(RefCell<HashMap<String, Rc<OnceCell<Kinds>>>>);

impl Discovery {
    pub fn forget(&self) {
        self.0.take();
    }
}

impl Kind {
    /// The path of its objects in a namespace, or in all of them.
    pub fn collection(&self, namespace: Option<&str>) -> String {
        let (root, plural) = (root_of(&self.api_version), escaped(&self.plural));
        match namespace {
            Some(namespace) if self.is_namespaced => {
                format!("{root}/namespaces/{}/{plural}", escaped(namespace))
            }
            _ => format!("{root}/{plural}"),
        }
    }

    /// The path of one object. `namespace` is for an identity that has none.
    pub fn path(&self, identity: &Identity, namespace: &str) -> String {
        format!("{}/{}", self.collection_of(identity, namespace), escaped(&identity.name))
    }

    pub fn collection_of(&self, identity: &Identity, namespace: &str) -> String {
        self.collection(Some(if identity.namespace.is_empty() { namespace } else { &identity.namespace }))
    }
}

fn root_of(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escaped(group), escaped(version)),
        None => format!("/api/{}", escaped(api_version)),
    }
}

impl Connection {
    /// `None` if the cluster does not serve this kind in this version.
    pub async fn kind_of(&self, identity: &Identity) -> Result<Option<Kind>, Fault> {
        let kinds = self.kinds_in(&identity.api_version).await?;
        // Any web server says "not found". A cluster also has the core group.
        if kinds.is_empty() && self.kinds_in("v1").await?.is_empty() {
            return Err(Fault::Unavailable("the server has no Kubernetes API".into()));
        }
        Ok(kinds.iter().find(|kind| kind.name == identity.kind).cloned())
    }

    async fn kinds_in(&self, api_version: &str) -> Kinds {
        let known = self.discovery.0.borrow_mut().entry(api_version.into()).or_default().clone();
        let ask = || async {
            let list = self.get(&root_of(api_version)).await?.unwrap_or_default();
            let is_kind = |resource: &&Json| !resource.text("/name").contains('/');
            let kind = |resource: &Json| Kind {
                api_version: api_version.into(),
                name: resource.text("/kind").into(),
                plural: resource.text("/name").into(),
                is_namespaced: resource["namespaced"] == true,
                is_stored: resource.items("/verbs").iter().any(|verb| verb == "watch"),
            };
            Ok(list.items("/resources").iter().filter(is_kind).map(kind).collect())
        };
        known.get_or_init(ask).await.clone()
    }

    /// Every kind once, in its group's preferred version if that has it, and the apiVersions that do not answer.
    pub async fn all_kinds(&self) -> Result<(Vec<Kind>, Vec<(String, Fault)>), Fault> {
        let groups = self.get("/apis").await?.unwrap_or_default();
        let mut versions = vec!["v1"];
        for group in groups.items("/groups") {
            let preferred = group.text("/preferredVersion/groupVersion");
            let others = group.items("/versions").iter().map(|version| version.text("/groupVersion"));
            versions.extend([preferred].into_iter().chain(others.filter(|other| *other != preferred)));
        }
        let answers = join_all(versions.iter().map(|version| self.kinds_in(version))).await;
        let (mut all, mut faults) = (Vec::<Kind>::new(), Vec::new());
        let mut seen = foldhash::HashSet::default();
        for (version, answer) in versions.into_iter().zip(answers) {
            let group = sdk::path::directory(version);
            match answer {
                Ok(kinds) => {
                    all.extend(kinds.iter().filter(|kind| seen.insert((group, kind.name.clone()))).cloned());
                }
                Err(fault) => faults.push((version.to_owned(), fault)),
            }
        }
        Ok((all, faults))
    }
}
