//! What the objects of Flux, Argo CD, k3s and Rancher Fleet deploy.

use sdk::path;

use super::kustomization::{inline_patch, is_remote};
use super::{Build, Declaration, Holding, Link, Located, Values, texts};
use crate::discovery::environments::Kind;
use crate::discovery::location::{Location, Turn};
use crate::discovery::source::Source;

pub fn flux_kustomization(object: &Located, source: &mut Source) -> Build {
    let directory = object.text(&["spec", "path"]).unwrap_or_default();
    let content = Link::FromTop(directory.into());
    // One without a path or a source is a patch for another.
    if object.has(&["spec", "path"]) || object.has(&["spec", "sourceRef"]) {
        source.declarations.push(Declaration::new(Kind::FluxKustomization, object, content.clone(), source));
    }
    let components = texts(object.node, &["spec", "components"]).into_iter();
    Build {
        inputs: vec![content],
        steps: components.map(|component| Link::FromTop(path::join(directory, component))).collect(),
        patches: object.all(&["spec", "patches"]).into_iter().map(inline_patch).collect(),
        replaces_entries: true,
        ..Build::default()
    }
}

pub fn flux_source(object: &Located, source: &mut Source) -> Build {
    let holds = if object.text(&["kind"]) == Some("HelmRepository") {
        Holding::Repository(object.text(&["metadata", "name"]).unwrap_or_default().into())
    } else {
        let version = ["digest", "semver", "tag"].iter().find_map(|key| object.text(&["spec", "ref", key]));
        Holding::Whole { version: version.unwrap_or("latest").into() }
    };
    source.oci_addresses.extend(object.oci_address(&["spec", "url"], "oci://", holds));
    Build::default()
}

pub fn helm_release(object: &Located, source: &mut Source) -> Build {
    let of_chart = |keys: &[&str]| object.text(&[&["spec", "chart", "spec"], keys].concat());
    let chart = of_chart(&["chart"]).or(object.text(&["spec", "chart", "name"]));
    let content = match (chart, of_chart(&["sourceRef", "kind"])) {
        (Some(chart), Some("GitRepository" | "Bucket")) => Some(Link::FromTop(chart.into())),
        (Some(chart), None) if chart.contains('/') => Some(Link::FromTop(chart.into())),
        _ => chart.or(object.text(&["spec", "chartRef", "name"])).map(|name| Link::Remote(name.into())),
    };
    if let Some(content) = content {
        let files = texts(object.node, &["spec", "chart", "spec", "valuesFiles"]).into_iter();
        let files = files.filter(|_| matches!(content, Link::FromTop(_)));
        let mut values: Vec<_> = files.map(|file| Values::File(Link::FromTop(file.into()))).collect();
        values.push(Values::Inline(object.below(&["spec", "values"])));
        let version = of_chart(&["version"]).unwrap_or("*");
        source.declarations.push(Declaration {
            is_chart: true,
            values,
            home: Some(object.below(&["spec", "values"])),
            repository: of_chart(&["sourceRef", "name"]).map(|name| (name.into(), version.into())),
            ..Declaration::new(Kind::HelmRelease, object, content, source)
        });
    }
    let release = object.text(&["metadata", "name"]).map(Into::into);
    Build { has_remote_input: true, reaches_any_field: true, release, ..Build::default() }
}

/// The top of the values in a string.
fn within_text(mut string: Location) -> Location {
    string.0.push(Turn::Document(0));
    string
}

/// Whether the string under `keys` holds a mapping, which can take more.
fn holds_data(parent: &Located, keys: &[&str]) -> bool {
    parent.all(keys).first().is_some_and(|string| yaml::Embedded::in_string(string.node).is_some())
}

pub fn helm_chart(object: &Located, source: &mut Source) -> Build {
    if let Some(chart) = object.text(&["spec", "chart"]) {
        let content = ["spec", "valuesContent"];
        source.declarations.push(Declaration {
            is_chart: true,
            values: vec![
                Values::Inline(object.below(&content)),
                Values::Inline(object.below(&["spec", "set"])),
            ],
            home: holds_data(object, &content).then(|| within_text(object.below(&content))),
            ..Declaration::new(Kind::HelmChart, object, Link::Remote(chart.into()), source)
        });
        let holds = Holding::Whole { version: object.text(&["spec", "version"]).unwrap_or("*").into() };
        source.oci_addresses.extend(object.oci_address(&["spec", "chart"], "oci://", holds));
    }
    let release = object.text(&["metadata", "name"]).map(Into::into);
    Build { has_remote_input: true, release, ..Build::default() }
}

