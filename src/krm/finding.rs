//! Results: errors, warnings and the record of each edit.

use std::fmt;

use serde::Deserialize;

use super::{Identity, Resource};
use crate::yaml::{self, FieldPath, Step, Value};

/// Porch's messages hold 6 MiB, so no text in a result is longer than this many characters.
const LONGEST_TEXT: usize = 4000;
/// With that bound, this many results and their lines on standard error fit too.
const MOST_RESULTS: usize = 250;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Severity {
    Error,
    Warning,
    Info,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

/// One result. It is also the error type of everything above the YAML layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding(Box<Detail>);

#[derive(Clone, Debug, PartialEq)]
struct Detail {
    severity: Severity,
    message: String,
    resource: Option<Identity>,
    file: Option<String>,
    index: Option<usize>,
    line: Option<usize>,
    field: String,
    /// The field's value before and after an edit.
    values: (Option<String>, Option<String>),
}

pub type Result<T> = std::result::Result<T, Finding>;

impl Finding {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self(Box::new(Detail {
            severity,
            message: message.into(),
            resource: None,
            file: None,
            index: None,
            line: None,
            field: String::new(),
            values: (None, None),
        }))
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// Names the resource and its file, unless a nearer cause already has.
    pub fn on(mut self, resource: &Resource) -> Self {
        if !self.is_placed() {
            self.0.resource = Some(resource.identity().clone());
            self.0.file = resource.path().map(Into::into);
            self.0.index = resource.index();
            self.0.line = resource.line().map(|first| self.0.line.unwrap_or(first));
        }
        self
    }

    pub fn in_file(mut self, file: &str) -> Self {
        self.0.file.get_or_insert_with(|| file.into());
        self
    }

    pub fn at(mut self, field: impl fmt::Display) -> Self {
        self.0.field = field.to_string();
        self
    }

    /// Names the field, unless the finding is about another resource or has its own.
    pub fn or_in(self, field: impl fmt::Display) -> Self {
        if self.is_placed() || !self.0.field.is_empty() { self } else { self.at(field) }
    }

    /// Like [`Finding::or_in`], with the line of the field's `node`.
    pub fn or_at(mut self, field: impl fmt::Display, node: yaml::Node) -> Self {
        if !self.is_placed() {
            self.0.line = Some(node.line());
        }
        self.or_in(field)
    }

    /// Says what was being done, if nothing else tells where the finding is from.
    pub fn or_during(self, activity: impl fmt::Display) -> Self {
        if self.is_placed() { self } else { self.during(activity) }
    }

    fn is_placed(&self) -> bool {
        self.0.resource.is_some() || self.0.file.is_some()
    }

    /// For a finding made within a package, whose paths are relative to that `directory`.
    pub fn below(mut self, directory: &str) -> Self {
        self.0.file = self.0.file.map(|file| super::path::join(directory, &file));
        self
    }

    /// Says what was being done, before the message.
    pub fn during(mut self, activity: impl fmt::Display) -> Self {
        self.0.message = format!("{activity}: {}", self.0.message);
        self
    }

    /// As an item of a ResourceList's `results`.
    pub fn to_value(&self) -> Value<'_> {
        fn text(text: &str) -> Option<Value<'static>> {
            match text.char_indices().nth(LONGEST_TEXT) {
                Some((end, _)) => Some(format!("{}…", &text[..end]).into()),
                None => (!text.is_empty()).then(|| text.to_owned().into()),
            }
        }
        let Detail { severity, message, resource, file, index, field, values: (old, new), .. } = &*self.0;
        let resource = resource.as_ref().map(|Identity { api_version, kind, namespace, name }| {
            let fields =
                [("apiVersion", api_version), ("kind", kind), ("name", name), ("namespace", namespace)];
            Value::present(fields.map(|(key, value)| (key, text(value))))
        });
        // The KRM function specification allows a field only together with its resource.
        let message = if resource.is_some() || field.is_empty() {
            message.clone()
        } else {
            format!("{field}: {message}")
        };
        let field = text(field).filter(|_| resource.is_some()).map(|path| {
            let (old, new) = (old.as_deref().and_then(text), new.as_deref().and_then(text));
            Value::present([("path", Some(path)), ("currentValue", old), ("proposedValue", new)])
        });
        let file = file
            .as_ref()
            .map(|path| Value::present([("path", text(path)), ("index", index.map(Into::into))]));
        let severity = Some(severity.name().into());
        Value::present([
            ("message", text(&message)),
            ("severity", severity),
            ("resourceRef", resource),
            ("field", field),
            ("file", file),
        ])
    }
}

