//! A CRD's `x-kubernetes-validations`, as the server applies them to a new object.

use cel::common::types::CelNull;
use yaml::Node;

use super::schema::Schema;
use crate::Unevaluated;
use crate::cel::{Datum, Expression, Failure, List, Map, Scope};
use crate::faults::{Faults, on_one_line};
use crate::read::Read;

pub struct Rule {
    expression: Expression,
    message: String,
    message_expression: Option<Expression>,
    /// Where the fault is shown, from the rule's own place, as in `.spec['a.b']`.
    field_path: String,
    /// Whether it also runs where there is no `oldSelf`.
    has_optional_old_self: bool,
}

impl Rule {
    pub fn of(node: Node) -> Self {
        Self {
            expression: Expression::new(node.string("rule")),
            message: node.string("message").trim().into(),
            message_expression: node.given("messageExpression").and_then(Node::text).map(Expression::new),
            field_path: node.string("fieldPath").into(),
            has_optional_old_self: node.is_true("optionalOldSelf"),
        }
    }

    fn name(&self) -> String {
        let text = if self.message.is_empty() { self.expression.shown() } else { on_one_line(&self.message) };
        format!("rule {text:?}")
    }

    /// The nearest node to its `fieldPath` that is written.
    fn place<'a>(&self, mut node: Node<'a>) -> Node<'a> {
        let parts = self.field_path.split('\'').enumerate();
        let keys =
            parts.flat_map(|(place, part)| part.split(move |next| place % 2 == 0 && ".[]".contains(next)));
        for key in keys.filter(|key| !key.is_empty()) {
            let Some(child) = node.child(key) else { break };
            node = child;
        }
        node
    }
}

pub fn check<'a>(root: Node<'a>, resource: &Datum, schema: &Schema, faults: &mut Faults<'a>) {
    let mut scope = Scope::new();
    scope.set_to_none("oldSelf");
    Walk { scope, faults, has_overspent: false }.visit(
        Place { node: root, is_written: true },
        resource,
        schema,
    );
}

/// Where a value is in the text. That of a default is the nearest node above it.
#[derive(Clone, Copy)]
struct Place<'a> {
    node: Node<'a>,
    is_written: bool,
}

impl<'a> Place<'a> {
    fn below(self, child: Option<Node<'a>>) -> Self {
        let child = child.filter(|_| self.is_written);
        Self { node: child.unwrap_or(self.node), is_written: child.is_some() }
    }
}

struct Walk<'f, 'a> {
    scope: Scope,
    faults: &'f mut Faults<'a>,
    /// Like the server, it runs no more rules after one that costs too much.
    has_overspent: bool,
}

impl<'a> Walk<'_, 'a> {
    fn visit(&mut self, place: Place<'a>, value: &Datum, schema: &Schema) {
        if !schema.has_rules_within || value.downcast_ref::<CelNull>().is_some() {
            return;
        }
        if !schema.rules.is_empty() {
            self.scope.set("self", value.clone());
            schema.rules.iter().for_each(|rule| self.apply(rule, place.node));
        }
        if let Some((list, item)) = value.downcast_ref::<List>().zip(schema.items.as_ref()) {
            let mut nodes = place.node.items();
            list.items().iter().for_each(|value| self.visit(place.below(nodes.next()), value, item));
        }
        for (name, value) in value.downcast_ref::<Map>().into_iter().flat_map(Map::fields) {
            match (value, schema.field(name).filter(|field| field.has_rules_within)) {
                (Ok(value), Some(field)) => self.visit(place.below(place.node.child(name)), value, field),
                (Err(why), Some(_)) => {
                    self.faults.unevaluated.push(Unevaluated::new(format!("rule for {name}"), why))
                }
                (_, None) => {}
            }
        }
    }

    fn apply(&mut self, rule: &Rule, node: Node<'a>) {
        if self.has_overspent {
            return;
        }
        if !rule.has_optional_old_self && rule.expression.uses("oldSelf") {
            return self.faults.unevaluated.push(Unevaluated::for_updates(rule.name()));
        }
        match rule.expression.holds(&self.scope) {
            Ok(true) => {}
            Ok(false) => {
                let computed =
                    rule.message_expression.as_ref().and_then(|message| message.message(&self.scope));
                let message = match computed {
                    Some(message) => message,
                    None if rule.message.is_empty() => format!("it fails the {}", rule.name()),
                    None => rule.message.clone(),
                };
                self.faults.add(rule.place(node), message);
            }
            Err(Failure::Unknown(why)) => self.faults.unevaluated.push(Unevaluated::new(rule.name(), why)),
            Err(failure) => {
                self.has_overspent = failure == Failure::TooCostly;
                self.faults.add(node, format!("the {} ends in an error: {failure}", rule.name()));
            }
        }
    }
}
