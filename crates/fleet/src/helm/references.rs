//! The entries of `valuesFrom`, and what they refer to.

use std::fmt;

use base64::Engine;
use sdk::{Context, Finding, Resource, Result};
use yaml::{Node, Scalar};

use super::namespace_of;
use super::set::{self, Path};

pub struct Reference<'a> {
    chart: &'a Resource,
    entry: Node<'a>,
    kind: &'a str,
    name: &'a str,
    pub key: &'a str,
    /// Where its one value goes. Without one, it is a values file.
    pub target: Option<Path>,
    pub is_literal: bool,
    is_optional: bool,
}

impl<'a> Reference<'a> {
    pub fn all_of(chart: &'a Resource) -> Result<Vec<Self>> {
        let entries = chart.root().at(&["spec", "valuesFrom"]).on(chart)?.into_iter().flat_map(Node::items);
        entries.map(|entry| Self::of(chart, entry).on(chart)).collect()
    }

    fn of(chart: &'a Resource, entry: Node<'a>) -> yaml::Result<Self> {
        let text = |key| entry.text_at(&[key]).map(|text| text.filter(|text| !text.is_empty()));
        let flag = |key| text(key).map(|text| text.map(Scalar::of_plain) == Some(Scalar::Bool(true)));
        let (Some(kind @ ("ConfigMap" | "Secret")), Some(name)) = (text("kind")?, text("name")?) else {
            return Err(entry.error("an entry of valuesFrom needs a name, and the kind ConfigMap or Secret"));
        };
        Ok(Self {
            chart,
            entry,
            kind,
            name,
            key: text("valuesKey")?.unwrap_or("values.yaml"),
            target: text("targetPath")?
                .map(set::parse_path)
                .transpose()
                .map_err(|fault| entry.error(fault))?,
            is_literal: flag("literal")?,
            is_optional: flag("optional")?,
        })
    }

    pub fn is_secret(&self) -> bool {
        self.kind == "Secret"
    }

    /// In any namespace.
    pub fn named_among<'r>(&self, resources: &'r [Resource]) -> impl Iterator<Item = &'r Resource> {
        resources.iter().filter(|resource| resource.is("", self.kind) && resource.name() == self.name)
    }

    /// What Flux would read on a cluster that had these resources. `None` if it is optional, and missing.
    pub fn content(&self, resources: &[Resource]) -> Result<Option<Vec<u8>>> {
        let namespace = namespace_of(self.chart);
        // Nothing gives a namespace to a resource that no cluster gets.
        let is_unplaced = |holder: &&Resource| holder.is_local() && holder.identity().namespace.is_empty();
        let holder = self
            .named_among(resources)
            .find(|holder| namespace_of(holder) == namespace)
            .or_else(|| self.named_among(resources).find(is_unplaced));
        let content = match holder {
            Some(holder) => self.content_of(holder)?,
            None => None,
        };
        if content.is_none() && !self.is_optional {
            return Err(self.error(format!(
                "the deployment has no {self} with the key {} in the namespace {namespace}; \
                 add it, or use helm=flux",
                self.key
            )));
        }
        Ok(content)
    }

    fn content_of(&self, holder: &Resource) -> Result<Option<Vec<u8>>> {
        if holder.is_encrypted() {
            return Err(
                self.error(format!("the {self} is encrypted, so only a cluster can read it; use helm=flux"))
            );
        }
        let text = |field| holder.root().text_at(&[field, self.key]).on(holder);
        if self.kind == "ConfigMap" {
            return Ok(text("data")?.map(Into::into));
        }
        if let Some(plain) = text("stringData")? {
            return Ok(Some(plain.into()));
        }
        let Some(encoded) = text("data")? else { return Ok(None) };
        match base64::prelude::BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], "")) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(_) => {
                Err(holder.error(format!("data.{} is not base64; encode it, or use stringData", self.key)))
            }
        }
    }

    pub fn error(&self, message: String) -> Finding {
        Finding::from(self.entry.error(message)).on(self.chart)
    }
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}
