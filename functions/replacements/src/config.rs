//! Reads and checks a list of replacements.

use sdk::select::Selector;
use sdk::{Context, Finding, Report, Resource, Result, Severity};
use serde::Deserialize;
use serde::de::IgnoredAny;
use yaml::{FieldPath, Node, Step};

use crate::dialect::{Dialect, Matching};
use crate::path::Path;
use crate::pattern::Pattern;
use crate::select::Selection;
use crate::source::{Found, Source};

const DEFAULT_PATH: &str = "metadata.name";

/// Copies values from one field to others.
#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReplacementsSpec {
    /// They run in order.
    pub replacements: Vec<ReplacementSpec>,
    /// Turns warnings into errors.
    pub strict: bool,
}

#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct ReplacementSpec {
    source: Option<SourceSpec>,
    /// The value itself, in place of a source.
    #[schemars(with = "Option<serde_json::Value>", skip_serializing)]
    source_value: Option<IgnoredAny>,
    targets: Option<Vec<TargetSpec>>,
}

#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
struct SourceSpec {
    group: Option<String>,
    version: Option<String>,
    kind: Option<String>,
    name: Option<String>,
    namespace: Option<String>,
    /// `metadata.name` by default.
    field_path: Option<String>,
    options: Option<Options>,
}

#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
struct TargetSpec {
    select: Option<SelectorSpec>,
    reject: Option<Vec<SelectorSpec>>,
    /// `metadata.name` by default.
    field_paths: Option<Vec<String>>,
    options: Option<Options>,
}

#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
struct SelectorSpec {
    group: Option<String>,
    version: Option<String>,
    kind: Option<String>,
    name: Option<String>,
    namespace: Option<String>,
    label_selector: Option<String>,
    annotation_selector: Option<String>,
}

#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Options {
    /// Splits the value into parts.
    pub delimiter: String,
    /// The part. In a target, a negative index adds a prefix, and one past the end a suffix.
    pub index: i64,
    /// Whether a missing target field is made.
    pub create: bool,
}

pub struct Replacement {
    pub source: Source,
    pub targets: Vec<Target>,
}

pub struct Target {
    pub select: Selection,
    pub reject: Vec<Selection>,
    pub paths: Vec<(Path, Entry)>,
    pub options: Options,
    pub entry: Entry,
}

/// A place in the config, which errors name.
#[derive(Clone)]
pub struct Entry {
    config: Resource,
    path: Vec<Step<'static>>,
}

