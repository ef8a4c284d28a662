//! One package of a fleet, and the Deployment resource that holds a deployment's state.

use std::sync::{Arc, Mutex, PoisonError};

use nephio::annotations::{self as marks};
use nephio::{Area, Kinds, kinds};
use sdk::annotations::Typed;
use sdk::{Context, Finding, Resource, Result, path};
use yaml::{Change, Digest, DigestVersion, Document, Node, Value};

use super::stamp;

const STATE_NAME: &str = "deployment";
const STATE_FILE: &str = "nephio-deployment.yaml";

/// What kweave records on a Deployment resource. No copy of one inherits these.
pub const STATE_ANNOTATIONS: [&str; 16] = [
    marks::FAILURE,
    marks::REFUSAL,
    marks::PREPARED.key,
    marks::APPROVED.key,
    marks::APPROVED_DATA,
    marks::EDITED,
    marks::DIVERGED.key,
    marks::UPGRADED,
    marks::PLACEMENT,
    marks::INPUTS_DIGEST,
    marks::PREPARED_DIGEST,
    marks::PREPARED_FROM,
    marks::APPROVED_DIGEST,
    marks::EARLIER_APPROVAL,
    marks::REMOVED.key,
    marks::DETACH.key,
];

type DigestOf = (Digest, Vec<Document>);

#[derive(Clone)]
pub struct Package {
    /// Its path below its area.
    pub id: String,
    /// Its path from the root.
    pub directory: String,
    /// By file and position, with paths from the root.
    pub resources: Vec<Resource>,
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
        Self { id, directory, resources, last_digest: Arc::default() }
    }

    /// A deployment's site: the directories above its own.
    pub fn site_id(&self) -> Option<&str> {
        Some(path::directory(&self.id)).filter(|site| !site.is_empty() && *site != super::id::UNSITED)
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
            _ => last.insert((self.data_digest_in(DigestVersion::V2), documents.cloned().collect())).0,
        }
    }

    pub fn data_digest_in(&self, version: DigestVersion) -> Digest {
        Digest::of_all(self.resources.iter().map(|resource| resource.digest_in(version, is_bookkeeping)))
    }

    /// Whether its data are no longer those that kweave prepared. A hand edit does that, and so
    /// does a merge of two branches that each generated it.
    pub fn differs_from_prepared(&self) -> Result<bool> {
        let prepared = self.recorded(marks::PREPARED_DIGEST)?;
        let digest_in = |version| match version {
            DigestVersion::V1 => self.data_digest_in(version),
            DigestVersion::V2 => self.data_digest(),
        };
        Ok(prepared.is_some_and(|prepared| !stamp::matches(prepared, digest_in)))
    }

    /// The Deployment resource.
    pub fn state(&self) -> Option<&Resource> {
        self.resources.iter().find(|resource| is_state(resource))
    }

    pub fn recorded(&self, annotation: &str) -> Result<Option<&str>> {
        self.state().map_or(Ok(None), |state| state.annotation(annotation))
    }

    pub fn get<T: Copy + PartialEq>(&self, annotation: &Typed<T>) -> Result<T> {
        self.state().map_or(Ok(annotation.default()), |state| state.get(annotation))
    }

    pub fn spec_field(&self, field: &str) -> Option<&str> {
        self.state()?.root().text_at(&["spec", field]).ok()?
    }

    pub fn record(&mut self, annotations: &[(&str, Option<&str>)]) -> Result<()> {
        self.resources
            .iter_mut()
            .find(|resource| is_state(resource))
            .map_or(Ok(()), |state| state.annotate(annotations))
    }

    /// Whether a Placement made it and still governs it.
    pub fn is_placed(&self) -> Result<bool> {
        Ok(self.recorded(marks::PLACEMENT)?.is_some() && !self.get(&marks::DETACH)?)
    }

    /// Whether it is placed, and has the data that were prepared for it.
    pub fn is_as_generated(&self) -> bool {
        self.is_placed() == Ok(true) && self.differs_from_prepared() == Ok(false)
    }

    /// The ID of the deployment that holds its Placement, if it is nested.
    pub fn parent_deployment(&self) -> Option<&str> {
        let owner = self.recorded(marks::PLACEMENT).ok()??;
        path::below(Area::Deployments.directory(), path::directory(owner))
    }

    /// A finding about one of its resources, as a reason that can be stored in it.
    pub fn describe(&self, finding: &Finding) -> String {
        let text = finding.clone().without_line().to_string();
        path::below(&self.directory, &text).unwrap_or(&text).into()
    }

    /// Gives it a Deployment resource with these annotations and spec fields, over those of its own.
    pub fn set_state(
        &mut self,
        annotations: &[(&str, Option<&str>)],
        spec: &[(&str, Option<&str>)],
    ) -> Result<()> {
        let mut states = self.resources.iter_mut().filter(|resource| is_state(resource));
        let Some(state) = states.next() else {
            let section = |fields: &[(&'_ str, Option<&'_ str>)]| {
                let present =
                    fields.iter().filter_map(|(key, value)| Some((key.to_string(), (*value)?.to_string())));
                Value::mapping(present).unless_empty()
            };
            let state = Value::present([
                ("apiVersion", Some(format!("{}/v1alpha1", kinds::DEPLOYMENT_GROUP).into())),
                ("kind", Some("Deployment".into())),
                (
                    "metadata",
                    Some(Value::present([
                        ("name", Some(STATE_NAME.into())),
                        ("annotations", section(annotations)),
                    ])),
                ),
                ("spec", section(spec)),
            ]);
            self.resources.push(
                Resource::new(Document::new(&state)?)?.with_path(path::join(&self.directory, STATE_FILE)),
            );
            return Ok(());
        };
        if let Some(second) = states.next() {
            return Err(
                second.error("a deployment has one Deployment resource; merge this one into the other")
            );
        }
        state.annotate(annotations)?;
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