/// `file:line: resource: field: message`, with the parts that are known.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.0.file, self.0.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        if let Some(resource) = &self.0.resource {
            write!(f, "{resource}: ")?;
        }
        if !self.0.field.is_empty() {
            write!(f, "{}: ", self.0.field)?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Finding {}

impl From<yaml::Error> for Finding {
    fn from(error: yaml::Error) -> Self {
        let detail = error.into_detail();
        let mut finding = Self::error(detail.message).at(detail.field);
        finding.0.line = detail.line;
        finding
    }
}

impl From<String> for Finding {
    fn from(message: String) -> Self {
        Self::error(message)
    }
}

pub trait Context<T> {
    /// Makes the error one about `resource`.
    fn on(self, resource: &Resource) -> Result<T>;
}

impl<T, E: Into<Finding>> Context<T> for std::result::Result<T, E> {
    fn on(self, resource: &Resource) -> Result<T> {
        self.map_err(|error| error.into().on(resource))
    }
}

/// The findings of one run, in a deterministic order.
#[derive(Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// Off where nobody would see them: only a ResourceList has a place for these results.
    records_edits: bool,
}

impl Report {
    pub fn recording_edits() -> Self {
        Self { records_edits: true, ..Self::default() }
    }

    /// An empty report of the same kind, for work on another thread.
    pub fn branch(&self) -> Self {
        Self { findings: Vec::new(), records_edits: self.records_edits }
    }

    pub fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    pub fn append(&mut self, other: Self) {
        self.findings.extend(other.findings);
    }

    /// The value, or `None` with the error recorded: this is how a run finds all its errors.
    pub fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add(error)).ok()
    }

    pub fn edit<'a>(
        &mut self,
        resource: &Resource,
        field: impl Iterator<Item = Step<'a>>,
        old: Option<&str>,
        new: &str,
    ) {
        if self.records_edits {
            let mut finding = Finding::new(Severity::Info, format!("set to {new:?}"));
            finding.0.values = (old.map(Into::into), Some(new.into()));
            self.add(finding.at(FieldPath(&field.collect::<Vec<_>>())).on(resource));
        }
    }

    /// A fault in a template shows once for each of its deployments; once is enough.
    pub fn drop_repeats(&mut self) {
        let mut seen = foldhash::HashSet::default();
        self.findings
            .retain(|finding| finding.severity() == Severity::Info || seen.insert(finding.to_string()));
    }

    /// Keeps the gravest findings, and a count of the rest.
    pub fn cap(&mut self) {
        self.findings.sort_by_key(Finding::severity);
        if let Some(first) = self.findings.get(MOST_RESULTS) {
            let count = self.findings.len() - MOST_RESULTS;
            let rest = Finding::new(first.severity(), format!("{count} more results are left out"));
            self.findings.splice(MOST_RESULTS.., [rest]);
        }
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity() == Severity::Error)
    }

    pub fn make_warnings_errors(&mut self) {
        let warnings = self.findings.iter_mut().filter(|finding| finding.severity() == Severity::Warning);
        warnings.for_each(|finding| finding.0.severity = Severity::Error);
    }

    /// The errors and warnings, for standard error.
    pub fn problems(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity() != Severity::Info)
    }

    /// Does `work` for each item, on all cores, and gathers what it finds in the items' order.
    pub fn map<T: Send, R: Send>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T, &mut Self) -> Result<R> + Sync + Send,
    ) -> Vec<Option<R>> {
        let outcomes = crate::parallel::map(items, |item| {
            let mut branch = self.branch();
            let result = work(item, &mut branch);
            (branch.check(result), branch)
        });
        outcomes.into_iter().map(|(result, branch)| (result, self.append(branch)).0).collect()
    }
}

impl<E: Into<Finding>> FromIterator<E> for Report {
    fn from_iter<I: IntoIterator<Item = E>>(findings: I) -> Self {
        Self { findings: findings.into_iter().map(Into::into).collect(), records_edits: false }
    }
}
