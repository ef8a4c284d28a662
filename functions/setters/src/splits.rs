//! Reads the present values of names from the marked fields.
//!
//! `a-b-c` fits `${app}-${env}` in two ways. A name has one value everywhere, so the other fields
//! that hold `app` or `env` can rule one out.

use foldhash::{HashMap, HashSet};

use crate::Values;
use crate::pattern::{Pattern, Split};

/// By pattern and value, the splits that the other fields leave possible.
pub struct Splits<'a>(HashMap<(&'a str, &'a str), Result<Vec<Split<'a>>, String>>);

struct Field<'a> {
    pattern: Pattern<'a>,
    value: &'a str,
    splits: Vec<Split<'a>>,
}

impl<'a> Splits<'a> {
    /// `marked` holds patterns, each with the text of a scalar that it marks.
    pub fn among(marked: &'a [(String, Option<String>)]) -> Self {
        let (mut by_field, mut fields) = (HashMap::default(), Vec::new());
        for (pattern, value) in marked {
            let Some(value) = value.as_deref() else { continue };
            let pattern = Pattern::parse(pattern);
            match pattern.splits(value) {
                Ok(splits) if splits.is_empty() => {}
                Ok(splits) => fields.push(Field { pattern, value, splits }),
                Err(fault) => _ = by_field.insert((pattern.text, value), Err(fault)),
            }
        }
        while narrow(&mut fields) {}
        by_field
            .extend(fields.into_iter().map(|field| ((field.pattern.text, field.value), Ok(field.splits))));
        Self(by_field)
    }

    /// The new text of a field for which only some names are `given`.
    pub fn filled(&self, pattern: &Pattern, value: &str, given: &Values) -> Result<String, String> {
        // An earlier run may have filled it in a way that `splits` now passes over.
        if pattern.is_filled_with_an_empty_name(value, given) {
            return Ok(value.into());
        }
        let by_field: &HashMap<(&str, &str), Result<Vec<Split>, String>> = &self.0;
        let splits = by_field.get(&(pattern.text, value)).ok_or_else(|| pattern.misfit(value, given))?;
        let mut results: Vec<_> =
            splits.as_ref()?.iter().filter_map(|split| pattern.filled(given, split)).collect();
        results.sort_unstable();
        results.dedup();
        match &results[..] {
            [only] => Ok(only.clone()),
            // The given names have their values already, as they do after an earlier run.
            _ if results.iter().any(|result| result == value) => Ok(value.into()),
            _ => Err(format!(
                "{value:?} fits the pattern {} in several ways, and the other marked fields do not agree with just one; give {} too",
                pattern.text,
                pattern.missing(given)
            )),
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
        let agrees = |split: &Split| pattern.names().zip(split).all(is_possible);
        if splits.iter().any(agrees) && !splits.iter().all(agrees) {
            splits.retain(agrees);
            has_narrowed = true;
        }
    }
    has_narrowed
}
