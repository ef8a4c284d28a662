//! Results: errors, warnings and the record of each edit.

use std::fmt;

use serde::Deserialize;
use yaml::{Node, Value};

use super::{Identity, Resource};
use crate::secrets;

/// Porch's messages hold 6 MiB, so no text in a result is longer than this many characters.
const LONGEST_TEXT: usize = 4000;

/// How grave a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Severity {
    /// The run fails, and no resource changes.
    Error,
    /// The user is told.
    Warning,
    /// It shows only in the results of a ResourceList.
    Info,
}

impl Severity {
    /// As the results of a ResourceList spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

/// One result of a function: an error, a warning or a note. It is also this crate's error type, and a `String`
/// converts into an error.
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

/// A value, or the error that ends the work on it.
pub type Result<T> = std::result::Result<T, Finding>;

impl Finding {
    /// A finding that is about no resource yet. [`Resource::error`] and [`Resource::warning`] name one.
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

    /// An error, which makes the run fail.
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    /// A warning, which the user sees and which changes nothing.
    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    /// Names the resource and its file, unless a nearer cause already has. The resource's secrets are
    /// taken out of the message.
    pub fn on(self, resource: &Resource) -> Self {
        self.hiding(&secrets::values_of(resource.document())).placed_on(resource)
    }

    /// Names the field, such as `spec.replicas`.
    pub fn at(mut self, field: impl fmt::Display) -> Self {
        self.0.field = field.to_string();
        self
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// How grave it is.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// The file that it is about.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line in its file, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }

    /// The resource that it is about.
    pub fn resource(&self) -> Option<&Identity> {
        self.0.resource.as_ref()
    }

    /// The path of the field that it is about, such as `spec.ports[0]`. Empty if there is none.
    pub fn field(&self) -> &str {
        &self.0.field
    }
}

#[doc(hidden)]
impl Finding {
    pub(super) fn edit(old: Option<&str>, new: Option<&str>) -> Self {
        let mut finding =
            Self::new(Severity::Info, new.map_or("removed".into(), |new| format!("set to {new:?}")));
        finding.0.values = (old.map(Into::into), new.map(Into::into));
        finding
    }

    /// One error that tells of all of a config's faults, if it has any.
    pub fn refuse_config(faults: impl IntoIterator<Item = Self>) -> Result<()> {
        const MOST_SHOWN: usize = 100;
        let mut faults = faults.into_iter();
        let mut shown: Vec<_> = faults.by_ref().take(MOST_SHOWN).collect();
        if shown.len() <= 1 {
            return shown.pop().map_or(Ok(()), Err);
        }
        let lines: String = shown.iter().map(|fault| format!("\n  {fault}")).collect();
        let more = if faults.next().is_some() { "more than " } else { "" };
        Err(Self::error(format!("the config has {more}{} faults:{lines}", shown.len())))
    }

    /// An item of another function's `results`. One without a severity is an error.
    pub(super) fn of_result(result: Node) -> Self {
        let text = |keys: &[&str]| result.text_at(keys).ok().flatten().filter(|text| !text.is_empty());
        let severity = result.field("severity").ok().flatten().unwrap_or(Severity::Error);
        let reference = |key| text(&["resourceRef", key]).unwrap_or_default().into();
        let identity = Identity {
            api_version: reference("apiVersion"),
            kind: reference("kind"),
            namespace: reference("namespace"),
            name: reference("name"),
        };
        let value = |key| text(&["field", key]).map(Into::into);
        Self(Box::new(Detail {
            severity,
            message: text(&["message"]).unwrap_or_default().into(),
            resource: Some(identity)
                .filter(|identity| !(identity.kind.is_empty() && identity.name.is_empty())),
            file: text(&["file", "path"]).map(Into::into),
            index: text(&["file", "index"]).and_then(|index| index.parse().ok()),
            line: None,
            field: value("path").unwrap_or_default(),
            values: (value("currentValue"), value("proposedValue")),
        }))
    }

    pub fn set_severity(&mut self, severity: Severity) {
        self.0.severity = severity;
    }

    /// Without these secret values, wherever it quotes them.
    pub fn hiding(mut self, values: &[String]) -> Self {
        if !values.is_empty() {
            let Detail { message, values: (old, new), .. } = &mut *self.0;
            for text in [Some(message), old.as_mut(), new.as_mut()].into_iter().flatten() {
                *text =
                    if values.contains(text) { secrets::HIDDEN.into() } else { secrets::scrub(text, values) };
            }
        }
        self
    }

    pub(super) fn placed_on(mut self, resource: &Resource) -> Self {
        if !self.is_placed() {
            self.0.resource = Some(resource.identity().clone());
            self.0.file = resource.path().map(Into::into);
            self.0.index = resource.index();
            // Only a message shows a line, and the first one costs a count of all the input's lines.
            if self.0.severity != Severity::Info {
                self.0.line = resource.line().map(|first| self.0.line.unwrap_or(first));
            }
        }
        self
    }

    pub fn in_file(mut self, file: &str) -> Self {
        self.0.file.get_or_insert_with(|| file.into());
        self
    }

    pub fn on_line(mut self, line: usize) -> Self {
        self.0.line = Some(line);
        self
    }

    /// For a text that is stored, and must read the same before and after its file is first written.
    pub fn without_line(mut self) -> Self {
        self.0.line = None;
        self
    }

    /// Names the field, unless the finding is about another resource or has its own.
    pub fn or_in(self, field: impl fmt::Display) -> Self {
        if self.is_placed() || !self.0.field.is_empty() { self } else { self.at(field) }
    }

    /// Like [`Finding::or_in`], with the line of the field's `node`.
    pub fn or_at(mut self, field: impl fmt::Display, node: Node) -> Self {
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

/// Says which resource an error is about.
pub trait Context<T> {
    /// Makes the error one about `resource`.
    fn on(self, resource: &Resource) -> Result<T>;
}

impl<T, E: Into<Finding>> Context<T> for std::result::Result<T, E> {
    fn on(self, resource: &Resource) -> Result<T> {
        self.map_err(|error| error.into().on(resource))
    }
}
