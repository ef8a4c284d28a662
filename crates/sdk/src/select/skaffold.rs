//! The `resourceSelector` of a skaffold.yaml. The rest of that file is Skaffold's business.

use serde_json::{Value as Json, json};
use yaml::{Document, Node};

use super::ResourceSelector;
use crate::function::{Config, Flag};
use crate::krm::{Context, Finding, Report, Resource, Result};

/// The group and kind of a skaffold.yaml.
pub const KIND: (&str, &str) = ("skaffold", "Config");
pub const PROFILE: Flag = Flag::Names("profile");

const FIELD: &str = "resourceSelector";

/// With the profiles that `--profile` names laid over it, in their order.
pub fn resource_selector(config: &Config, report: &mut Report) -> Result<ResourceSelector> {
    let files = || config.foreign(KIND.0, KIND.1);
    let known: Vec<_> = files().flat_map(profiles).map(|(name, _)| name).collect();
    let chosen: Vec<_> = config.names(PROFILE).collect();
    if let Some(unknown) = chosen.iter().find(|name| !known.contains(name)) {
        let message = match files().next() {
            Some(file) => return Err(file.error(yaml::unknown_name("profile", unknown, &known))),
            None => "--profile names a profile of Skaffold's; add --config skaffold.yaml",
        };
        return Err(Finding::error(message));
    }

    let mut all = ResourceSelector::default();
    for file in files() {
        let mut selector: ResourceSelector = file.field(FIELD)?.unwrap_or_default();
        let mut data = file.root().to_json();
        for name in &chosen {
            for (_, profile) in profiles(file).filter(|(own, _)| own == name) {
                apply(profile, &mut selector, &mut data).on(file)?;
            }
        }
        for (name, profile) in
            profiles(file).filter(|(_, profile)| chosen.is_empty() && sets_selector(*profile))
        {
            let message = format!(
                "the profile {name:?} changes the {FIELD}, and is not used; pass --profile {name} to use it"
            );
            report.add(Finding::warning(message).or_at("profiles", profile).on(file));
        }
        all.extend(selector);
    }
    Ok(all)
}

fn list<'a>(node: Node<'a>, key: &str) -> impl Iterator<Item = Node<'a>> + use<'a> {
    node.get(key).ok().flatten().into_iter().flat_map(Node::items)
}

fn profiles(file: &Resource) -> impl Iterator<Item = (&str, Node<'_>)> {
    list(file.root(), "profiles").filter_map(|profile| Some((profile.text_at(&["name"]).ok()??, profile)))
}

fn patches_of_selector(profile: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let field_of = |patch: &Node| {
        patch.text_at(&["path"]).ok().flatten().is_some_and(|path| path.split('/').nth(1) == Some(FIELD))
    };
    list(profile, "patches").filter(field_of)
}

fn sets_selector(profile: Node) -> bool {
    matches!(profile.get(FIELD), Ok(Some(_))) || patches_of_selector(profile).next().is_some()
}

/// As Skaffold does: a profile's lists take the place of the file's, and then its patches apply.
/// `data` is the file with the same changes, for the patches to work on.
fn apply(profile: Node, selector: &mut ResourceSelector, data: &mut Json) -> yaml::Result<()> {
    selector.overlay(profile.field(FIELD)?.unwrap_or_default());
    for entry in
        profile.get(FIELD)?.into_iter().flat_map(Node::entries).filter(|entry| !entry.value.is_empty())
    {
        data[FIELD][entry.key] = entry.value.to_json();
    }
    for patch in patches_of_selector(profile) {
        let fault =
            |cause: &dyn std::fmt::Display| patch.error(format!("this patch cannot be applied: {cause}"));
        let mut operation = patch.to_json();
        if operation.get("op").is_none() {
            operation["op"] = json!("replace");
        }
        let operation = serde_json::from_value(operation).map_err(|error| fault(&error))?;
        json_patch::patch(data, &[operation]).map_err(|error| fault(&error))?;
        let patched = Document::new(&json!({FIELD: data.get(FIELD)}).into())?;
        let patched = patched.root().field(FIELD).map_err(|error| fault(&error.into_detail().message))?;
        *selector = patched.unwrap_or_default();
    }
    Ok(())
}
