//! Tells what one file holds: resources, patches, a template, or data for some other tool.

use std::path::Path;
use std::sync::Arc;

use nephio::Kinds;
use nephio::annotations::{APPLY, MERGE};
use sdk::{Finding, Manifests, Report, Resource, read_file};
use yaml::{Encoding, Node, Stream};

/// The groups of files that look like resources, and that a program reads on the user's own machine.
const GROUPS_OF_TOOLS: [&str; 9] = [
    "kustomize.config.k8s.io",
    "kpt.dev",
    sdk::CATALOG_GROUP,
    "skaffold",
    "kind.x-k8s.io",
    "k3d.io",
    "kubeadm.k8s.io",
    "eksctl.io",
    "backstage.io",
];

/// Whether a resource is meant for a cluster.
pub fn is_object(resource: &Resource) -> bool {
    let identity = resource.identity();
    let is_of_tool = GROUPS_OF_TOOLS.contains(&identity.group())
        || identity.api_version == "builtin"
        || identity.is("", "Config");
    !(is_of_tool || identity.is_intent() || resource.is_local()) || resource.get(&APPLY) == Ok(true)
}

fn is_patch(resource: &Resource) -> bool {
    let strategy = resource.annotation(MERGE.key).ok().flatten();
    strategy.is_some_and(|strategy| strategy.eq_ignore_ascii_case("Override"))
        || matches!(resource.root().get("$patch"), Ok(Some(_)))
}

#[derive(Default)]
pub struct Content {
    pub resources: Vec<Resource>,
    pub faults: Vec<Finding>,
    pub patches: usize,
    pub is_template: bool,
}

impl Content {
    /// Text that can only be manifests, such as what a build gives.
    pub fn of_stream(bytes: Vec<u8>) -> Self {
        Stream::parse(bytes).map_or_else(Self::of_errors, |stream| Self::of(stream, None))
    }

    /// `is_resource` if a kustomization says so, and `is_named` if the user named this very file.
    pub(super) fn of_file(real: &Path, shown: &str, is_resource: bool, is_named: bool) -> Self {
        let mut content = match read_file(real) {
            Ok(bytes) => Self::of_bytes(bytes, shown, is_resource, is_named),
            Err(error) => Self::of_errors([format!("cannot read this file: {error}")]),
        };
        content.faults = content.faults.into_iter().map(|fault| fault.in_file(shown)).collect();
        content
    }

    fn of_errors(errors: impl IntoIterator<Item = impl Into<Finding>>) -> Self {
        Self { faults: errors.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    fn of_bytes(bytes: Vec<u8>, shown: &str, is_resource: bool, is_named: bool) -> Self {
        let is_manifest = |text: &str| is_resource || is_named || looks_like_manifest(text);
        let text = match Encoding::decode(bytes.clone()) {
            Ok((text, _)) => text,
            Err(error) => {
                return Self::of_errors(is_manifest(&String::from_utf8_lossy(&bytes)).then_some(error));
            }
        };
        if !is_manifest(&text) {
            return Self::default();
        }
        let template = Self { is_template: true, ..Self::default() };
        let may_be_template = !is_resource && ["{{", "{%", "<%", "#@"].iter().any(|mark| text.contains(mark));
        match Stream::parse(bytes) {
            Ok(_) if may_be_template && text.lines().any(|line| line.starts_with("#@")) => template,
            Ok(stream)
                if may_be_template && stream.documents.iter().any(|document| has_action(document.root())) =>
            {
                template
            }
            Ok(stream) => Self::of(stream, Some(shown.into())),
            Err(errors) => {
                let content = Self::of_errors(errors);
                let is_at_action = |fault: &Finding| is_action_near(&text, fault.line().unwrap_or(1));
                if may_be_template && content.faults.iter().any(is_at_action) { template } else { content }
            }
        }
    }

    fn of(stream: Stream, shown: Option<Arc<str>>) -> Self {
        let mut report = Report::default();
        let (manifests, mut resources) = Manifests::take_apart(stream, shown.as_ref(), &mut report);
        let others = manifests.other_documents();
        report.findings.extend(others.iter().filter_map(|other| kweave_validate::headless(other.root())));
        let patches = resources.extract_if(.., |resource| is_patch(resource)).count();
        // By custom, this Namespace gets its name from a fleet's preparer or from a kustomization.
        let is_unnamed =
            |resource: &mut Resource| resource.identity().is_namespace() && resource.name() == "_";
        let is_template = resources.extract_if(.., is_unnamed).count() > 0;
        Self { resources, faults: report.findings, patches, is_template }
    }
}

/// Whether a key is `apiVersion`, or `kind` beside `metadata`, in any letter case.
fn looks_like_manifest(text: &str) -> bool {
    let has_key = |key: &str| {
        text.match_indices(':').any(|(at, _)| {
            let before = text[..at].trim_end_matches([' ', '"', '\'']).as_bytes();
            before
                .len()
                .checked_sub(key.len())
                .is_some_and(|start| before[start..].eq_ignore_ascii_case(key.as_bytes()))
        })
    };
    has_key("apiVersion") || (has_key("kind") && has_key("metadata"))
}

/// To YAML, `name: {{ name }}` is a mapping whose only key is a mapping.
fn has_action(node: Node) -> bool {
    let is_action =
        node.is_in_flow_style() && node.entries().next().is_some_and(|entry| entry.key_node.is_mapping());
    is_action || node.entries().map(|entry| entry.value).chain(node.items()).any(has_action)
}

/// Whether a template's action explains an error on this line. One inside a string, as in an alert's
/// text, does not. A parser may notice only a little after the action.
fn is_action_near(text: &str, line: usize) -> bool {
    let is_action = |line: &str| {
        let before =
            ["{{", "{%", "<%"].iter().filter_map(|mark| line.find(mark)).min().map(|at| line[..at].trim());
        before.is_some_and(|before| {
            before.is_empty() || before.ends_with([':', '-']) || !before.contains(['"', '\'', '#'])
        })
    };
    let has_nested_quotes = |line: &str| line.contains("{{") && line.matches('"').count() > 2;
    text.lines()
        .take(line + 1)
        .skip(line.saturating_sub(4))
        .any(|line| is_action(line) || has_nested_quotes(line))
}
