//! `kweave-validate`: finds what the API server would refuse, with no cluster.
//!
//! It must never refuse what the server takes. Where a verdict depends on a feature gate or on the
//! release of Kubernetes, the resource passes. A rule that needs the cluster is [`Unevaluated`].

mod built_in;
mod cel;
mod custom;
mod disk;
mod faults;
mod formats;
mod function;
mod headless;
mod names;
mod open_api;
mod pattern;
mod policy;
mod quantity;
mod read;
mod release;
mod schemas;
mod stored;
mod verdict;

use sdk::{Finding, Resource};

pub use crate::custom::SchemaFiles;
pub use crate::disk::Disk;
pub use crate::function::Validate;
pub use crate::headless::headless;
pub use crate::names::repeats;
pub use crate::open_api::check_as_open_api;
pub use crate::policy::Policies;
pub use crate::release::Release;
pub use crate::schemas::Schemas;
pub use crate::verdict::{Skipped, Tally, Unevaluated, Verdict};

/// What is known of the way from these resources to a cluster.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Without one, what any known release takes passes.
    pub release: Option<Release>,
    /// Whether `${NAME}` and the like may yet be replaced, so that a value with one cannot be judged.
    pub spares_placeholders: bool,
    /// Whether Argo CD may be what applies them. Its hooks need no name.
    pub allows_hooks: bool,
}

/// Whether the object has every field that its kind requires. `None` for a kind without a schema.
pub fn is_whole(object: &Resource, schemas: &Schemas) -> Option<bool> {
    let verdict = schemas.check(object);
    verdict.has_schema.then(|| !verdict.faults.iter().any(|fault| fault.message().contains(faults::MISSING)))
}

/// The field that a fault says is missing. A selector that does not fit counts, since labels can be added to it.
pub fn lacking_field(fault: &Finding) -> Option<&str> {
    missing_field(fault).or(fault.message().starts_with("the selector ").then_some("selector"))
}

fn missing_field(fault: &Finding) -> Option<&str> {
    let (_, rest) = fault.message().split_once("the field \"")?;
    rest.split_once("\" is missing").map(|(field, _)| field)
}

/// The errors in objects that go to one cluster together. A kind without a schema is passed over.
pub fn check(objects: &[&Resource], schemas: &Schemas) -> Vec<Finding> {
    let faults = objects.iter().flat_map(|object| schemas.check(object).faults);
    faults.chain(repeats(objects, schemas)).collect()
}

/// What its schema and the admission policies say of a resource. As on the server, only a valid
/// resource gets as far as the policies.
pub fn judge(resource: &Resource, schemas: &Schemas, policies: &Policies) -> Verdict {
    let mut verdict = schemas.check(resource);
    if verdict.faults.is_empty() {
        policies.admit(resource, None, schemas, &mut verdict);
    }
    verdict
}

/// How many directories two files have in common, and whether they are the same file.
fn nearness(first: &str, second: &str) -> usize {
    first.split('/').zip(second.split('/')).take_while(|(ours, theirs)| ours == theirs).count()
}
