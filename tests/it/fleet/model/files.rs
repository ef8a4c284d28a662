//! What a fleet's files say, worked out without kweave.

use std::collections::BTreeMap;

use super::flavour::{ADDED, CHARTED, Knob, PLUGIN, PREPARED, SCHEDULED, TOPOLOGY, site_file};
use super::{DEPLOYMENTS, SITES};
use crate::support::{Scratch, data};

const KEYS: [&str; 9] = ["x", "y", "hand", "over", "p", "s", "z", "c", "zone"];

/// The data of some ConfigMaps, as they are spelt, by names such as `one.x`.
pub type Values = BTreeMap<String, String>;

/// Texts by their paths.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files(pub BTreeMap<String, String>);

pub fn site_of(id: &str) -> &str {
    id.split_once('/').unwrap().0
}

/// The deployments, and for each site the plugin that may add to it.
pub fn owners() -> impl Iterator<Item = String> {
    DEPLOYMENTS.map(String::from).into_iter().chain(SITES.map(addition_of))
}

pub fn addition_of(site: &str) -> String {
    format!("{site}/{PLUGIN}")
}

pub fn is_addition(owner: &str) -> bool {
    owner.ends_with(PLUGIN)
}

pub fn state_file(id: &str) -> String {
    format!("deployments/{id}/nephio-deployment.yaml")
}

impl Files {
    pub fn of(directory: &Scratch) -> Self {
        let files = directory.files().into_iter().filter(|(path, _)| !path.starts_with(".kweave/"));
        Self(files.map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap())).collect())
    }

    /// Makes `directory`, which holds the `present` files, hold these.
    pub fn write_over(&self, present: &Self, directory: &Scratch) {
        for path in present.0.keys().filter(|path| !self.0.contains_key(*path)) {
            let file = directory.path(path);
            std::fs::remove_file(&file).unwrap();
            _ = file.ancestors().skip(1).all(|above| std::fs::remove_dir(above).is_ok());
        }
        for (path, text) in self.0.iter().filter(|(path, text)| present.0.get(*path) != Some(text)) {
            directory.write(path, text);
        }
    }

    /// Names the first file that differs, which is easier to read than two whole fleets.
    #[track_caller]
    pub fn assert_same(&self, other: &Self, law: &str) {
        for path in self.0.keys().chain(other.0.keys()) {
            let [first, second] =
                [self, other].map(|files| files.0.get(path).map_or("(none)\n", String::as_str));
            assert!(first == second, "{law}: {path} is\n{first}and then\n{second}");
        }
    }

    /// Empty if there is no such file.
    pub fn text(&self, path: &str) -> &str {
        self.0.get(path).map_or("", String::as_str)
    }

    fn inside(&self, directory: &str) -> impl Iterator<Item = (&String, &String)> {
        self.0.range(format!("{directory}/")..format!("{directory}0"))
    }

    pub fn below(&self, directory: &str) -> Self {
        Self(self.inside(directory).map(|(path, text)| (path.clone(), text.clone())).collect())
    }

    pub fn has_markers(&self, directory: &str) -> bool {
        self.inside(directory).any(|(_, text)| text.contains("<<<<<<< "))
    }

    /// The entries of the ConfigMaps in a directory, on either side of any conflict.
    fn entries(&self, directory: &str) -> Vec<(String, String)> {
        let (mut entries, mut object) = (Vec::new(), "");
        for line in self.inside(directory).flat_map(|(_, text)| text.lines()) {
            match line.trim_start().split_once(": ") {
                Some(("name", name)) => object = name,
                Some((key, value)) => {
                    // YAML 1.1 takes a bare `y` for a boolean, so kweave quotes it.
                    let key = key.trim_matches(['"', '\'']);
                    let value = if key == "zone" { value.trim_matches('"') } else { value };
                    entries.extend(KEYS.contains(&key).then(|| (format!("{object}.{key}"), value.into())));
                }
                None => {}
            }
        }
        entries
    }

    pub fn values(&self, area: &str, id: &str) -> Values {
        let mut values = Values::from_iter(self.entries(&format!("{area}/{id}")));
        if area == "clusters" {
            let shared = format!("clusters/{}/00-shared", site_of(id));
            let is_owner = self.inside(&shared).any(|(_, text)| text.contains(id));
            values.extend(if is_owner { self.entries(&shared) } else { Vec::new() });
        }
        values
    }

    /// Each is made once, and so has a value of its own.
    pub fn hand_edits(&self, id: &str) -> Vec<String> {
        let values = self.entries(&format!("deployments/{id}")).into_iter().map(|(_, value)| value);
        values.filter(|value| value.starts_with("by")).collect()
    }

    fn knob(&self, (file, start): (&str, &str)) -> Option<String> {
        let value = self.text(file).lines().find_map(|line| line.strip_prefix(start))?;
        Some(value.trim_end_matches('/').into())
    }

    pub fn is_placed(&self, id: &str) -> bool {
        id.ends_with("aux") || self.text(&site_file(site_of(id))).contains("edge")
    }

    pub fn freeze(&self, site: &str) -> &str {
        self.text(&format!("frozen/{site}.yaml"))
    }

    /// The template of the last wave that selects the site, or else the Template's own.
    fn template(&self, id: &str) -> String {
        if id.ends_with("aux") {
            return "aux".into();
        }
        let spec = data(self.text(TOPOLOGY).split("\n---").next().unwrap())[0]["spec"].take();
        let selects = |wave: &&serde_json::Value| {
            let selector = wave["select"]["expression"].as_str().unwrap();
            selector.contains("edge") || selector.contains(&format!("wave-{}", site_of(id)))
        };
        let version = spec["rollout"].as_array().into_iter().flatten().rfind(selects).unwrap_or(&spec);
        version["templateId"].as_str().unwrap().into()
    }

    /// What the inputs give a deployment, once it is prepared.
    pub fn generated(&self, id: &str) -> Values {
        if !self.is_placed(id) {
            return Values::new();
        }
        let mut values = self.filled(self.values("templates", &self.template(id)), "raw-p", PREPARED);
        if let Some(zone) = values.get_mut("shop.zone") {
            *zone = self.knob((&site_file(site_of(id)), "  zone: ")).unwrap();
        }
        values
    }

    fn filled(&self, mut values: Values, blank: &str, knob: Knob) -> Values {
        if let Some(filling) = self.knob(knob) {
            values.values_mut().filter(|value| *value == blank).for_each(|value| value.clone_from(&filling));
        }
        values
    }

    /// What a cluster gets from a deployment with these values.
    pub fn scheduled(&self, id: &str, values: Values) -> Values {
        if values.is_empty() {
            return values;
        }
        let mut values = self.filled(values, "raw-s", SCHEDULED);
        if id.ends_with("aux") {
            values.extend(self.knob(CHARTED).map(|value| ("charted.c".into(), value)));
        }
        values.extend(self.values("overrides", id));
        values
    }

    /// What the written half of the fleet asks for, of one of the [`owners`].
    pub fn wanted(&self, owner: &str) -> Values {
        if is_addition(owner) {
            return Values::from_iter(self.knob(ADDED).map(|value| ("added.z".into(), value)));
        }
        self.scheduled(owner, self.generated(owner))
    }
}
