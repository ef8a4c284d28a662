//! Reads the present values of names from the marked fields.
//!
//! `a-b-c` fits `${app}-${env}` in two ways. A name has one value everywhere, so the other fields
//! that hold `app` or `env` can rule one out.

use foldhash::{HashMap, HashSet};

use crate::Values;
use crate::pattern::{Pattern, Split};

/// A pattern, and the text of a scalar that it marks.
pub type Marking = (String, Option<String>);

/// By pattern and value, the new text of a field for which only some names are given.
pub struct Splits<'a>(HashMap<(&'a str, &'a str), Result<String, String>>);

struct Field<'a> {
    pattern: Pattern<'a>,
    value: &'a str,
    splits: Vec<Split<'a>>,
    /// Whether it holds the given values already, if some name is empty.
    may_be_filled: bool,
}

impl<'a> Splits<'a> {
    /// Where fields disagree, a second run could read a new text in another way. Such a text is refused.
    pub fn among(marked: &'a [Marking], given: &Values) -> Self {
        let mut first = Self::read_once(marked, given);
        let after_this_run = |(pattern, value): &Marking| {
            let parsed = Pattern::parse(pattern);
            let new =
                parsed.filled(given, &[]).or_else(|| first.filled(&parsed, value.as_deref()?, given).ok());
            (pattern.clone(), new.or_else(|| value.clone()))
        };
        let later: Vec<_> = marked.iter().map(after_this_run).collect();
        let second = Splits::read_once(&later, given);
        for (&(pattern, _), outcome) in &mut first.0 {
            let (Ok(new), pattern) = (&outcome, Pattern::parse(pattern)) else { continue };
            match second.filled(&pattern, new, given) {
                Ok(again) if again == *new => {}
                Ok(_) => *outcome = Err(pattern.ambiguity(new, given)),
                Err(fault) => *outcome = Err(fault),
            }
        }
        first
    }

    fn read_once(marked: &'a [Marking], given: &Values) -> Self {
        let (mut by_field, mut fields) = (HashMap::default(), Vec::new());
        for (pattern, value) in marked {
            let Some(value) = value.as_deref() else { continue };
            let pattern = Pattern::parse(pattern);
            match pattern.splits(value) {
                Ok(splits) if splits.is_empty() => {}
                Ok(splits) => fields.push(Field { pattern, value, splits, may_be_filled: false }),
                Err(fault) => _ = by_field.insert((pattern.text, value), Err(fault)),
            }
        }
        while narrow(&mut fields) {}
        // A name is empty only if the fields leave no other way, or if then there is nothing to do.
        for Field { pattern, value, splits, may_be_filled } in &mut fields {
            let is_filled = |split: &Split| pattern.filled(given, split).as_deref() == Some(value);
            *may_be_filled = splits.iter().any(|split| split.contains(&"") && is_filled(split));
            prefer(splits, |split| !split.contains(&""));
        }
        while narrow(&mut fields) {}
        by_field.extend(fields.iter().map(|field| ((field.pattern.text, field.value), field.filled(given))));
        Self(by_field)
    }

    pub fn filled(&self, pattern: &Pattern, value: &str, given: &Values) -> Result<String, String> {
        let by_field: &HashMap<(&str, &str), Result<String, String>> = &self.0;
        by_field.get(&(pattern.text, value)).ok_or_else(|| pattern.misfit(value, given))?.clone()
    }
}

impl Field<'_> {
    fn filled(&self, given: &Values) -> Result<String, String> {
        let mut results: Vec<_> =
            self.splits.iter().filter_map(|split| self.pattern.filled(given, split)).collect();
        results.sort_unstable();
        results.dedup();
        match &results[..] {
            // The given names have their values already, as they do after an earlier run.
            _ if self.may_be_filled || results.iter().any(|result| result == self.value) => {
                Ok(self.value.into())
            }
            [only] => Ok(only.clone()),
            _ => Err(self.pattern.ambiguity(self.value, given)),
        }
    }
}

/// Drops the splits that give a name a value which some other field rules out. Says whether it did.
fn narrow(fields: &mut [Field]) -> bool {
    let mut possible: HashMap<&str, HashSet<&str>> = HashMap::default();
    for field in fields.iter() {
        for (place, name) in field.pattern.names().enumerate() {
            let own: HashSet<_> = field.splits.iter().map(|split| split[place]).collect();
            let common = match possible.get(name) {
                Some(others) => own.intersection(others).copied().collect(),
                None => own,
            };
            possible.insert(name, common);
        }
    }
    // Fields that contradict each other say nothing about a name.
    let is_possible =
        |(name, part): (&str, &&str)| possible[name].is_empty() || possible[name].contains(part);
    let mut has_narrowed = false;
    for Field { pattern, splits, .. } in fields.iter_mut().filter(|field| field.splits.len() > 1) {
        has_narrowed |= prefer(splits, |split| pattern.names().zip(split).all(is_possible));
    }
    has_narrowed
}

/// Keeps only the splits that are better, if there are any. Says whether it dropped one.
fn prefer(splits: &mut Vec<Split>, is_better: impl Fn(&Split) -> bool) -> bool {
    let count = splits.len();
    if splits.iter().any(&is_better) {
        splits.retain(is_better);
    }
    splits.len() < count
}
