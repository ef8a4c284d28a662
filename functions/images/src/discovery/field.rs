//! A text with a name: a mapping's entry, an env variable, a flag, a Helm parameter or a JSON patch.

use yaml::{Node, Step};

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// Empty for a list's item that has none.
    pub name: &'a str,
    pub text: &'a str,
    /// What surrounds the text in its string, such as `--image=`.
    pub frame: (&'a str, &'a str),
    /// From the collection that it is in.
    pub steps: (Step<'a>, Option<Step<'a>>),
    /// `None` in an env file, where the first step is the line's index.
    pub node: Option<Node<'a>>,
}

impl<'a> Field<'a> {
    /// `None` for a collection. Null is an empty text.
    pub fn of_scalar(name: &'a str, node: Node<'a>, steps: (Step<'a>, Option<Step<'a>>)) -> Option<Self> {
        node.text_even_if_null()?;
        let whole = node.text().unwrap_or_default();
        let text = whole.trim_end_matches('\n');
        let field = Self { name, text, frame: ("", &whole[text.len()..]), steps, node: Some(node) };
        Some(if text.starts_with("--") { field.as_assignment().unwrap_or(field) } else { field })
    }

    /// A list's item: `--flag=text`, `KEY=text`, or a text after the flag that `previous` may be.
    pub fn of_item(index: usize, node: Node<'a>, previous: &'a str) -> Option<Self> {
        let flag = if previous.starts_with('-') && !previous.contains(['=', ' ']) { previous } else { "" };
        let field = Self::of_scalar(flag, node, (Step::Index(index), None))?;
        Some(field.as_assignment().unwrap_or(field))
    }

    /// `{name: N, value: V}` or `{path: N, value: V}`, and the key of `V`.
    pub fn of_named_item(index: usize, item: Node<'a>) -> Option<(Self, &'a str)> {
        let (mut name, mut value) = (None, None);
        for entry in item.entries() {
            match entry.key {
                "name" | "path" => name = entry.value.text(),
                "value" | "default" => value = Some(entry),
                _ => {}
            }
        }
        let (name, value) = name.zip(value)?;
        Some((
            Self::of_scalar(name, value.value, (Step::Index(index), Some(Step::Key(value.key))))?,
            value.key,
        ))
    }

    pub fn of_env_line(index: usize, line: &'a str) -> Option<Self> {
        let whole = Self {
            name: "",
            text: line.trim_end(),
            frame: ("", ""),
            steps: (Step::Index(index), None),
            node: None,
        };
        let field = whole.as_assignment()?;
        Some(Self { steps: (Step::Index(index), Some(Step::Key(field.name))), ..field })
    }

    /// Its text read as `name=text`, perhaps with quotes around the latter.
    fn as_assignment(self) -> Option<Self> {
        let (name, value) = self.text.split_once('=').filter(|_| self.frame.0.is_empty())?;
        let is_of_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte);
        let bare_name = name.trim_start_matches([' ', '\t', '\u{feff}']);
        if !bare_name.bytes().all(is_of_name) {
            return None;
        }
        let is_quoted =
            |quote: &char| value.len() >= 2 && value.starts_with(*quote) && value.ends_with(*quote);
        let quotes = usize::from(self.frame.1.is_empty() && ['"', '\''].iter().any(is_quoted));
        let (start, end) = (name.len() + 1 + quotes, self.text.len() - quotes);
        let after = if quotes == 0 { self.frame.1 } else { &self.text[end..] };
        Some(Self {
            name: bare_name,
            text: &self.text[start..end],
            frame: (&self.text[..start], after),
            ..self
        })
    }

    pub fn is_string(&self) -> bool {
        !self.text.is_empty() && self.node.is_none_or(|node| node.text_if_string().is_some())
    }

    /// Whether its name is its key in a mapping.
    pub fn is_entry(&self) -> bool {
        matches!(self.steps.0, Step::Key(_)) && self.frame.0.is_empty()
    }
}
