//! A marker's pattern, such as `${image}:${tag}`.

use regex_lite::Regex;
use yaml::limits::Limit;

use crate::Values;

static SPLIT_STEPS: Limit = Limit::new(100_000, "steps to split one value", "KWEAVE_MAX_SETTER_STEPS");

pub struct Pattern<'a> {
    pub text: &'a str,
    /// The text before the first name.
    head: &'a str,
    /// Each name, and the text after it.
    names: Vec<(&'a str, &'a str)>,
}

/// A value for each of a pattern's names, in their order.
pub type Split<'v> = Vec<&'v str>;

impl<'a> Pattern<'a> {
    pub fn parse(text: &'a str) -> Self {
        let next = |text: &'a str| {
            let (before, rest) = text.split_once("${")?;
            let (name, after) = rest.split_once('}')?;
            Some((before, name, after))
        };
        let mut pattern = Self { text, head: text, names: Vec::new() };
        loop {
            let last = pattern.names.last_mut().map_or(&mut pattern.head, |(_, after)| after);
            let Some((before, name, after)) = next(last) else { return pattern };
            *last = before;
            pattern.names.push((name, after));
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.names.iter().map(|(name, _)| *name)
    }

    /// The name, if the pattern is nothing else.
    pub fn sole_name(&self) -> Option<&'a str> {
        match self.names[..] {
            [(name, "")] if self.head.is_empty() => Some(name),
            _ => None,
        }
    }

    /// With the `given` values, and those of `split` for the other names. `None` if one has neither.
    pub fn filled(&self, given: &Values, split: &[&str]) -> Option<String> {
        let mut text = self.head.to_owned();
        for (place, (name, after)) in self.names.iter().enumerate() {
            text += given.get(*name).map(String::as_str).or(split.get(place).copied())?;
            text += after;
        }
        Some(text)
    }

    /// What `apply-setters` gives, but for a value that it would change at every run. With `b=y-z`, it
    /// makes `x-y-z` of `${a}-${b}`, and then takes `x-y` for `a`. Such a value is done, and stays.
    pub fn filled_greedily(&self, value: &str, given: &Values) -> Result<String, String> {
        let step = |value: &str| -> Result<String, String> {
            let once = self.filled_as_the_image_does(value, given)?;
            if self.filled_as_the_image_does(&once, given).as_ref() == Ok(&once) {
                return Ok(once);
            }
            let is_done =
                self.splits(value)?.iter().any(|split| self.filled(given, split).as_deref() == Some(value));
            Ok(if is_done { value.into() } else { once })
        };
        let new = step(value)?;
        match step(&new) {
            Ok(again) if again != new => Err(format!(
                "the pattern {} would make another value of {new:?} at the next run; give {} too",
                self.text,
                self.missing(given)
            )),
            _ => Ok(new),
        }
    }

    /// The pattern may match any part of `value`, the first name takes all it can, and none may be empty.
    fn filled_as_the_image_does(&self, value: &str, given: &Values) -> Result<String, String> {
        let mut expression = regex_lite::escape(self.head);
        for (_, after) in &self.names {
            expression.extend(["(.*)", &regex_lite::escape(after)]);
        }
        let captures = Regex::new(&expression).ok().and_then(|regex| regex.captures(value));
        let groups = captures.iter().flat_map(|captures| captures.iter().skip(1).flatten());
        let split: Split = groups.map(|group| group.as_str()).collect();
        self.filled(given, &split).filter(|_| !split.contains(&"")).ok_or_else(|| self.misfit(value, given))
    }

    /// The ways in which `value` fits.
    pub fn splits<'v>(&self, value: &'v str) -> Result<Vec<Split<'v>>, String> {
        let (mut splits, mut steps) = (Vec::new(), 0);
        let mut open: Vec<_> =
            value.strip_prefix(self.head).map(|rest| (Split::new(), rest)).into_iter().collect();
        while let Some((split, rest)) = open.pop() {
            let Some(&(name, after)) = self.names.get(split.len()) else {
                splits.extend(rest.is_empty().then_some(split));
                continue;
            };
            let earlier = self.names().zip(&split).find(|(other, _)| *other == name).map(|(_, part)| *part);
            let is_last = split.len() + 1 == self.names.len();
            let shortest = if is_last { rest.len().saturating_sub(after.len()) } else { 0 };
            for end in (shortest..=rest.len()).filter(|&end| rest.is_char_boundary(end)) {
                steps += 1;
                let (part, rest) = rest.split_at(end);
                if let Some(rest) = rest.strip_prefix(after)
                    && earlier.is_none_or(|earlier| earlier == part)
                {
                    steps += split.len();
                    open.push(([&split[..], &[part]].concat(), rest));
                }
                if steps > SPLIT_STEPS.get() {
                    return Err(format!("{} fits in too many ways: {}", self.text, SPLIT_STEPS.exceeded()));
                }
            }
        }
        Ok(splits)
    }

    pub fn misfit(&self, value: &str, given: &Values) -> String {
        format!("{value:?} does not fit the pattern {}; give {} too", self.text, self.missing(given))
    }

    pub fn ambiguity(&self, value: &str, given: &Values) -> String {
        format!(
            "{value:?} fits the pattern {} in several ways, and the other marked fields do not agree with just one; give {} too",
            self.text,
            self.missing(given)
        )
    }

    /// For messages: the names that are not `given`.
    fn missing(&self, given: &Values) -> String {
        self.names().filter(|name| !given.contains_key(*name)).collect::<Vec<_>>().join(" and ")
    }
}
