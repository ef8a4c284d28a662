//! A chart's values: `valuesFrom`, then `values`, then `parameters` as `helm --set` reads them.

use base64::Engine;
use sdk::{Context, Resource, Result};
use serde_json::{Map, Value as Json};
use yaml::{Node, Step, Stream};

/// Helm's own bounds on `--set`.
const LARGEST_INDEX: usize = 65536;
const MOST_LEVELS: usize = 30;

/// Lays `values` and `parameters` over `base`.
pub fn own_values(chart: &Resource, mut base: Json) -> Result<Json> {
    let field = |name| {
        let node = chart.root().at(&["spec", name])?.filter(|node| !node.is_null());
        match node.filter(|node| !node.is_mapping()) {
            Some(node) => Err(node
                .error(format!("expected a mapping, found {}", node.describe()))
                .under(Step::Key(name))
                .under(Step::Key("spec"))),
            None => Ok(node),
        }
    };
    field("values").on(chart)?.into_iter().for_each(|values| merge(&mut base, values.to_json()));
    for parameter in field("parameters").on(chart)?.into_iter().flat_map(Node::entries) {
        let value = parameter.value.text().map_or_else(|| parameter.value.to_json(), typed);
        set(&mut base, parameter.key, value)
            .map_err(|message| parameter.key_node.error(message))
            .on(chart)?;
    }
    Ok(base)
}

/// Reads `valuesFrom` from the deployment's own ConfigMaps and Secrets, as Flux would on a cluster.
pub fn referenced_values(chart: &Resource, resources: &[Resource]) -> Result<Json> {
    let mut values = Json::Object(Map::new());
    for entry in chart.root().at(&["spec", "valuesFrom"]).on(chart)?.into_iter().flat_map(Node::items) {
        let text = |key| entry.text_at(&[key]).on(chart);
        let (kind, name, key) = (
            text("kind")?.unwrap_or_default(),
            text("name")?.unwrap_or_default(),
            text("valuesKey")?.unwrap_or("values.yaml"),
        );
        let holder = resources.iter().find(|resource| resource.is("", kind) && resource.name() == name);
        let content = match holder.and_then(|holder| content_of(holder, key)) {
            Some(content) => content,
            None if text("optional")? == Some("true") => continue,
            None => {
                return Err(entry.error(format!(
                    "the deployment has no {kind} {name} with the key {key}; add it, or use helm=flux"
                )))
                .on(chart);
            }
        };
        let unreadable =
            |fault: String| chart.error(format!("{key} of {kind} {name} cannot be read: {fault}"));
        match text("targetPath")? {
            Some(target) => {
                set(&mut values, target, typed(&String::from_utf8_lossy(&content))).map_err(unreadable)?
            }
            None => {
                let stream = Stream::parse(content).map_err(|errors| unreadable(errors[0].to_string()))?;
                stream
                    .documents
                    .iter()
                    .filter(|document| document.root().is_mapping())
                    .for_each(|document| merge(&mut values, document.root().to_json()));
            }
        }
    }
    Ok(values)
}

fn content_of(holder: &Resource, key: &str) -> Option<Vec<u8>> {
    let text = |field| holder.root().text_at(&[field, key]).ok().flatten();
    match holder.identity().kind == "Secret" {
        true => text("stringData")
            .map(Into::into)
            .or_else(|| base64::prelude::BASE64_STANDARD.decode(text("data")?).ok()),
        false => text("data").map(Into::into),
    }
}

fn merge(base: &mut Json, over: Json) {
    match (base, over) {
        (Json::Object(base), Json::Object(over)) => {
            over.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Json::Null), value))
        }
        (base, over) => *base = over,
    }
}

/// `--set` knows booleans, null, whole numbers and `{a,b}` lists. Anything else stays text.
fn typed(text: &str) -> Json {
    let list = text
        .strip_prefix('{')
        .and_then(|text| text.strip_suffix('}'))
        .filter(|items| !items.contains(['{', '}', '"', '\'', '\n']));
    match (list, text.to_ascii_lowercase().as_str()) {
        (Some(items), _) => items.split(',').filter(|_| !items.is_empty()).map(typed).collect(),
        (_, "true") => true.into(),
        (_, "false") => false.into(),
        (_, "null") => Json::Null,
        _ => text
            .parse::<i64>()
            .ok()
            .filter(|_| text == "0" || !text.starts_with('0'))
            .map_or_else(|| text.into(), Into::into),
    }
}

/// `name` is such as `a.b[0].c`, with `\.` for a dot in a key.
fn set(values: &mut Json, name: &str, value: Json) -> std::result::Result<(), String> {
    let invalid =
        || format!("{name:?} is not a parameter name; write it as for `helm --set`, such as a.b[0].c");
    let (mut place, mut levels) = (values, 0);
    for part in name.replace("\\.", "\0").split('.') {
        let mut pieces = part.split('[');
        let key = pieces.next().filter(|key| !key.is_empty()).ok_or_else(invalid)?.replace('\0', ".");
        if !place.is_object() {
            *place = Json::Object(Map::new());
        }
        place = &mut place[key];
        for subscript in pieces {
            let index = subscript
                .strip_suffix(']')
                .and_then(|index| index.parse::<usize>().ok())
                .filter(|index| *index <= LARGEST_INDEX)
                .ok_or_else(invalid)?;
            let mut items = place.as_array_mut().map(std::mem::take).unwrap_or_default();
            items.resize(items.len().max(index + 1), Json::Null);
            *place = items.into();
            place = &mut place[index];
        }
        levels += 1 + part.matches('[').count();
        if levels > MOST_LEVELS {
            return Err(invalid());
        }
    }
    *place = value;
    Ok(())
}
