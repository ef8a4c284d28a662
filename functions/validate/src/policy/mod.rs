//! ValidatingAdmissionPolicies and their bindings, as the server applies them to a new object.
//!
//! Where only the cluster knows whether a policy applies, its validations are evaluated all the same.
//! If they pass, it does not matter. If they fail, the policy counts as not evaluated.

mod known;
mod matching;
mod request;
mod validations;

use std::collections::BTreeMap;

use sdk::{Finding, Identity, Resource, Severity};

use self::known::Known;
use self::matching::{Match, Operation};
use self::request::Request;
use self::validations::Validations;
use crate::cel::{self, Failure, Field};
use crate::read::Read;
use crate::{Schemas, Unevaluated, Verdict};

const GROUP: &str = "admissionregistration.k8s.io";
pub const POLICY: &str = "ValidatingAdmissionPolicy";
pub const BINDING: &str = "ValidatingAdmissionPolicyBinding";

/// Some policies, and the objects that they may read: parameters and Namespaces.
#[derive(Default)]
pub struct Policies {
    /// By name. A repository may have several of a name, for different clusters.
    bindings: BTreeMap<String, Vec<Known>>,
    policies: BTreeMap<String, Vec<Known<Validations>>>,
    namespaces: BTreeMap<String, Vec<Known>>,
    /// By apiVersion and kind, and then by namespace and name.
    parameters: BTreeMap<[String; 2], BTreeMap<[String; 2], Vec<Known>>>,
}

/// The policies never see these, so that no policy can lock its own repair out.
fn is_exempt(identity: &Identity) -> bool {
    identity.group() == GROUP && identity.kind.contains("AdmissionPolicy")
}

fn parameter_kind(policy: &Resource) -> Option<[String; 2]> {
    let kind = policy.root().child("spec").child("paramKind")?;
    Some(["apiVersion", "kind"].map(|field| kind.string(field).into()))
}

