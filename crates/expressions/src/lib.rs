//! Expands the Jinja expressions in a resource's keys and values. A result is data, and is never parsed.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod bounds;
mod engine;
mod filters;
mod keys;
mod limits;
mod lookup;
mod network;
mod ordering;
mod program;
mod scope;

use foldhash::HashMap;
use nephio::annotations::EXPRESSIONS;
use sdk::{Context, Report, Resource, Result, secrets};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use yaml::{Change, DigestVersion, Digester, Document, FieldPath, Node, Step, Value};

use self::keys::Renaming;
use self::scope::Names;
pub use self::scope::{Scope, Site};

/// How many digits of a result's digest are kept.
const RESULT_DIGITS: usize = 12;

/// An expression whose result has taken its place, as the annotation keeps it.
#[derive(Serialize, Deserialize)]
struct Kept {
    field: String,
    expression: String,
    /// Tells the result, even one with braces in it, from what a person has typed since.
    result: String,
    /// Whether the result is the field's key, and not its value.
    #[serde(default, rename = "key", skip_serializing_if = "std::ops::Not::not")]
    is_key: bool,
}

/// One expression, and what it gives.
pub struct Evaluation {
    pub field: String,
    pub expression: String,
    pub result: std::result::Result<Json, String>,
    /// Whether the expression may hold a secret, or its result.
    pub is_secret: bool,
}

/// Evaluates each expression of `resource`, going on past those that fail.
pub fn evaluations(resource: &Resource, scope: &Scope) -> Result<Vec<Evaluation>> {
    let names = Names::new(scope);
    let mut expansion = Expansion { trace: Some(Vec::new()), ..Expansion::of(resource, &names, false)? };
    expansion.visit(resource.root()).on(resource)?;
    Ok(expansion.trace.unwrap_or_default())
}

/// The scope's resources at `places`, expanded in that order. Each sees the results before it.
/// With `keeps`, the expressions go into an annotation, and are evaluated from there next time.
pub fn expand_at(places: &[usize], scope: &Scope, keeps: bool, report: &mut Report) -> Result<Vec<Resource>> {
    let (names, mut expanded) = (Names::new(scope), Vec::new());
    for &place in places {
        let resource = expand_one(&scope.resources[place], &names, keeps, report)?;
        names.replace(place, &resource);
        expanded.push(resource);
    }
    Ok(expanded)
}

/// `resource` is one of the scope's.
pub fn expand(resource: &Resource, scope: &Scope, keeps: bool, report: &mut Report) -> Result<Resource> {
    let place = scope.resources.element_offset(resource);
    Ok(expand_at(place.as_slice(), scope, keeps, report)?.pop().unwrap_or_else(|| resource.clone()))
}

fn expand_one(resource: &Resource, names: &Names, keeps: bool, report: &mut Report) -> Result<Resource> {
    let mut expansion = Expansion::of(resource, names, keeps)?;
    let change = expansion.visit(resource.root()).on(resource)?;

    let mut overwritten: Vec<_> = expansion.earlier.into_values().collect();
    overwritten.sort_by(|first, second| first.field.cmp(&second.field));
    for Kept { field, expression, .. } in overwritten {
        let has_secrets = !secrets::values_of(resource.document()).is_empty();
        let expression = if has_secrets { "its expression".into() } else { format!("{expression:?}") };
        let message = format!(
            "it was edited by hand, so it no longer follows {expression}; write the expression there to have it back"
        );
        report.add(resource.warning(message).at(field));
    }
    let kept = serde_json::to_string(&expansion.kept).ok().filter(|_| !expansion.kept.is_empty());
    let filled = change.map_or(Ok(resource.clone()), |change| resource.rewritten(&change))?;
    let expanded =
        keys::rename(filled, &expansion.renamings)?.annotated(&[(EXPRESSIONS, kept.as_deref())])?;
    let made = expansion.made_from_secrets;
    if made.is_empty() {
        return Ok(expanded);
    }
    secrets::mark(&expanded, &|node| made.iter().any(|result| has_scalar(result, &node.to_json())))
}

fn has_scalar(value: &Json, scalar: &Json) -> bool {
    match value {
        Json::Object(fields) => fields.values().any(|field| has_scalar(field, scalar)),
        Json::Array(items) => items.iter().any(|item| has_scalar(item, scalar)),
        _ => value == scalar,
    }
}

