//! Writes one part of a value that a delimiter splits, so that a second run changes nothing.
//!
//! A part that holds the delimiter, a prefix and a suffix all shift the other parts. So a write looks for
//! what an earlier run has left of itself, and of the writes to the same field that come after it.

use crate::config::Options;

/// Stands for the colon before a registry's port while a value is split. YAML text seldom holds it.
const PORT_SIGN: &str = "\0";

/// A value, and where in a field it goes. Without a delimiter it is the whole field.
#[derive(Clone)]
pub struct Part {
    pub value: String,
    delimiter: String,
    /// `None` for a prefix.
    index: Option<usize>,
}

impl Part {
    pub fn new(value: &str, options: &Options) -> Self {
        let (delimiter, index) = (options.delimiter.clone(), usize::try_from(options.index).ok());
        Self { value: value.into(), delimiter, index }
    }

    pub fn is_whole(&self) -> bool {
        self.delimiter.is_empty()
    }

    /// What kustomize makes of `old`, which knows of no earlier run.
    pub fn put_into(&self, old: &str) -> String {
        if self.is_whole() {
            return self.value.clone();
        }
        let mut parts: Vec<_> = old.split(&self.delimiter).collect();
        match self.index {
            None => parts.insert(0, &self.value),
            Some(index) if index >= parts.len() => parts.push(&self.value),
            Some(index) => parts[index] = &self.value,
        }
        parts.join(&self.delimiter)
    }

    /// A text of which [`Part::put_into`] makes `text`, if this part is in it.
    fn taken_from(&self, text: &str) -> Option<String> {
        if self.is_whole() {
            return None;
        }
        let mut parts: Vec<_> = text.split(&self.delimiter).collect();
        let own: Vec<_> = self.value.split(&self.delimiter).collect();
        let others = parts.len().checked_sub(own.len())?;
        let taken = match self.index {
            None if others > 0 && parts.starts_with(&own) => 0..own.len(),
            Some(index) if index > others && others > 0 && parts.ends_with(&own) => others..parts.len(),
            // One part stays, to be written over.
            Some(index) if index <= others && parts[index..].starts_with(&own) => {
                index + 1..index + own.len()
            }
            _ => return None,
        };
        parts.drain(taken);
        Some(parts.join(&self.delimiter))
    }

    /// `old` with this part in it once. `later` are those that the same run writes to the field afterwards.
    pub fn settled_in(&self, old: &str, later: &[&Self]) -> String {
        let (mut text, mut taken) = (old.to_owned(), Vec::new());
        for part in later.iter().rev() {
            if let Some(without) = part.taken_from(&text) {
                text = without;
                taken.push(part);
            }
        }
        if self.taken_from(&text).is_some() {
            return old.into();
        }
        taken.iter().rev().fold(self.put_into(&text), |text, part| part.put_into(&text))
    }

    /// Like [`Part::settled_in`], if this is the name or the tag of an image such as `registry:5000/web:v1`.
    /// A value such as `mirror` for the first part, or `5001/web` for the second, means the plain parts.
    pub fn settled_in_image_with_port(&self, old: &str) -> Option<String> {
        let (host, rest) = old.split_once(':').filter(|(host, _)| !host.contains('/'))?;
        let has_port = rest.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
        let is_name_or_tag = self.index == Some(if self.value.contains('/') { 0 } else { 1 });
        (self.delimiter == ":" && has_port && is_name_or_tag)
            .then(|| self.put_into(&[host, rest].join(PORT_SIGN)).replacen(PORT_SIGN, ":", 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(value: &str, index: i64) -> Part {
        Part::new(value, &Options { delimiter: "-".into(), index, create: false })
    }

    #[test]
    fn a_second_splice_changes_nothing() {
        let texts = ["", "a", "b", "a-a", "a-b", "b-a", "-a", "a-", "a-b-a", "c-c-c-c"];
        for (old, value) in texts.iter().flat_map(|old| texts.map(|value| (old, value))) {
            for index in -1..6 {
                let once = part(value, index).settled_in(old, &[]);
                assert!(once.contains(value));
                assert_eq!(
                    part(value, index).settled_in(&once, &[]),
                    once,
                    "{value:?} at {index} of {old:?}"
                );
            }
        }
    }

    #[test]
    fn two_splices_give_what_kustomize_gives_and_then_stay() {
        for (first, second) in ["a", "a-b"].into_iter().flat_map(|first| [(first, "x"), (first, "x-y")]) {
            for indexes in [(1, 0), (1, -1), (-1, -1), (9, 9), (-1, 9), (9, -1), (0, -1), (0, 9), (2, 1)] {
                let (first, second) = (part(first, indexes.0), part(second, indexes.1));
                let run = |old: &str| second.settled_in(&first.settled_in(old, &[&second]), &[]);
                let once = run("p-q-r");
                assert_eq!(once, second.put_into(&first.put_into("p-q-r")));
                assert_eq!(run(&once), once, "{indexes:?}");
            }
        }
    }
}
