//! What becomes of one reference: the rules, then the registry moves.
//!
//! Rules and moves are checked so that no result is an input that would change again.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashSet};
use sdk::{Config, Finding};
use yaml::Step;

use super::config::RegistryMove;
use super::image::{Image, Rewrite};
use super::image_rule::ImageRule;
use super::mirrors::Mirrors;
use super::reference::{Reference, full_name};

/// What is wrong with one entry of the config's `images` or `registries`.
pub struct Fault {
    pub field: [Step<'static>; 2],
    pub message: String,
}

impl Fault {
    pub(crate) fn of(list: &'static str, index: usize, outcome: Result<(), String>) -> Option<Self> {
        outcome.err().map(|message| Self { field: [Step::Key(list), Step::Index(index)], message })
    }
}

pub struct Rules {
    rules: Vec<Rule>,
    /// For each full name, the place of the rule for each tag; `""` stands for any tag.
    by_name: HashMap<String, HashMap<String, usize>>,
    /// The place of each rule for one tag, by its result. Such a rule does not match its result,
    /// but has done its work if that is found.
    achieved: HashMap<String, usize>,
    mirrors: Mirrors,
    keeps_digests: bool,
}

struct Rule {
    config: ImageRule,
    /// The full name that its images end up with.
    target: String,
    has_matched: AtomicBool,
}

impl Rule {
    /// `suffixed` holds the new tag, if that has to be put together.
    fn apply<'a>(&'a self, old: Reference<'a>, suffixed: &'a mut String) -> Reference<'a> {
        let (tag, digest) = match (self.config.new_tag.as_deref(), self.config.digest.as_deref()) {
            (None, None) => match (self.config.tag_suffix.as_deref(), old.tag) {
                (Some(suffix), Some(tag)) if !tag.is_empty() && !tag.ends_with(suffix) => {
                    *suffixed = [tag, suffix].concat();
                    (Some(suffixed.as_str()), None)
                }
                _ => (old.tag, old.digest),
            },
            (None, digest) if self.config.keeps_tag => (old.tag, digest),
            new => new,
        };
        Reference { name: self.config.new_name.as_deref().unwrap_or(old.name), tag, digest }
    }

    fn effect(&self) -> (&str, [&Option<String>; 3]) {
        (&self.target, [&self.config.new_tag, &self.config.digest, &self.config.tag_suffix])
    }

    /// Whether it gives `name:latest` a digest, which is then that of `name` too.
    fn pins_latest(&self) -> bool {
        self.config.new_tag.as_deref() == Some("latest") && self.config.digest.is_some()
    }
}

impl Rules {
    /// An error tells of all their faults, and points into `config` where they were written there.
    pub fn checked(
        images: Vec<ImageRule>,
        registries: &[RegistryMove],
        keeps_digests: bool,
        config: &Config,
    ) -> sdk::Result<Self> {
        let (rules, faults) = Self::new(images, registries, keeps_digests);
        let located = |fault: Fault| config.error_at::<crate::Images>(&fault.field, fault.message);
        Finding::refuse_config(faults.into_iter().map(located)).map(|()| rules)
    }

    /// The rules may be used only if there is no fault.
    fn new(images: Vec<ImageRule>, registries: &[RegistryMove], keeps_digests: bool) -> (Self, Vec<Fault>) {
        let (mirrors, mut faults) = Mirrors::new(registries);
        let mut rules = Self {
            rules: Vec::new(),
            by_name: HashMap::default(),
            achieved: HashMap::default(),
            mirrors,
            keeps_digests,
        };
        let added = images.into_iter().enumerate();
        faults.extend(added.filter_map(|(index, config)| Fault::of("images", index, rules.add(config))));
        if faults.is_empty() {
            let checks = rules.rules.iter().map(|rule| rules.check_result_is_final(rule)).enumerate();
            faults.extend(checks.filter_map(|(index, outcome)| Fault::of("images", index, outcome)));
        }
        (rules, faults)
    }

    fn add(&mut self, config: ImageRule) -> Result<(), String> {
        let config = config.spelt_out();
        let matched = config.check()?;
        let (tag, name) = (matched.tag.unwrap_or_default().to_owned(), full_name(matched.name));
        let new_name = config.new_name.as_deref().map_or_else(|| name.clone(), full_name);
        let mirrored = |name: &String| self.mirrors.moved(name).map(|moved| full_name(&moved));
        let target = mirrored(&new_name).unwrap_or_else(|| new_name.clone());
        let names = [mirrored(&name), Some(name), Some(new_name), Some(target.clone())];

        let rule = Rule { config, target, has_matched: AtomicBool::new(false) };
        for name in names.into_iter().flatten() {
            let place =
                *self.by_name.entry(name.clone()).or_default().entry(tag.clone()).or_insert(self.rules.len());
            if let Some(other) = self.rules.get(place).filter(|other| other.effect() != rule.effect()) {
                return Err(feeding(other, &rule, &name));
            }
        }
        if !tag.is_empty() {
            let old = Reference { name: &rule.target, tag: Some(&tag), digest: None };
            let result = Reference { name: &rule.target, ..rule.apply(old, &mut String::new()) }.to_string();
            self.achieved.insert(result, self.rules.len());
        }
        self.rules.push(rule);
        Ok(())
    }

