//! What was found in a resource, and the count of what could not be checked.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use sdk::{Finding, Identity};

const MOST_KINDS_SHOWN: usize = 10;

#[derive(Default)]
pub struct Verdict {
    pub has_schema: bool,
    /// Errors, by its schema.
    pub faults: Vec<Finding>,
    /// What its schema allows, although it cannot be what the author meant.
    pub warnings: Vec<Finding>,
    /// By admission policies: errors where a binding denies, and otherwise warnings.
    pub breaches: Vec<Finding>,
    pub unevaluated: Vec<Unevaluated>,
}

/// A rule that has neither passed nor failed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unevaluated {
    pub(crate) name: String,
    /// `None` for a rule about updates, which the server does not apply to a new object either.
    why: Option<String>,
    /// Whether it is of a policy that the user asked for, and whose binding denies.
    pub is_required: bool,
}

impl Unevaluated {
    pub(crate) fn new(name: String, why: impl Display) -> Self {
        Self { name, why: Some(why.to_string()), is_required: false }
    }

    pub(crate) fn for_updates(name: String) -> Self {
        Self { name, why: None, is_required: false }
    }

    pub fn is_for_updates(&self) -> bool {
        self.why.is_none()
    }
}

impl Display for Unevaluated {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} was not evaluated: {}", self.name, self.why.as_deref().unwrap_or("it is about updates"))
    }
}

/// The kinds that the user does not want checked.
pub struct Skipped(pub Vec<String>);

impl Skipped {
    /// A kind is named as `Widget`, `Widget.example.com` or `example.com/v1/Widget`, and several with commas.
    pub fn has(&self, identity: &Identity) -> bool {
        self.0.iter().flat_map(|names| names.split(',')).map(str::trim).any(|name| {
            match name.rsplit_once('/') {
                Some((api_version, kind)) => {
                    identity.api_version == api_version && identity.kind.eq_ignore_ascii_case(kind)
                }
                None => {
                    identity.kind.eq_ignore_ascii_case(name)
                        || identity.group_kind().eq_ignore_ascii_case(name)
                }
            }
        })
    }
}

#[derive(Default)]
pub struct Tally {
    pub checked: usize,
    /// How many resources each kind has.
    pub without_schema: BTreeMap<String, usize>,
    /// On how many resources.
    pub unevaluated: BTreeMap<Unevaluated, usize>,
}

impl Tally {
    pub fn add(&mut self, identity: &Identity, verdict: &Verdict) {
        if verdict.has_schema {
            self.checked += 1;
        } else {
            *self.without_schema.entry(identity.group_kind()).or_default() += 1;
        }
        for rule in std::collections::BTreeSet::from_iter(&verdict.unevaluated) {
            *self.unevaluated.entry(rule.clone()).or_default() += 1;
        }
    }

    /// The names of the rules about updates.
    pub fn rules_for_updates(&self) -> Vec<&str> {
        self.unevaluated.keys().filter(|rule| rule.is_for_updates()).map(|rule| rule.name.as_str()).collect()
    }

    /// A warning of the kinds without a schema, and one for each rule that was not evaluated.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let count = match self.without_schema.values().sum() {
            0_usize => None,
            1 => Some("1 resource has no schema and was".into()),
            count => Some(format!("{count} resources have no schema and were")),
        };
        if let Some(count) = count {
            let more = if self.without_schema.len() > MOST_KINDS_SHOWN { ", and more" } else { "" };
            let kinds: Vec<_> =
                self.without_schema.keys().take(MOST_KINDS_SHOWN).map(String::as_str).collect();
            let kinds = kinds.join(", ");
            findings.push(Finding::warning(format!(
                "{count} not checked ({kinds}{more}); give the CRDs with schemas=DIR"
            )));
        }
        for (rule, count) in &self.unevaluated {
            let severity = if rule.is_for_updates() { sdk::Severity::Info } else { sdk::Severity::Warning };
            let resources = if *count == 1 { "resource" } else { "resources" };
            findings.push(Finding::new(severity, format!("on {count} {resources}, {rule}")));
        }
        findings
    }
}
