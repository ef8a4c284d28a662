//! A name or value to look for.

use regex_lite::Regex;

use crate::dialect::Matching;

pub struct Pattern {
    pub text: String,
    regex: Option<Regex>,
}

impl Pattern {
    pub fn new(text: &str, matching: Matching) -> Result<Self, String> {
        // Names are full of dots, so those alone do not make an expression.
        let is_expression = text.contains(['\\', '*', '+', '?', '(', '|', '[', '{', '^', '$']);
        let expression = match matching {
            Matching::Whole if is_expression => Some(format!("^(?:{text})$")),
            Matching::Anywhere => Some(text.to_owned()),
            _ => None,
        };
        let regex = expression.as_deref().map(Regex::new).transpose().map_err(|error| {
            format!("{text:?} is not a regular expression ({error}); put \\ before a sign that means itself")
        })?;
        Ok(Self { text: text.into(), regex })
    }

    pub fn matches(&self, value: &str) -> bool {
        self.text == value || self.regex.as_ref().is_some_and(|regex| regex.is_match(value))
    }

    /// The only text that it matches, if there is just one.
    pub fn literal(&self) -> Option<&str> {
        self.regex.is_none().then_some(&self.text)
    }
}
