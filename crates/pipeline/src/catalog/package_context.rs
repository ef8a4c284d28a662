//! `builtins/gen-pkg-context`: writes the package's name into a ConfigMap, for other functions to read.

use sdk::annotations::LOCAL_CONFIG;
use sdk::{Finding, Resource, Result, path};
use yaml::{Document, Value};

const NAME: &str = "kptfile.kpt.dev";
const FILE: &str = "package-context.yaml";

pub fn is_context(resource: &Resource) -> bool {
    resource.is("", "ConfigMap") && resource.name() == NAME
}

/// Subpackages keep their own contexts.
pub fn generate(kptfile: Option<&Resource>, resources: &mut Vec<Resource>) -> Result<()> {
    // An earlier function may have renamed the package.
    let file = kptfile.map_or("Kptfile", Resource::file);
    let current = resources.iter().find(|item| item.identity().is_kptfile() && item.file() == file);
    let kptfile =
        current.or(kptfile).ok_or_else(|| Finding::error("there is no Kptfile to take the name from"))?;
    let metadata = [("name", NAME.into()), ("annotations", Value::mapping([(LOCAL_CONFIG, "true")]))];
    let context = Resource::new(Document::new(&Value::mapping([
        ("apiVersion", "v1".into()),
        ("kind", "ConfigMap".into()),
        ("metadata", Value::mapping(metadata)),
        ("data", Value::mapping([("name", kptfile.name())])),
    ]))?)?;
    resources
        .retain(|item| !is_context(item) || item.file() == FILE || !path::directory(item.file()).is_empty());
    match resources.iter_mut().find(|item| is_context(item) && item.file() == FILE) {
        Some(old) => *old = old.with_data_of(&context)?,
        None => resources.push(context.with_path(FILE)),
    }
    Ok(())
}
