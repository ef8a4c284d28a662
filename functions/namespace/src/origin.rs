//! Where a resource was in its upstream package, as `kpt pkg get` records it.

use sdk::{Resource, Result};

const UPSTREAM_IDENTIFIER: &str = "internal.kpt.dev/upstream-identifier";
/// The namespace of an upstream object that had none, and was not known to need one.
pub const UNKNOWN: &str = "~C";

/// Its upstream namespace; for a Namespace object, its upstream name.
pub fn of(resource: &Resource) -> Result<Option<String>> {
    let Some(text) = resource.annotation(UPSTREAM_IDENTIFIER)?.filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    match text.trim().split('|').collect::<Vec<_>>()[..] {
        [_, _, _, name] if resource.identity().is_namespace() => Ok(Some(name.into())),
        [_, _, namespace, _] => Ok(Some(namespace.into())),
        _ => Err(resource.error(format!(
            "the annotation {UPSTREAM_IDENTIFIER} is {text:?}; write GROUP|KIND|NAMESPACE|NAME"
        ))),
    }
}
