//! One of Kubernetes' own kinds as an admission policy sees it: with defaults, without the zeros that
//! Go forgets, and with quantities in the server's spelling. `defaults.txt` has what a table can say.

use std::sync::LazyLock;

use base64::Engine;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::types::{Shape, TYPES, Type};
use crate::cel::{self, Datum, Failure, Field, List, Map};
use crate::stored::{self, CHOSEN};
use crate::{Options, quantity};

pub const FILE: &str = include_str!("defaults.txt");

pub struct Preset {
    pub field: &'static str,
    /// Another field, and the values that it may have, between bars.
    condition: Option<(&'static str, &'static str)>,
    action: Action,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    /// As JSON, or `?`.
    Default(&'static str),
    DropsZero,
    KeepsEmpty,
}

impl Preset {
    pub fn parse(line: &'static str) -> Vec<Self> {
        let (condition, line) = match line.strip_prefix("if ").and_then(|rest| rest.split_once(": ")) {
            Some((condition, rest)) => (condition.split_once('='), rest),
            None => (None, line),
        };
        let each = |fields: &'static str, action| {
            fields.split(' ').map(|field| Self { field, condition, action }).collect()
        };
        match line.split_once(' ').expect("a line has two words") {
            ("dropsZero", fields) => each(fields, Action::DropsZero),
            ("keepsEmpty", fields) => each(fields, Action::KeepsEmpty),
            (field, json) => each(field, Action::Default(json)),
        }
    }
}

pub fn stored(mut json: Value, kind: &Type, options: Options) -> Datum {
    if kind.place_of("status").is_some() {
        json["status"] = CHOSEN.into();
    }
    object(json, kind, options)
}

fn object(mut json: Value, owner: &Type, options: Options) -> Datum {
    let Some(fields) = json.as_object_mut() else { return cel::plain(&json) };
    let is = |field: &str, action| {
        owner.presets.iter().any(|preset| preset.field == field && preset.action == action)
    };
    fields.retain(|field, value| match (value, owner.place_of(field).map(|place| &owner.fields[place].1)) {
        (Value::Null, _) | (_, None) => false,
        (Value::String(text), _) => !text.is_empty() || is(field, Action::KeepsEmpty),
        (Value::Array(items), _) => !items.is_empty(),
        (Value::Object(entries), Some(Shape::Map(_))) => !entries.is_empty(),
        (value, _) => !((*value == 0 || *value == false) && is(field, Action::DropsZero)),
    });
    let mut defaults = Vec::new();
    for preset in owner.presets.iter().filter(|preset| json.get(preset.field).is_none()) {
        let holds = |(field, values): (&str, &str)| {
            values.split('|').any(|value| value == json[field].as_str().unwrap_or_default())
        };
        if let (Action::Default(text), true) = (preset.action, preset.condition.is_none_or(holds)) {
            let value = if text == "?" { CHOSEN.into() } else { text.parse().expect("a default is JSON") };
            defaults.push((preset.field, value));
        }
    }
    for (field, value) in defaults {
        json[field] = value;
    }
    derive(owner.name, &mut json, options);
    let fields = json.as_object_mut().into_iter().flatten().filter_map(|(field, given)| {
        Some((field.as_str(), value(given.take(), &owner.fields[owner.place_of(field)?].1, options)))
    });
    Box::new(Map::of_keys(fields.collect()))
}

fn value(json: Value, shape: &Shape, options: Options) -> Field {
    stored::must_be_known(&json, options)?;
    Ok(match (json, shape) {
        (Value::Array(items), Shape::List(item)) => {
            // A list has no place for an item that is not known, so a placeholder stays text there.
            let each = |json: Value| {
                if json.is_string() { Ok(cel::plain(&json)) } else { value(json, item, options) }
            };
            Box::new(List::new(items.into_iter().map(each).collect::<Result<_, _>>()?, true))
        }
        (Value::Object(mut entries), Shape::Map(item)) => {
            let entries =
                entries.iter_mut().map(|(key, json)| (key.as_str(), value(json.take(), item, options)));
            Box::new(Map::of_keys(entries.collect()))
        }
        (Value::Null, Shape::Object(place)) => object(json!({}), TYPES.at(*place), options),
        (Value::Null, Shape::String | Shape::Bytes) => cel::text(""),
        (Value::Null, Shape::Quantity) => cel::text("0"),
        (json, Shape::Object(place)) => object(json, TYPES.at(*place), options),
        (json, Shape::Quantity) => {
            let written = json.as_str().map_or_else(|| json.to_string(), Into::into);
            let unknown = || Failure::unknown("kweave cannot count one of the object's quantities");
            cel::text(&quantity::canonical(&written).ok_or_else(unknown)?)
        }
        (json, _) => cel::plain(&json),
    })
}

