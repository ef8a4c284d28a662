//! The config of `kweave-images`, and the other tools' forms that it also reads.

use sdk::select::{ResourceSelector, skaffold};
use sdk::{CATALOG_GROUP, Config, Context, Finding, Flag, Report, Resource, Result};
use serde::Deserialize;
use yaml::Node;

use super::image_rule::ImageRule;
use super::policy::Policy;
use super::reference::{self, Reference};

pub const BUILDS: Flag = Flag::File("builds");
pub const FOREIGN: &[(&str, &str)] = &[skaffold::KIND, (CATALOG_GROUP, "SetImage")];

/// Rewrites image references.
#[derive(Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ImagesSpec {
    pub images: Vec<ImageRule>,
    /// Applied after the rules, once.
    pub registries: Vec<RegistryMove>,
    /// Leaves references with a digest alone.
    pub keep_digests: bool,
    /// Searches every kind, kustomizations, Helm values and embedded text, as `kweave images` does.
    pub discover: bool,
    /// Checked after the rules and the moves.
    pub policy: Policy,
    pub resource_selector: ResourceSelector,
    /// Turns warnings into errors.
    pub strict: bool,
}

#[derive(Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RegistryMove {
    /// A host, and perhaps whole path segments after it. `*` is every other registry.
    pub from: String,
    pub to: String,
}

impl ImagesSpec {
    pub fn read(config: &Config, report: &mut Report) -> Result<Self> {
        let mut spec: Self = config.spec::<crate::Images, _>()?;
        spec.resource_selector.extend(skaffold::resource_selector(config, report)?);
        for set_image in config.foreign(CATALOG_GROUP, "SetImage") {
            spec.add_set_image(set_image).on(set_image)?;
        }
        for (file, builds) in config.files(BUILDS) {
            spec.add_builds(builds.root()).map_err(|error| error.in_file(file))?;
        }

        let mut pairs = config.pairs();
        pairs.flag("strict", &mut spec.strict)?;
        pairs.flag("keepDigests", &mut spec.keep_digests)?;
        pairs.flag("discover", &mut spec.discover)?;
        let [name, new_name, new_tag, digest] = ["name", "newName", "newTag", "digest"]
            .map(|key| pairs.take(key).filter(|value| !value.is_empty()));
        match name {
            Some(name) => {
                spec.images.push(ImageRule { name, new_name, new_tag, digest, ..ImageRule::default() })
            }
            None if new_name.or(new_tag).or(digest).is_some() => {
                return Err(Finding::error("newName, newTag and digest need a name; add name=IMAGE"));
            }
            None => {}
        }
        let rules = pairs.into_data(|key| Reference::parse(key).is_some())?;
        for (name, new) in rules {
            if let Some(advice) = ImageRule::mistaken_version(&name, &new) {
                report.add(Finding::warning(advice));
            }
            spec.images.push(ImageRule::from_pair(&name, &new)?);
        }
        Ok(spec)
    }

    /// What `skaffold build --file-output` writes.
    fn add_builds(&mut self, root: Node) -> Result<()> {
        let expected = "expected {\"builds\": [{\"imageName\": …, \"tag\": …}]}, as `skaffold build --file-output` writes it";
        let builds = root.get("builds")?.filter(|builds| builds.is_sequence() || builds.is_null());
        for build in builds.ok_or_else(|| root.error(expected))?.items() {
            let (name, tag) = build
                .text_at(&["imageName"])?
                .zip(build.text_at(&["tag"])?)
                .ok_or_else(|| build.error(expected))?;
            self.images.push(
                ImageRule::from_pair(&reference::without_capitals(name), &reference::without_capitals(tag))
                    .map_err(|message| build.error(message))?,
            );
        }
        self.keep_digests = true;
        Ok(())
    }

    fn add_set_image(&mut self, config: &Resource) -> Result<()> {
        #[derive(Deserialize)]
        struct FieldSpec {
            group: Option<String>,
            kind: Option<String>,
            path: String,
            #[serde(rename = "version")]
            _version: Option<String>,
            #[serde(rename = "create")]
            _create: Option<bool>,
        }
        config.check_fields(&["apiVersion", "kind", "metadata", "image", "additionalImageFields"])?;
        self.images.push(config.field("image")?.ok_or("the field \"image\" is missing; add it".to_owned())?);
        // The catalog's function edits containers in every kind.
        for path in ["$..containers[*].image", "$..initContainers[*].image"] {
            self.resource_selector.add_field(None, None, path.into())?;
        }
        for field in config.field::<Vec<FieldSpec>>("additionalImageFields")?.unwrap_or_default() {
            let parts = field
                .path
                .replace("[]", "")
                .split("\\/")
                .map(|part| part.replace('/', "."))
                .collect::<Vec<_>>();
            let path = format!(".{}", parts.join("/").trim_start_matches('.'));
            self.resource_selector.add_field(field.group, field.kind, path)?;
        }
        Ok(())
    }
}
