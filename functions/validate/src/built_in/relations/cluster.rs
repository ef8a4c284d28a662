//! Access, admission, and a namespace's limits.

use yaml::Node;

use crate::faults::{Faults, shown};
use crate::quantity;
use crate::read::Read;

const HIGHEST_USER_PRIORITY: i64 = 1_000_000_000;

pub fn cluster_role_binding<'a>(binding: Node<'a>, faults: &mut Faults<'a>) {
    for subject in binding.list("subjects").filter(|subject| subject.string("kind") == "ServiceAccount") {
        if subject.given("namespace").is_none() {
            faults.missing(subject, "namespace");
        }
    }
}

pub fn webhook<'a>(webhook: Node<'a>, faults: &mut Faults<'a>) {
    if let Some(versions) = webhook.given("admissionReviewVersions")
        && !versions.items().any(|version| matches!(version.text(), Some("v1" | "v1beta1")))
    {
        faults.add(versions, "the list must hold v1 or v1beta1");
    }
}

pub fn admission_rule<'a>(rule: Node<'a>, faults: &mut Faults<'a>) {
    for (field, all) in [("operations", "*"), ("apiGroups", "*"), ("apiVersions", "*"), ("resources", "*/*")]
    {
        if let Some(wildcard) =
            rule.list(field).find(|item| item.text() == Some(all)).filter(|_| rule.list(field).count() > 1)
        {
            faults.add(wildcard, format!("{all} must be the only item"));
        }
    }
}

pub fn api_service<'a>(service: Node<'a>, faults: &mut Faults<'a>) {
    let Some(spec) = service.child("spec") else { return };
    expect_name(service, &format!("{}.{}", spec.string("version"), spec.string("group")), faults);
    let (skips_check, has_bundle) = (spec.is_true("insecureSkipTLSVerify"), spec.given("caBundle").is_some());
    if skips_check && has_bundle {
        faults.add(spec, "insecureSkipTLSVerify cannot be true with a caBundle");
    } else if (skips_check || has_bundle) && spec.child("service").is_none() {
        faults.missing(spec, "service");
    }
}

/// For a kind whose name follows from its spec.
pub fn expect_name<'a>(resource: Node<'a>, wanted: &str, faults: &mut Faults<'a>) {
    if let Some(name) = resource.child("metadata").given("name").filter(|name| name.text() != Some(wanted)) {
        faults.expected(name, &format!("{wanted:?}, as the spec has it"));
    }
}

pub fn priority_class<'a>(class: Node<'a>, faults: &mut Faults<'a>) {
    let is_system = class.child("metadata").string("name").starts_with("system-");
    if let Some(value) =
        class.child("value").filter(|_| !is_system && class.integer("value") > Some(HIGHEST_USER_PRIORITY))
    {
        faults.expected(value, &format!("at most {HIGHEST_USER_PRIORITY}"));
    }
}

pub fn limit_range<'a>(item: Node<'a>, faults: &mut Faults<'a>) {
    const ASCENDING: [&str; 4] = ["min", "defaultRequest", "default", "max"];
    for (place, lower) in ASCENDING.iter().enumerate() {
        for amount in item.child(lower).into_iter().flat_map(Node::entries) {
            for higher in &ASCENDING[place + 1..] {
                let Some(bound) = item.child(higher).child(amount.key) else { continue };
                if quantity::of(amount.value)
                    .zip(quantity::of(bound))
                    .is_some_and(|(amount, bound)| quantity::exceeds(amount, bound))
                {
                    faults.expected(amount.value, &format!("at most the {higher} of {}", shown(bound)));
                }
            }
        }
    }
}

pub fn admission_policy<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    let parts =
        ["matchConditions", "variables", "validations"].into_iter().flat_map(|field| spec.list(field));
    for node in parts.flat_map(|part| [part.given("expression"), part.given("messageExpression")]).flatten() {
        if let Some(error) = node.text().and_then(|text| crate::cel::Expression::new(text).syntax_error()) {
            faults.add(node, format!("this is not CEL: {error}"));
        }
    }
}
