//! The config of `set-namespace`.

use kweave_namespace::Relocation;
use kweave_namespace::rules::Rules;
use sdk::{Context, Resource, Result};

use super::{is_config_map, package_context};

pub fn read(config: &Resource, rules: &'static Rules, knows_matcher: bool) -> Result<Relocation> {
    let is_config_map = is_config_map(config, &["SetNamespace"])?;
    let text = |key| {
        let keys: &[&str] = if is_config_map { &["data", key] } else { &[key] };
        config.root().text_at(keys).on(config).map(|text| text.filter(|text| !text.is_empty()))
    };
    let package_name = if package_context::is_context(config) { text("name")? } else { None };
    let to =
        text("namespace")?.or(package_name).ok_or_else(|| config.error("it has no namespace; add one"))?;
    let from = text("namespaceMatcher")?.filter(|_| knows_matcher);
    Ok(Relocation {
        to: to.into(),
        from: from.into_iter().map(Into::into).collect(),
        placeholders: Vec::new(),
        rules,
    })
}
