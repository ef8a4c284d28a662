//! Stands in for the images of the kpt function catalog: gives the data that the image would give.
//!
//! Where a second render would change or corrupt those data, it gives what stays as it is.
//! `releases.rs` lists the versions.

mod apply_setters;
mod comments;
mod create_setters;
mod field_spec;
mod local_config;
mod name_references;
mod name_substring;
mod namespace;
mod package_context;
mod patterns;
mod releases;
mod schema_check;
mod search_replace;
mod set_image;
mod starlark;
mod string_maps;
mod upsert;

use kweave_replacements::Replacements;
use kweave_replacements::dialect::Dialect;
use nephio::Layout;
use sdk::{CATALOG_GROUP, Config, Finding, Host, Report, Resource, Result};
pub use starlark::rendering_at_root;

use self::set_image::ImageRules;
use self::string_maps::MapRules;
use super::image_name::ImageName;

enum Behaviour {
    InProcess(Editor),
    Upsert,
    RemoveLocalConfig,
    SchemaCheck(schema_check::Checker),
    Starlark,
    PackageContext,
}

/// A function that changes resources, and neither adds nor removes any.
enum Editor {
    Image(&'static ImageRules),
    StringMaps(&'static MapRules),
    Namespace(namespace::Version),
    Setters { needs_a_match: bool },
    CreateSetters,
    Replacements(&'static Dialect),
    SearchReplace { knows_files: bool },
    NameSubstring { follows_dependencies: bool },
}

/// What runs in place of one image.
pub struct StandIn {
    behaviour: &'static Behaviour,
    tag: String,
}

impl StandIn {
    pub fn find(image: &ImageName) -> Option<Self> {
        if image.is_built_into_kpt() {
            return Some(Self { behaviour: &Behaviour::PackageContext, tag: String::new() });
        }
        let (name, tag) = image.in_catalog()?;
        Some(Self {
            behaviour: releases::behaviour_of(name, tag, image.is_in_former_registry())?,
            tag: tag.into(),
        })
    }

    /// Those that are stood in for, of the catalog's image of this name.
    pub fn tags_of(name: &str) -> impl Iterator<Item = &'static str> {
        releases::tags_of(name)
    }

    /// An error if it needs a program that is not installed.
    pub fn check_installed(&self, host: &Host) -> Result<()> {
        match self.behaviour {
            Behaviour::Starlark => starlark::program(host).map(drop),
            _ => Ok(()),
        }
    }

    /// It has also failed if the report has errors afterwards.
    pub fn run(
        &self,
        config: Option<&Resource>,
        kptfile: Option<&Resource>,
        resources: &mut Vec<Resource>,
        host: &Host,
        report: &mut Report,
    ) -> Result<()> {
        match self.behaviour {
            Behaviour::InProcess(editor) => {
                // What a fleet generates follows from its templates, so no function edits it in passing.
                let is_generated = Layout::of(resources).generated(resources).into_iter();
                let all = resources.iter_mut().zip(is_generated.chain(std::iter::repeat(false)));
                let own = all.filter(|(_, is_generated)| !is_generated).map(|(resource, _)| resource);
                editor.run(config, own.collect(), report)?;
            }
            Behaviour::Upsert => upsert::run(required(config)?, resources)?,
            Behaviour::RemoveLocalConfig => local_config::remove(resources, report),
            Behaviour::SchemaCheck(checker) => schema_check::run(*checker, config, resources, report)?,
            Behaviour::Starlark => starlark::run(&self.tag, config, resources, host, report)?,
            Behaviour::PackageContext => package_context::generate(kptfile, resources)?,
        }
        report.findings.extend(resources.iter_mut().filter_map(Resource::take_refusal));
        Ok(())
    }
}

impl Editor {
    fn run(
        &self,
        config: Option<&Resource>,
        resources: Vec<&mut Resource>,
        report: &mut Report,
    ) -> Result<()> {
        if let Some(config) = config.filter(|_| !matches!(self, Self::Setters { .. })) {
            // Whatever the function reads of a ConfigMap, all its values must be strings.
            data_of(config)?;
        }
        match *self {
            Self::Image(rules) => set_image::run(rules, required(config)?, resources, report),
            Self::StringMaps(rules) => string_maps::run(rules, required(config)?, resources, report),
            Self::Namespace(version) => namespace::run(version, config, resources, report),
            Self::CreateSetters => create_setters::run(required(config)?, resources, report),
            Self::SearchReplace { knows_files } => {
                search_replace::run(required(config)?, knows_files, resources, report)
            }
            Self::NameSubstring { follows_dependencies } => {
                name_substring::run(required(config)?, follows_dependencies, resources, report)
            }
            Self::Setters { needs_a_match } => apply_setters::run(config, needs_a_match, resources, report),
            Self::Replacements(dialect) => {
                let config = required(config)?;
                if !is_typed(config, &["ApplyReplacements"]) {
                    return Err(
                        config.error(format!("this is not an ApplyReplacements of {}", api_version()))
                    );
                }
                Replacements::of_catalog(config, dialect, report)?.apply(resources, report);
                Ok(())
            }
        }
    }
}

fn api_version() -> String {
    format!("{CATALOG_GROUP}/v1alpha1")
}

fn required(config: Option<&Resource>) -> Result<&Resource> {
    config.ok_or_else(|| Finding::error("the function has no config; give it a configMap or a configPath"))
}

fn is_typed(config: &Resource, kinds: &[&str]) -> bool {
    config.identity().api_version == api_version() && kinds.contains(&&*config.identity().kind)
}

/// Whether `config` is a ConfigMap. It is an error if it is not of one of the `kinds` either.
fn is_config_map(config: &Resource, kinds: &[&str]) -> Result<bool> {
    if !config.is("", "ConfigMap") && !is_typed(config, kinds) {
        let (api_version, kind) = (api_version(), kinds[0]);
        return Err(config.error(format!(
            "this is not the function's config; use apiVersion {api_version} and kind {kind}, or a ConfigMap"
        )));
    }
    Ok(config.is("", "ConfigMap"))
}

/// Whether `resource` is in the file that `config` came from.
fn is_own_config(resource: &Resource, config: &Resource) -> bool {
    config.path().is_some() && resource.path() == config.path()
}

/// The pairs in its `data`.
fn data_of(config: &Resource) -> Result<Vec<(String, String)>> {
    Config::of([config.clone()])?.pairs().into_data(|_| true)
}