/// Gives a mapping's field a value, unless it has one.
fn fill(json: &mut Value, field: &str, value: impl Into<Value>) {
    let value = value.into();
    if (json.is_object() || json.is_null()) && json[field].is_null() && !value.is_null() {
        json[field] = value;
    }
}

/// The place at the end of some keys, with a mapping made wherever there is none on the way.
fn at<'j>(json: &'j mut Value, keys: &[&str]) -> &'j mut Value {
    keys.iter().fold(json, |json, key| {
        if !json.is_object() {
            *json = json!({});
        }
        &mut json[*key]
    })
}

fn items_mut<'j>(json: &'j mut Value, field: &str) -> impl Iterator<Item = &'j mut Value> + use<'j> {
    json.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten().filter(|item| item.is_object())
}

/// The defaults that depend on other fields.
fn derive(name: &str, json: &mut Value, options: Options) {
    match name {
        "core.v1.Container" | "core.v1.EphemeralContainer" => {
            let policy = match json["image"].as_str().unwrap_or_default() {
                _ if stored::must_be_known(&json["image"], options).is_err() => CHOSEN,
                image if is_latest(image) => "Always",
                _ => "IfNotPresent",
            };
            fill(json, "imagePullPolicy", policy);
        }
        "core.v1.PodSpec" => {
            fill(json, "serviceAccountName", json["serviceAccount"].clone());
            fill(json, "serviceAccount", json["serviceAccountName"].clone());
        }
        "core.v1.Volume" if json.as_object().is_some_and(|fields| fields.len() == 1) => {
            fill(json, "emptyDir", json!({}))
        }
        "core.v1.Pod" => pod(&mut json["spec"]),
        "apps.v1.StatefulSetSpec" => {
            for claim in items_mut(json, "volumeClaimTemplates") {
                fill(claim, "apiVersion", "v1");
                fill(claim, "kind", "PersistentVolumeClaim");
                fill(&mut claim["status"], "phase", "Pending");
            }
        }
        "batch.v1.Job" => job(json),
        "core.v1.ReplicationControllerSpec" => {
            fill(json, "selector", json["template"]["metadata"]["labels"].clone())
        }
        "core.v1.ServicePort" => fill(json, "targetPort", json["port"].clone()),
        "core.v1.ServiceSpec" if json["type"] == "NodePort" || json["type"] == "LoadBalancer" => {
            items_mut(json, "ports").for_each(|port| fill(port, "nodePort", CHOSEN));
        }
        "core.v1.ServiceSpec" if json["type"] == "ClusterIP" && json["externalIPs"].is_array() => {
            fill(json, "externalTrafficPolicy", "Cluster");
        }
        "core.v1.Namespace" => {
            let name = json["metadata"]["name"].clone();
            fill(at(json, &["metadata", "labels"]), stored::NAME_LABEL, name);
        }
        "core.v1.Secret" => {
            let texts = json.as_object_mut().and_then(|fields| fields.remove("stringData"));
            for (key, text) in texts.iter().filter_map(Value::as_object).flatten() {
                let encoded = base64::prelude::BASE64_STANDARD.encode(text.as_str().unwrap_or_default());
                let is_known = stored::must_be_known(text, options).is_ok();
                *at(json, &["data", key]) = if is_known { encoded.into() } else { text.clone() };
            }
        }
        "networking.v1.NetworkPolicySpec" => {
            let types =
                if json["egress"].is_null() { json!(["Ingress"]) } else { json!(["Ingress", "Egress"]) };
            fill(json, "policyTypes", types);
        }
        _ => {}
    }
}

