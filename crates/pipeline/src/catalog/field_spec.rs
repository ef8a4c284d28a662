//! kustomize's field specs, with which the catalog's functions and their configs name fields.

use sdk::select::Field;
use sdk::{Context, Identity, Resource, Result, path};
use serde::Deserialize;
use yaml::{Change, Node, Step};

/// An empty group, version or kind stands for any.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FieldSpec {
    group: String,
    version: String,
    kind: String,
    /// Keys between slashes. A list is stepped through. A key that ends in `[]` is never created.
    pub path: String,
    pub create: bool,
}

/// Built-in field specs: each of the `paths` in each of the `kinds`.
pub struct Fields {
    /// Each as group, version and kind.
    pub kinds: &'static [[&'static str; 3]],
    pub paths: &'static [&'static str],
    pub create: bool,
}

pub const ANY_KIND: &[[&str; 3]] = &[["", "", ""]];

type Outcome<'a> = yaml::Result<Option<Change<'a>>>;

impl FieldSpec {
    /// The field at `path` in resources of one kind, which is not created.
    pub fn in_kind(kind: &str, path: String) -> Self {
        Self { kind: kind.into(), path, ..Self::default() }
    }

    pub fn all(tables: &[Fields]) -> Vec<Self> {
        let mut specs = Vec::new();
        for &Fields { kinds, paths, create } in tables {
            for names in kinds {
                specs.extend(paths.iter().map(|&path| {
                    let [group, version, kind] = names.map(String::from);
                    Self { group, version, kind, path: path.into(), create }
                }));
            }
        }
        specs
    }

    /// Those that a config lists under `key`, or under `fieldSpecs`, which was its name once.
    pub fn read_renamed(config: &Resource, key: &str) -> Result<Vec<Self>> {
        match (Self::read(config, key)?, Self::read(config, "fieldSpecs")?) {
            (Some(_), Some(_)) => Err(config.error(format!("fieldSpecs is the old name of {key}; keep one"))),
            (specs, old_specs) => Ok(specs.or(old_specs).unwrap_or_default()),
        }
    }

    /// Those that a config lists under `key`.
    pub fn read(config: &Resource, key: &str) -> Result<Option<Vec<Self>>> {
        let specs: Option<Vec<Self>> = config.field(key)?;
        let is_bad = |spec: &&Self| {
            spec.keys().iter().any(String::is_empty) || spec.keys().len() > yaml::limits::NESTING.get()
        };
        match specs.iter().flatten().find(is_bad) {
            Some(bad) => {
                Err(config.error(format!("{:?} is not a path; write keys between slashes", bad.path)).at(key))
            }
            None => Ok(specs),
        }
    }

    fn is_for(&self, identity: &Identity) -> bool {
        let is = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
        is(&self.kind, &identity.kind)
            && is(&self.group, identity.group())
            && is(&self.version, path::file_name(&identity.api_version))
    }

    /// `\/` is a slash within a key.
    fn keys(&self) -> Vec<String> {
        let path = self.path.strip_prefix('/').unwrap_or(&self.path).replace("\\/", "\0");
        path.split('/').map(|key| key.replace('\0', "/")).collect()
    }

    /// Makes the changes that `visit` gives for its fields. With `create`, it is shown missing ones too.
    pub fn edit<'c>(
        &self,
        resource: &mut Resource,
        visit: impl FnMut(&Field, &Resource) -> Outcome<'c>,
    ) -> Result<()> {
        if !self.is_for(resource.identity()) {
            return Ok(());
        }
        let mut walk = Walk { resource, creates: self.create, path: Vec::new(), visit };
        if let Some(change) = walk.below(Some(resource.root()), &self.keys()).on(resource)? {
            *resource = resource.edited(&change)?;
        }
        Ok(())
    }
}

struct Walk<'a, V> {
    resource: &'a Resource,
    creates: bool,
    path: Vec<Step<'a>>,
    visit: V,
}

impl<'a, 'c: 'a, V: FnMut(&Field, &Resource) -> Outcome<'c>> Walk<'a, V> {
    fn below(&mut self, node: Option<Node<'a>>, keys: &'a [String]) -> Outcome<'a> {
        let Some((key, rest)) = keys.split_first() else {
            let field = Field { path: &self.path, node, ancestors: &[], previous: None, is_selected: true };
            return (self.visit)(&field, self.resource);
        };
        match node {
            Some(list) if list.is_sequence() => {
                return Change::of_children(list, |step, item| {
                    if item.is_null() { Ok(None) } else { self.step(step, Some(item), keys) }
                });
            }
            Some(scalar) if !scalar.is_mapping() => {
                return Err(
                    scalar.error(format!("expected a mapping or a list, found {}", scalar.describe()))
                );
            }
            _ => {}
        }
        let name = key.trim_end_matches("[]");
        let child = node.map_or(Ok(None), |node| node.get(name))?.filter(|child| !child.is_null());
        if child.is_none() && (!self.creates || name != key) {
            return Ok(None);
        }
        Ok(self.step(Step::Key(name), child, rest)?.map(|change| change.at(&[name])))
    }

    fn step(&mut self, step: Step<'a>, child: Option<Node<'a>>, keys: &'a [String]) -> Outcome<'a> {
        self.path.push(step);
        let change = self.below(child, keys);
        self.path.pop();
        change.map_err(|error| error.under(step))
    }
}