/// Whether an expression looks up more of a Secret than its metadata, or a chart's secret value.
fn reads_secret(expression: &str) -> bool {
    let mut words = expression.split(|character: char| !character.is_alphanumeric());
    let looks_up =
        |kind| ["'", "\""].iter().any(|quote| expression.contains(&format!("{quote}{kind}{quote}")));
    expression.contains("get(")
        && ((looks_up("Secret")
            && (!expression.contains("metadata")
                || words.clone().any(|word| ["data", "stringData"].contains(&word))))
            || ((looks_up("HelmChart") || looks_up("HelmRelease")) && words.any(secrets::is_secret_key)))
}

/// A result is a value, however it is spelt, and fleets have stored these digests since version 1.
fn digest_of_result(node: Node) -> String {
    Digester::new(DigestVersion::V1).node(node).finish().short(RESULT_DIGITS)
}

fn has_braces(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// The keys and values below `node` that look like expressions.
pub fn texts_with_braces(node: Node<'_>) -> Vec<&str> {
    let children = node.entries().flat_map(|entry| [entry.key_node, entry.value]).chain(node.items());
    children
        .flat_map(texts_with_braces)
        .chain(node.text_if_string().filter(|text| has_braces(text)))
        .collect()
}

/// The resource with each key or value that is one of `texts` turned into an expression for that text.
pub fn quote(resource: &Resource, texts: &[&str]) -> Result<Resource> {
    fn visit<'a>(
        node: Node<'a>,
        texts: &[&str],
        path: &[Step<'a>],
        renamings: &mut Vec<Renaming<'a>>,
    ) -> yaml::Result<Option<Change<'a>>> {
        let quoted = |text: &str| format!("{{{{ {} }}}}", Json::from(text));
        if let Some(text) = node.text_if_string().filter(|text| texts.contains(text)) {
            return Ok(Some(Change::set(quoted(text))));
        }
        Change::of_children(node, |step, child| {
            let path = [path, &[step]].concat();
            if let Step::Key(key) = step
                && texts.contains(&key)
            {
                renamings.push(Renaming { path: path.clone(), key: quoted(key) });
            }
            visit(child, texts, &path, renamings)
        })
    }
    let mut renamings = Vec::new();
    let change = visit(resource.root(), texts, &[], &mut renamings).on(resource)?;
    keys::rename(change.map_or(Ok(resource.clone()), |change| resource.rewritten(&change))?, &renamings)
}

struct Expansion<'a> {
    names: &'a Names<'a>,
    keeps: bool,
    document: &'a Document,
    /// The results that put a secret into a field that is not secret by itself.
    made_from_secrets: Vec<Json>,
    /// By field, and whether it is of the key. Those that are left at the end have lost their fields.
    earlier: HashMap<(String, bool), Kept>,
    renamings: Vec<Renaming<'a>>,
    kept: Vec<Kept>,
    path: Vec<Step<'a>>,
    /// If there is one, the results go here and change nothing.
    trace: Option<Vec<Evaluation>>,
}

impl<'a> Expansion<'a> {
    fn of(resource: &'a Resource, names: &'a Names<'a>, keeps: bool) -> Result<Self> {
        let earlier: Vec<Kept> = serde_json::from_str(resource.annotation(EXPRESSIONS)?.unwrap_or("[]"))
            .map_err(|error| {
                resource
                    .error(format!("the annotation {EXPRESSIONS} is damaged ({error}); mend or remove it"))
            })?;
        let earlier = earlier.into_iter().map(|kept| ((kept.field.clone(), kept.is_key), kept)).collect();
        Ok(Self {
            names,
            keeps,
            document: resource.document(),
            made_from_secrets: Vec::new(),
            earlier,
            renamings: Vec::new(),
            kept: Vec::new(),
            path: Vec::new(),
            trace: None,
        })
    }

    /// The expression of a secret field may hold its value, so no message quotes it.
    fn is_at_secret(&self) -> bool {
        // An alias may repeat a secret under a harmless key.
        let repeats_one = |node: Node| secrets::Veiled::secret_nodes(self.document).contains(&node);
        secrets::is_secret_field(self.document, &self.path)
            || self.document.root().follow(&self.path).is_some_and(repeats_one)
    }

