//! What becomes of one reference: the rules, then the registry moves.
//!
//! Rules and moves are checked so that no result is an input that would change again.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashSet};
use sdk::path;
use yaml::Step;

use super::config::{ImageRule, RegistryMove};
use super::reference::{self, Reference, full_name, full_prefix};

/// What is wrong with one entry of the config's `images` or `registries`.
pub struct Fault {
    pub field: [Step<'static>; 2],
    pub message: String,
}

impl Fault {
    fn of(list: &'static str, index: usize, outcome: Result<(), String>) -> Option<Self> {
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
    /// From a full prefix to its replacement.
    moves: HashMap<String, String>,
    keeps_digests: bool,
}

struct Rule {
    config: ImageRule,
    /// The full name that its images end up with.
    target: String,
    has_matched: AtomicBool,
}

impl Rule {
    fn apply<'a>(&'a self, old: Reference<'a>) -> Reference<'a> {
        let (tag, digest) = match (self.config.new_tag.as_deref(), self.config.digest.as_deref()) {
            (None, None) => (old.tag, old.digest),
            new => new,
        };
        Reference { name: self.config.new_name.as_deref().unwrap_or(old.name), tag, digest }
    }

    fn effect(&self) -> (&str, &Option<String>, &Option<String>) {
        (&self.target, &self.config.new_tag, &self.config.digest)
    }
}

impl Rules {
    /// The rules may be used only if there is no fault.
    pub fn new(
        images: Vec<ImageRule>,
        registries: &[RegistryMove],
        keeps_digests: bool,
    ) -> (Self, Vec<Fault>) {
        let (moves, mut faults) = moves(registries);
        let mut rules = Self {
            rules: Vec::new(),
            by_name: HashMap::default(),
            achieved: HashMap::default(),
            moves,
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
        let matched = config.check()?;
        let (tag, name) = (matched.tag.unwrap_or_default().to_owned(), full_name(matched.name));
        let new_name = config.new_name.as_deref().map_or_else(|| name.clone(), full_name);
        let mirrored = |name: &String| self.moved(name).map(|moved| full_name(&moved));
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
            let result = Reference { name: &rule.target, ..rule.apply(old) };
            self.achieved.insert(result.to_string(), self.rules.len());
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
            _ => Vec::new(),
        };
        let next_rules = tags.into_iter().filter_map(|tag| by_tag.get(tag).or(by_tag.get("")).copied());
        let changes_again =
            |next: &Rule| ![rule.effect(), (&rule.target, &None, &None)].contains(&next.effect());
        match next_rules.filter(|&next| changes_again(&self.rules[next])).min() {
            Some(next) => Err(feeding(rule, &self.rules[next], &rule.target)),
            None => Ok(()),
        }
    }

    /// The name that a full name has under its mirror.
    fn moved(&self, name: &str) -> Option<String> {
        let mut prefixes = std::iter::once(name).chain(path::ancestors(name));
        let (from, to) = prefixes.find_map(|prefix| self.moves.get_key_value(prefix))?;
        (from != to).then(|| [to, &name[from.len()..]].concat())
    }

    fn rule_for(&self, name: &str, tag: Option<&str>) -> Option<&Rule> {
        let by_tag = self.by_name.get(name)?;
        Some(&self.rules[*tag.and_then(|tag| by_tag.get(tag)).or(by_tag.get(""))?])
    }

    pub fn has_rule_for(&self, reference: Reference) -> bool {
        self.rule_for(&full_name(reference.name), reference.tag).is_some()
    }

    /// Whether a rule gives it a whole new name.
    pub fn renames(&self, reference: Reference) -> bool {
        self.rule_for(&full_name(reference.name), reference.tag)
            .is_some_and(|rule| rule.config.new_name.is_some())
    }

    /// The new reference, if it differs. `is_selected` lets the rule count as having matched.
    pub fn rewrite(&self, old: Reference, is_selected: bool) -> Option<String> {
        let name = full_name(old.name);
        let rule = self.rule_for(&name, old.tag);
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
        let new = rule.map_or(old, |rule| rule.apply(old));
        let moved = (!self.moves.is_empty()).then(|| self.moved(&full_name(new.name))).flatten();
        let new = Reference { name: moved.as_deref().unwrap_or(new.name), ..new };
        (new != old).then(|| new.to_string())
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

fn feeding(first: &Rule, second: &Rule, name: &str) -> String {
    let (first, second) = (&first.config.name, &second.config.name);
    if first == second {
        return format!("two rules for {first:?} disagree; keep one");
    }
    format!(
        "the rules for {first:?} and {second:?} feed each other, since both apply to {name}; give each image one rule that names its final form"
    )
}

fn moves(registries: &[RegistryMove]) -> (HashMap<String, String>, Vec<Fault>) {
    let full = |prefix: &str| {
        full_prefix(prefix).ok_or_else(|| {
            format!(
                "{prefix:?} is not a registry; write a host and perhaps a path, such as mirror.example.com/hub"
            )
        })
    };
    let (mut moves, mut targets) = (HashMap::default(), HashMap::default());
    let mut add = |RegistryMove { from, to }: &RegistryMove| {
        let to = to.trim_end_matches('/');
        let (source, target) = (full(from)?, full(to)?);
        if reference::split_host(&format!("{to}/x")).0.is_none() {
            return Err(format!("{to:?} names no host; write one, such as mirror.example.com/hub"));
        }
        targets.insert(target, to.to_owned());
        match moves.insert(source, to.to_owned()).is_some_and(|other| other != to) {
            true => Err(format!("the registry {from:?} is moved twice; keep one entry")),
            false => Ok(()),
        }
    };
    let entries = || registries.iter().enumerate();
    let mut faults: Vec<_> =
        entries().filter_map(|(index, entry)| Fault::of("registries", index, add(entry))).collect();
    faults.extend(entries().filter_map(|(index, RegistryMove { from, .. })| {
        let prefix = full_prefix(from)?;
        let to = std::iter::once(&*prefix)
            .chain(path::ancestors(&prefix))
            .find_map(|prefix| targets.get(prefix))?;
        let message = format!(
            "the moves to {to:?} and from {from:?} feed each other; move each registry to its final place"
        );
        Fault::of("registries", index, Err(message))
    }));
    // What is under a mirror stays there, even if a shorter prefix moves.
    moves.extend(targets.into_keys().map(|prefix| (prefix.clone(), prefix)));
    (moves, faults)
}
