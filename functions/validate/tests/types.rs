//! Holds `types.txt` to the source of `k8s-openapi`. `KWEAVE_UPDATE_SCHEMAS=1` writes the file anew.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

#[derive(Default)]
struct Type {
    api_version: Option<String>,
    fields: BTreeMap<String, String>,
    /// The releases that have each field, and under "" those that have the type.
    releases: BTreeMap<String, BTreeSet<String>>,
}

impl Type {
    /// `@34-37` for what is in fewer releases than `all`.
    fn range(&self, field: &str, all: usize) -> String {
        let minors: Vec<_> = self.releases[field].iter().map(|name| name.trim_start_matches("v1_")).collect();
        if minors.len() == all {
            String::new()
        } else {
            format!("@{}-{}", minors[0], minors[minors.len() - 1])
        }
    }
}

fn source_of_k8s_openapi() -> PathBuf {
    let arguments = ["metadata", "--format-version=1", "--filter-platform=host-tuple"];
    let metadata = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    let metadata: serde_json::Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let package =
        metadata["packages"].as_array().unwrap().iter().find(|package| package["name"] == "k8s-openapi");
    Path::new(package.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("src")
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// Of a Rust type. Another struct is named as in `apps.v1.DeploymentSpec`.
fn shape(rust: &str) -> String {
    let inside = |wrapper: &str| rust.strip_prefix(wrapper)?.strip_suffix('>');
    if let Some(inner) = inside("Option<").or(inside("std::boxed::Box<")) {
        return shape(inner);
    }
    if let Some(item) = inside("std::vec::Vec<") {
        return format!("[]{}", shape(item));
    }
    if let Some(value) = inside("std::collections::BTreeMap<std::string::String, ") {
        return format!("{{}}{}", shape(value));
    }
    let path: Vec<_> = rust.split("::").collect();
    match path[path.len() - 1] {
        "bool" => "bool",
        "i32" => "int32",
        "i64" => "int64",
        "f64" => "number",
        "String" => "string",
        "ByteString" => "bytes",
        "IntOrString" => "intOrString",
        "Quantity" => "quantity",
        "Time" | "MicroTime" => "time",
        _ => return path[path.len() - 3..].join("."),
    }
    .into()
}

/// Adds the struct in `file`, if it has one with named fields.
fn read_type(file: &Path, release: &str, types: &mut BTreeMap<String, Type>) -> Option<()> {
    let source = std::fs::read_to_string(file).unwrap();
    let (name, body) = between(&source, "\npub struct ", "\n}")?.split_once(" {")?;
    if name.contains(['<', '(']) {
        return None;
    }
    let directory = |levels| file.ancestors().nth(levels).unwrap().file_name().unwrap().to_str().unwrap();
    let found = types.entry(format!("{}.{}.{name}", directory(2), directory(1))).or_default();
    found.releases.entry(String::new()).or_default().insert(release.into());
    let keys = between(&source, "Ok(match v {", "})").unwrap_or_default();
    let keys = keys
        .lines()
        .filter_map(|line| Some((between(line, "Field::Key_", ",")?, between(line, "\"", "\"")?)));
    let keys: BTreeMap<_, _> = keys.collect();
    for (field, rust) in
        body.lines().filter_map(|line| line.strip_prefix("    pub ")?.strip_suffix(',')?.split_once(": "))
    {
        found.fields.insert(keys[field].into(), shape(rust));
        found.releases.entry(keys[field].into()).or_default().insert(release.into());
    }
    if let Some(api_version) = between(&source, "const API_VERSION: &'static str = \"", "\"") {
        found.api_version = Some(api_version.into());
        for field in ["apiVersion", "kind"] {
            found.fields.insert(field.into(), "string".into());
            found.releases.entry(field.into()).or_default().insert(release.into());
        }
    }
    Some(())
}

fn table() -> String {
    let source = source_of_k8s_openapi();
    let entries = source.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let releases: BTreeSet<_> = entries.filter(|name| name.starts_with("v1_")).collect();
    let mut types = BTreeMap::new();
    for release in &releases {
        let files = WalkDir::new(source.join(release)).into_iter().map(|file| file.unwrap().into_path());
        for file in files.filter(|file| file.is_file()) {
            read_type(&file, release, &mut types);
        }
    }
    // Those of `meta` are replies of the server, and cannot be applied.
    types
        .iter_mut()
        .filter(|(name, _)| name.starts_with("meta."))
        .for_each(|(_, found)| found.api_version = None);

    let mut wanted: Vec<_> = types
        .iter()
        .filter(|(_, found)| found.api_version.is_some())
        .map(|(name, _)| name.as_str())
        .collect();
    let mut lines = BTreeMap::new();
    while let Some(name) = wanted.pop() {
        if lines.contains_key(name) {
            continue;
        }
        let mut line = format!("{name} {}", types[name].api_version.as_deref().unwrap_or("-"));
        line += &types[name].range("", releases.len());
        for (field, shape) in &types[name].fields {
            let inner = shape.trim_start_matches(['[', ']', '{', '}']);
            if types.contains_key(inner) {
                wanted.push(inner);
            }
            // What is left are the types that hold any JSON.
            let is_known = types.contains_key(inner) || !inner.contains('.');
            line +=
                &format!(" {field}:{}", if is_known { shape.clone() } else { shape.replace(inner, "any") });
            line += &types[name].range(field, types[name].releases[""].len());
        }
        lines.insert(name, line + "\n");
    }
    let releases = Vec::from_iter(releases).join(", ");
    format!(
        "# Written by tests/types.rs: every field that k8s-openapi has in {releases}.\n{}",
        String::from_iter(lines.into_values())
    )
}

#[test]
fn the_table_of_types_is_that_of_k8s_openapi() {
    let (file, wanted) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src/built_in/types.txt"), table());
    if std::env::var_os("KWEAVE_UPDATE_SCHEMAS").is_some() {
        std::fs::write(&file, &wanted).unwrap();
    }
    assert!(
        std::fs::read_to_string(&file).unwrap() == wanted,
        "types.txt is out of date; run this test with KWEAVE_UPDATE_SCHEMAS=1"
    );
}
