//! Builds a directory as kustomize, Flux and Argo CD do.

use std::fs;
use std::path::Path;

use foldhash::HashMap;
use kweave_images::discovery::{Cause, Environment, Kind};
use regex_lite::{Captures, Regex};
use sdk::kustomize::{FILE_NAMES, is_kustomization_file};
use sdk::path;
use serde_json::{Value as Json, json};
use yaml::{Change, Document};

use crate::Fault;
use crate::output::{self, kind_of};
use crate::release::{items, text};
use crate::workshop::Workshop;

impl Workshop<'_> {
    pub fn directory(&self, environment: &Environment, directory: &str) -> Result<Vec<Document>, Fault> {
        self.check_is_whole(environment)?;
        let is_kustomized = self.builder.inventory.has_kustomization(directory);
        let spec = match environment.kind {
            Kind::FluxKustomization => self.declaration(environment)?.object["spec"].take(),
            Kind::Application => self.declaration(environment)?.part["kustomize"].take(),
            _ => Json::Null,
        };
        let has_additions =
            ["images", "patches", "components"].iter().any(|key| !items(&spec[key]).is_empty());
        let built = match (is_kustomized, has_additions) {
            (true, false) => self.kustomize(&self.tree.root.join(directory))?,
            (false, false) if environment.kind != Kind::FluxKustomization => {
                return self.plain_manifests(directory);
            }
            _ => {
                let twin = self.tree.twin_of(directory)?;
                if !is_kustomized {
                    write_kustomization(
                        twin.path(),
                        &json!({"resources": self.resources_below(directory)?}),
                    )?;
                }
                self.add_to_kustomization(twin.path(), &spec)?;
                self.kustomize(twin.path())?
            }
        };
        output::parse(substituted(built, &spec["postBuild"]))
    }

    /// kustomize would download a remote base or chart by itself.
    fn check_is_whole(&self, environment: &Environment) -> Result<(), Fault> {
        let inventory = self.builder.inventory;
        for source in inventory.contents([environment]).kustomizations {
            let mut copies = HashMap::default();
            for address in inventory.sources()[source].remote_inputs() {
                let Some(cache) = &self.builder.cache else {
                    let address = kweave_images::discovery::without_credentials(address);
                    return Err(Fault::Unbuildable(Cause::UnseenInput, format!("{address} is not here")));
                };
                copies.extend(cache.base(address).map(|copy| (address, copy)));
            }
            if !copies.is_empty() {
                let file = self.builder.file_of(source);
                self.once(file, &|| redirect(&self.tree.root.join(file), &copies))?;
            }
            for chart in
                inventory.declared_in(source).iter().filter(|declared| declared.kind == Kind::InflatedChart)
            {
                self.prepare_inflated(chart)?;
            }
        }
        Ok(())
    }

    pub fn kustomize(&self, directory: &Path) -> Result<Vec<u8>, Fault> {
        let flags = ["build", "--enable-helm", "--load-restrictor=LoadRestrictionsNone"].map(Path::new);
        self.program("kustomize", &[]).run(&[&flags[..], &[directory]].concat())
    }

    fn objects_in(&self, file: &str) -> Result<Vec<Document>, Fault> {
        let mut documents = output::parse(fs::read(self.tree.root.join(file))?)?;
        documents.retain(|document| !kind_of(document).1.is_empty());
        Ok(documents)
    }

    /// The files with objects, and the directories with a kustomization, in a directory that has none.
    fn resources_below(&self, directory: &str) -> Result<Vec<String>, Fault> {
        let mut resources = Vec::new();
        for file in self
            .builder
            .inventory
            .plain_sources(directory)
            .into_iter()
            .map(|source| self.builder.file_of(source))
        {
            let below = path::below(directory, file).unwrap_or(file);
            if is_kustomization_file(file) {
                resources.push(path::directory(below).into());
            } else if path::is_resource_file(file) && !self.objects_in(file)?.is_empty() {
                resources.push(below.into());
            }
        }
        Ok(resources)
    }

    fn plain_manifests(&self, directory: &str) -> Result<Vec<Document>, Fault> {
        let mut objects = Vec::new();
        for resource in
            self.resources_below(directory)?.iter().map(|resource| path::join(directory, resource))
        {
            let real = self.tree.root.join(&resource);
            objects.extend(if real.is_dir() {
                output::parse(self.kustomize(&real)?)?
            } else {
                self.objects_in(&resource)?
            });
        }
        Ok(objects)
    }

    /// Both tools edit the kustomization itself, so an entry of theirs takes the place of one of its name.
    fn add_to_kustomization(&self, directory: &Path, spec: &Json) -> Result<(), Fault> {
        let file = FILE_NAMES
            .iter()
            .map(|name| directory.join(name))
            .find(|file| file.is_file())
            .unwrap_or_default();
        let documents = output::parse(fs::read(&file)?)?;
        let mut kustomization =
            documents.first().map_or_else(|| json!({}), |document| document.root().to_json());
        let (of_argo, of_flux): (Vec<_>, Vec<_>) =
            items(&spec["images"]).iter().partition(|entry| entry.is_string());
        let is_kept = |own: &&Json| of_flux.iter().all(|entry| entry["name"] != own["name"]);
        let images: Json = items(&kustomization["images"])
            .iter()
            .filter(is_kept)
            .chain(of_flux.iter().copied())
            .cloned()
            .collect();
        kustomization["images"] = images;
        for key in ["patches", "components"] {
            kustomization[key] = [items(&kustomization[key]), items(&spec[key])].concat().into();
        }
        fs::write(&file, kustomization.to_string())?;
        if !of_argo.is_empty() {
            let arguments = ["edit", "set", "image", "--"]
                .map(String::from)
                .into_iter()
                .chain(of_argo.into_iter().map(text));
            crate::programs::Program { directory, ..self.program("kustomize", &[]) }
                .run(&Vec::from_iter(arguments))?;
        }
        Ok(())
    }
}

