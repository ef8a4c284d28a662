//! The `groupKind` of a resourceSelector.

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub enum KindPattern {
    /// `*`
    Any,
    /// `*.example.com`: that group and the groups below it.
    Group(String),
    /// `Kind.group`, or `Kind` in the core group.
    Exact(String),
}

impl TryFrom<String> for KindPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_name = |name: &str| {
            name.split('.')
                .all(|part| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '-'))
        };
        match text.strip_prefix("*.") {
            _ if text == "*" => Ok(Self::Any),
            Some(group) if is_name(group) => Ok(Self::Group(group.into())),
            None if is_name(&text) && text.starts_with(char::is_uppercase) => Ok(Self::Exact(text)),
            _ => Err(format!(
                "{text:?} is not a groupKind; write Kind.group (Deployment.apps), Kind (Pod), *.group or *"
            )),
        }
    }
}

impl KindPattern {
    /// Every pattern that matches `group_kind`, the most specific first.
    pub fn matching(group_kind: &str) -> impl Iterator<Item = Self> {
        let groups = group_kind.match_indices('.').map(|(dot, _)| Self::Group(group_kind[dot + 1..].into()));
        std::iter::once(Self::Exact(group_kind.into())).chain(groups).chain([Self::Any])
    }
}
