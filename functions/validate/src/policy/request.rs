//! The request that would create a resource, and the variables that a policy gets of it.

use std::collections::BTreeMap;

use sdk::{Identity, Resource, path};
use serde_json::{Value, json};

use super::known::{self, Known};
use crate::Schemas;
use crate::cel::{self, Datum, Failure, Field, Map, Scope};
use crate::stored::{self, CHOSEN, NAME_LABEL};

pub struct Request<'a> {
    pub resource: &'a Resource,
    pub schemas: &'a Schemas,
    /// `None` for a kind without namespaces. A resource that names none goes to `default`, as with kubectl.
    pub namespace: Option<&'a str>,
    /// What the API calls its kind, such as `deployments`.
    pub plural: String,
    /// Whether that is only what such a kind is usually called, since its CRD is not here.
    pub is_plural_guessed: bool,
    namespaces: &'a BTreeMap<String, Vec<Known>>,
    /// Made when the first policy needs it.
    scope: Option<Scope>,
}

fn usual_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        _ if kind == "endpoints" => kind,
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if kind.ends_with(['s', 'x']) || kind.ends_with("ch") || kind.ends_with("sh") => {
            format!("{kind}es")
        }
        _ => format!("{kind}s"),
    }
}

impl<'a> Request<'a> {
    pub fn new(
        resource: &'a Resource,
        namespace: Option<&'a str>,
        schemas: &'a Schemas,
        namespaces: &'a BTreeMap<String, Vec<Known>>,
    ) -> Self {
        let identity = resource.identity();
        let definition = schemas.definition_of(identity, resource.file());
        let own = if identity.namespace.is_empty() { "default" } else { identity.namespace.as_str() };
        Self {
            resource,
            schemas,
            namespace: (!schemas.is_cluster_scoped(identity)).then_some(namespace.unwrap_or(own)),
            plural: definition
                .map_or_else(|| usual_plural(&identity.kind), |definition| definition.plural.clone()),
            is_plural_guessed: definition.is_none() && !identity.is_built_in(),
            namespaces,
            scope: None,
        }
    }

    /// Whether its kind may also be served in this other version.
    pub fn may_have_version(&self, version: &str) -> bool {
        let identity = self.resource.identity();
        let other =
            Identity { api_version: path::join(identity.group(), version).into(), ..identity.clone() };
        match self.schemas.definition_of(identity, self.resource.file()) {
            Some(definition) => definition.serves(version),
            None => {
                self.is_plural_guessed
                    || crate::built_in::kind_of(&other, self.schemas.options.release).is_some()
            }
        }
    }

    fn namespace_object(&self, name: &str) -> Result<&'a Known, Failure> {
        let unknown = || Failure::unknown(format!("the Namespace {name} is not among the resources"));
        known::only_nearest(self.namespaces.get(name).ok_or_else(unknown)?, self.resource)
    }

    pub fn label_of_namespace(&self, namespace: &'a str, key: &str) -> Result<Option<&'a str>, Failure> {
        stored::must_be_known(&namespace.into(), self.schemas.options)?;
        if key == NAME_LABEL { Ok(Some(namespace)) } else { Ok(self.namespace_object(namespace)?.label(key)) }
    }

    pub fn scope_with(&mut self, parameters: Datum) -> &mut Scope {
        let mut scope = self.scope.take().unwrap_or_else(|| self.new_scope());
        scope.set("params", parameters);
        self.scope.insert(scope)
    }

    fn new_scope(&self) -> Scope {
        let mut scope = Scope::new();
        scope.set("oldObject", cel::plain(&Value::Null));
        for (name, value) in [
            ("object", known::as_stored(self.resource, self.namespace, self.schemas, false)),
            ("namespaceObject", self.namespace_variable()),
            ("request", self.request_variable()),
        ] {
            // A variable that is left out makes the expressions that read it unknown.
            value.into_iter().for_each(|value| scope.set(name, value));
        }
        scope
    }

    fn namespace_variable(&self) -> Field {
        let Some(name) = self.namespace else { return Ok(cel::plain(&Value::Null)) };
        self.namespace_object(name).and_then(|known| known.stored(self.schemas)).or_else(|why| {
            let with = |known, unknown: &[&'static str]| {
                let fields = unknown.iter().map(|field| (*field, Err(why.clone()))).chain([known]);
                Ok(Box::new(Map::of_keys(fields.collect())) as Datum)
            };
            let metadata =
                with(("name", Ok(cel::text(name))), &["labels", "annotations", "uid", "creationTimestamp"]);
            with(("metadata", metadata), &["spec", "status"])
        })
    }

    fn request_variable(&self) -> Field {
        let identity = self.resource.identity();
        let (group, version) = (identity.group(), path::file_name(&identity.api_version));
        let kind = json!({"group": group, "version": version, "kind": identity.kind.as_str()});
        let resource = json!({"group": group, "version": version, "resource": self.plural});
        let mut request = json!({
            "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
            "name": self.resource.name(), "operation": "CREATE", "dryRun": false, "options": CHOSEN, "uid": CHOSEN,
        });
        if let Some(namespace) = self.namespace.or(identity.is_namespace().then_some(self.resource.name())) {
            request["namespace"] = namespace.into();
        }
        let fields = request.as_object().into_iter().flatten();
        let fields =
            fields.map(|(name, value)| (name.as_str(), stored::untyped(value, self.schemas.options)));
        let user =
            ("userInfo", Err(Failure::unknown("it reads request.userInfo, which depends on who applies")));
        Ok(Box::new(Map::of_keys(fields.chain([user]).collect())))
    }
}
