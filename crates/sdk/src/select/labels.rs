//! Kubernetes' selector syntax, over labels or over a package's metadata.

use std::cmp::Ordering;
use std::fmt;

/// Matches if all its requirements hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(pub Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub key: String,
    /// `None` asks only whether the key exists. A `*` in a value stands for any text.
    pub values: Option<Vec<String>>,
    pub is_negated: bool,
    /// For `key > 1` and `key < 1`: how the value must compare with this whole number.
    pub bound: Option<(Ordering, i64)>,
}

impl Requirement {
    pub fn equals(key: &str, value: &str) -> Self {
        Self { key: key.into(), values: Some(vec![value.into()]), is_negated: false, bound: None }
    }

    pub fn holds(&self, value: Option<&str>) -> bool {
        if let Some((wanted, bound)) = self.bound {
            let number = value.and_then(|value| value.parse::<i64>().ok());
            return number.is_some_and(|number| number.cmp(&bound) == wanted);
        }
        let is_listed = |value: &str| {
            self.values.as_ref().is_none_or(|values| values.iter().any(|pattern| is_like(pattern, value)))
        };
        value.is_some_and(is_listed) != self.is_negated
    }

    /// The values of which the key must have one, if it has such a list.
    pub fn exact_values(&self) -> Option<&[String]> {
        self.values
            .as_deref()
            .filter(|values| !self.is_negated && !values.iter().any(|value| value.contains('*')))
    }

    fn parse(text: &str) -> Option<Self> {
        let word = |text: &str| {
            Some(text.trim()).filter(|text| !text.contains(['=', '!', '(', ')'])).map(str::to_owned)
        };
        let mut bound = None;
        let (key, values, is_negated) =
            if let Some((head, list)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
                let (key, operator) = head.trim_end().rsplit_once(char::is_whitespace)?;
                let values =
                    list.split(',').map(word).collect::<Option<_>>().filter(|_| !list.trim().is_empty())?;
                (key, Some(values), ["in", "notin"].iter().position(|known| *known == operator)? == 1)
            } else if let Some((key, value)) = text.split_once("!=") {
                (key, Some(vec![word(value)?]), true)
            } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
                (key, Some(vec![word(value)?]), false)
            } else if let Some((key, number)) = text.split_once(['<', '>']) {
                let wanted = if text.contains('<') { Ordering::Less } else { Ordering::Greater };
                bound = Some((wanted, number.trim().parse().ok()?));
                (key, None, false)
            } else {
                text.strip_prefix('!').map_or((text, None, false), |key| (key, None, true))
            };
        let key = word(key).filter(|key| {
            !key.is_empty() && !key.contains(|c: char| c.is_whitespace() || ",<>".contains(c))
        })?;
        Some(Self { key, values, is_negated, bound })
    }
}

fn is_like(pattern: &str, value: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == value };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = value.strip_prefix(first).and_then(|value| value.strip_suffix(last));
    between
        .and_then(|between| middle.split('*').try_fold(between, |left, part| Some(left.split_once(part)?.1)))
        .is_some()
}

impl Selector {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut in_list = false;
        let is_separator = |character| {
            in_list = (in_list || character == '(') && character != ')';
            character == ',' && !in_list
        };
        let terms = text.split(is_separator).map(str::trim).filter(|_| !text.trim().is_empty());
        let requirement = |term| {
            Requirement::parse(term).ok_or_else(|| {
                format!("{term:?} is not a selector; write key=value, key!=value, key in (a, b), key notin (a, b), key>1, key<1, key or !key")
            })
        };
        terms.map(requirement).collect::<Result<_, _>>().map(Self)
    }

    pub fn matches<'v>(&self, value_of: impl Fn(&str) -> Option<&'v str>) -> bool {
        self.0.iter().all(|requirement| requirement.holds(value_of(&requirement.key)))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let term = |Requirement { key, values, is_negated, bound }: &Requirement| match (
            values.as_deref(),
            is_negated,
        ) {
            (None, false) => match bound {
                Some((Ordering::Less, number)) => format!("{key}<{number}"),
                Some((_, number)) => format!("{key}>{number}"),
                None => key.clone(),
            },
            (None, true) => format!("!{key}"),
            (Some([value]), false) => format!("{key}={value}"),
            (Some([value]), true) => format!("{key}!={value}"),
            (Some(values), false) => format!("{key} in ({})", values.join(", ")),
            (Some(values), true) => format!("{key} notin ({})", values.join(", ")),
        };
        f.write_str(&self.0.iter().map(term).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::Selector;

    #[test]
    fn selects_as_kubernetes_does_and_with_wildcards() {
        let site = [("Site.region", "eu-west-1"), ("Site.family", "5G Core")];
        let matches = |text| {
            Selector::parse(text).unwrap().matches(|key| Some(site.iter().find(|pair| pair.0 == key)?.1))
        };
        for text in [
            "",
            "Site.region in (a, eu-west-1), !Site.retired",
            "Site.family == 5G Core",
            "Site.region=eu-*-1",
            "x!=y",
            "x notin (y)",
        ] {
            assert!(matches(text), "{text}");
        }
        for text in [
            "Site.retired",
            "!Site.region",
            "Site.region notin (eu*)",
            "Site.region=eu",
            "x=*",
            "Site.region=eu-west*west-1",
        ] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn compares_whole_numbers() {
        let selector = Selector::parse("wave > 2, wave<11").unwrap();
        assert_eq!(selector.to_string(), "wave>2, wave<11");
        let values = [Some("2"), Some("3"), Some("10"), Some("11"), Some("3.5"), Some("high"), None];
        let chosen: Vec<_> = values.into_iter().filter(|&value| selector.matches(|_| value)).collect();
        assert_eq!(chosen, [Some("3"), Some("10")]);
    }

    #[test]
    fn refuses_what_is_not_a_selector() {
        for text in [
            "a in b",
            "a in (b",
            "a in ()",
            "a,,b",
            "=b",
            "a===b",
            "a>b",
            "a>=1",
            "a<1.5",
            "!a>1",
            "1<a<3",
            "!a=b",
            "a within (b)",
        ] {
            assert!(Selector::parse(text).is_err(), "{text}");
        }
    }
}