pub fn application(object: &Located, source: &mut Source) -> Build {
    let mut build = Build { replaces_entries: true, ..Build::default() };
    let places: [&[&str]; 4] = [
        &["spec", "source"],
        &["spec", "sources"],
        &["spec", "template", "spec", "source"],
        &["spec", "template", "spec", "sources"],
    ];
    for origin in places.into_iter().flat_map(|keys| object.all(keys)) {
        let version = origin.text(&["targetRevision"]).unwrap_or("*").to_owned();
        let content = if let Some(chart) = origin.text(&["chart"]) {
            // The address of a registry of charts has no scheme here.
            let holds = Holding::Chart { name: chart.into(), version };
            let address = |scheme| origin.oci_address(&["repoURL"], scheme, holds.clone());
            source.oci_addresses.extend(address("oci://").or_else(|| address("")));
            Link::Remote(chart.into())
        } else if let Some(address) = origin.oci_address(&["repoURL"], "oci://", Holding::Whole { version }) {
            let content = Link::Remote(address.slot.text.clone());
            source.oci_addresses.push(address);
            content
        } else if let Some(directory) = origin.text(&["path"]) {
            Link::FromTop(directory.into())
        } else {
            continue;
        };
        build.inputs.push(content.clone());
        build.patches.extend(origin.all(&["kustomize", "patches"]).into_iter().map(inline_patch));
        source.declarations.push(application_source(object, &origin, content, source));
    }
    build
}

/// `.argocd-source.yaml`, which Argo CD lays over the source of an Application of its directory.
pub fn source_file(object: &Located, source: &mut Source) -> Build {
    let content = Link::At(path::directory(&source.file).into());
    source.declarations.push(application_source(object, object, content.clone(), source));
    Build { inputs: vec![content], replaces_entries: true, ..Build::default() }
}

fn application_source(object: &Located, origin: &Located, content: Link, source: &Source) -> Declaration {
    let values_file = |file: &str| {
        // `$name/` stands for the top of another source, and `/` for the top of this one.
        let from_source = file.strip_prefix('$').and_then(|rest| Some(rest.split_once('/')?.1));
        match (from_source.or(file.strip_prefix('/')), &content) {
            _ if is_remote(file) => Link::Remote(file.into()),
            (Some(from_top), _) => Link::FromTop(from_top.into()),
            (None, Link::At(directory)) => Link::from_directory(directory, file),
            (None, Link::FromTop(directory)) => Link::FromTop(path::join(directory, file)),
            (None, Link::Remote(_)) => Link::Remote(file.into()),
        }
    };
    let files = texts(origin.node, &["helm", "valueFiles"]).into_iter().map(values_file);
    // Argo CD reads the text `values` only if there is no `valuesObject`.
    let (text, mapping) = (["helm", "values"], ["helm", "valuesObject"]);
    let home = if holds_data(origin, &text) && !origin.has(&mapping) {
        within_text(origin.below(&text))
    } else {
        origin.below(&mapping)
    };
    let inline = [home.clone(), origin.below(&["helm", "parameters"])].map(Values::Inline);
    Declaration {
        at: origin.at.clone(),
        is_chart: origin.has(&["chart"]) || origin.has(&["helm"]),
        values: files.map(Values::File).chain(inline).collect(),
        home: Some(home),
        ..Declaration::new(Kind::Application, object, content.clone(), source)
    }
}

/// Rancher Fleet's `fleet.yaml`: one environment for all clusters, and one for each customization.
pub fn fleet(object: &Located, source: &mut Source) -> Build {
    let directory = path::directory(&source.file).to_owned();
    let values_of = |part: &Located| {
        let files = texts(part.node, &["helm", "valuesFiles"]).into_iter();
        let files = files.map(|file| Values::File(Link::from_directory(&directory, file)));
        Vec::from_iter([Values::Inline(part.below(&["helm", "values"]))].into_iter().chain(files))
    };
    for target in [object.clone()].into_iter().chain(object.all(&["targetCustomizations"])) {
        let setting = |keys: &[&str]| target.text(keys).or(object.text(keys));
        let (chart, repository) = (setting(&["helm", "chart"]), setting(&["helm", "repo"]));
        let content = match (chart, repository) {
            (Some(chart), None) if !is_remote(chart) => Link::from_directory(&directory, chart),
            (Some(remote), _) | (None, Some(remote)) => Link::Remote(remote.into()),
            (None, None) => {
                Link::from_directory(&directory, setting(&["kustomize", "dir"]).unwrap_or_default())
            }
        };
        let mut values = values_of(object);
        if target.at != object.at {
            values.extend(values_of(&target));
        }
        source.declarations.push(Declaration {
            name: target.text(&["name"]).unwrap_or_default().into(),
            line: target.line(),
            at: target.at.clone(),
            is_chart: chart.or(repository).is_some(),
            values,
            home: Some(target.below(&["helm", "values"])),
            ..Declaration::new(Kind::FleetTarget, object, content, source)
        });
        let version = setting(&["helm", "version"]).unwrap_or("*");
        for key in ["chart", "repo"] {
            let holds = Holding::Whole { version: version.into() };
            source.oci_addresses.extend(target.oci_address(&["helm", key], "oci://", holds));
        }
    }
    Build::default()
}
