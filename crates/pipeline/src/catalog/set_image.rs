//! `set-image`.

use kweave_images::Reference;
use regex_lite::Regex;
use sdk::{Report, Resource, Result};
use serde::Deserialize;
use yaml::Change;

use super::field_spec::{ANY_KIND, FieldSpec, Fields};
use super::is_config_map;
use crate::image_name;

pub struct ImageRules {
    fields: &'static [Fields],
    /// What may follow the name in a reference that matches, as a regular expression.
    suffix: &'static str,
    /// Whether a config may give a tag and a digest. The digest then wins, and in the config's
    /// additional fields both are written.
    takes_tag_and_digest: bool,
}

pub static V0_1: ImageRules = ImageRules {
    fields: &[Fields {
        kinds: ANY_KIND,
        paths: &[
            "spec/containers[]/image",
            "spec/initContainers[]/image",
            "spec/template/spec/containers[]/image",
            "spec/template/spec/initContainers[]/image",
        ],
        create: false,
    }],
    suffix: r"(@sha256)?(:[\w.{}-]*)?",
    takes_tag_and_digest: false,
};

pub static UNSTABLE: ImageRules = ImageRules {
    fields: &[
        Fields { kinds: &[["", "", "Pod"]], paths: &["spec/containers[]/image"], create: false },
        Fields {
            kinds: &[
                ["", "", "Deployment"],
                ["", "", "StatefulSet"],
                ["", "", "ReplicaSet"],
                ["", "", "DaemonSet"],
                ["", "", "PodTemplate"],
            ],
            paths: &["spec/template/spec/containers[]/image"],
            create: false,
        },
    ],
    suffix: r"(:[\w.{}-]*)?(@sha256:[\w.{}-]*)?",
    takes_tag_and_digest: true,
};

/// What is empty stays as it is.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Image {
    /// A regular expression.
    name: String,
    new_name: String,
    new_tag: String,
    digest: String,
}

impl Image {
    fn fault(&self, rules: &ImageRules) -> Option<&'static str> {
        match (self.new_name.is_empty(), self.new_tag.is_empty(), self.digest.is_empty()) {
            _ if self.name.is_empty() => Some("it has no name of an image; add one"),
            (true, true, true) => Some("it changes nothing; add newName, newTag or digest"),
            (_, false, false) if !rules.takes_tag_and_digest => {
                Some("it has a newTag and a digest; keep one")
            }
            _ => None,
        }
    }

    fn rewritten(&self, reference: &str, writes_both: bool) -> String {
        let old = image_name::split(reference);
        let name = if self.new_name.is_empty() { old.name } else { &self.new_name };
        let (tag, digest) = match (self.new_tag.as_str(), self.digest.as_str()) {
            ("", "") => (old.tag, old.digest),
            (tag, "") => (Some(tag), None),
            (tag, digest) if writes_both && !tag.is_empty() => (Some(tag), Some(digest)),
            (_, digest) => (None, Some(digest)),
        };
        Reference { name, tag, digest }.to_string()
    }
}

pub fn run(
    rules: &ImageRules,
    config: &Resource,
    mut resources: Vec<&mut Resource>,
    report: &mut Report,
) -> Result<()> {
    let key = if is_config_map(config, &["SetImage"])? { "data" } else { "image" };
    let image: Image = config.field(key)?.unwrap_or_default();
    if let Some(fault) = image.fault(rules) {
        return Err(config.error(fault).at(key));
    }
    let pattern = Regex::new(&format!("^{}{}$", image.name, rules.suffix))
        .map_err(|error| config.error(format!("the name is not a regular expression: {error}")).at(key))?;
    let built_in = FieldSpec::all(rules.fields);
    let additional = FieldSpec::read(config, "additionalImageFields")?.unwrap_or_default();

    resources.retain(|resource| !resource.identity().is_crd());
    report.map(resources, |resource, report| {
        for (specs, writes_both) in [(&built_in, false), (&additional, true)] {
            for spec in specs {
                spec.edit(resource, |field, resource| {
                    let Some(node) = field.node else { return Ok(None) };
                    let not_text = || node.error(format!("expected an image, found {}", node.describe()));
                    let old = node.text().ok_or_else(not_text)?;
                    let new = image.rewritten(old, writes_both);
                    if !pattern.is_match(old) || new == old {
                        return Ok(None);
                    }
                    report.edit(resource, field.path.iter().copied(), Some(old), Some(&new));
                    Ok(Some(Change::set(new)))
                })?;
            }
        }
        Ok(())
    });
    Ok(())
}
