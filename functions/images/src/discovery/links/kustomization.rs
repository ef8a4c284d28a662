//! What a kustomization lists.

use sdk::path;
use yaml::Node;

use super::{
    Build, Cut, Declaration, Holding, Link, Located, Patch, Stage, Target, Values, nodes, resolve, texts,
};
use crate::discovery::environments::Kind;
use crate::discovery::shapes;
use crate::discovery::source::{Role, Source};

/// Whether kustomize would download what a link names.
pub fn is_remote(link: &str) -> bool {
    let host = link.split(['/', ':']).next().unwrap_or_default();
    link.contains("://") || link.starts_with("git@") || shapes::NOT_REGISTRIES.contains(&host)
}

pub fn read(object: &Located, source: &mut Source) -> Build {
    let (node, directory) = (object.node, path::directory(&source.file).to_owned());
    let is_component = object.text(&["kind"]) == Some("Component");
    let has_charts = object.has(&["helmCharts"]);
    let mut build = Build {
        stage: if is_component { Stage::Step } else { Stage::Kustomization },
        has_remote_input: has_charts,
        reaches_any_field: has_charts || object.has(&["configurations"]),
        ..Build::default()
    };
    let from_root = |link: &str| resolve(&directory, link);
    source.secret_files.extend(sdk::secrets::generator_files(node).into_iter().map(from_root));

    for (lists, links) in
        [(shapes::KUSTOMIZE_INPUTS, &mut build.inputs), (shapes::KUSTOMIZE_STEPS, &mut build.steps)]
    {
        for link in lists.iter().flat_map(|list| texts(node, &[list])).filter(|link| !link.contains('\n')) {
            if is_remote(link) {
                links.push(Link::Remote(link.into()));
            } else {
                links.push(Link::At(from_root(link)));
                source.claims.push((vec![from_root(link)], Role::Manifests));
            }
        }
    }
    for item in shapes::KUSTOMIZE_PATCHES.iter().flat_map(|list| object.all(&[list])) {
        let file = item.node.text().or(item.text(&["path"]));
        let file = file.filter(|file| !file.contains(['\n', '{']) && !is_remote(file)).map(from_root);
        source.claims.extend(file.clone().map(|file| (vec![file], Role::Data)));
        build.patches.push(Patch { file, ..inline_patch(item) });
    }
    let mut reads = |file: &str, role| {
        build.files.push(from_root(file));
        source.claims.push((vec![from_root(file)], role));
    };
    for list in shapes::KUSTOMIZE_GENERATORS {
        for file in texts(node, &[list, "envs"]).into_iter().chain(texts(node, &[list, "env"])) {
            reads(file, Role::Env);
        }
        for entry in texts(node, &[list, "files"]) {
            let file = entry.rsplit('=').next().unwrap_or(entry);
            reads(file, Role::of_generated(entry.split('=').next().unwrap_or(entry), file));
        }
    }
    for file in texts(node, &["replacements", "path"]) {
        reads(file, Role::Data);
    }
    source.cuts.extend(nodes(node, &["replacements"]).into_iter().flat_map(splits_in));

    if !is_component && object.at.0.len() == 1 {
        let whole = Declaration::new(Kind::Kustomization, object, Link::At(directory.clone()), source);
        source.declarations.push(Declaration { name: String::new(), ..whole });
    }
    for chart in object.all(&["helmCharts"]) {
        inflated_chart(object, &chart, &directory, source);
    }
    build
}

pub fn inline_patch(item: Located) -> Patch {
    Patch { file: None, target: nodes(item.node, &["target"]).pop().map(target), at: item.at }
}

fn target(selector: Node) -> Target {
    let text = |key| texts(selector, &[key]).pop().unwrap_or_default().to_owned();
    let is_narrower = !text("labelSelector").is_empty() || !text("annotationSelector").is_empty();
    Target { kind: text("kind"), name: text("name"), is_narrower }
}

/// The ways in which a replacement, or a list of them, cuts images.
pub fn splits_in(replacements: Node) -> Vec<Cut> {
    let mut cuts = Vec::new();
    for (key, is_written) in [("source", false), ("targets", true)] {
        for side in nodes(replacements, &[key]) {
            let mut fields = texts(side, &["fieldPath"]).into_iter().chain(texts(side, &["fieldPaths"]));
            if let Some(delimiter) = texts(side, &["options", "delimiter"]).pop()
                && fields.any(|field| field.to_ascii_lowercase().ends_with("image"))
            {
                let target = target(nodes(side, &["select"]).pop().unwrap_or(side));
                cuts.push(Cut { line: side.line(), delimiter: delimiter.into(), target, is_written });
            }
        }
    }
    cuts
}

/// One of `helmCharts`.
fn inflated_chart(object: &Located, chart: &Located, directory: &str, source: &mut Source) {
    let Some(name) = chart.text(&["name"]) else { return };
    let version = chart.text(&["version"]).unwrap_or_default();
    // kustomize keeps a chart that it has pulled in a directory that is named for the version.
    let is_versioned = chart.has(&["repo"]) && !version.is_empty();
    let below = if is_versioned { format!("{name}-{version}/{name}") } else { name.into() };
    let home = object.text(&["helmGlobals", "chartHome"]).unwrap_or("charts");
    let files = |key| {
        let local = texts(chart.node, &[key]).into_iter().filter(|file| !is_remote(file));
        local.map(|file| Values::File(Link::from_directory(directory, file)))
    };
    let inline = chart.below(&["valuesInline"]);
    let values =
        files("valuesFile").chain([Values::Inline(inline.clone())]).chain(files("additionalValuesFiles"));
    let content = Link::from_directory(directory, &path::join(home, &below));
    source.declarations.push(Declaration {
        name: name.into(),
        line: chart.line(),
        at: chart.at.clone(),
        is_chart: true,
        values: values.collect(),
        home: Some(inline),
        ..Declaration::new(Kind::InflatedChart, object, content, source)
    });
    let holds = Holding::Chart { name: name.into(), version: version.into() };
    source.oci_addresses.extend(chart.oci_address(&["repo"], "oci://", holds));
}