impl Entry {
    fn at(&self, steps: &[Step<'static>]) -> Self {
        Self { config: self.config.clone(), path: [&self.path, steps].concat() }
    }

    pub fn error(&self, message: impl Into<String>) -> Finding {
        self.place(Finding::error(message))
    }

    pub fn warning(&self, message: &str) -> Finding {
        self.place(Finding::warning(message))
    }

    fn place(&self, finding: Finding) -> Finding {
        let root = self.config.root();
        let nearest = (0..=self.path.len()).rev().find_map(|length| root.follow(&self.path[..length]));
        finding.or_at(FieldPath(&self.path), nearest.unwrap_or(root)).on(&self.config)
    }
}

/// The list of an `ApplyReplacements`.
pub fn read_catalogs(
    config: &Resource,
    dialect: &Dialect,
    report: &mut Report,
) -> Result<Vec<ReplacementSpec>> {
    let known = config.check_fields(&["apiVersion", "kind", "metadata", "replacements"]);
    let mut fault = match known.and_then(|()| config.field("replacements")) {
        Ok(specs) => return Ok(specs.unwrap_or_default()),
        Err(fault) if dialect.ignores_unknown_fields => fault,
        Err(fault) => return Err(fault),
    };
    let list = config.root().get("replacements").on(config)?.map(Node::to_json).unwrap_or_default();
    let Ok(specs) = Option::<Vec<_>>::deserialize(list) else { return Err(fault) };
    fault.set_severity(Severity::Warning);
    report.add(fault.during("ignored, as the image ignores it"));
    Ok(specs.unwrap_or_default())
}

/// `path` leads to the list in `config`.
pub fn compile(
    specs: Vec<ReplacementSpec>,
    config: &Resource,
    path: &[Step<'static>],
    dialect: &Dialect,
) -> Result<Vec<Replacement>> {
    let list = Entry { config: config.clone(), path: path.to_vec() };
    let nodes = config.root().follow(path).into_iter().flat_map(Node::items);
    let (mut replacements, mut faults) = (Vec::new(), Report::default());
    for (index, (spec, node)) in specs.into_iter().zip(nodes).enumerate() {
        replacements.extend(faults.check(spec.compile(node, &list.at(&[Step::Index(index)]), dialect)));
    }
    Finding::refuse_config(faults.findings)?;
    Ok(replacements)
}

impl ReplacementSpec {
    fn compile(self, node: Node, entry: &Entry, dialect: &Dialect) -> Result<Replacement> {
        let value = self.source_value.and(node.get("sourceValue")?);
        let source = match (self.source, value) {
            (Some(_), Some(_)) if dialect.knows_source_value => {
                return Err(entry.error("it has both a source and a sourceValue; keep one"));
            }
            (Some(source), _) => source.compile(entry.at(&[Step::Key("source")]))?,
            (None, Some(value)) if dialect.knows_source_value => Source::Value(Found::of(value)?),
            (None, Some(_)) => {
                return Err(entry.error("this image does not know sourceValue; use kweave-replacements"));
            }
            (None, None) => return Err(entry.error("it has no source; add one")),
        };
        let specs = self.targets.ok_or_else(|| entry.error("it has no targets; add some"))?;
        let mut targets = Vec::new();
        for (index, target) in specs.into_iter().enumerate() {
            targets.push(target.compile(&entry.at(&[Step::Key("targets"), Step::Index(index)]), dialect)?);
        }
        Ok(Replacement { source, targets })
    }
}

impl SourceSpec {
    fn compile(self, entry: Entry) -> Result<Source> {
        let Self { group, version, kind, name, namespace, field_path, options } = self;
        let selector = SelectorSpec { group, version, kind, name, namespace, ..SelectorSpec::default() };
        let selection = Box::new(selector.compile(Matching::Exact).map_err(|fault| entry.error(fault))?);
        let path = field_path.as_deref().filter(|path| !path.is_empty()).unwrap_or(DEFAULT_PATH);
        let path = Path::parse(path, Matching::Exact).map_err(|fault| entry.error(fault))?;
        Ok(Source::Field { selection, path, options: options.unwrap_or_default(), entry })
    }
}

impl TargetSpec {
    fn compile(self, entry: &Entry, dialect: &Dialect) -> Result<Target> {
        let selection = |spec: SelectorSpec, steps: &[Step<'static>]| {
            spec.compile(dialect.selectors).map_err(|fault| entry.at(steps).error(fault))
        };
        let select =
            self.select.ok_or_else(|| entry.error("it has no select; say which resources it is for"))?;
        let mut reject = Vec::new();
        for (index, spec) in self.reject.into_iter().flatten().enumerate() {
            reject.push(selection(spec, &[Step::Key("reject"), Step::Index(index)])?);
        }
        let texts = self.field_paths.filter(|texts| !texts.is_empty());
        let mut paths = Vec::new();
        for (index, text) in texts.unwrap_or_else(|| vec![DEFAULT_PATH.into()]).iter().enumerate() {
            let entry = entry.at(&[Step::Key("fieldPaths"), Step::Index(index)]);
            let path = Path::parse(text, dialect.items).map_err(|fault| entry.error(fault))?;
            if path.segments.len() > yaml::limits::NESTING.get() {
                return Err(
                    entry.error(format!("the path is too long: {}", yaml::limits::NESTING.exceeded()))
                );
            }
            paths.push((path, entry));
        }
        let select = selection(select, &[Step::Key("select")])?;
        Ok(Target { select, reject, paths, options: self.options.unwrap_or_default(), entry: entry.clone() })
    }
}

impl SelectorSpec {
    fn compile(self, matching: Matching) -> std::result::Result<Selection, String> {
        let pattern = |text: Option<String>| {
            text.filter(|text| !text.is_empty()).map(|text| Pattern::new(&text, matching)).transpose()
        };
        Ok(Selection {
            group: pattern(self.group)?,
            version: pattern(self.version)?,
            kind: pattern(self.kind)?,
            name: pattern(self.name)?,
            namespace: pattern(self.namespace)?,
            labels: Selector::parse(&self.label_selector.unwrap_or_default())?,
            annotations: Selector::parse(&self.annotation_selector.unwrap_or_default())?,
        })
    }
}
