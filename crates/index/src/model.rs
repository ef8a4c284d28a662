//! What the index holds.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, anyhow};
use nephio::Area;
use sdk::path;
use serde::{Deserialize, Serialize};

use operate::UnknownKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PackageType {
    Template,
    Site,
    Topology,
    Deployment,
}

impl PackageType {
    pub const ALL: [Self; 4] = [Self::Template, Self::Site, Self::Topology, Self::Deployment];

    /// As the column `type` has it.
    pub fn name(self) -> &'static str {
        ["template", "site", "topology", "deployment"][self as usize]
    }

    /// Its directory, which is also its plural.
    pub fn directory(self) -> &'static str {
        [Area::Templates, Area::Sites, Area::Topologies, Area::Deployments][self as usize].directory()
    }

    /// From its singular or its plural.
    pub fn parse(text: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|known| text == known.name() || text == known.directory());
        found.ok_or_else(|| {
            anyhow!("{text:?} is not a type of package; use templates, sites, topologies or deployments")
        })
    }
}

/// Names a package within its fleet.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PackageName {
    pub package_type: PackageType,
    pub id: String,
}

impl PackageName {
    /// From its directory below the fleet's root.
    pub fn of_directory(directory: &str) -> Option<Self> {
        PackageType::ALL.into_iter().find_map(|package_type| {
            Some(Self { package_type, id: path::below(package_type.directory(), directory)?.into() })
        })
    }

    pub fn directory(&self) -> String {
        path::join(self.package_type.directory(), &self.id)
    }

    pub fn key(&self, key: impl Into<String>) -> Key {
        Key { package: self.clone(), name: key.into() }
    }
}

impl fmt::Display for PackageName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.package_type.name(), self.id)
    }
}

/// The columns of `packages` that describe one. Templates and sites have none of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackageState {
    pub template: Option<String>,
    pub site: Option<String>,
    pub prepared: Option<bool>,
    pub approved: Option<bool>,
    /// The template that its site's output came from.
    pub scheduled_template: Option<String>,
}

/// One metadata key of one package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    pub package: PackageName,
    pub name: String,
}

#[derive(Clone, Copy)]
pub enum Origin {
    /// Gathered from the package's resources.
    Package,
    /// Set out of band.
    Overlay,
}

impl Origin {
    pub fn name(self) -> &'static str {
        ["package", "overlay"][self as usize]
    }
}

pub type Packages = BTreeMap<PackageName, PackageState>;
pub type Values = BTreeMap<Key, String>;
/// New values; `None` removes the key.
pub type Edits = BTreeMap<Key, Option<String>>;

/// A change to an out-of-band row that the overlay file has, and no sync has made yet.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    pub key: Key,
    pub old: Option<String>,
    pub new: Option<String>,
}

pub fn put(values: &mut Values, key: &Key, value: Option<String>) {
    match value {
        Some(value) => values.insert(key.clone(), value),
        None => values.remove(key),
    };
}

/// Each row has one value for each column.
pub struct Answer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<serde_json::Value>>,
    /// Among those of a search's selectors.
    pub unknown_keys: Vec<UnknownKey>,
}

/// The rows to delete and those to insert, so that a table goes from one content to another.
pub struct Difference<'a, K, V> {
    pub stale: Vec<&'a K>,
    pub fresh: Vec<(&'a K, &'a V)>,
}

impl<'a, K: Ord, V: PartialEq> Difference<'a, K, V> {
    pub fn between(old: &'a BTreeMap<K, V>, new: &'a BTreeMap<K, V>) -> Self {
        Self {
            stale: old
                .iter()
                .filter(|&(key, value)| new.get(key) != Some(value))
                .map(|(key, _)| key)
                .collect(),
            fresh: new.iter().filter(|&(key, value)| old.get(key) != Some(value)).collect(),
        }
    }
}
