//! A function's config, in whichever form it came.

use std::io;

use foldhash::{HashMap, HashSet};
use serde::de::DeserializeOwned;
use yaml::{Document, Entry, FieldPath, Scalar, Step, Stream};

use super::{About, Flag, Function};
use crate::krm::{Context, Finding, Resource, Result, path};

/// A function's config, in whichever form it came: a resource of the function's own kind, a ConfigMap, or
/// `KEY=VALUE` arguments. Only a function that implements [`Configure`](super::Configure) by hand sees it.
#[derive(Clone, Default)]
pub struct Config {
    /// Any but a ConfigMap. Only a skaffold.yaml has several.
    resources: Vec<Resource>,
    /// The last ConfigMap, whose data are among the pairs.
    config_map: Option<Resource>,
    /// The ConfigMap form. An argument wins over a ConfigMap, and both win over a typed config.
    pairs: Vec<(String, String)>,
    /// The keys that the arguments, or the ConfigMaps, give twice with different values.
    repeated: Vec<String>,
    /// By the flag that named it: a file, and its content.
    files: Vec<(&'static str, String, Document)>,
    /// By the flag that gave it.
    names: Vec<(&'static str, String)>,
}

/// The documents of a file that must hold some.
fn documents_in(file: &str, read: impl Fn(&str) -> io::Result<Vec<u8>>) -> Result<Vec<Document>> {
    let bytes = read(file)
        .map_err(|error| Finding::error(format!("cannot read this file: {error}")).in_file(file))?;
    let stream = Stream::parse(bytes).map_err(|mut errors| Finding::from(errors.remove(0)).in_file(file))?;
    let content: Vec<_> =
        stream.documents.into_iter().filter(|document| !document.root().is_null()).collect();
    if content.is_empty() { Err(Finding::error("the file is empty").in_file(file)) } else { Ok(content) }
}

/// `KEY-` removes a key, and so contradicts any `KEY=VALUE`.
fn repeated_keys(pairs: &[(String, String)]) -> Vec<String> {
    let (mut first_values, mut repeated) = (HashMap::default(), Vec::new());
    for (key, value) in pairs {
        let (key, value) = match key.strip_suffix('-') {
            Some(removed) if value.is_empty() => (removed, None),
            _ => (key.as_str(), Some(value)),
        };
        if *first_values.entry(key).or_insert(value) != value {
            repeated.push(key.to_owned());
        }
    }
    repeated
}

impl Config {
    /// The `spec` of the config resource of the function `F`, or the default without one. A resource of
    /// another kind is an error.
    pub fn spec<F: Function, T: DeserializeOwned + Default>(&self) -> Result<T> {
        self.typed(&F::ABOUT)?.map_or_else(|| Ok(T::default()), Resource::spec)
    }

    /// The keys and values of a ConfigMap, and the `KEY=VALUE` arguments, which win over them.
    pub fn pairs(&self) -> Pairs {
        Pairs {
            pairs: self.pairs.clone(),
            repeated: self.repeated.clone(),
            known: Vec::new(),
            switches: Vec::new(),
        }
    }

    /// An error about a field of the typed config's `spec`. It names the field and its line if the
    /// value was written there, and not in another config form.
    pub fn error_at<F: Function>(&self, field: &[Step], message: String) -> Finding {
        let path = [&[Step::Key("spec")], field].concat();
        let located = self.foreign(path::directory(F::ABOUT.api_version), F::ABOUT.kind).find_map(|typed| {
            Some(Finding::from(typed.root().follow(&path)?.error(&*message)).at(FieldPath(&path)).on(typed))
        });
        let option = if let [Step::Key(option)] = field { option } else { "" };
        located.unwrap_or_else(|| self.blame(Finding::error(message).at(option)))
    }
}

#[doc(hidden)]
impl Config {
    /// The resources of a config file.
    pub fn read(file: &str, read: impl Fn(&str) -> io::Result<Vec<u8>>) -> Result<Vec<Resource>> {
        documents_in(file, read)?.into_iter().map(|document| Resource::in_file(document, file)).collect()
    }

    pub fn of(resources: impl IntoIterator<Item = Resource>) -> Result<Self> {
        let mut config = Self::default();
        for resource in resources {
            if resource.is("", "ConfigMap") {
                config.add_config_map(&resource).on(&resource)?;
                config.config_map = Some(resource);
            } else {
                config.resources.push(resource);
            }
        }
        config.repeated = repeated_keys(&config.pairs);
        Ok(config)
    }

    /// The entries of a ConfigMap's `data`, whatever their values are.
    pub fn entries_of(config_map: &Resource) -> Result<Vec<Entry<'_>>> {
        let data = config_map.root().get("data")?;
        let Some(data) = data.filter(|data| !data.is_null()) else { return Ok(Vec::new()) };
        if !data.is_mapping() {
            return Err(data.error(format!("expected keys and values, found {}", data.describe())).into());
        }
        Ok(data.unique_entries()?.collect())
    }

    fn add_config_map(&mut self, config_map: &Resource) -> Result<()> {
        for entry in Self::entries_of(config_map)? {
            let text = entry.value.text_even_if_null().ok_or_else(|| {
                let found = entry.value.describe();
                entry.value.error(format!(
                    "expected a string, found {found}; use the typed config for lists and mappings"
                ))
            });
            self.pairs
                .push((entry.key.into(), text.map_err(|error| error.under(Step::Key(entry.key)))?.into()));
        }
        Ok(())
    }

    /// These replace the pairs of the same keys that it has.
    pub fn add_pairs(&mut self, pairs: impl IntoIterator<Item = (String, String)>) {
        let pairs = Vec::from_iter(pairs);
        let keys: HashSet<_> = pairs.iter().map(|(key, _)| key).collect();
        self.pairs.retain(|(key, _)| !keys.contains(key));
        self.repeated.extend(repeated_keys(&pairs));
        self.pairs.extend(pairs);
    }

    pub(super) fn add_flag(
        &mut self,
        flag: Flag,
        value: String,
        read: impl Fn(&str) -> io::Result<Vec<u8>>,
    ) -> Result<()> {
        match flag {
            Flag::File(flag) => {
                self.files.extend(documents_in(&value, read)?.pop().map(|document| (flag, value, document)));
            }
            Flag::Names(flag) => self.names.extend(value.split(',').map(|name| (flag, name.into()))),
        }
        Ok(())
    }

    /// The files that a [`Flag::File`] named, each with its content.
    pub fn files(&self, flag: Flag) -> impl Iterator<Item = (&str, &Document)> {
        self.files
            .iter()
            .filter(move |(name, ..)| *name == flag.name())
            .map(|(_, file, content)| (&**file, content))
    }

    /// What a [`Flag::Names`] gave.
    pub fn names(&self, flag: Flag) -> impl Iterator<Item = &str> {
        self.names.iter().filter(move |(name, _)| *name == flag.name()).map(|(_, value)| value.as_str())
    }

    /// Every config resource but ConfigMaps, for a function that has no kind of kweave's own.
    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    /// The ConfigMap that gave pairs, if one did.
    pub fn config_map(&self) -> Option<&Resource> {
        self.config_map.as_ref()
    }

    /// The config resources of another tool, by their group and kind.
    pub fn foreign(&self, group: &str, kind: &str) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(move |resource| resource.is(group, kind))
    }

