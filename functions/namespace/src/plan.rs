//! Decides what moves and which references follow, and moves one resource.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sdk::{Finding, Identity, Report, Resource, Result, Scopes};
use yaml::{Change, Step};

use crate::rules::{DependsOn, Origins};
use crate::{Relocation, mentions, or_default, origin, references};

/// What the plan needs to know of a resource.
pub struct Object {
    identity: Identity,
    file: Option<String>,
    is_namespaced: bool,
    /// A kustomize patch is a part of another object, so it collides with nothing.
    is_patch: bool,
    origin: Option<String>,
}

pub struct Plan<'p> {
    pub relocation: &'p Relocation,
    scopes: &'p Scopes,
    /// The namespaces that resources move out of.
    vacated: HashSet<&'p str>,
    /// The objects that move, by kind and name.
    moving: HashMap<(&'p str, &'p str), Vec<&'p Identity>>,
    /// For each object that would become one with an earlier object, that object.
    collisions: HashMap<&'p Identity, &'p Object>,
    renamed: HashSet<&'p str>,
}

impl Object {
    pub fn of(resource: &Resource, relocation: &Relocation, scopes: &Scopes) -> Result<Self> {
        Ok(Self {
            identity: resource.identity().clone(),
            file: resource.path().map(Into::into),
            is_namespaced: relocation.rules.scope.is_namespaced(resource, scopes),
            is_patch: resource.is_patch(),
            origin: if relocation.rules.origins == Origins::Ignored { None } else { origin::of(resource)? },
        })
    }

    /// The namespace that it is in, or that it is.
    fn namespace(&self) -> Option<&str> {
        if self.identity.is_namespace() {
            return Some(&self.identity.name);
        }
        self.is_namespaced.then_some(&self.identity.namespace)
    }

    fn is_taken_by(&self, relocation: &Relocation) -> bool {
        let Some(namespace) = self.namespace() else { return false };
        if self.origin.as_deref() == Some(origin::UNKNOWN) {
            return false;
        }
        relocation.takes(namespace)
            || relocation.is_placeholder(namespace)
            || self.origin.as_deref().is_some_and(|origin| relocation.takes(origin))
    }
}

impl<'p> Plan<'p> {
    pub fn new(relocation: &'p Relocation, scopes: &'p Scopes, objects: &'p [Object]) -> Result<Self> {
        if relocation.rules.origins == Origins::MustAgree {
            check_origins(relocation, objects)?;
        }
        let (vacated, moving, collisions, renamed) = Default::default();
        let mut plan = Self { relocation, scopes, vacated, moving, collisions, renamed };
        for object in objects {
            let Some(namespace) = object.namespace() else { continue };
            let is_leaving = object.is_namespaced || !relocation.rules.follows_only_what_moves;
            if is_leaving && object.is_taken_by(relocation) && namespace != relocation.to {
                let identity = &object.identity;
                plan.vacated.insert(namespace);
                plan.moving.entry((&identity.kind, &identity.name)).or_default().push(identity);
            }
        }
        for object in objects.iter().filter(|object| object.identity.is_namespace()) {
            if plan.moves(object) {
                plan.renamed.insert(&object.identity.name);
            }
        }
        if relocation.rules.refuses_collisions {
            plan.find_collisions(objects);
        }
        Ok(plan)
    }

    fn find_collisions(&mut self, objects: &'p [Object]) {
        let mut arrived: HashMap<_, &Object> = HashMap::default();
        for object in objects.iter().filter(|object| !object.identity.name.is_empty() && !object.is_patch) {
            if !self.moves(object) && object.namespace() != Some(&self.relocation.to) {
                continue;
            }
            let identity = &object.identity;
            let name = if identity.is_namespace() { "" } else { identity.name.as_str() };
            let first = *arrived.entry((identity.group(), &identity.kind, name)).or_insert(object);
            if first.namespace() != object.namespace() {
                self.collisions.insert(identity, first);
            }
        }
    }

    fn moves(&self, object: &Object) -> bool {
        if object.identity.is_namespace() && self.relocation.rules.follows_only_what_moves {
            return self.is_vacated(&object.identity.name);
        }
        object.is_taken_by(self.relocation)
    }

