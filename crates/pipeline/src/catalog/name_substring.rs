//! `ensure-name-substring`: gives each name that lacks it a prefix or a suffix, and follows the references.

use foldhash::{HashMap, HashSet};
use sdk::{Identity, Report, Resource, Result};
use yaml::{Change, Node, Step};

use super::field_spec::FieldSpec;
use super::{data_of, is_config_map, name_references};

const NAME: [&str; 2] = ["metadata", "name"];
const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

struct Substring {
    text: String,
    is_suffix: bool,
    more_fields: Vec<FieldSpec>,
}

struct Renaming {
    substring: Substring,
    /// The objects that get another name, by their old one.
    renamed: HashMap<String, Vec<Identity>>,
}

pub fn run(
    config: &Resource,
    follows_dependencies: bool,
    resources: Vec<&mut Resource>,
    report: &mut Report,
) -> Result<()> {
    let mut renaming = Renaming { substring: Substring::read(config)?, renamed: HashMap::default() };
    let present: HashSet<_> = resources.iter().map(|resource| resource.identity().clone()).collect();
    for resource in resources.iter().filter(|resource| renaming.substring.is_missing_from(resource)) {
        let new = Identity {
            name: renaming.substring.added_to(resource.name()).into(),
            ..resource.identity().clone()
        };
        if present.contains(&new) {
            return Err(
                resource.error(format!("it would become one object with {new}; rename or remove one"))
            );
        }
        renaming.renamed.entry(resource.name().into()).or_default().push(resource.identity().clone());
    }
    report.map(resources, |resource, report| renaming.edit(resource, follows_dependencies, report));
    Ok(())
}

/// Other objects know these by names that Kubernetes or kpt prescribes.
fn keeps_its_name(identity: &Identity) -> bool {
    ["CustomResourceDefinition", "Namespace"].contains(&&*identity.kind)
        || identity.is("apiregistration.k8s.io", "APIService")
        || identity.is_kptfile()
}

fn or_default(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

impl Substring {
    fn read(config: &Resource) -> Result<Self> {
        let (mode, text, more_fields) = if is_config_map(config, &["EnsureNameSubstring"])? {
            let Ok([(mode, text)]) = <[_; 1]>::try_from(data_of(config)?) else {
                return Err(config.error("it takes one key, prepend or append"));
            };
            (mode, text, Vec::new())
        } else {
            let mode = config.field("editMode")?.unwrap_or_else(|| "prepend".to_owned());
            let mut more_fields = FieldSpec::read_renamed(config, "additionalNameFields")?;
            more_fields.retain(|spec| spec.path != "metadata/name");
            (mode, config.field("substring")?.unwrap_or_default(), more_fields)
        };
        match mode.as_str() {
            _ if text.is_empty() => Err(config.error("its substring is empty; give one")),
            "prepend" | "append" => Ok(Self { text, is_suffix: mode == "append", more_fields }),
            _ => Err(config.error(yaml::unknown_name("edit mode", &mode, &["prepend", "append"]))),
        }
    }

    /// An encrypted resource cannot be renamed, so the references to it stay too.
    fn is_missing_from(&self, resource: &Resource) -> bool {
        self.is_due_in(resource) && !resource.is_encrypted()
    }

    fn is_due_in(&self, resource: &Resource) -> bool {
        !keeps_its_name(resource.identity())
            && !resource.name().is_empty()
            && !resource.name().contains(&self.text)
    }

    fn added_to(&self, name: &str) -> String {
        if self.is_suffix { format!("{name}{}", self.text) } else { format!("{}{name}", self.text) }
    }

    /// The change that adds it to the text at `path`.
    fn add(&self, old: &str, path: &[Step], resource: &Resource, report: &mut Report) -> Change<'static> {
        let new = self.added_to(old);
        report.edit(resource, path.iter().copied(), Some(old), Some(&new));
        Change::set(new)
    }
}