impl Policies {
    /// `given` are those that the user named as policies. They win over any of their names that are
    /// `found` among the resources.
    pub fn new<'r>(given: &'r [Resource], found: impl IntoIterator<Item = &'r Resource> + Clone) -> Self {
        let all = || {
            let found = found.clone().into_iter().map(|resource| (resource, false));
            given.iter().map(|resource| (resource, true)).chain(found)
        };
        let mut this = Self::default();
        for (resource, is_given) in all().filter(|(resource, is_given)| *is_given || !resource.is_local()) {
            if resource.is(GROUP, BINDING) {
                this.bindings.entry(resource.name().into()).or_default().push(Known::new(
                    resource,
                    is_given,
                    (),
                ));
            } else if resource.is(GROUP, POLICY) {
                let policy = Known::new(resource, is_given, Validations::of(resource));
                this.policies.entry(resource.name().into()).or_default().push(policy);
                this.parameters.extend(parameter_kind(resource).map(|kind| (kind, BTreeMap::new())));
            }
        }
        for (resource, is_given) in all().filter(|_| !this.bindings.is_empty()) {
            let Identity { api_version, kind, namespace, name } = resource.identity();
            if resource.identity().is_namespace() {
                // The Namespace that goes to the cluster is the true one.
                this.namespaces.entry(name.to_string()).or_default().push(Known::new(
                    resource,
                    !is_given,
                    (),
                ));
            }
            if let Some((_, of_kind)) =
                this.parameters.iter_mut().find(|(key, _)| key[0] == **api_version && key[1] == **kind)
            {
                let of_name = of_kind.entry([namespace.to_string(), name.to_string()]).or_default();
                of_name.push(Known::new(resource, is_given, ()));
            }
        }
        this
    }

    /// The other kinds that the policies among `resources` may read.
    pub(crate) fn kinds_read_by<'r>(resources: impl Iterator<Item = &'r Resource>) -> Vec<String> {
        let policies = resources.filter(|resource| resource.is(GROUP, POLICY));
        let kinds = policies
            .flat_map(|policy| [parameter_kind(policy).map(|[_, kind]| kind), Some("Namespace".into())]);
        Vec::from_iter(std::collections::BTreeSet::from_iter(kinds.flatten()))
    }

    /// What keeps the policies that the user gave at `path` from doing their work.
    pub fn faults_in(path: &str, given: &[Resource], found: &[&Resource], schemas: &Schemas) -> Vec<Finding> {
        let of_kind =
            |kind| given.iter().chain(found.iter().copied()).filter(move |resource| resource.is(GROUP, kind));
        let policy_of = |binding: &Resource| binding.root().child("spec").string("policyName").to_owned();
        let mut findings: Vec<_> = given.iter().flat_map(|resource| schemas.check(resource).faults).collect();
        for resource in given {
            if resource.is(GROUP, POLICY)
                && !of_kind(BINDING).any(|binding| policy_of(binding) == resource.name())
            {
                findings
                    .push(resource.warning(format!("no {BINDING} names this policy, so it checks nothing")));
            }
            if resource.is(GROUP, BINDING)
                && !of_kind(POLICY).any(|policy| policy_of(resource) == policy.name())
            {
                let message = format!("there is no {POLICY} named {:?} here", policy_of(resource));
                findings.push(resource.error(message).at("spec.policyName"));
            }
        }
        let is_bound =
            |policy: &Resource| of_kind(BINDING).any(|binding| policy_of(binding) == policy.name());
        if !given
            .iter()
            .any(|resource| resource.is(GROUP, BINDING) || (resource.is(GROUP, POLICY) && is_bound(resource)))
        {
            findings.push(Finding::error(format!("{path} holds no {POLICY} with a binding")));
        }
        findings
    }

    pub fn is_empty(&self) -> bool {
        self.bindings.is_empty()
    }

    /// Applies them to a resource that has passed its schema. `namespace` is one that a build gives it.
    pub fn admit(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        schemas: &Schemas,
        verdict: &mut Verdict,
    ) {
        if self.is_empty() || is_exempt(resource.identity()) {
            return;
        }
        let mut request = Request::new(resource, namespace, schemas, &self.namespaces);
        for candidates in self.bindings.values() {
            for binding in known::nearest(candidates, resource) {
                let name = binding.resource.root().child("spec").string("policyName");
                for policy in known::nearest(self.policies.get(name).map_or(&[][..], Vec::as_slice), resource)
                {
                    self.apply(binding, policy, &mut request, verdict);
                }
            }
        }
    }

    fn apply(
        &self,
        binding: &Known,
        policy: &Known<Validations>,
        request: &mut Request,
        verdict: &mut Verdict,
    ) {
        let (bound, spec) = (binding.resource.root().child("spec"), policy.resource.root().child("spec"));
        let Some(constraints) = spec.child("matchConstraints") else { return };
        let applies = |operation| {
            let of_policy = matching::resources(Some(constraints), operation, request);
            of_policy.and(|| matching::resources(bound.child("matchResources"), operation, request))
        };
        let name = || format!("the policy {}", policy.resource.name());
        let doubt = match applies(Operation::Create) {
            Match::Yes => None,
            Match::Unknown(why) => Some(why),
            Match::No if applies(Operation::Update) == Match::No => return,
            Match::No => return verdict.unevaluated.push(Unevaluated::for_updates(name())),
        };
        let denies = bound.list("validationActions").any(|action| action.text() == Some("Deny"));
        let mut give_up = |why: &str| {
            let mut rule = Unevaluated::new(name(), why);
            rule.is_required = denies && (binding.is_preferred || policy.is_preferred);
            verdict.unevaluated.push(rule);
        };
        if doubt.as_deref() == Some(matching::CONVERTED) {
            return give_up(matching::CONVERTED);
        }
        let all_parameters = match self.parameters_of(binding, &policy.resource, request) {
            Ok(parameters) => parameters,
            Err(why) => return give_up(&why.to_string()),
        };
        for parameters in all_parameters {
            for outcome in policy.read.failures(request.scope_with(parameters)) {
                match (outcome, &doubt) {
                    (Err(why), _) => give_up(&why),
                    (Ok(_), Some(why)) => give_up(why),
                    (Ok(breach), None) => {
                        let severity = if denies { Severity::Error } else { Severity::Warning };
                        let verb = if denies { "denies it" } else { "warns" };
                        let message = format!("{} {verb}: {}", name(), breach.told_of(request.resource));
                        let finding = Finding::new(severity, message).on(request.resource);
                        if !verdict.breaches.contains(&finding) {
                            verdict.breaches.push(finding);
                        }
                    }
                }
            }
        }
    }

    /// Each value that `params` takes. One that is not here may be on the cluster, so it is unknown.
    fn parameters_of(
        &self,
        binding: &Known,
        policy: &Resource,
        request: &Request,
    ) -> Result<Vec<cel::Datum>, Failure> {
        let reference = binding.resource.root().child("spec").child("paramRef");
        let Some((kind, reference)) = parameter_kind(policy).zip(reference) else {
            return Ok(vec![cel::plain(&serde_json::Value::Null)]);
        };
        let namespace = reference.given("namespace").and_then(yaml::Node::text).or(request.namespace);
        let mut chosen: Vec<Field> = Vec::new();
        for ([its_namespace, name], candidates) in &self.parameters[&kind] {
            let is_named = reference.given("name").is_none_or(|wanted| wanted.text() == Some(name));
            let is_in_reach = |known: &Known| {
                its_namespace.is_empty()
                    || Some(its_namespace.as_str()) == namespace
                    || request.schemas.is_cluster_scoped(known.resource.identity())
            };
            if !is_named || !is_in_reach(&candidates[0]) {
                continue;
            }
            let known = known::only_nearest(candidates, request.resource)?;
            if matching::labels(reference.child("selector"), |key| Ok(known.label(key))) == Match::Yes {
                chosen.push(known.stored(request.schemas));
            }
        }
        if chosen.is_empty() {
            let name =
                reference.given("name").and_then(yaml::Node::text).unwrap_or("that its binding selects");
            return Err(Failure::unknown(format!(
                "its parameter, the {} {name}, is not among the resources",
                kind[1]
            )));
        }
        chosen.into_iter().collect()
    }
}