    fn visit(&mut self, node: Node<'a>) -> yaml::Result<Option<Change<'a>>> {
        if let [Step::Key("metadata"), Step::Key("annotations"), Step::Key(key)] = self.path[..]
            && (key == EXPRESSIONS || sdk::annotations::is_orchestrators(key))
        {
            return Ok(None);
        }
        if let Some(expression) = self.expression_at(node, false) {
            return self.evaluate(expression, node);
        }
        if node.entries().any(|entry| entry.key_node.is_mapping()) {
            return Err(node.error("YAML reads a bare {{ … }} as a mapping; put the expression in quotes"));
        }
        self.visit_keys(node)?;
        Change::of_children(node, |step, child| {
            self.path.push(step);
            let change = self.visit(child).map_err(|error| error.under(step));
            self.path.pop();
            change
        })
    }

    fn expression_at(&mut self, node: Node, is_key: bool) -> Option<String> {
        let typed = node.text_if_string().filter(|text| has_braces(text));
        if self.earlier.is_empty() {
            return typed.map(Into::into);
        }
        let field = (FieldPath(&self.path).to_string(), is_key);
        let is_result = self.earlier.get(&field).is_some_and(|kept| kept.result == digest_of_result(node));
        let earlier = (is_result || typed.is_some()).then(|| self.earlier.remove(&field)).flatten();
        earlier.filter(|_| is_result).map(|kept| kept.expression).or(typed.map(Into::into))
    }

    /// `None` if the result only goes into the trace.
    fn result_of(&mut self, expression: &str, node: Node) -> yaml::Result<Option<Json>> {
        let context = self.names.context_for(expression);
        let result = engine::evaluate(expression, context).and_then(|value| scope::to_json(&value));
        if self.trace.is_some() {
            let (field, is_secret) =
                (FieldPath(&self.path).to_string(), self.is_at_secret() || reads_secret(expression));
            let expression = expression.into();
            self.trace.get_or_insert_default().push(Evaluation { field, expression, result, is_secret });
            return Ok(None);
        }
        result.map(Some).map_err(|fault| node.error(self.explain(expression, &fault)))
    }

    /// Notes the expression of the present field for the next time, if expressions are kept.
    fn keep(&mut self, expression: String, value: &Value, is_key: bool) -> yaml::Result<()> {
        if self.keeps {
            let result = digest_of_result(Document::new(value)?.root());
            let field = FieldPath(&keys::renamed_path(&self.path, &self.renamings)).to_string();
            self.kept.push(Kept { field, expression, result, is_key });
        }
        Ok(())
    }

    fn evaluate(&mut self, expression: String, node: Node<'a>) -> yaml::Result<Option<Change<'a>>> {
        let Some(result) = self.result_of(&expression, node)? else { return Ok(None) };
        if reads_secret(&expression) && !self.is_at_secret() {
            self.made_from_secrets.push(result.clone());
        }
        let is_same = node.to_json() == result;
        let value = Value::from(result);
        self.keep(expression, &value, false)?;
        Ok((!is_same).then_some(Change::Set(value)))
    }

    fn explain(&self, expression: &str, fault: &str) -> String {
        if fault.contains(scope::ENCRYPTED) {
            return format!("its expression failed: {}", scope::ENCRYPTED);
        }
        let advice = match fault.starts_with("undefined") {
            true if self.names.scope.site.is_none() && expression.contains("site") => {
                "; there is no site here, so annotate the resource nephio.org/prepare: Postpone to evaluate it in each deployment"
            }
            true if expression.contains("site.metadata.") => {
                "; a metadata key has dots in it, so write it as site.metadata['Site.region']"
            }
            true => "; define what it names, or give it a value with `| default(…)`",
            false => "",
        };
        if self.is_at_secret() || reads_secret(expression) {
            let fault = if advice.is_empty() { "" } else { ": undefined value" };
            return format!(
                "its expression failed{fault}{advice}; `kweave why SITE NAME --show-secrets` shows it"
            );
        }
        format!(
            "the expression {} failed: {fault}{advice}",
            Json::from(expression.chars().take(200).collect::<String>())
        )
    }
}
