//! Finds the lines that hold a Secret's values, so that a preview can leave them out.

use std::ops::RangeInclusive;

use yaml::{Document, Node, Stream, Value};

/// `kubectl apply` leaves a copy of the whole object here, and kweave a value's expression.
const REVEALING_ANNOTATIONS: [&str; 2] =
    ["kubectl.kubernetes.io/last-applied-configuration", nephio::annotations::EXPRESSIONS];

/// Line numbers, from 1.
#[derive(Default)]
pub struct SecretLines(Vec<RangeInclusive<usize>>);

impl SecretLines {
    pub fn of(text: &str) -> Self {
        let mut lines = Self::default();
        if !text.contains("Secret") {
            return lines;
        }
        let Ok(stream) = Stream::parse(text.into()) else { return Self(vec![1..=usize::MAX]) };
        let roots: Vec<_> = stream.documents.iter().map(|document| document.root()).collect();
        lines.visit_all(&roots, usize::MAX);
        lines.0.sort_by_key(|range| *range.start());
        lines.0.dedup_by(|next, last| {
            let overlaps = next.start() <= last.end();
            if overlaps {
                *last = *last.start()..=*next.end().max(last.end());
            }
            overlaps
        });
        lines
    }

    pub fn contains(&self, line: usize) -> bool {
        let after = self.0.partition_point(|range| *range.start() <= line);
        self.0[..after].last().is_some_and(|range| range.contains(&line))
    }

    /// Each of `nodes` ends where the next begins, and the last before the line `end`.
    fn visit_all(&mut self, nodes: &[Node], end: usize) {
        for (place, &node) in nodes.iter().enumerate() {
            self.visit(node, nodes.get(place + 1).map_or(end, |next| next.line()));
        }
    }

    /// A Secret may lie inside a List or another resource.
    fn visit(&mut self, node: Node, end: usize) {
        self.visit_all(&node.items().collect::<Vec<_>>(), end);
        let has = |key| node.entries().any(|entry| entry.key == key);
        let is_secret =
            node.entries().any(|entry| entry.key == "kind" && entry.value.text() == Some("Secret"));
        for (key, start, value, end) in spans(node, end) {
            match key {
                "data" | "stringData" if is_secret && !(has("sops") && is_ciphertext(value)) => {
                    self.add(start, value, end)
                }
                "metadata" if is_secret => self.visit_metadata(value, end),
                _ => self.visit(value, end),
            }
        }
    }

    fn visit_metadata(&mut self, metadata: Node, end: usize) {
        for (_, _, annotations, end) in
            spans(metadata, end).into_iter().filter(|span| span.0 == "annotations")
        {
            for (key, start, value, end) in spans(annotations, end) {
                if REVEALING_ANNOTATIONS.contains(&key) {
                    self.add(start, value, end);
                }
            }
        }
    }

    fn add(&mut self, start: usize, value: Node, end: usize) {
        // In flow style the next key may share the last value's line, and an alias leads elsewhere.
        self.0.push(start..=start.max(end.saturating_sub(1)));
        self.0.extend(value.entries().map(|entry| entry.value.line()).map(|line| line..=line));
    }
}

fn is_ciphertext(data: Node) -> bool {
    data.entries().all(|entry| entry.value.text().is_some_and(|text| text.starts_with("ENC[")))
}

/// A mapping's keys, each with its line, its value, and the line of what follows.
fn spans(node: Node<'_>, end: usize) -> Vec<(&str, usize, Node<'_>, usize)> {
    let entries: Vec<_> =
        node.entries().map(|entry| (entry.key, entry.key_node.line(), entry.value)).collect();
    let ends = entries.iter().skip(1).map(|(_, line, _)| *line).chain([end]);
    entries.iter().zip(ends).map(|(&(key, line, value), end)| (key, line, value, end)).collect()
}

/// The document with a placeholder for each value that a Secret holds. Its comments go too.
pub fn without_secrets(document: &Document) -> yaml::Result<Document> {
    fn hidden<'a>(node: Node<'a>, path: &str) -> Value<'a> {
        let is_public =
            ["apiVersion", "kind", "type", "metadata.name", "metadata.namespace", "metadata.labels"]
                .contains(&path);
        match node {
            _ if is_public => node.to_json().into(),
            _ if node.is_mapping() => Value::mapping(node.entries().map(|entry| {
                (entry.key, hidden(entry.value, format!("{path}.{}", entry.key).trim_start_matches('.')))
            })),
            _ => "(hidden)".into(),
        }
    }
    let root = document.root();
    if root.text_at(&["kind"]) == Ok(Some("Secret")) {
        Document::new(&hidden(root, ""))
    } else {
        Ok(document.clone())
    }
}