/// Gives a kustomization the addresses of `copies` in the place of its own.
fn redirect(file: &Path, copies: &HashMap<&str, String>) -> Result<(), Fault> {
    let Some(kustomization) = output::parse(fs::read(file)?)?.into_iter().next() else { return Ok(()) };
    let in_list = |list| {
        Change::of_children(list, |_, item| {
            Ok(item.text().and_then(|text| copies.get(text)).map(Change::set))
        })
    };
    let edited = Change::of_children(kustomization.root(), |_, value| {
        if value.is_sequence() { in_list(value) } else { Ok(None) }
    })
    .and_then(|change| change.map(|change| kustomization.apply(&change)).transpose())
    .map_err(|error| Fault::unbuildable(error.to_string()))?;
    // Another build may be reading the file.
    let new = file.with_extension("redirected");
    fs::write(&new, edited.as_ref().unwrap_or(&kustomization).text())?;
    Ok(fs::rename(new, file)?)
}

pub fn write_kustomization(directory: &Path, content: &Json) -> std::io::Result<()> {
    fs::write(directory.join(FILE_NAMES[0]), content.to_string())
}

/// With Flux's variables filled in, as far as the Kustomization itself knows them.
fn substituted(built: Vec<u8>, post_build: &Json) -> Vec<u8> {
    if !post_build.is_object() {
        return built;
    }
    let variable = Regex::new(r"\$\{(\w+)(?::?[=-]([^}]*))?\}").expect("the expression is valid");
    let value = |found: &Captures| match (&post_build["substitute"][&found[1]], found.get(2)) {
        (Json::Null, Some(default)) if post_build["substituteFrom"].is_null() => default.as_str().into(),
        (Json::Null, _) => found[0].into(),
        (value, _) => text(value),
    };
    variable.replace_all(&String::from_utf8_lossy(&built), value).into_owned().into()
}
