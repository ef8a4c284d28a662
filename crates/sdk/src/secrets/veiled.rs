//! A document's data, with its secret values set apart.

use serde_json::Value as Json;
use yaml::{Document, Node, Scalar, Step, Stream, Value};

use super::HIDDEN;
use super::marks::Marks;
use super::rule::Zone;

/// How deep YAML in text in YAML is followed. Text below that is hidden whole.
const MOST_EMBEDDED: usize = 4;

#[derive(Clone, PartialEq)]
pub enum Veiled {
    Shown(Json),
    Hidden(Hidden),
    Mapping(Vec<(String, Veiled)>),
    Sequence(Vec<Veiled>),
    /// Text that holds YAML with a secret in it.
    Embedded(Box<Veiled>),
}

#[derive(Clone, PartialEq)]
pub struct Hidden {
    /// What is shown before the placeholder: the `KEY=` of a generator's literal.
    pub prefix: String,
    pub value: String,
    /// Whether the placeholder says that this is another value than before.
    pub has_changed: bool,
}

impl Hidden {
    pub fn new(value: impl Into<String>) -> Self {
        Self { prefix: String::new(), value: value.into(), has_changed: false }
    }

    /// `KEY=VALUE`, of which the key is shown.
    pub fn assignment(text: &str) -> Self {
        match text.split_once('=') {
            // Base64 ends in the same sign.
            Some((key, value)) if is_key_name(key) && !value.trim_matches('=').is_empty() => {
                Self { prefix: format!("{key}="), ..Self::new(value) }
            }
            _ => Self::new(text),
        }
    }

    pub fn placeholder(&self) -> String {
        format!("{}{}", self.prefix, if self.has_changed { "(hidden, changed)" } else { HIDDEN })
    }
}

fn is_key_name(key: &str) -> bool {
    key.chars().all(|character| character.is_ascii_alphanumeric() || "-._/".contains(character))
}

impl Veiled {
    pub fn of(document: &Document) -> Self {
        Search::of(document, 0).veil(document.root())
    }

    /// `None` if the document holds no secret.
    pub fn if_secret(document: &Document) -> Option<Self> {
        let search = Search::of(document, 0);
        (!search.found.is_empty()).then(|| search.veil(document.root()))
    }

    /// The nodes of a document that are secret, or that hold a secret in their text.
    pub fn secret_nodes(document: &Document) -> Vec<Node<'_>> {
        Search::of(document, 0).found.into_iter().map(|(node, _)| node).collect()
    }

    pub fn values(&self) -> Vec<String> {
        match self {
            Self::Shown(_) => Vec::new(),
            Self::Hidden(hidden) => vec![hidden.value.clone()],
            Self::Mapping(entries) => entries.iter().flat_map(|(_, value)| value.values()).collect(),
            Self::Sequence(items) => items.iter().flat_map(Self::values).collect(),
            Self::Embedded(inner) => inner.values(),
        }
    }

    /// With a placeholder for each secret. It has no comments, since those may hold anything.
    pub fn to_document(&self) -> yaml::Result<Document> {
        Document::new(&self.to_value()?)
    }

    fn to_value(&self) -> yaml::Result<Value<'_>> {
        Ok(match self {
            Self::Shown(value) => value.clone().into(),
            Self::Hidden(hidden) => hidden.placeholder().into(),
            Self::Mapping(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((key, value.to_value()?)));
                Value::mapping(entries.collect::<yaml::Result<Vec<_>>>()?)
            }
            Self::Sequence(items) => {
                Value::Sequence(items.iter().map(Self::to_value).collect::<Result<_, _>>()?)
            }
            Self::Embedded(inner) => inner.to_document()?.text().to_owned().into(),
        })
    }
}

/// The secrets are found first, because an alias can repeat one in any other place.
struct Search<'d> {
    marks: Marks<'d>,
    /// In how many texts the document lies.
    depth: usize,
    found: Vec<(Node<'d>, Veiled)>,
    copies: Vec<Node<'d>>,
    /// A chart's other values. An alias that was written out may have left a secret among them.
    values: Vec<Node<'d>>,
}