    pub fn is_vacated(&self, namespace: &str) -> bool {
        self.relocation.is_placeholder(namespace)
            || (!namespace.is_empty() && self.vacated.contains(namespace))
    }

    fn moving<'a>(&'a self, kind: &'a str, name: &'a str) -> impl Iterator<Item = &'a Identity> {
        self.moving.get(&(kind, name)).into_iter().flatten().copied()
    }

    /// Whether a reference to this object follows. An empty `namespace` is one that is not written.
    pub fn follows(&self, namespace: &str, kind: &str, name: &str) -> bool {
        if !self.relocation.rules.follows_only_what_moves {
            return self.relocation.takes(namespace);
        }
        self.is_vacated(namespace) || self.moving(kind, name).any(|object| was_unplaced_in(object, namespace))
    }

    /// Like [`Plan::follows`], for an entry of `depends-on`.
    pub fn dependency_follows(&self, group: &str, namespace: &str, kind: &str, name: &str) -> bool {
        let mut objects = self.moving(kind, name).filter(|object| object.group() == group);
        match self.relocation.rules.depends_on {
            DependsOn::Any => {
                self.is_vacated(namespace) || objects.any(|object| was_unplaced_in(object, namespace))
            }
            DependsOn::SoleObject => {
                self.relocation.takes(namespace)
                    && objects.any(|object| or_default(&object.namespace) == namespace)
            }
            DependsOn::SoleGroupedName => {
                !group.is_empty() && self.vacated.contains(namespace) && objects.next().is_some()
            }
        }
    }

    /// Whether a Namespace object of this name gets another.
    pub fn renames(&self, namespace: &str) -> bool {
        self.renamed.contains(namespace) || self.relocation.is_placeholder(namespace)
    }

    pub fn edit(&self, resource: &Resource, report: &mut Report) -> Result<Option<Resource>> {
        if let Some(other) = self.collisions.get(resource.identity()) {
            let place = other.file.as_ref().map(|file| format!(" (in {file})")).unwrap_or_default();
            return Err(resource.error(format!(
                "it and {}{place} would become one object; rename or remove one, or use from= to move only one",
                other.identity
            )));
        }
        let mut edited = references::follow(resource, self, report)?;
        if self.relocation.rules.follows_mentions {
            edited = mentions::follow(edited.as_ref().unwrap_or(resource), self, report)?.or(edited);
        }
        let object = Object::of(resource, self.relocation, self.scopes)?;
        let Some(old) = object.namespace() else { return Ok(edited) };
        let new = match self.moves(&object) {
            true => &self.relocation.to,
            false if self.relocation.rules.writes_default => or_default(old),
            false => old,
        };
        if new != old {
            let path = ["metadata", if object.is_namespaced { "namespace" } else { "name" }];
            report.edit(resource, path.into_iter().map(Step::Key), Some(old), Some(new));
            edited = Some(edited.as_ref().unwrap_or(resource).edited(&Change::set(new).at(&path))?);
        }
        Ok(edited)
    }
}

/// Whether `object` had no namespace, and a reference that names `namespace` can mean it. One that names
/// any other than `default` means a namesake there.
fn was_unplaced_in(object: &Identity, namespace: &str) -> bool {
    object.namespace.is_empty() && or_default(namespace) == "default"
}

/// Origins say which namespace is the package's own, so they must agree unless `from` says it.
fn check_origins(relocation: &Relocation, objects: &[Object]) -> Result<()> {
    let mut origins = BTreeSet::new();
    for object in objects.iter().filter(|object| object.is_namespaced) {
        if object.origin.as_deref() == Some(origin::UNKNOWN) {
            return Err(format!("{} has a namespace, but had none upstream", object.identity).into());
        }
        origins.extend(object.origin.as_deref());
    }
    if origins.len() > 1 && relocation.from.is_empty() {
        let origins = Vec::from_iter(origins).join(", ");
        return Err(Finding::error(format!(
            "the resources come from several upstream namespaces ({origins}); name one in namespaceMatcher"
        )));
    }
    Ok(())
}