    pub(super) fn all_pairs(&self) -> &[(String, String)] {
        &self.pairs
    }

    /// The typed config, if there is one.
    pub(super) fn typed(&self, about: &About) -> Result<Option<&Resource>> {
        let About { api_version, kind, other_configs: foreign, .. } = *about;
        let mut own = self
            .resources
            .iter()
            .filter(|resource| !foreign.iter().any(|(group, kind)| resource.is(group, kind)));
        let Some(resource) = own.next() else { return Ok(None) };
        if resource.identity().api_version != api_version || resource.identity().kind != kind {
            return Err(resource.error(format!("this is not the function's config; use apiVersion {api_version} and kind {kind}, or a ConfigMap")));
        }
        if let Some(second) = own.next() {
            return Err(second.error("a function takes one config; call it again for this one"));
        }
        resource.check_fields(&["apiVersion", "kind", "metadata", "spec"])?;
        Ok(Some(resource))
    }

    /// Makes a finding about the config's content name the config, if that is one resource.
    pub fn blame(&self, finding: Finding) -> Finding {
        match (&self.resources[..], &self.pairs[..]) {
            ([resource], []) => finding.on(resource),
            _ => finding,
        }
    }
}

/// The `KEY=VALUE` pairs that have not been taken as options yet.
pub struct Pairs {
    pairs: Vec<(String, String)>,
    /// The keys that have two values. That is an error at the end, unless all of them were taken.
    repeated: Vec<String>,
    known: Vec<&'static str>,
    /// Those of the known options that are true or false.
    switches: Vec<&'static str>,
}

