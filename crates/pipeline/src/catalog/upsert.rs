//! `upsert-resource`: its config is a resource, or a List of them, to add or to put in a namesake's place.

use sdk::{Context, Resource, Result, path};
use yaml::Node;

use super::is_own_config;
use crate::returned;

const TARGET_PATH: &str = "config.kubernetes.io/target-path";
/// With one of these, a resource is the config of a function.
const FUNCTION_KEYS: [&str; 2] = ["config.kubernetes.io/function", "config.k8s.io/function"];

pub fn run(config: &Resource, resources: &mut Vec<Resource>) -> Result<()> {
    if config.identity().kind != "List" {
        return upsert(config, config, resources);
    }
    for item in config.root().get("items").on(config)?.into_iter().flat_map(Node::items) {
        let given = Resource::new(yaml::Document::of_node(item).on(config)?).on(config)?;
        upsert(&given, config, resources)?;
    }
    Ok(())
}

fn upsert(given: &Resource, config: &Resource, resources: &mut Vec<Resource>) -> Result<()> {
    let target = given.annotation(TARGET_PATH)?.filter(|file| !file.is_empty());
    let target = target.map(|file| path::confined(file.trim_start_matches('/'))).transpose().on(config)?;
    let new = given.copy()?.without_annotations(|key| key == TARGET_PATH || FUNCTION_KEYS.contains(&key))?;
    let (wanted, mut is_found) = (given.identity(), false);
    for resource in resources.iter_mut() {
        let is_namesake = resource.is(wanted.group(), &wanted.kind)
            && (&resource.identity().namespace, resource.name()) == (&wanted.namespace, &wanted.name)
            && target.as_ref().is_none_or(|file| file == resource.file());
        if !is_namesake || resource.annotations()?.any(|entry| FUNCTION_KEYS.contains(&entry.key)) {
            continue;
        }
        if is_own_config(resource, config) {
            // The image finds a config that is in the package, but it does not look into a List.
            is_found |= config.identity().kind != "List";
            continue;
        }
        is_found = true;
        *resource = returned::updated(resource, &new, new.document().has_comments())?;
    }
    if !is_found {
        let file = path::resource_file(&target.unwrap_or_else(|| returned::default_file(&new))).on(config)?;
        resources.push(new.with_path(file));
    }
    Ok(())
}
