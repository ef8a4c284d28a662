//! A chart's values, by Flux's rules: `valuesFrom` in order, and the inline values over them, but a
//! `targetPath` over the inline values.

use sdk::{Context, Report, Resource, Result};
use serde_json::{Map, Value as Json};
use yaml::{Node, Scalar, Step, Stream};

use super::set::{self, Path};
use super::{Release, secrets};

pub struct Values {
    pub all: Json,
    /// The whole numbers that a `targetPath` set. They reach a chart as integers, where a values
    /// file gives floats: it prints 10000000, not 1e+07.
    pub integers: Vec<(Path, i64)>,
    /// Those that came from a Secret, or lie under a key such as `password`.
    pub secrets: Vec<String>,
}

/// `values`, with `parameters` laid over them.
pub fn inline(chart: &Resource, report: &mut Report) -> Result<Json> {
    let mut values = mapping(chart, "values").on(chart)?.map_or(Json::Object(Map::new()), Node::to_json);
    for parameter in mapping(chart, "parameters").on(chart)?.into_iter().flat_map(Node::entries) {
        let path =
            set::parse_path(parameter.key).map_err(|fault| parameter.key_node.error(fault)).on(chart)?;
        let text = parameter.value.text();
        if text.is_some_and(has_stray_backslash) {
            report.add(chart.warning(format!(
                "the parameter {} loses a backslash, as with `helm --set`; double it, or use spec.values",
                parameter.key
            )));
        }
        set::put(&mut values, &path, text.map_or_else(|| parameter.value.to_json(), set::parameter));
    }
    Ok(values)
}

fn mapping<'a>(chart: &'a Resource, field: &'static str) -> yaml::Result<Option<Node<'a>>> {
    match chart.root().at(&["spec", field])?.filter(|node| !node.is_null()) {
        Some(node) if !node.is_mapping() => Err(node
            .error(format!("expected a mapping, found {}", node.describe()))
            .under(Step::Key(field))
            .under(Step::Key("spec"))),
        node => Ok(node),
    }
}

/// As in `\d+` or `C:\data`, where nobody means it as an escape.
fn has_stray_backslash(text: &str) -> bool {
    let single = text.replace(r"\\", " ");
    !set::is_verbatim(text) && single.split('\\').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric))
}

/// What Flux would give the chart on a cluster that had the deployment's resources.
pub fn resolve(release: &Release) -> Result<Values> {
    let (mut all, mut inline) = (Json::Object(Map::new()), release.inline.clone());
    let (mut integers, mut secrets) = (Vec::new(), Vec::new());
    for reference in &release.references {
        let Some(content) = reference.content(release.resources)? else { continue };
        let unreadable = |fault: &str| {
            reference.error(format!("{} of {reference} cannot be read: {fault}", reference.key))
        };
        let Some(target) = &reference.target else {
            let file = read_file(content).map_err(|fault| unreadable(&fault))?;
            if reference.is_secret() {
                secrets.extend(secrets::scalars_in(&file));
            }
            merge(&mut all, file);
            continue;
        };
        let text = String::from_utf8_lossy(&content);
        let assignments = if reference.is_literal {
            vec![(target.clone(), text.into())]
        } else {
            set::assignments(target, &text).ok_or_else(|| {
                unreadable("`helm --set` would refuse its comma or brace; escape it, or add `literal: true`")
            })?
        };
        merge(&mut all, inline.clone());
        for (path, value) in assignments {
            if reference.is_secret() {
                secrets.extend(secrets::scalars_in(&value));
            }
            integers.extend(value.as_i64().map(|number| (path.clone(), number)));
            set::put(&mut all, &path, value);
        }
        follow(&mut inline, &all);
    }
    merge(&mut all, inline);
    integers.retain(|(path, number)| set::get(&all, path).and_then(Json::as_i64) == Some(*number));
    secrets.extend(secrets::among(&all)?);
    Ok(Values { all, integers, secrets })
}

/// Flux reads a file's first document.
fn read_file(content: Vec<u8>) -> std::result::Result<Json, String> {
    let stream = Stream::parse(content).map_err(|errors| errors[0].to_string())?;
    match stream.documents.first().map(|document| document.root()).filter(|root| !root.is_null()) {
        None => Ok(Json::Object(Map::new())),
        Some(root) if root.is_mapping() => Ok(as_helm_reads(root)),
        Some(_) => Err("it is not a mapping; give the entry a targetPath for a single value".into()),
    }
}

/// Helm resolves keys like values, so an unquoted `on` is the key `true`.
fn as_helm_reads(node: Node) -> Json {
    if node.is_sequence() {
        return node.items().map(as_helm_reads).collect();
    }
    if !node.is_mapping() {
        return node.to_json();
    }
    let entries = node.entries().map(|entry| {
        let key = match entry.key_node.scalar() {
            Some(Scalar::Bool(flag)) => flag.to_string(),
            Some(Scalar::Integer(number)) => number.to_string(),
            _ => entry.key.into(),
        };
        (key, as_helm_reads(entry.value))
    });
    entries.collect()
}

fn merge(base: &mut Json, over: Json) {
    match (base, over) {
        (Json::Object(base), Json::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Json::Null), value);
            }
        }
        (base, over) => *base = over,
    }
}

/// Gives each value of `inline` what `all` has in its place, so that merging it again undoes nothing.
fn follow(inline: &mut Json, all: &Json) {
    match inline {
        Json::Object(entries) if all.is_object() => {
            for (key, value) in entries {
                follow(value, &all[key]);
            }
        }
        _ => *inline = all.clone(),
    }
}