impl<'d> Search<'d> {
    fn of(document: &'d Document, depth: usize) -> Self {
        let mut search = Self {
            marks: Marks::of(document),
            depth,
            found: Vec::new(),
            copies: Vec::new(),
            values: Vec::new(),
        };
        search.visit(document.root(), Zone::of_root(document.root()));
        if !search.found.is_empty() {
            let repeats = |value: &Node| search.found.iter().any(|(secret, _)| secret.text() == value.text());
            let repeating: Vec<_> = search.values.iter().copied().filter(repeats).collect();
            for copy in std::mem::take(&mut search.copies).into_iter().chain(repeating) {
                search.hide(copy, Hidden::new(copy.text().unwrap_or_default()));
            }
        }
        search
    }

    fn hide(&mut self, node: Node<'d>, hidden: Hidden) {
        self.found.push((node, Veiled::Hidden(hidden)));
    }

    fn visit(&mut self, node: Node<'d>, zone: Zone) {
        for entry in node.entries() {
            // Without its space, `{password:value}` is one key.
            if zone.hides() && entry.value.is_null() && !is_key_name(entry.key) {
                self.hide(entry.key_node, Hidden::new(entry.key));
            }
            self.visit(entry.value, zone.below(Some(node), Step::Key(entry.key), Some(entry.value)));
        }
        for (index, item) in node.items().enumerate() {
            self.visit(item, zone.below(Some(node), Step::Index(index), Some(item)));
        }
        let Some(text) = node.text().filter(|text| !text.is_empty() && !is_ciphertext(text)) else { return };
        match zone {
            _ if self.marks.has(node) => self.hide(node, Hidden::new(text)),
            Zone::Literal => self.hide(node, Hidden::assignment(text)),
            Zone::SecretValues if matches!(node.scalar(), Some(Scalar::Bool(_))) => {}
            _ if zone.hides() => self.hide(node, Hidden::new(text)),
            Zone::Copy => self.copies.push(node),
            Zone::Values => {
                self.values.push(node);
                self.visit_text(node, text);
            }
            // An inline patch, or a manifest in a ConfigMap.
            _ if text.contains("kind: Secret") => self.visit_text(node, text),
            _ => {}
        }
    }

    /// Text that may be YAML, or lines such as `--set auth.password=value`.
    fn visit_text(&mut self, node: Node<'d>, text: &str) {
        let assigns_secret = |line: &str| {
            let key = line.split_once([':', '=']).and_then(|(key, _)| key.split_whitespace().next_back());
            key.is_some_and(super::is_secret_key)
        };
        if !text.contains([':', '=']) {
            return;
        }
        let stream =
            if text.contains(": ") || text.contains("\":") { Stream::parse(text.into()).ok() } else { None };
        match stream.as_ref().map(|stream| stream.documents.as_slice()) {
            Some([only]) if only.root().text().is_none() && self.depth < MOST_EMBEDDED => {
                let inner = Search::of(only, self.depth + 1);
                if !inner.found.is_empty() {
                    self.found.push((node, Veiled::Embedded(inner.veil(only.root()).into())));
                }
            }
            // An image such as `vault/token:1.2` assigns nothing.
            _ if !text.contains(['=', ' ', '\n']) => {}
            _ if text.contains("kind: Secret") || text.lines().any(assigns_secret) => {
                self.hide(node, Hidden::assignment(text));
            }
            _ => {}
        }
    }

    fn secret_at(&self, node: Node) -> Option<&Veiled> {
        self.found.iter().find(|(secret, _)| *secret == node).map(|(_, veiled)| veiled)
    }

    fn veil(&self, node: Node) -> Veiled {
        if node.is_mapping() {
            let entries =
                node.entries().enumerate().map(|(place, entry)| match self.secret_at(entry.key_node) {
                    Some(secret) => (format!("(hidden key {})", place + 1), secret.clone()),
                    None => (entry.key.to_owned(), self.veil(entry.value)),
                });
            Veiled::Mapping(entries.collect())
        } else if node.is_sequence() {
            Veiled::Sequence(node.items().map(|item| self.veil(item)).collect())
        } else {
            self.secret_at(node).cloned().unwrap_or_else(|| Veiled::Shown(node.to_json()))
        }
    }
}

/// As SOPS writes it.
fn is_ciphertext(text: &str) -> bool {
    text.starts_with("ENC[AES256_GCM,") && text.ends_with(']')
}