    /// Refuses a rule whose result a rule for one tag, or for any, would change at the next run.
    fn check_result_is_final(&self, rule: &Rule) -> Result<(), String> {
        let own = rule.config.check()?;
        let by_tag = &self.by_name[&rule.target];
        let is_renamed =
            rule.config.new_name.as_deref().is_some_and(|new| full_name(new) != full_name(own.name));
        let tags: Vec<&str> = match (&rule.config.new_tag, &rule.config.digest, own.tag) {
            (Some(tag), ..) => vec![tag],
            (None, Some(_), _) => vec![""],
            (None, None, None) if is_renamed => by_tag.keys().map(String::as_str).collect(),
            _ => {
                let is_result =
                    |tag: &&str| rule.config.tag_suffix.as_ref().is_some_and(|end| tag.ends_with(end));
                by_tag.keys().map(String::as_str).filter(is_result).collect()
            }
        };
        let next_rules = tags.into_iter().filter_map(|tag| by_tag.get(tag).or(by_tag.get("")).copied());
        let changes_again =
            |next: &Rule| ![rule.effect(), (&rule.target, [&None; 3])].contains(&next.effect());
        match next_rules.filter(|&next| changes_again(&self.rules[next])).min() {
            Some(next) => Err(feeding(rule, &self.rules[next], &rule.target)),
            None => Ok(()),
        }
    }

    fn rule_for(&self, name: &str, old: Reference) -> Option<&Rule> {
        let by_tag = self.by_name.get(name)?;
        let of = |tag| by_tag.get(tag).map(|&place| &self.rules[place]);
        match (old.tag, old.digest) {
            (Some(tag), _) => of(tag).or_else(|| of("")),
            (None, Some(_)) => of(""),
            (None, None) => of("").or_else(|| of("latest").filter(|rule| rule.pins_latest())),
        }
    }

    pub(crate) fn has_rule_for(&self, reference: Reference) -> bool {
        self.rule_for(&full_name(reference.name), reference).is_some()
    }

    /// Whether a rule gives it a whole new name.
    pub(crate) fn renames(&self, reference: Reference) -> bool {
        self.rule_for(&full_name(reference.name), reference)
            .is_some_and(|rule| rule.config.new_name.is_some())
    }

    /// The new reference, if it differs. `is_selected` lets the rule count as having matched.
    pub(crate) fn new_text(&self, old: Reference, is_selected: bool) -> Option<String> {
        self.apply(old, is_selected, |new| new.to_string())
    }

    fn apply<T>(&self, old: Reference, is_selected: bool, keep: impl FnOnce(Reference) -> T) -> Option<T> {
        let name = full_name(old.name);
        let rule = self.rule_for(&name, old);
        let achieved = (!self.achieved.is_empty())
            .then(|| self.achieved.get(&Reference { name: &name, ..old }.to_string()))
            .flatten();
        for rule in rule.into_iter().chain(achieved.map(|&place| &self.rules[place])) {
            if is_selected && !rule.has_matched.load(Relaxed) {
                rule.has_matched.store(true, Relaxed);
            }
        }
        let is_own_digest = |rule: &Rule| {
            let new_name = rule.config.new_name.as_deref().map(full_name);
            rule.config.digest.is_some()
                && new_name.is_some_and(|new_name| new_name == name || rule.target == name)
        };
        if self.keeps_digests && old.digest.is_some() && !rule.is_some_and(is_own_digest) {
            return None;
        }
        let mut suffixed = String::new();
        let new = rule.map_or(old, |rule| rule.apply(old, &mut suffixed));
        let moved = self.mirrors.moved(new.name);
        let new = Reference { name: moved.as_deref().unwrap_or(new.name), ..new };
        (new != old).then(|| keep(new))
    }

    /// The names of the rules that no selected image matched. Of rules with one effect, any
    /// speaks for all, since each matches the others' results.
    pub fn unmatched(&self) -> impl Iterator<Item = &str> {
        let achieved: HashSet<_> =
            self.rules.iter().filter(|rule| rule.has_matched.load(Relaxed)).map(Rule::effect).collect();
        self.rules
            .iter()
            .filter(move |rule| !achieved.contains(&rule.effect()))
            .map(|rule| rule.config.name.as_str())
    }
}

impl Rewrite for Rules {
    fn rewrite(&self, old: &Image) -> Option<Image> {
        self.apply(old.as_reference(), true, |new| new.into())
    }

    fn names(&self, image: &Image) -> bool {
        self.has_rule_for(image.as_reference())
    }

    fn is_sweeping(&self) -> bool {
        !self.mirrors.is_empty()
    }

    fn may_concern(&self, name_end: &str) -> bool {
        let has_end = |name: &String| name.strip_suffix(name_end).is_some_and(|start| start.ends_with('/'));
        self.is_sweeping() || self.by_name.keys().any(has_end)
    }
}

fn feeding(first: &Rule, second: &Rule, name: &str) -> String {
    let (first, second) = (&first.config.name, &second.config.name);
    if first == second {
        return format!("two rules for {first:?} disagree; keep one");
    }
    format!(
        "the rules for {first:?} and {second:?} feed each other, since both apply to {name}; give each image one rule that names its final form"
    )
}
