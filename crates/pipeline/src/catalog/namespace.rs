//! `set-namespace`, which was written anew twice.

use std::collections::BTreeSet;

use foldhash::HashSet;
use kweave_namespace::Relocation;
use kweave_namespace::rules::{self, Rules};
use sdk::select::Field;
use sdk::{Context, Report, Resource, Result, Scopes, Severity};
use yaml::{Change, Node, Step};

use super::field_spec::{ANY_KIND, FieldSpec, Fields};
use super::{is_config_map, package_context, required};

#[derive(Clone, Copy)]
pub enum Version {
    /// kustomize's transformer, which writes the namespace into everything that may have one.
    Kustomize {
        /// Whether a subject moves that is named like a ServiceAccount among the resources.
        follows_accounts: bool,
    },
    /// It finds the package's one namespace, and replaces that wherever it is written.
    OneNamespace,
    /// An image that does not `fail` reports its errors, changes nothing and exits with 0.
    Moving { rules: &'static Rules, knows_matcher: bool, fails: bool },
}

const BINDINGS: &[[&str; 3]] = &[["", "", "RoleBinding"], ["", "", "ClusterRoleBinding"]];
const SUBJECTS: &[Fields] = &[Fields { kinds: BINDINGS, paths: &["subjects"], create: false }];
const OWN_NAMESPACE: &[Fields] = &[Fields { kinds: ANY_KIND, paths: &["metadata/namespace"], create: true }];
const OTHER_FIELDS: &[Fields] = &[
    Fields { kinds: &[["", "", "Namespace"]], paths: &["metadata/name"], create: true },
    Fields {
        kinds: &[["apiregistration.k8s.io", "", "APIService"]],
        paths: &["spec/service/namespace"],
        create: false,
    },
    Fields {
        kinds: &[["apiextensions.k8s.io", "", "CustomResourceDefinition"]],
        paths: &["spec/conversion/webhook/clientConfig/service/namespace"],
        create: false,
    },
];

pub fn run(
    version: Version,
    config: Option<&Resource>,
    mut resources: Vec<&mut Resource>,
    report: &mut Report,
) -> Result<()> {
    if let Version::Kustomize { follows_accounts } = version {
        return run_as_kustomize(required(config)?, follows_accounts, resources, report);
    }
    resources.retain(|resource| !resource.is_local());
    let relocation = required(config).and_then(|config| match version {
        Version::Moving { rules, knows_matcher, .. } => read(config, rules, knows_matcher),
        _ => out_of_one_namespace(config, &resources),
    });
    match relocation.and_then(|relocation| relocation.apply(resources, &Scopes::of(&[]), report)) {
        Err(mut error) if !matches!(version, Version::Moving { fails: true, .. }) => {
            error.set_severity(Severity::Warning);
            report.add(error.during("nothing is moved, and the image does not fail for that"));
            Ok(())
        }
        outcome => outcome,
    }
}

fn read(config: &Resource, rules: &'static Rules, knows_matcher: bool) -> Result<Relocation> {
    let is_config_map = is_config_map(config, &["SetNamespace"])?;
    let text = |key| {
        let keys: &[&str] = if is_config_map { &["data", key] } else { &[key] };
        config.root().text_at(keys).on(config).map(|text| text.filter(|text| !text.is_empty()))
    };
    let package_name = if package_context::is_context(config) { text("name")? } else { None };
    let to =
        text("namespace")?.or(package_name).ok_or_else(|| config.error("it has no namespace; add one"))?;
    let from = text("namespaceMatcher")?.filter(|_| knows_matcher);
    Ok(Relocation {
        to: to.into(),
        from: from.into_iter().map(Into::into).collect(),
        placeholders: Vec::new(),
        rules,
    })
}

/// The old namespace is the config's matcher, or else the one Namespace object, or else the only one in use.
fn out_of_one_namespace(config: &Resource, resources: &[&mut Resource]) -> Result<Relocation> {
    let relocation = read(config, &rules::CATALOG_V0_3, config.is("", "ConfigMap"))?;
    let objects = resources.iter().filter(|resource| resource.identity().is_namespace());
    let mut found: BTreeSet<_> = objects.map(|object| object.name().to_owned()).collect();
    match (relocation.from.is_empty(), found.is_empty()) {
        (false, true) => return Ok(relocation),
        (false, false) => return Err(config.error("namespaceMatcher does not go with a Namespace object")),
        (true, true) => found = namespaces_in_use(resources)?,
        (true, false) => {}
    }
    let from = Vec::from_iter(found);
    match from.len() {
        0 => Err(config.error("no resource has a namespace")),
        1 => Ok(Relocation { from, ..relocation }),
        _ => Err(config.error(format!("the resources have several namespaces ({})", from.join(", ")))),
    }
}

fn namespaces_in_use(resources: &[&mut Resource]) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    let subjects = [Fields { kinds: BINDINGS, paths: &["subjects/namespace"], create: false }];
    let specs = Vec::from_iter([&subjects, OTHER_FIELDS].into_iter().flat_map(FieldSpec::all));
    for resource in resources {
        found.insert(resource.identity().namespace.to_string());
        for spec in &specs {
            spec.edit(&mut (**resource).clone(), |field, _| {
                found.extend(field.node.and_then(Node::text).map(String::from));
                Ok(None)
            })?;
        }
    }
    found.remove("");
    Ok(found)
}

