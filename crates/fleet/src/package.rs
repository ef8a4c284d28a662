//! One package of a fleet: a template, site, topology, deployment or set of overrides.

use std::sync::{Arc, Mutex, PoisonError};

use nephio::annotations::{self as marks, STATE_ANNOTATIONS};
use nephio::{Kinds, kinds};
use sdk::{Context, Finding, Resource, Result, path};
use yaml::{Change, Digest, Document, Node, Value};

use crate::id::UNSITED;
use crate::state::State;

const STATE_NAME: &str = "deployment";
const STATE_FILE: &str = "nephio-deployment.yaml";

type DigestOf = (Digest, Vec<Document>);

#[derive(Clone)]
pub struct Package {
    /// Its path below its area.
    pub id: String,
    /// Its path from the root.
    pub directory: String,
    /// By file and position, with paths from the root.
    pub resources: Vec<Resource>,
    /// That of a topology or deployment. The store reads it once, and writes it once.
    /// It is boxed because a site's map has room for many more packages than most sites have.
    pub state: Box<State>,
    /// The last data digest, and the documents that it was of. Placement and preparation both ask.
    last_digest: Arc<Mutex<Option<DigestOf>>>,
}

pub fn is_state(resource: &Resource) -> bool {
    resource.identity().is_deployment_resource() && resource.name() == STATE_NAME
}

/// kweave's own annotations are not data, except the one that lets a resource through to a cluster.
pub fn is_bookkeeping(annotation: &str) -> bool {
    marks::is_kweaves(annotation) && annotation != marks::APPLY.key
}

pub fn data_digest_of(resource: &Resource) -> Digest {
    resource.digest_without(is_bookkeeping)
}

/// The resource, less any state of the deployment that it came from.
pub fn without_state(resource: &Resource) -> Result<Resource> {
    match resource.identity().is_deployment_resource() {
        true => resource.without_annotations(|key| STATE_ANNOTATIONS.contains(&key)),
        false => resource.annotated(&[(marks::APPROVED_DATA, None)]),
    }
}

/// A Deployment resource that a merge has changed, with what kweave had recorded in it `before`.
pub fn with_state_of(merged: &Resource, before: &Resource) -> Result<Resource> {
    let annotations = STATE_ANNOTATIONS.iter().map(|&key| Ok((key, before.annotation(key)?)));
    let mut state = merged.annotated(&annotations.collect::<Result<Vec<_>>>()?)?;
    for field in ["templateId", "siteId", "parentDeploymentId"] {
        let keys = ["spec", field];
        if let Some(value) = before.root().text_at(&keys).on(before)?
            && state.root().text_at(&keys) != Ok(Some(value))
        {
            state = state.edited(&Change::set(value).at(&keys))?;
        }
    }
    Ok(state)
}

impl Package {
    pub fn new(id: String, directory: String, resources: Vec<Resource>) -> Self {
        Self { id, directory, resources, state: Box::default(), last_digest: Arc::default() }
    }

    /// A deployment's site: the directories above its own.
    pub fn site_id(&self) -> Option<&str> {
        Some(path::directory(&self.id)).filter(|site| !site.is_empty() && *site != UNSITED)
    }

    /// A resource's file, from this package's directory.
    pub fn file_of<'r>(&self, resource: &'r Resource) -> &'r str {
        path::below(&self.directory, resource.file()).unwrap_or_default()
    }

    /// Of the data that an approval covers.
    pub fn data_digest(&self) -> Digest {
        let documents = self.resources.iter().map(Resource::document);
        let mut last = self.last_digest.lock().unwrap_or_else(PoisonError::into_inner);
        match &*last {
            Some((digest, then)) if then.iter().eq(documents.clone()) => *digest,
            _ => {
                last.insert((
                    Digest::of_all(self.resources.iter().map(data_digest_of)),
                    documents.cloned().collect(),
                ))
                .0
            }
        }
    }

    /// Whether its data are no longer those that kweave generated. A hand edit does that, and so
    /// does a merge of two branches that each generated it.
    pub fn differs_from_generated(&self) -> bool {
        self.state.generated.is_some_and(|generated| generated != self.data_digest())
    }

    /// Whether it is placed, and has the data that were generated for it.
    pub fn is_as_generated(&self) -> bool {
        self.state.is_placed() && !self.state.has_conflict && !self.differs_from_generated()
    }

    pub fn deployment_resource(&self) -> Option<&Resource> {
        self.resources.iter().find(|resource| is_state(resource))
    }

    pub fn spec_field(&self, field: &str) -> Option<&str> {
        self.deployment_resource()?.root().text_at(&["spec", field]).ok()?
    }

    /// The template that it was generated from, as its Template spelt that.
    pub fn template_id(&self) -> Option<&str> {
        self.spec_field("templateId")
    }

    pub fn has_chart(&self) -> bool {
        self.resources.iter().any(|resource| resource.identity().is_helm_chart())
    }

    /// A warning about the package as a whole.
    pub fn warning(&self, message: impl Into<String>) -> Finding {
        match self.deployment_resource() {
            Some(resource) => resource.warning(message),
            None => Finding::warning(message).in_file(&self.directory),
        }
    }

    /// A finding about one of its resources, as a reason that can be stored in it.
    pub fn describe(&self, finding: &Finding) -> String {
        let text = finding.clone().without_line().to_string();
        path::below(&self.directory, &text).unwrap_or(&text).into()
    }

    /// Gives it a Deployment resource with these spec fields, over those of its own.
    pub fn set_spec(&mut self, spec: &[(&str, Option<&str>)]) -> Result<()> {
        let mut states = self.resources.iter_mut().filter(|resource| is_state(resource));
        let Some(state) = states.next() else {
            let spec = spec.iter().map(|&(field, value)| (field, value.map(Value::from)));
            let resource = Value::present([
                ("apiVersion", Some(format!("{}/v1alpha1", kinds::DEPLOYMENT_GROUP).into())),
                ("kind", Some("Deployment".into())),
                ("metadata", Some(Value::mapping([("name", STATE_NAME)]))),
                ("spec", Value::present(spec).unless_empty()),
            ]);
            let file = path::join(&self.directory, STATE_FILE);
            self.resources.push(Resource::new(Document::new(&resource)?)?.with_path(file));
            return Ok(());
        };
        if let Some(second) = states.next() {
            return Err(
                second.error("a deployment has one Deployment resource; merge this one into the other")
            );
        }
        let mut changes = Vec::new();
        for &(field, value) in spec {
            if state.root().at(&["spec", field]).on(state)?.and_then(Node::text_if_string) != value {
                changes.push((field.into(), value.map_or(Change::Remove, Change::set)));
            }
        }
        if let Some(change) = Change::any_entries(changes) {
            *state = state.edited(&change.at(&["spec"]))?;
        }
        Ok(())
    }
}

/// A template's Deployment resource under the one name that it may have.
pub fn named_as_state(resource: Resource) -> Result<Resource> {
    match resource.identity().is_deployment_resource() && !is_state(&resource) {
        true => resource.rewritten(&Change::set(STATE_NAME).at(&["metadata", "name"])),
        false => Ok(resource),
    }
}
