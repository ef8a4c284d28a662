//! Files of JSON Schema, under the names that kubeconform looks for. A catalog has thousands, so a
//! file is only read when a resource needs it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::HashMap;
use sdk::{Identity, path};
use yaml::Stream;

use super::Form;
use super::schema::Schema;
use crate::read::Read;

/// By file name, in lower case and without `.json`.
#[derive(Default)]
pub struct SchemaFiles(HashMap<String, Vec<File>>);

struct File {
    real: PathBuf,
    shown: String,
    /// The API group that its directory is named after.
    group: Option<String>,
    schema: OnceLock<Result<Schema, String>>,
}

/// Whether a text is like `v1` or `v2beta1`.
fn is_version(text: &str) -> bool {
    text.strip_prefix('v').is_some_and(|rest| {
        rest.starts_with(|first: char| first.is_ascii_digit())
            && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

fn group_of(file: &Path) -> Option<&str> {
    let directory = file.parent()?.file_name()?.to_str()?;
    let (_, ending) = directory.rsplit_once('.')?;
    let is_domain = !directory.starts_with('.')
        && ending.len() > 1
        && ending.bytes().all(|byte| byte.is_ascii_lowercase());
    is_domain.then_some(directory)
}

impl SchemaFiles {
    /// Whether it is named as in `widget_v1.json` or `widget-example-v1.json`.
    pub fn is_named_like_one(file: &Path) -> bool {
        let stem = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".json"));
        stem.and_then(|stem| stem.rsplit_once(['_', '-'])).is_some_and(|(_, version)| is_version(version))
    }

    /// Whether it is also in a directory such as `example.com`, so that it can be nothing else.
    pub fn is_in_catalog(file: &Path) -> bool {
        Self::is_named_like_one(file) && group_of(file).is_some()
    }

    /// Later files win over earlier ones of their name.
    pub fn add(&mut self, real: PathBuf, shown: String) {
        let stem = real.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let group = group_of(&real).map(Into::into);
        self.0.entry(stem).or_default().push(File { real, shown, group, schema: OnceLock::new() });
    }

    /// Adds a schema that is in no file, as if one of this name held it.
    pub fn add_text(&mut self, name: &str, text: &[u8]) {
        let schema = OnceLock::from(parse(text.into()));
        let file = File { real: PathBuf::new(), shown: name.into(), group: None, schema };
        self.0.entry(name.trim_end_matches(".json").to_lowercase()).or_default().push(file);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The schema of this kind and version, or why its file cannot be read.
    pub fn form_of(&self, identity: &Identity) -> Option<Result<Form<'_>, String>> {
        if self.is_empty() {
            return None;
        }
        let (kind, group, version) =
            (identity.kind.to_lowercase(), identity.group(), path::file_name(&identity.api_version));
        let short = group.split('.').next().unwrap_or_default();
        let named = |name: String| self.0.get(&name).into_iter().flatten().rev();
        let bare = format!("{kind}_{version}");
        let with_group = [group, short]
            .map(|group| [format!("{kind}-{group}-{version}"), format!("{kind}_{group}_{version}")]);
        let file = named(bare.clone())
            .find(|file| file.group.as_deref() == Some(group))
            .or_else(|| with_group.into_iter().flatten().flat_map(named).next())
            .or_else(|| named(bare).find(|file| file.group.is_none()))?;
        // The file says nothing of subresources or scope, so the form assumes what refuses less.
        Some(match file.schema.get_or_init(|| read(&file.real)) {
            Ok(schema) => Ok(Form { schema, drops_status: true, is_cluster_scoped: false }),
            Err(why) => Err(format!("cannot read its schema {}: {why}", file.shown)),
        })
    }
}

fn read(file: &Path) -> Result<Schema, String> {
    parse(sdk::read_file(file).map_err(|error| error.to_string())?)
}

fn parse(bytes: Vec<u8>) -> Result<Schema, String> {
    let stream =
        Stream::parse(bytes).map_err(|mut errors| sdk::Finding::from(errors.remove(0)).to_string())?;
    let root = stream.documents.first().map(|document| document.root());
    let is_schema =
        ["type", "properties", "$ref", "allOf", "anyOf", "oneOf"].iter().any(|key| root.child(key).is_some());
    root.filter(|_| is_schema).map(Schema::of_file).ok_or_else(|| "it holds no JSON Schema".into())
}