fn run_as_kustomize(
    config: &Resource,
    follows_accounts: bool,
    resources: Vec<&mut Resource>,
    report: &mut Report,
) -> Result<()> {
    let (keys, mut specs): (&[&str], _) =
        match is_config_map(config, &["SetNamespace", "SetNamespaceConfig"])? {
            true => (&["data", "namespace"], Vec::new()),
            false => (&["namespace"], FieldSpec::read_renamed(config, "additionalNamespaceFields")?),
        };
    let to = config.root().text_at(keys).on(config)?.filter(|to| !to.is_empty());
    let to = to.ok_or_else(|| config.error("it has no namespace; add one"))?;
    specs.retain(|spec| !["metadata/namespace", "subjects"].contains(&&*spec.path));
    specs.extend(FieldSpec::all(OTHER_FIELDS));
    let (own, subjects) = (FieldSpec::all(OWN_NAMESPACE), FieldSpec::all(SUBJECTS));
    let accounts = resources.iter().filter(|resource| resource.identity().kind == "ServiceAccount");
    let accounts: HashSet<_> = accounts.map(|account| account.name().to_owned()).collect();

    let set = |node: Option<Node>, path: &[Step], resource: &Resource, report: &mut Report| {
        if node.and_then(Node::text_if_string) == Some(to) {
            return None;
        }
        report.edit(resource, path.iter().copied(), node.and_then(Node::text), Some(to));
        Some(Change::set(to))
    };
    let set_subjects = |field: &Field, resource: &Resource, report: &mut Report| {
        let mut changed = Vec::new();
        for (index, subject) in field.node.into_iter().flat_map(Node::items).enumerate() {
            let name = subject.text_at(&["name"])?.unwrap_or_default();
            let is_account = subject.text_at(&["kind"])? == Some("ServiceAccount") && accounts.contains(name);
            if name == "default" || (follows_accounts && is_account) {
                let path = [field.path, &[Step::Index(index), Step::Key("namespace")]].concat();
                let change = set(subject.get("namespace")?, &path, resource, report);
                changed.extend(change.map(|change| (index, change.at(&["namespace"]))));
            }
        }
        Ok(Change::any_items(changed))
    };
    report.map(resources, |resource, report| {
        let own = if resource.identity().is_cluster_scoped() { &[] } else { &own[..] };
        for spec in own.iter().chain(&specs) {
            spec.edit(resource, |field, resource| Ok(set(field.node, field.path, resource, report)))?;
        }
        subjects
            .iter()
            .try_for_each(|spec| spec.edit(resource, |field, resource| set_subjects(field, resource, report)))
    });
    Ok(())
}