impl Pairs {
    /// The value of an option, if it was given.
    pub fn take(&mut self, key: &'static str) -> Option<String> {
        self.known.push(key);
        self.pairs.extract_if(.., |(name, _)| name == key).last().map(|(_, value)| value)
    }

    /// Every value of an option that may be given several times.
    pub fn take_all(&mut self, key: &'static str) -> Vec<String> {
        self.known.push(key);
        self.repeated.retain(|name| name != key);
        self.pairs.extract_if(.., |(name, _)| name == key).map(|(_, value)| value).collect()
    }

    /// Sets `option` if there is a pair for it.
    pub fn text(&mut self, key: &'static str, option: &mut Option<String>) {
        *option = self.take(key).or(option.take());
    }

    /// Sets `option` if there is a pair for it, which must be `true` or `false`.
    pub fn flag(&mut self, key: &'static str, option: &mut bool) -> Result<()> {
        self.switches.push(key);
        let Some(text) = self.take(key) else { return Ok(()) };
        match Scalar::of_plain(&text.to_ascii_lowercase()) {
            Scalar::Bool(value) => *option = value,
            _ => return Err(Finding::error(format!("expected true or false, found {text:?}")).at(key)),
        }
        Ok(())
    }

    /// The remaining pairs, for a function that takes them as data. A key that differs from an
    /// option only in letter case, or that is near one and not valid data, is a typing error. So
    /// is a pair such as `stirct=true`.
    pub fn into_data(self, is_valid: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>> {
        let is_near = |key: &str, known: &str| !is_valid(key) && strsim::osa_distance(key, known) <= 2;
        let is_option =
            |key: &str| self.known.iter().any(|known| known.eq_ignore_ascii_case(key) || is_near(key, known));
        let is_switch = |key: &str, value: &str| {
            matches!(value, "true" | "false")
                && self.switches.iter().any(|switch| strsim::osa_distance(key, switch) == 1)
        };
        match self.pairs.iter().find(|(key, value)| is_option(key) || is_switch(key, value)) {
            Some((key, _)) => Err(yaml::unknown_name("option", key, &self.known).into()),
            None => self.refuse_repeats().map(|()| self.pairs),
        }
    }

    /// Refuses any pair that is left.
    pub fn finish(self) -> Result<()> {
        match self.pairs.first() {
            Some((key, _)) => Err(yaml::unknown_name("option", key, &self.known).into()),
            None => self.refuse_repeats(),
        }
    }
}

#[doc(hidden)]
impl Pairs {
    fn refuse_repeats(&self) -> Result<()> {
        match self.repeated.first() {
            Some(key) => {
                Err(Finding::error(format!("{key} is given twice, with different values; keep one")))
            }
            None => Ok(()),
        }
    }
}
