//! Rewrites the references that follow what moves.

use sdk::{Context, Report, Resource, Result};
use yaml::{Change, Node, Step};

use crate::or_default;
use crate::plan::Plan;
use crate::rules::{DependsOn, Form};

const DEPENDS_ON: [&str; 3] = ["metadata", "annotations", "config.kubernetes.io/depends-on"];

type Outcome<'a> = yaml::Result<Option<Change<'a>>>;

/// `None` if no reference in it changes.
pub fn follow(resource: &Resource, plan: &Plan, report: &mut Report) -> Result<Option<Resource>> {
    let mut edited: Option<Resource> = None;
    for field in plan.relocation.rules.references.iter().filter(|field| field.is_in(resource.identity())) {
        let mut walk = Walk { plan, resource, report, form: field.form, path: Vec::new() };
        if let Some(change) = walk.below(resource.root(), field.path).on(resource)? {
            edited = Some(edited.as_ref().unwrap_or(resource).edited(&change)?);
        }
    }
    if let Some(old) = resource.annotation(DEPENDS_ON[2])? {
        let new = dependencies(old, plan);
        if new != old {
            report.edit(resource, DEPENDS_ON.into_iter().map(Step::Key), Some(old), Some(&new));
            edited = Some(edited.as_ref().unwrap_or(resource).edited(&Change::set(new).at(&DEPENDS_ON))?);
        }
    }
    Ok(edited)
}

/// Entries are `GROUP/namespaces/NAMESPACE/KIND/NAME` or `GROUP/KIND/NAME`, between commas.
fn dependencies(list: &str, plan: &Plan) -> String {
    let (to, takes_any) = (&plan.relocation.to, plan.relocation.rules.depends_on == DependsOn::Any);
    if list.contains(',') && !takes_any {
        return list.into();
    }
    let moved = |entry: &str| match entry.trim().split('/').collect::<Vec<_>>()[..] {
        [group, "namespaces", namespace, kind, name]
            if plan.dependency_follows(group, namespace, kind, name) =>
        {
            entry.replacen(entry.trim(), &format!("{group}/namespaces/{to}/{kind}/{name}"), 1)
        }
        ["", "Namespace", name] if takes_any && plan.renames(name) => {
            entry.replacen(entry.trim(), &format!("/Namespace/{to}"), 1)
        }
        _ => entry.into(),
    };
    list.split(',').map(moved).collect::<Vec<_>>().join(",")
}

struct Walk<'a, 'w> {
    plan: &'w Plan<'w>,
    resource: &'a Resource,
    report: &'w mut Report,
    form: Form,
    path: Vec<Step<'a>>,
}

impl<'a> Walk<'a, '_> {
    fn below(&mut self, node: Node<'a>, keys: &'a [&'a str]) -> Outcome<'a> {
        if node.is_sequence() {
            return Change::of_children(node, |step, item| self.step(step, item, keys));
        }
        let Some((key, rest)) = keys.split_first() else { return self.reference(node) };
        let Some(child) = node.get(key)? else { return Ok(None) };
        Ok(self.step(Step::Key(key), child, rest)?.map(|change| change.at(&[key])))
    }

    fn step(&mut self, step: Step<'a>, child: Node<'a>, keys: &'a [&'a str]) -> Outcome<'a> {
        self.path.push(step);
        let change = self.below(child, keys);
        self.path.pop();
        change.map_err(|error| error.under(step))
    }

    fn reference(&mut self, node: Node<'a>) -> Outcome<'a> {
        let (namespace, name) = (node.text_at(&["namespace"])?, node.text_at(&["name"])?.unwrap_or_default());
        Ok(match self.form {
            Form::Slashed(kind) => self.slashed(node.text().unwrap_or_default(), kind),
            _ if !node.is_mapping() => None,
            Form::Service => self.object(namespace.unwrap_or_default(), "Service", name),
            Form::Namespaced => namespace.and_then(|namespace| self.object(namespace, "", name)),
            Form::Subject => match node.text_at(&["kind"])? {
                Some("ServiceAccount") => self.object(namespace.unwrap_or_default(), "ServiceAccount", name),
                _ => self.user_or_group(name),
            },
        })
    }

    fn object(&mut self, namespace: &str, kind: &str, name: &str) -> Option<Change<'a>> {
        let relocation = self.plan.relocation;
        let new = match self.plan.follows(namespace, kind, name) {
            true => &relocation.to,
            false if relocation.rules.writes_default => or_default(namespace),
            false => namespace,
        };
        self.set(&["namespace"], namespace, new.into())
    }

    fn slashed(&mut self, text: &str, kind: &str) -> Option<Change<'a>> {
        let (namespace, name) = text.split_once('/')?;
        let new = format!("{}/{name}", self.plan.relocation.to);
        if self.plan.follows(namespace, kind, name) { self.set(&[], text, new) } else { None }
    }

    fn user_or_group(&mut self, subject: &str) -> Option<Change<'a>> {
        let to = &self.plan.relocation.to;
        let (namespace, name, new) = match subject.split(':').collect::<Vec<_>>()[..] {
            ["system", "serviceaccount", namespace, name] => {
                (namespace, name, format!("system:serviceaccount:{to}:{name}"))
            }
            ["system", "serviceaccounts", namespace] => {
                (namespace, "", format!("system:serviceaccounts:{to}"))
            }
            _ => return None,
        };
        if self.plan.follows(namespace, "ServiceAccount", name) {
            self.set(&["name"], subject, new)
        } else {
            None
        }
    }

    fn set(&mut self, keys: &[&'a str], old: &str, new: String) -> Option<Change<'a>> {
        if new == old {
            return None;
        }
        let path = self.path.iter().copied().chain(keys.iter().copied().map(Step::Key));
        self.report.edit(self.resource, path, Some(old), Some(&new));
        Some(Change::set(new).at(keys))
    }
}
