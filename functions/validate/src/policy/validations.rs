//! A policy's expressions: its conditions, variables and validations.

use sdk::Resource;
use yaml::Node;

use crate::cel::{Expression, Failure, Map, Scope};
use crate::read::Read;

pub struct Validations {
    conditions: Vec<Expression>,
    variables: Vec<(String, Expression)>,
    validations: Vec<Validation>,
    /// Whether an expression that ends in an error refuses the request.
    fails_on_errors: bool,
}

struct Validation {
    expression: Expression,
    message: String,
    message_expression: Option<Expression>,
}

/// Why a policy refuses a request.
pub struct Breach {
    /// In the policy's own words.
    fixed: String,
    /// In words that may quote the resource.
    computed: Option<String>,
}

impl Breach {
    fn of_error(expression: &Expression, failure: &Failure) -> Self {
        let fixed = format!("the expression {:?} ends in an error", expression.shown());
        Self { computed: Some(format!("{fixed}: {failure}")), fixed }
    }

    /// An expression can spell a Secret's data in ways that no later scrubbing would recognise.
    pub fn told_of(self, resource: &Resource) -> String {
        self.computed.filter(|_| !resource.is("", "Secret")).unwrap_or(self.fixed)
    }
}

impl Validations {
    pub fn of(policy: &Resource) -> Self {
        let spec = policy.root().child("spec");
        let expression = |node: Node| Expression::new(node.string("expression"));
        let validation = |node: Node| Validation {
            expression: expression(node),
            message: node.string("message").trim().into(),
            message_expression: node.given("messageExpression").and_then(Node::text).map(Expression::new),
        };
        Self {
            conditions: spec.list("matchConditions").map(expression).collect(),
            variables: spec
                .list("variables")
                .map(|node| (node.string("name").into(), expression(node)))
                .collect(),
            validations: spec.list("validations").map(validation).collect(),
            fails_on_errors: spec.string("failurePolicy") != "Ignore",
        }
    }

    /// Each breach, or why it cannot be told whether there is one.
    pub fn failures(&self, scope: &mut Scope) -> Vec<Result<Breach, String>> {
        let mut variables = Vec::new();
        for (name, expression) in &self.variables {
            scope.set("variables", Box::new(Map::of_keys(variables.clone())));
            variables.push((name.as_str(), expression.evaluate(scope)));
        }
        scope.set("variables", Box::new(Map::of_keys(variables)));

        let (mut doubt, mut broken) = (None, None);
        for condition in &self.conditions {
            match condition.holds(scope) {
                Ok(true) => {}
                Ok(false) => return Vec::new(),
                Err(Failure::Unknown(why)) => doubt = Some(why),
                Err(failure) => broken = Some(self.on_error(condition, &failure)),
            }
        }
        let failures = match broken {
            Some(outcome) => Vec::from_iter(outcome),
            None => {
                self.validations.iter().filter_map(|validation| self.failure(validation, scope)).collect()
            }
        };
        match doubt {
            Some(why) if !failures.is_empty() => vec![Err(why)],
            _ => failures,
        }
    }

    fn failure(&self, validation: &Validation, scope: &Scope) -> Option<Result<Breach, String>> {
        let Validation { expression, message, message_expression } = validation;
        match expression.holds(scope) {
            Ok(true) => None,
            Ok(false) => Some(Ok(Breach {
                fixed: if message.is_empty() {
                    format!("it fails {:?}", expression.shown())
                } else {
                    message.clone()
                },
                computed: message_expression.as_ref().and_then(|message| message.message(scope)),
            })),
            Err(Failure::Unknown(why)) => Some(Err(why)),
            Err(failure) => self.on_error(expression, &failure),
        }
    }

    fn on_error(&self, expression: &Expression, failure: &Failure) -> Option<Result<Breach, String>> {
        match failure {
            _ if self.fails_on_errors => Some(Ok(Breach::of_error(expression, failure))),
            Failure::TooCostly => Some(Err(failure.to_string())),
            _ => None,
        }
    }
}
