//! `kweave-setters`: sets the fields that are marked `# kpt-set: PATTERN`.

mod list;
mod markers;
mod pattern;
mod spelling;
mod splits;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use sdk::{
    API_VERSION, About, Config, Configure, Context, Finding, Function, GROUP, Report, Resource, Resources,
    Result, about, secrets, typing,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use yaml::{Change, Document, Scalar, Value};

use self::markers::Marked;
use self::pattern::Pattern;
use self::splits::{Marking, Splits};

const KIND: &str = "Setters";

/// Sets the fields that are marked with a kpt-set comment.
#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct SettersSpec {
    /// By name, a value or a list.
    #[schemars(with = "BTreeMap<String, serde_json::Value>", skip_serializing)]
    setters: BTreeMap<String, IgnoredAny>,
    /// Turns warnings into errors.
    strict: bool,
}

/// How kweave's function and the kpt catalog's `apply-setters` differ.
pub struct Dialect {
    /// Otherwise a value without quotes is whatever its new text spells.
    keeps_types: bool,
    /// Whether the first name takes as much of a value as it can. Otherwise other fields decide.
    splits_greedily: bool,
    /// Whether a marker must be spaced exactly as `# kpt-set: `.
    needs_exact_marker: bool,
    /// Whether markers count in YAML that a string holds.
    enters_strings: bool,
}

pub static KWEAVE: Dialect =
    Dialect { keeps_types: true, splits_greedily: false, needs_exact_marker: false, enters_strings: true };
pub static CATALOG: Dialect =
    Dialect { keeps_types: false, splits_greedily: true, needs_exact_marker: true, enters_strings: false };

/// By name.
pub type Values = BTreeMap<String, String>;

pub struct Setters {
    values: Values,
    dialect: &'static Dialect,
    is_strict: bool,
}

impl Configure for Setters {
    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        let mut spec: SettersSpec = config.spec::<Self, _>()?;
        let mut values = Values::new();
        for typed in config.foreign(GROUP, KIND) {
            for name in spec.setters.keys() {
                let Some(node) = typed.root().at(&["spec", "setters", name]).on(typed)? else { continue };
                let text = match node.text_even_if_null() {
                    Some(text) => text.to_owned(),
                    None => Document::of_node(node).on(typed)?.text().to_owned(),
                };
                values.insert(name.clone(), text);
            }
        }
        let mut pairs = config.pairs();
        pairs.flag("strict", &mut spec.strict)?;
        values.extend(pairs.into_data(|_| true)?);
        Ok(Self { values, dialect: &KWEAVE, is_strict: spec.strict })
    }

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, SettersSpec>()
    }
}

impl Function for Setters {
    const ABOUT: About = about!(API_VERSION, KIND).manual(include_str!("../README.md"));

    fn is_strict(&self) -> bool {
        self.is_strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        for name in self.apply(resources.unspared(), report) {
            report.add(Finding::warning(format!("no field is marked with ${{{name}}}, so it sets nothing")));
        }
        Ok(())
    }
}

impl Setters {
    pub fn new(values: Values, dialect: &'static Dialect) -> Self {
        Self { values, dialect, is_strict: false }
    }

    /// Gives the names that no marker holds. It has failed if the report has errors afterwards.
    pub fn apply(&self, mut resources: Vec<&mut Resource>, report: &mut Report) -> Vec<&str> {
        resources.retain(|resource| resource.document().text().contains(markers::WORD));
        let fields = self.marked_fields(&resources);
        let patterns: Vec<_> = fields.iter().map(|(pattern, _)| Pattern::parse(pattern)).collect();
        let is_given = |name: &str| self.values.contains_key(name);
        let is_partly_given =
            |pattern: &Pattern| pattern.names().any(is_given) && !pattern.names().all(is_given);
        let needs_splits = !self.dialect.splits_greedily && patterns.iter().any(is_partly_given);
        let splits = Splits::among(if needs_splits { &fields } else { &[] }, &self.values);
        let secret_values = self.secret_values(&resources);
        report.map(resources, |resource, report| {
            let change = markers::walk(resource.root(), self, &mut |field| {
                if !field.pattern.names().any(is_given) {
                    return None;
                }
                // One fault does not hide the resource's others.
                let change = self.change(field, &splits, resource, report);
                report.check(change.map_err(|error| blame(error, field, resource))).flatten()
            });
            if let Some(change) = change.on(resource)? {
                *resource =
                    secrets::mark_copies(&resource.rewritten(&change)?, Some(resource), &secret_values)?;
            }
            Ok(())
        });
        let used: HashSet<_> = patterns.iter().flat_map(Pattern::names).collect();
        self.values.keys().map(String::as_str).filter(|name| !used.contains(name)).collect()
    }

