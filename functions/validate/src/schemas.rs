//! Which schema a resource has.

use std::sync::Arc;

use foldhash::HashMap;
use sdk::{Identity, Resource};
use serde_json::Value;

use crate::cel::Field;
use crate::custom::{Definition, Form, SchemaFiles};
use crate::faults::Faults;
use crate::read::Read;
use crate::{Options, Unevaluated, Verdict, built_in, nearness, stored};

/// Kubernetes' own kinds, and those of some CRDs and files. The default has only the first.
///
/// It is cheap to clone and to extend. A schema is read when a resource first needs it.
#[derive(Clone, Default)]
pub struct Schemas {
    top: Option<Arc<Layer>>,
    files: Arc<SchemaFiles>,
    pub(crate) options: Options,
}

struct Layer {
    /// By kind.
    definitions: HashMap<String, Vec<Definition>>,
    below: Option<Arc<Layer>>,
}

enum Source<'s> {
    BuiltIn(&'static built_in::Type),
    Custom(Form<'s>),
    /// The field that makes the resource one of no kind that is served, and why.
    Refused(&'static str, String),
}

impl Schemas {
    /// A CRD wins over a file of its kind.
    pub fn new(files: SchemaFiles, options: Options) -> Self {
        Self { top: None, files: Arc::new(files), options }
    }

    /// These schemas and the CRDs among `resources`, which win over earlier ones of their kind.
    pub fn with<'a>(&self, resources: impl IntoIterator<Item = &'a Resource>) -> Self {
        let mut definitions: HashMap<_, Vec<_>> = HashMap::default();
        for crd in resources.into_iter().filter(|resource| resource.identity().is_crd()) {
            let kind = crd.root().child("spec").and_then(|spec| spec.child("names")).string("kind");
            definitions.entry(kind.to_owned()).or_default().extend(Definition::of(crd));
        }
        if definitions.is_empty() {
            return self.clone();
        }
        Self { top: Some(Arc::new(Layer { definitions, below: self.top.clone() })), ..self.clone() }
    }

    /// A repository may have a CRD in several versions. The nearest to `file` counts, and then the last.
    pub(crate) fn definition_of(&self, identity: &Identity, file: &str) -> Option<&Definition> {
        let mut layers = std::iter::successors(self.top.as_deref(), |layer| layer.below.as_deref());
        layers.find_map(|layer| {
            let of_kind = layer.definitions.get(identity.kind.as_str())?.iter();
            of_kind
                .filter(|definition| definition.group == identity.group())
                .max_by_key(|definition| nearness(definition.file(), file))
        })
    }

    pub(crate) fn is_cluster_scoped(&self, identity: &Identity) -> bool {
        identity.is_cluster_scoped()
            || self.definition_of(identity, "").is_some_and(|definition| definition.is_cluster_scoped)
    }

    fn source_of(&self, resource: &Resource) -> Option<Source<'_>> {
        let identity = resource.identity();
        if let Some(kind) = built_in::kind_of(identity, self.options.release) {
            return Some(Source::BuiltIn(kind));
        }
        let form = match self.definition_of(identity, resource.file()) {
            Some(definition) => definition.form_of(identity),
            None => match built_in::why_not_served(identity, self.options.release) {
                Some((field, message)) => return Some(Source::Refused(field, message)),
                None => self.files.form_of(identity)?,
            },
        };
        Some(form.map_or_else(|message| Source::Refused("apiVersion", message), Source::Custom))
    }

    /// What its schema says of a resource.
    pub fn check(&self, resource: &Resource) -> Verdict {
        // What the cluster gets is the decrypted resource, which only SOPS can show.
        if resource.is_encrypted() {
            return Verdict { has_schema: true, ..Verdict::default() };
        }
        let (identity, root) = (resource.identity(), resource.root());
        let (source, mut faults) = (self.source_of(resource), Faults::of(resource, self.options));
        match &source {
            Some(Source::BuiltIn(kind)) => built_in::check(root, kind, identity, &mut faults),
            Some(Source::Custom(form)) => form.check(root, identity, &mut faults),
            Some(Source::Refused(field, message)) => faults.add(root.child(field).unwrap_or(root), message),
            None => built_in::check_name_is_given(root, &mut faults),
        }
        let mut unevaluated = std::mem::take(&mut faults.unevaluated);
        for rule in &mut unevaluated {
            rule.name = format!("the {} of {}", rule.name, identity.group_kind());
        }
        if faults.has_spared_placeholder {
            let why = "it holds a placeholder, such as ${NAME}";
            unevaluated.push(Unevaluated::new(format!("a value in {}", identity.group_kind()), why));
        }
        Verdict {
            has_schema: source.is_some(),
            warnings: faults.take_warnings(resource),
            faults: faults.into_findings(resource),
            breaches: Vec::new(),
            unevaluated,
        }
    }

    /// A resource as an admission policy sees it. `json` is its data.
    pub(crate) fn stored(&self, resource: &Resource, json: Value) -> Field {
        match self.source_of(resource) {
            Some(Source::BuiltIn(kind)) => Ok(built_in::stored(json, kind, self.options)),
            Some(Source::Custom(form)) => Ok(form.stored(json, self.options, true)),
            _ => stored::untyped(&json, self.options),
        }
    }
}
