//! `kweave-namespace`: moves resources to a namespace, with the references to what moves.
//!
//! A first pass over the resources makes a `Plan`, which then edits each one by itself.

mod mentions;
mod origin;
mod plan;
mod references;
pub mod rules;

use sdk::{
    API_VERSION, About, Config, Configure, Finding, Function, Report, Resource, Resources, Result, Scopes,
    about, names,
};
use serde::Deserialize;
use yaml::{Step, Words};

use self::plan::{Object, Plan};
use self::rules::Rules;

/// The namespace that stands for "wherever this is deployed".
pub const PLACEHOLDER: &str = "_";
const KIND: &str = "Namespace";

/// Moves resources to a namespace.
#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct NamespaceSpec {
    /// The namespace to move to.
    namespace: Option<String>,
    /// The namespaces to move out of; all by default.
    from: Vec<String>,
    /// Turns warnings into errors.
    strict: bool,
}

pub struct Namespace {
    relocation: Relocation,
    is_strict: bool,
}

/// What is to move, and where to.
pub struct Relocation {
    pub to: String,
    /// Empty for every namespace.
    pub from: Vec<String>,
    /// Namespaces that are treated as [`PLACEHOLDER`] is.
    pub placeholders: Vec<String>,
    pub rules: &'static Rules,
}

impl Configure for Namespace {
    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        let mut spec: NamespaceSpec = config.spec::<Self, _>()?;
        let mut pairs = config.pairs();
        pairs.flag("strict", &mut spec.strict)?;
        pairs.text("namespace", &mut spec.namespace);
        let lists = pairs.take_all("from");
        if !lists.is_empty() {
            spec.from =
                lists.iter().flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()).collect();
        }
        pairs.finish()?;

        let missing =
            || config.blame(Finding::error("there is no namespace to move to; give namespace=NAME"));
        let to = spec.namespace.ok_or_else(missing)?;
        let sources = spec.from.iter().filter(|name| *name != PLACEHOLDER).map(|name| ("from", name));
        let fault = |(field, name): (&str, &String)| {
            Some(config.error_at::<Self>(&[Step::Key(field)], fault_of_name(name)?))
        };
        Finding::refuse_config([("namespace", &to)].into_iter().chain(sources).filter_map(fault))?;
        let relocation = Relocation { to, from: spec.from, placeholders: Vec::new(), rules: &rules::KWEAVE };
        Ok(Self { relocation, is_strict: spec.strict })
    }

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, NamespaceSpec>()
    }
}

impl Function for Namespace {
    const ABOUT: About = about!(API_VERSION, KIND).manual(include_str!("../README.md"));

    fn is_strict(&self) -> bool {
        self.is_strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        let definitions =
            resources.search(&Words::new(["CustomResourceDefinition"]), report, |resource, _| {
                Ok(resource.identity().is_crd().then(|| resource.clone()))
            });
        let scopes = Scopes::of(&definitions);
        let objects =
            resources.read(report, |resource, _| Object::of(resource, &self.relocation, &scopes).map(Some));
        let plan = Plan::new(&self.relocation, &scopes, &objects)?;
        resources.edit(report, |resource, report| plan.edit(resource, report));
        Ok(())
    }
}

impl Relocation {
    /// Moves `resources`, whether or not they are local.
    pub fn apply(&self, resources: Vec<&mut Resource>, scopes: &Scopes, report: &mut Report) -> Result<()> {
        let objects = resources.iter().map(|resource| Object::of(resource, self, scopes));
        let objects = objects.collect::<Result<Vec<_>>>()?;
        let plan = Plan::new(self, scopes, &objects)?;
        report.map(resources, |resource, report| {
            if let Some(edited) = plan.edit(resource, report)? {
                *resource = edited;
            }
            Ok(())
        });
        Ok(())
    }

    fn is_placeholder(&self, namespace: &str) -> bool {
        namespace == PLACEHOLDER || self.placeholders.iter().any(|placeholder| placeholder == namespace)
    }

    /// Whether `from` takes in what is in `namespace`.
    fn takes(&self, namespace: &str) -> bool {
        self.from.is_empty() || self.from.iter().any(|from| from == or_default(namespace))
    }
}

fn or_default(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

/// Why Kubernetes would refuse a namespace of this name, if it would.
pub fn fault_of_name(name: &str) -> Option<String> {
    (!names::is_dns_label(name)).then(|| {
        format!(
            "{name:?} is not a valid namespace; use at most 63 lower-case letters, digits and inner dashes"
        )
    })
}
