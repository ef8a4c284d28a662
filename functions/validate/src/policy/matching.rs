//! Whether a policy or a binding applies to a request.

use sdk::path;
use yaml::Node;

use super::known::label_of;
use super::request::Request;
use crate::cel::Failure;
use crate::read::Read;

#[derive(Clone, Copy)]
pub enum Operation {
    Create,
    Update,
}

#[derive(PartialEq)]
pub enum Match {
    Yes,
    No,
    /// Why only the cluster can tell.
    Unknown(String),
}

impl From<bool> for Match {
    fn from(matches: bool) -> Self {
        if matches { Self::Yes } else { Self::No }
    }
}

impl Match {
    pub fn and(self, other: impl FnOnce() -> Self) -> Self {
        match self {
            Self::No => Self::No,
            Self::Yes => other(),
            unknown if other() != Self::No => unknown,
            _ => Self::No,
        }
    }

    fn negated(self) -> Self {
        match self {
            Self::Yes => Self::No,
            Self::No => Self::Yes,
            unknown => unknown,
        }
    }
}

/// `wanted` is a `matchConstraints` or a `matchResources`. Where it says nothing, everything matches.
pub fn resources(wanted: Option<Node>, operation: Operation, request: &Request) -> Match {
    let is_exact = wanted.string("matchPolicy") == "Exact";
    let none_of = |field| {
        wanted
            .list(field)
            .fold(Match::Yes, |none, each| none.and(|| rule(each, operation, is_exact, request).negated()))
    };
    let is_listed = wanted.given("resourceRules").map_or(Match::Yes, |_| none_of("resourceRules").negated());
    let own_label = |key: &str| Ok(label_of(request.resource, key));
    is_listed
        .and(|| none_of("excludeResourceRules"))
        .and(|| labels(wanted.child("objectSelector"), own_label))
        .and(|| {
            let selector = wanted.child("namespaceSelector");
            match request.namespace {
                Some(namespace) => labels(selector, |key| request.label_of_namespace(namespace, key)),
                None if request.resource.identity().is_namespace() => labels(selector, own_label),
                None => Match::Yes,
            }
        })
}

fn rule(rule: Node, operation: Operation, is_exact: bool, request: &Request) -> Match {
    let identity = request.resource.identity();
    let texts = |field| rule.list(field).map(|item| item.text().unwrap_or_default());
    let has = |field, wanted: &str| texts(field).any(|item| item == "*" || item == wanted);
    let operation = match operation {
        Operation::Create => "CREATE",
        Operation::Update => "UPDATE",
    };
    let other_scope = if request.namespace.is_some() { "Cluster" } else { "Namespaced" };
    if !has("apiGroups", identity.group())
        || !has("operations", operation)
        || !(rule.given("resourceNames").is_none()
            || texts("resourceNames").any(|name| name == identity.name))
    {
        return Match::No;
    }
    let without_crd =
        || Match::Unknown(format!("the CRD of {} is not among the resources", identity.group_kind()));
    // `pods/*` is every subresource of pods, and also pods themselves.
    let plurals = || texts("resources").map(|name| name.strip_suffix("/*").unwrap_or(name));
    let stem = || identity.kind.to_lowercase().trim_end_matches(['y', 'f', 's']).to_owned();
    let is_of_kind = match plurals().any(|plural| plural == "*" || plural == request.plural) {
        false if request.is_plural_guessed && plurals().any(|plural| plural.starts_with(&stem())) => {
            without_crd()
        }
        is_named => is_named.into(),
    };
    let is_in_scope = || match rule.string("scope") {
        "Cluster" | "Namespaced" if request.is_plural_guessed && identity.namespace.is_empty() => {
            without_crd()
        }
        scope => (scope != other_scope).into(),
    };
    is_of_kind.and(is_in_scope).and(|| match has("apiVersions", path::file_name(&identity.api_version)) {
        false if !is_exact && texts("apiVersions").any(|version| request.may_have_version(version)) => {
            Match::Unknown(CONVERTED.into())
        }
        is_listed => is_listed.into(),
    })
}

/// Why a policy that is written for another version of the kind cannot be evaluated.
pub const CONVERTED: &str = "the server would first convert the resource to another version";

pub fn labels<'l>(selector: Option<Node>, label: impl Fn(&str) -> Result<Option<&'l str>, Failure>) -> Match {
    let test = |key: &str, holds: &dyn Fn(Option<&str>) -> bool| {
        label(key).map_or_else(|why| Match::Unknown(why.to_string()), |value| holds(value).into())
    };
    let mut all = Match::Yes;
    for pair in selector.child("matchLabels").into_iter().flat_map(Node::entries) {
        all = all.and(|| test(pair.key, &|value| value == Some(pair.value.text().unwrap_or_default())));
    }
    for expression in selector.list("matchExpressions") {
        let holds = |value: Option<&str>| {
            let is_listed = value.is_some() && expression.list("values").any(|listed| listed.text() == value);
            match expression.string("operator") {
                "In" => is_listed,
                "NotIn" => !is_listed,
                "Exists" => value.is_some(),
                _ => value.is_none(),
            }
        };
        all = all.and(|| test(expression.string("key"), &holds));
    }
    all
}
