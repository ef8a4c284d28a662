//! `krmfn.star`: tests of a resource's identity.

use anyhow::{Context, Result};
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::values::Value;
use starlark::values::dict::DictRef;

#[starlark_module]
pub fn members(builder: &mut GlobalsBuilder) {
    fn match_gvk<'v>(resource: Value<'v>, api_version: &str, kind: &str) -> anyhow::Result<bool> {
        is_of_type(resource, api_version, kind)
    }

    fn match_name<'v>(resource: Value<'v>, name: &str) -> anyhow::Result<bool> {
        Ok(text_at(resource, &["metadata", "name"])? == name)
    }

    fn match_namespace<'v>(resource: Value<'v>, namespace: &str) -> anyhow::Result<bool> {
        Ok(text_at(resource, &["metadata", "namespace"])? == namespace)
    }
}

/// As starlark:v0.5.1 has them.
pub fn group_blind_members(builder: &mut GlobalsBuilder) {
    members(builder);
    group_blind_match(builder);
}

#[starlark_module]
fn group_blind_match(builder: &mut GlobalsBuilder) {
    fn match_gvk<'v>(resource: Value<'v>, api_version: &str, kind: &str) -> anyhow::Result<bool> {
        Ok(is_of_type(resource, api_version, kind)? && !api_version.contains('/'))
    }
}

fn is_of_type(resource: Value, api_version: &str, kind: &str) -> Result<bool> {
    Ok(text_at(resource, &["apiVersion"])? == api_version && text_at(resource, &["kind"])? == kind)
}

/// Empty if there is no string there.
fn text_at<'v>(resource: Value<'v>, keys: &[&str]) -> Result<&'v str> {
    DictRef::from_value(resource)
        .with_context(|| format!("expected a resource, found a value of type {}", resource.get_type()))?;
    let found = keys.iter().try_fold(resource, |value, key| DictRef::from_value(value)?.get_str(key));
    Ok(found.and_then(Value::unpack_str).unwrap_or_default())
}
