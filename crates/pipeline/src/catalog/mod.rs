//! Stands in for the images of the kpt function catalog: gives the data that the image would give.
//!
//! [`RELEASES`] lists each version whose source was read, with the table that describes it.
//! `docs/migrating.md` shows the same list.

mod apply_setters;
mod field_spec;
mod namespace;
mod package_context;
mod set_image;
mod starlark;
mod string_maps;

use kweave_namespace::rules::{self, Rules};
use kweave_replacements::Replacements;
use kweave_replacements::dialect::{self, Dialect};
use nephio::Layout;
use sdk::{CATALOG_GROUP, Config, Finding, Host, Report, Resource, Result, Scopes, Severity};
pub use starlark::rendering_at_root;

use self::set_image::ImageRules;
use self::string_maps::MapRules;
use super::image_name::ImageName;

struct Release {
    name: &'static str,
    tags: &'static [&'static str],
    behaviour: Behaviour,
}

enum Behaviour {
    InProcess(Editor),
    Starlark,
    PackageContext,
}

enum Editor {
    Image(&'static ImageRules),
    StringMaps(&'static MapRules),
    /// An image that does not `fail` reports its errors, changes nothing and exits with 0.
    Namespace {
        rules: &'static Rules,
        knows_matcher: bool,
        fails: bool,
    },
    Setters {
        needs_a_match: bool,
    },
    Replacements(&'static Dialect),
}

const fn release(name: &'static str, tags: &'static [&'static str], editor: Editor) -> Release {
    Release { name, tags, behaviour: Behaviour::InProcess(editor) }
}

/// `latest` and `unstable` are both built from the catalog's main branch. That the latest
/// `set-namespace` fails for a bad config is newer, and known from kpt's own tests.
static RELEASES: &[Release] = &[
    release("apply-replacements", &["v0.1.0", "v0.1.1"], Editor::Replacements(&dialect::CATALOG_V0_1_1)),
    release(
        "apply-replacements",
        &["v0.1.2", "latest", "unstable"],
        Editor::Replacements(&dialect::CATALOG_V0_1_2),
    ),
    release("apply-setters", &["v0.1", "v0.1.1"], Editor::Setters { needs_a_match: true }),
    release(
        "apply-setters",
        &["v0.2", "v0.2.0", "v0.2.1", "latest", "unstable"],
        Editor::Setters { needs_a_match: false },
    ),
    release(
        "set-annotations",
        &["v0.1", "v0.1.4", "latest", "unstable"],
        Editor::StringMaps(&string_maps::ANNOTATIONS),
    ),
    release("set-image", &["v0.1.1"], Editor::Image(&set_image::V0_1)),
    release("set-image", &["latest", "unstable"], Editor::Image(&set_image::UNSTABLE)),
    release("set-labels", &["v0.1", "v0.1.5"], Editor::StringMaps(&string_maps::LABELS_V0_1)),
    release(
        "set-labels",
        &["v0.2", "v0.2.0", "v0.2.1", "latest", "unstable"],
        Editor::StringMaps(&string_maps::LABELS_V0_2),
    ),
    release(
        "set-namespace",
        &["v0.4.0"],
        Editor::Namespace { rules: &rules::CATALOG_V0_4, knows_matcher: false, fails: false },
    ),
    release(
        "set-namespace",
        &["v0.4.1"],
        Editor::Namespace { rules: &rules::CATALOG_V0_4, knows_matcher: false, fails: true },
    ),
    release(
        "set-namespace",
        &["latest"],
        Editor::Namespace { rules: &rules::CATALOG_UNSTABLE, knows_matcher: true, fails: true },
    ),
    release(
        "set-namespace",
        &["unstable"],
        Editor::Namespace { rules: &rules::CATALOG_UNSTABLE, knows_matcher: true, fails: false },
    ),
    Release {
        name: "starlark",
        tags: &[
            "v0.3", "v0.3.0", "v0.4", "v0.4.0", "v0.4.1", "v0.4.2", "v0.4.3", "v0.5", "v0.5.0", "v0.5.1",
            "latest", "unstable",
        ],
        behaviour: Behaviour::Starlark,
    },
];

/// What runs in place of one image.
pub struct StandIn<'a> {
    behaviour: &'static Behaviour,
    tag: &'a str,
}

impl<'a> StandIn<'a> {
    pub fn find(image: &'a ImageName) -> Option<Self> {
        if image.is_built_into_kpt() {
            return Some(Self { behaviour: &Behaviour::PackageContext, tag: "" });
        }
        let (name, tag) = image.in_catalog()?;
        let release = RELEASES.iter().find(|release| release.name == name && release.tags.contains(&tag))?;
        Some(Self { behaviour: &release.behaviour, tag })
    }

    /// Those that are stood in for, of the catalog's image of this name.
    pub fn tags_of(name: &str) -> impl Iterator<Item = &'static str> {
        RELEASES.iter().filter(move |release| release.name == name).flat_map(|release| release.tags).copied()
    }

    /// It has also failed if the report has errors afterwards.
    pub fn run(
        &self,
        config: Option<&Resource>,
        kptfile: &Resource,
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
            Behaviour::Starlark => starlark::run(self.tag, config, resources, host, report)?,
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
        mut resources: Vec<&mut Resource>,
        report: &mut Report,
    ) -> Result<()> {
        if let Some(config) = config.filter(|_| !matches!(self, Self::Setters { .. })) {
            // Whatever the function reads of a ConfigMap, all its values must be strings.
            data_of(config)?;
        }
        match *self {
            Self::Image(rules) => set_image::run(rules, required(config)?, resources, report),
            Self::StringMaps(rules) => string_maps::run(rules, required(config)?, resources, report),
            Self::Namespace { rules, knows_matcher, fails } => {
                resources.retain(|resource| !resource.is_local());
                let relocation =
                    required(config).and_then(|config| namespace::read(config, rules, knows_matcher));
                match relocation.and_then(|relocation| relocation.apply(resources, &Scopes::of(&[]), report))
                {
                    Err(mut error) if !fails => {
                        error.set_severity(Severity::Warning);
                        report.add(error.during("nothing is moved, and the image does not fail for that"));
                        Ok(())
                    }
                    outcome => outcome,
                }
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

/// The pairs in its `data`.
fn data_of(config: &Resource) -> Result<Vec<(String, String)>> {
    Config::of([config.clone()])?.pairs().into_data(|_| true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_docs_list_every_release() {
        let rows: Vec<_> = include_str!("../../../../docs/migrating.md").lines().collect();
        for Release { name, tags, .. } in RELEASES {
            let start = format!("| `{name}` | {} |", tags.join(", "));
            assert!(rows.iter().any(|row| row.starts_with(&start)), "no row begins with {start}");
        }
    }
}
