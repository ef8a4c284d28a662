//! Writes one part of a value that a delimiter splits.

use crate::config::Options;
use crate::dialect::Dialect;

/// `old` with `value` as the part that `options` name, or without a delimiter just `value`.
pub fn spliced(old: &str, value: &str, options: &Options, dialect: &Dialect) -> String {
    let delimiter = options.delimiter.as_str();
    if delimiter.is_empty() {
        return value.into();
    }
    let mut parts: Vec<_> = old.split(delimiter).collect();
    let own: Vec<_> = value.split(delimiter).collect();
    let others = parts.len().saturating_sub(own.len());
    let index = usize::try_from(options.index).ok();
    let is_there = match index {
        None => others > 0 && parts.starts_with(&own),
        Some(index) if index > others => others > 0 && parts.ends_with(&own),
        Some(index) => parts[index..].starts_with(&own),
    };
    match index {
        _ if is_there && dialect.sees_earlier_runs => {}
        None => parts.insert(0, value),
        Some(index) if index >= parts.len() => parts.push(value),
        Some(index) => parts[index] = value,
    }
    parts.join(delimiter)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::KWEAVE;

    #[test]
    fn a_second_splice_changes_nothing() {
        let texts = ["", "a", "b", "a-a", "a-b", "b-a", "-a", "a-", "a-b-a", "c-c-c-c"];
        for (old, value) in texts.iter().flat_map(|old| texts.map(|value| (old, value))) {
            for index in -1..6 {
                let options = Options { delimiter: "-".into(), index, create: false };
                let once = spliced(old, value, &options, &KWEAVE);
                assert!(once.contains(value));
                assert_eq!(spliced(&once, value, &options, &KWEAVE), once, "{value:?} at {index} of {old:?}");
            }
        }
    }
}
