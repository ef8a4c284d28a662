//! What a read has passed over. For most commands that is no fault, but a fleet would take it for removed.

use std::fmt;

use yaml::Node;

pub struct Unread {
    /// A file or a directory, from the root.
    pub path: String,
    pub cause: Cause,
}

#[derive(Clone, PartialEq)]
pub enum Cause {
    /// By a `.krmignore`.
    Ignored,
    /// By `--exclude` or `--gitignore`.
    Excluded,
    Link,
    /// Its name ends in `.YAML`, for example.
    Extension,
    /// It is not YAML, and names no apiVersion.
    Unparsable,
    /// The document on this line looks like a resource, but lacks this field.
    Lacks {
        field: &'static str,
        line: usize,
    },
}

impl Cause {
    /// For a document that is no resource. Having one of the three fields is not enough: a chart's
    /// values may have a `kind`, and its `Chart.yaml` has an `apiVersion`.
    pub(crate) fn of_document(root: Node) -> Option<Self> {
        let has_like = |field: &str| {
            root.entries().any(|entry| entry.key.replace(['_', '-'], "").eq_ignore_ascii_case(field))
        };
        let likeness = ["apiVersion", "kind", "metadata"].into_iter().filter(|field| has_like(field)).count();
        let lacks = |field: &&str| !matches!(root.text_at(&[field]), Ok(Some(_)));
        let field = ["apiVersion", "kind"].into_iter().find(lacks)?;
        (likeness >= 2).then(|| Self::Lacks { field, line: root.line() })
    }
}

/// Why it was not read, and what to do.
impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ignored => {
                f.write_str("a rule in .krmignore hides it; take the rule out, or move this out of the fleet")
            }
            Self::Excluded => {
                f.write_str("--exclude or --gitignore passes over it; run the command without that")
            }
            Self::Link => f.write_str("it is a link, and links are not followed; put a copy there"),
            Self::Extension => {
                f.write_str("its name does not end in .yaml, .yml or .json, in lower case; rename it")
            }
            Self::Unparsable => f.write_str("it is not valid YAML; mend it"),
            Self::Lacks { field, line } => {
                write!(
                    f,
                    "the document on line {line} has no `{field}`, spelt just so, and is therefore no resource; mend it"
                )
            }
        }
    }
}
