//! Reads the present values of names from the marked fields.
//!
//! `a-b-c` fits `${app}-${env}` in two ways. A name has one value everywhere, so the other fields
//! that hold `app` or `env` can rule one out.

use foldhash::{HashMap, HashSet};

use crate::Values;
use crate::pattern::{Pattern, Split};

pub struct Splits<'a> {
    /// By pattern and value, the splits that the other fields leave possible.
    by_field: HashMap<(&'a str, &'a str), Result<Vec<Split<'a>>, String>>,
    /// The given names that some field cannot be read as holding already.
    outdated: HashSet<&'a str>,
}

struct Field<'a> {
    pattern: Pattern<'a>,
    value: &'a str,
    splits: Vec<Split<'a>>,
}

impl<'a> Splits<'a> {
    /// `marked` holds patterns, each with the text of a scalar that it marks.
    pub fn among(marked: &'a [(String, Option<String>)], given: &Values) -> Self {
        let (mut by_field, mut outdated, mut fields) = (HashMap::default(), HashSet::default(), Vec::new());
        for (pattern, value) in marked {
            let Some(value) = value.as_deref() else { continue };
            let pattern = Pattern::parse(pattern);
            let splits = pattern.splits(value);
            let is_filled = |split: &Split| pattern.filled(given, split).as_deref() == Some(value);
            if !splits.iter().flatten().any(is_filled) {
                outdated.extend(pattern.names().filter(|name| given.contains_key(*name)));
            }
            match splits {
                Ok(splits) if splits.is_empty() => {}
                Ok(splits) => fields.push(Field { pattern, value, splits }),
                Err(fault) => _ = by_field.insert((pattern.text, value), Err(fault)),
            }
        }
        while narrow(&mut fields) {}
        // A name is empty only if the fields leave no other way.
        fields.iter_mut().for_each(|field| _ = prefer(&mut field.splits, |split| !split.contains(&"")));
        while narrow(&mut fields) {}
        by_field
            .extend(fields.into_iter().map(|field| ((field.pattern.text, field.value), Ok(field.splits))));
        Self { by_field, outdated }
    }

    /// The new text of a field for which only some names are `given`.
    pub fn filled(&self, pattern: &Pattern, value: &str, given: &Values) -> Result<String, String> {
        let by_field: &HashMap<(&str, &str), Result<Vec<Split>, String>> = &self.by_field;
        let splits = by_field.get(&(pattern.text, value)).ok_or_else(|| pattern.misfit(value, given))?;
        // Every field can be read as holding these names' values, as it can after an earlier run.
        if !pattern.names().any(|name| self.outdated.contains(name)) {
            return Ok(value.into());
        }
        let mut results: Vec<_> =
            splits.as_ref()?.iter().filter_map(|split| pattern.filled(given, split)).collect();
        results.sort_unstable();
        results.dedup();
        match &results[..] {
            [only] => Ok(only.clone()),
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
