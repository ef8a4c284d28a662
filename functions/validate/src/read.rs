//! Reads fields as the API server does: one that is missing or null has its type's zero value.
//! So has one of the wrong type, which the schema reports.

use yaml::{Node, Scalar};

pub trait Read<'a>: Copy {
    fn child(self, key: &str) -> Option<Node<'a>>;

    fn string(self, key: &str) -> &'a str {
        self.child(key).and_then(Node::text_if_string).unwrap_or_default()
    }

    fn integer(self, key: &str) -> Option<i64> {
        self.child(key).and_then(integer)
    }

    fn boolean(self, key: &str) -> Option<bool> {
        match self.child(key)?.scalar()? {
            Scalar::Bool(value) => Some(value),
            _ => None,
        }
    }

    fn is_true(self, key: &str) -> bool {
        self.boolean(key) == Some(true)
    }

    fn list(self, key: &str) -> impl Iterator<Item = Node<'a>> {
        self.child(key).into_iter().flat_map(Node::items)
    }

    /// The field, unless it is an empty string or list. An empty mapping counts, as in `emptyDir: {}`.
    fn given(self, key: &str) -> Option<Node<'a>> {
        self.child(key).filter(|&child| is_given(child))
    }
}

impl<'a> Read<'a> for Node<'a> {
    fn child(self, key: &str) -> Option<Node<'a>> {
        self.get(key).ok().flatten().filter(|child| !child.is_null())
    }
}

impl<'a> Read<'a> for Option<Node<'a>> {
    fn child(self, key: &str) -> Option<Node<'a>> {
        self?.child(key)
    }
}

pub fn is_given(node: Node) -> bool {
    match node.scalar() {
        Some(scalar) => !matches!(scalar, Scalar::Null | Scalar::String("")),
        None => node.is_mapping() || !node.is_empty(),
    }
}

/// `1.0` is an integer too, because it reaches the server as `1`.
pub fn integer(node: Node) -> Option<i64> {
    match node.scalar()? {
        Scalar::Integer(value) => value.try_into().ok(),
        Scalar::Float(value) if value.fract() == 0.0 && value.abs() < 9e18 => Some(value as i64),
        _ => None,
    }
}

pub fn number(node: Node) -> Option<f64> {
    match node.scalar()? {
        Scalar::Integer(value) => Some(value as f64),
        Scalar::Float(value) => Some(value).filter(|value| value.is_finite()),
        _ => None,
    }
}
