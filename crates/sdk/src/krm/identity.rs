//! What names a resource.

use std::fmt;

use compact_str::CompactString;
use serde::Deserialize;

use super::path;

/// What names a resource. Each part derefs to a `str`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    /// Such as `apps/v1`.
    pub api_version: CompactString,
    /// Such as `Deployment`.
    pub kind: CompactString,
    /// Empty if it has none.
    pub namespace: CompactString,
    /// Empty if it has none.
    pub name: CompactString,
}

impl Identity {
    /// The part of `apiVersion` before the slash. It is empty for `v1`.
    pub fn group(&self) -> &str {
        path::directory(&self.api_version)
    }

    /// Whether it has this group and kind, in any version.
    #[inline]
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }
}

#[doc(hidden)]
impl Identity {
    /// `Kind.group`, or `Kind` in the core group.
    pub fn group_kind(&self) -> String {
        match self.group() {
            "" => self.kind.to_string(),
            group => format!("{}.{group}", self.kind),
        }
    }

    /// `kind_name.yaml`, with nothing in it that a path may not hold.
    pub fn file_name(&self) -> String {
        let name = format!("{}_{}", self.kind, self.name).to_lowercase();
        let safe = name.chars().map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' });
        safe.take(60).chain(".yaml".chars()).collect()
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.group_kind())?;
        match (self.namespace.as_str(), self.name.as_str()) {
            (_, "") => Ok(()),
            ("", name) => write!(f, " {name}"),
            (namespace, name) => write!(f, " {namespace}/{name}"),
        }
    }
}

/// An ObjectReference to a resource of the same package.
#[doc(hidden)]
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[schemars(!try_from)]
#[serde(try_from = "ObjectReference")]
pub struct Reference {
    #[schemars(rename = "apiVersion")]
    group: Option<String>,
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
}

/// The fields that name an object. Kubernetes' others, such as `uid`, are accepted and have no effect.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "ObjectReference")]
struct ObjectReference {
    api_version: Option<String>,
    kind: Option<String>,
    name: Option<String>,
    namespace: Option<String>,
}

impl TryFrom<ObjectReference> for Reference {
    type Error = &'static str;

    fn try_from(reference: ObjectReference) -> Result<Self, Self::Error> {
        let (kind, name) = reference.kind.zip(reference.name).ok_or("a reference needs a kind and a name")?;
        let group = reference.api_version.map(|version| path::directory(&version).to_owned());
        Ok(Self { group, kind, name, namespace: reference.namespace })
    }
}

#[doc(hidden)]
impl Reference {
    /// A version is not part of an identity, so any version of the group matches.
    pub fn matches(&self, identity: &Identity) -> bool {
        self.kind == identity.kind
            && self.name == identity.name
            && self.group.as_ref().is_none_or(|group| group == identity.group())
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == identity.namespace)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let identity = Identity {
            api_version: format!("{}/", self.group.as_deref().unwrap_or_default()).into(),
            kind: self.kind.as_str().into(),
            namespace: self.namespace.as_deref().unwrap_or_default().into(),
            name: self.name.as_str().into(),
        };
        identity.fmt(f)
    }
}