    /// The values with a name such as `db-password` that go into a secret field.
    fn secret_values(&self, resources: &[&mut Resource]) -> Vec<String> {
        let mut values = BTreeSet::new();
        for resource in
            resources.iter().filter(|_| self.values.keys().any(|name| secrets::is_secret_key(name)))
        {
            // The walk that edits reports the same errors.
            _ = markers::walk(resource.root(), self, &mut |field| {
                if secrets::is_secret_field(resource.document(), field.path) {
                    let names = field.pattern.names().filter(|name| secrets::is_secret_key(name));
                    values.extend(names.filter_map(|name| self.values.get(name)).cloned());
                }
                None
            });
        }
        Vec::from_iter(values)
    }

    /// Without repeats.
    fn marked_fields(&self, resources: &[&mut Resource]) -> Vec<Marking> {
        let of_each = yaml::parallel::map(resources, |resource| {
            let mut fields = Vec::new();
            // The walk that edits reports the same errors.
            _ = markers::walk(resource.root(), self, &mut |field| {
                fields.push((field.pattern.text.to_owned(), field.node.text().map(str::to_owned)));
                None
            });
            fields
        });
        let mut fields = of_each.concat();
        fields.sort_unstable();
        fields.dedup();
        fields
    }

    fn change(
        &self,
        field: &Marked,
        splits: &Splits,
        resource: &Resource,
        report: &mut Report,
    ) -> yaml::Result<Option<Change<'static>>> {
        let (node, path) = (field.node, field.path.iter().copied());
        if let Some(text) = self.list_for(field)? {
            let change = list::change(field, text, self.dialect)?;
            return Ok(change.inspect(|_| report.edit(resource, path, None, Some(text))));
        }
        let old = node.text().unwrap_or_default();
        let text = match field.pattern.filled(&self.values, &[]) {
            Some(text) => Ok(text),
            None if self.dialect.splits_greedily => field.pattern.filled_greedily(old, &self.values),
            None => splits.filled(&field.pattern, old, &self.values),
        };
        let text = text.map_err(|fault| node.error(fault))?;
        let value = match Scalar::of_plain(&text) {
            _ if self.dialect.keeps_types => spelling::for_field(node, field.path, &text)?,
            Scalar::String(_) => text.clone().into(),
            _ if text.is_empty() || !node.is_plain() => text.clone().into(),
            _ => Value::Literal(text.clone().into()),
        };
        // `1.10` is the same number as `1.1`, and yet another text.
        if typing::is_same(node, &value) && node.text_even_if_null() == Some(&text) {
            return Ok(None);
        }
        report.edit(resource, path, node.text(), Some(&text));
        Ok(Some(Change::Set(value)))
    }

    /// The text of the list that the field is to hold, if it is a list, or is null and is given one.
    fn list_for(&self, field: &Marked) -> yaml::Result<Option<&str>> {
        let given = field.pattern.sole_name().and_then(|name| self.values.get(name)).map(String::as_str);
        if field.node.is_sequence() && given.is_none() {
            let pattern = field.pattern.text;
            return Err(field
                .node
                .error(format!("{pattern} marks a list, which takes one name; write ${{NAME}}")));
        }
        Ok(given
            .filter(|text| field.node.is_sequence() || (field.node.is_null() && list::parse(text).is_some())))
    }
}

/// The error as one about this field. A secret field's error quotes no value, neither the old nor the new.
fn blame(error: yaml::Error, field: &Marked, resource: &Resource) -> Finding {
    let mut message = error.into_detail().message;
    if let Some((start, end)) = message.find('"').zip(message.rfind('"'))
        && secrets::is_secret_field(resource.document(), field.path)
    {
        message.replace_range(start..=end, secrets::HIDDEN);
    }
    Finding::error(message).on_line(field.line()).at(yaml::FieldPath(field.path)).on(resource)
}