/// Whether it is a valid reference whose tag is `latest`, or that has neither a tag nor a digest.
fn is_latest(image: &str) -> bool {
    static LATEST: LazyLock<Regex> = LazyLock::new(|| {
        let (label, part) = ("[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?", "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*");
        let host = format!(r"({label}(\.{label})*|\[[a-fA-F0-9:]+\])(:[0-9]+)?");
        let whole = format!("^({host}/)?{part}(/{part})*(:latest(@[a-z0-9]+:[0-9a-f]{{64,}})?)?$");
        Regex::new(&whole).expect("the pattern is valid")
    });
    let is_id = image.len() == 64 && image.bytes().all(|byte| byte.is_ascii_hexdigit());
    let name = image.split(":latest").next().unwrap_or_default();
    !is_id && name.len() <= 255 && LATEST.is_match(image)
}

/// A Pod gets more than a pod template does, some of it from the admission plugins that are on by default.
fn pod(spec: &mut Value) {
    fill(spec, "enableServiceLinks", true);
    fill(spec, "serviceAccountName", spec["serviceAccount"].clone());
    fill(spec, "serviceAccountName", "default");
    for field in ["priority", "preemptionPolicy"] {
        fill(spec, field, CHOSEN);
    }
    fill(spec, "tolerations", json!([]));
    if let Some(tolerations) = spec.get_mut("tolerations").and_then(Value::as_array_mut) {
        for taint in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
            let allows = |given: &Value, wanted| {
                given.as_str().is_none_or(|given| given.is_empty() || given == wanted)
            };
            if !tolerations
                .iter()
                .any(|given| allows(&given["key"], taint) && allows(&given["effect"], "NoExecute"))
            {
                tolerations.push(json!({"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": CHOSEN}));
            }
        }
    }
    let is_on_host_network = spec["hostNetwork"] == true;
    for field in ["containers", "initContainers"] {
        for container in items_mut(spec, field) {
            for (name, limit) in container["resources"]["limits"].as_object().cloned().unwrap_or_default() {
                fill(at(container, &["resources", "requests"]), &name, limit);
            }
            for port in items_mut(container, "ports").filter(|_| is_on_host_network) {
                fill(port, "hostPort", port["containerPort"].clone());
            }
        }
    }
}

/// The Job of a CronJob gets none of this until it is made.
fn job(json: &mut Value) {
    let (name, labels) =
        (json["metadata"]["name"].clone(), json["spec"]["template"]["metadata"]["labels"].clone());
    let spec = &mut json["spec"];
    if spec["parallelism"].is_null() {
        fill(spec, "completions", 1);
    }
    fill(spec, "parallelism", 1);
    fill(spec, "backoffLimit", if spec["backoffLimitPerIndex"].is_null() { 6 } else { i32::MAX });
    fill(spec, "completionMode", "NonIndexed");
    fill(spec, "suspend", false);
    fill(spec, "manualSelector", false);
    fill(
        spec,
        "podReplacementPolicy",
        if spec["podFailurePolicy"].is_null() { "TerminatingOrFailed" } else { "Failed" },
    );
    if spec["manualSelector"] == false {
        fill(spec, "selector", CHOSEN);
        let generated = at(spec, &["template", "metadata", "labels"]);
        for prefix in ["", "batch.kubernetes.io/"] {
            fill(generated, &format!("{prefix}job-name"), name.clone());
            fill(generated, &format!("{prefix}controller-uid"), CHOSEN);
        }
    }
    let labels = if labels.is_null() { labels } else { spec["template"]["metadata"]["labels"].clone() };
    fill(&mut json["metadata"], "labels", labels);
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_valid_reference_can_be_the_latest() {
        let digest = format!("@sha256:{}", "0".repeat(64));
        for image in ["web", "shop/web:latest", "Example.com:5000/a/b_c", &format!("web:latest{digest}")] {
            assert!(super::is_latest(image), "{image}");
        }
        for image in ["", "web:1", "UPPER", "/root", "150%", "-1", &format!("web{digest}"), &"a".repeat(64)] {
            assert!(!super::is_latest(image), "{image}");
        }
    }
}