impl Renaming {
    fn edit(&self, resource: &mut Resource, follows_dependencies: bool, report: &mut Report) -> Result<()> {
        let substring = &self.substring;
        if substring.is_due_in(resource) {
            let change = substring.add(resource.name(), &NAME.map(Step::Key), resource, report);
            *resource = resource.edited(&change.at(&NAME))?;
        }
        if follows_dependencies
            && let Some(new) = resource.annotation(DEPENDS_ON)?.and_then(|old| self.dependency(old))
        {
            resource.annotate(&[(DEPENDS_ON, Some(&new))])?;
        }
        for spec in if keeps_its_name(resource.identity()) { &[] } else { &substring.more_fields[..] } {
            spec.edit(resource, |field, resource| {
                let old = match field.node {
                    Some(node) => node
                        .text()
                        .ok_or_else(|| node.error(format!("expected a name, found {}", node.describe())))?,
                    None => "",
                };
                Ok((!old.contains(&substring.text)).then(|| substring.add(old, field.path, resource, report)))
            })?;
        }
        if self.renamed.is_empty() {
            return Ok(());
        }
        for (spec, kinds) in name_references::in_kind(&resource.identity().kind) {
            spec.edit(resource, |field, resource| match field.node {
                Some(node) => self.follow(node, field.path, kinds, resource, report),
                None => Ok(None),
            })?;
        }
        Ok(())
    }

    /// A sole `GROUP/namespaces/NAMESPACE/KIND/NAME` or `GROUP/KIND/NAME`, if that object is renamed.
    fn dependency(&self, old: &str) -> Option<String> {
        let (start, name) = old.rsplit_once('/')?;
        let ([group, "namespaces", _, kind] | [group, kind]) = start.split('/').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let is_renamed = self.renamed.get(name)?.iter().any(|object| object.is(group, kind));
        is_renamed.then(|| format!("{start}/{}", self.substring.added_to(name)))
    }

    /// `node` is a name, a mapping with a `name`, or a list of either. It names an object of one of `kinds`.
    fn follow(
        &self,
        node: Node,
        path: &[Step],
        kinds: &[&str],
        referrer: &Resource,
        report: &mut Report,
    ) -> yaml::Result<Option<Change<'static>>> {
        if node.is_sequence() {
            let mut changed = Vec::new();
            for (index, item) in node.items().enumerate() {
                let change =
                    self.follow(item, &[path, &[Step::Index(index)]].concat(), kinds, referrer, report)?;
                changed.extend(change.map(|change| (index, change)));
            }
            return Ok(Change::any_items(changed));
        }
        let Some(name) = node.text().or(node.text_at(&["name"])?) else { return Ok(None) };
        let namespace = node.text_at(&["namespace"])?;
        let kind = match path {
            [Step::Key("roleRef"), _] => referrer.root().text_at(&["roleRef", "kind"])?,
            _ => node.text_at(&["kind"])?,
        };
        let is_meant = |object: &&Identity| {
            let is_in = |namespace| or_default(&object.namespace) == or_default(namespace);
            let is_near = referrer.identity().is_cluster_scoped()
                || object.is_cluster_scoped()
                || is_in(&referrer.identity().namespace);
            kinds.contains(&&*object.kind)
                && kind.is_none_or(|kind| kind == object.kind)
                && namespace.map_or(is_near, is_in)
        };
        let Some(object) = self.renamed.get(name).into_iter().flatten().find(is_meant) else {
            return Ok(None);
        };
        if !node.is_mapping() {
            return Ok(Some(self.substring.add(name, path, referrer, report)));
        }
        let mut changes = vec![(
            "name",
            self.substring.add(name, &[path, &[Step::Key("name")]].concat(), referrer, report),
        )];
        if namespace.is_none() && !object.namespace.is_empty() {
            changes.push(("namespace", Change::set(object.namespace.to_string())));
        }
        Ok(Some(Change::entries(changes)))
    }
}
