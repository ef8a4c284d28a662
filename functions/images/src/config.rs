//! The config of `kweave-images`, and the other tools' forms that it also reads.

use sdk::select::{ResourceSelector, skaffold};
use sdk::{CATALOG_GROUP, Config, Context, Finding, Flag, Report, Resource, Result};
use serde::Deserialize;
use yaml::Node;

use super::reference::{self, Reference};

pub const BUILDS: Flag = Flag::File("builds");
const FOREIGN: &[(&str, &str)] = &[skaffold::KIND, (CATALOG_GROUP, "SetImage")];

/// Rewrites image references.
#[derive(Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ImagesSpec {
    pub images: Vec<ImageRule>,
    /// Applied after the rules, once.
    pub registries: Vec<RegistryMove>,
    /// Leaves references with a digest alone.
    pub keep_digests: bool,
    pub resource_selector: ResourceSelector,
    /// Turns warnings into errors.
    pub strict: bool,
}

#[derive(Debug, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ImageRule {
    /// With a tag, it matches that tag only.
    pub name: String,
    pub new_name: Option<String>,
    /// Drops an old digest.
    pub new_tag: Option<String>,
    /// Drops an old tag.
    pub digest: Option<String>,
}

#[derive(Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RegistryMove {
    /// A host, and perhaps whole path segments after it.
    pub from: String,
    pub to: String,
}

impl ImageRule {
    /// `name=reference`
    fn to_reference(name: &str, text: &str) -> std::result::Result<Self, String> {
        let new = Reference::parse(text).ok_or_else(|| {
            format!("the new image for {name:?}, {text:?}, is not an image reference; write [host/]path[:tag][@digest] in lower case")
        })?;
        let (new_tag, digest) = (new.tag.map(Into::into), new.digest.map(Into::into));
        Ok(Self { name: name.into(), new_name: Some(new.name.into()), new_tag, digest })
    }

    /// Gives the name and tag that the rule matches.
    pub fn check(&self) -> std::result::Result<Reference<'_>, String> {
        let name = &self.name;
        let matched = Reference::parse(name).filter(|matched| matched.digest.is_none());
        let matched = matched
            .ok_or_else(|| format!("{name:?} is not an image name; write [host/]path[:tag] in lower case"))?;
        let fields = [
            (
                "newName",
                &self.new_name,
                reference::is_name as fn(&str) -> bool,
                "write [host/]path in lower case, and put a tag in newTag",
            ),
            ("newTag", &self.new_tag, reference::is_tag, "use at most 128 letters, digits, _, . and -"),
            ("digest", &self.digest, reference::is_digest, "write sha256: and 64 hexadecimal digits"),
        ];
        if fields.iter().all(|(_, value, ..)| value.is_none()) {
            return Err(format!(
                "the rule for {name:?} changes nothing; give it a newName, a newTag or a digest"
            ));
        }
        match fields.iter().find_map(|(field, value, is_valid, advice)| {
            Some((field, value.as_ref().filter(|value| !is_valid(value))?, advice))
        }) {
            Some((field, value, advice)) => {
                Err(format!("the {field} {value:?} of {name:?} is not valid; {advice}"))
            }
            None => Ok(matched),
        }
    }
}

impl ImagesSpec {
    pub fn read(config: &Config, report: &mut Report) -> Result<Self> {
        let mut spec: Self = config.spec("Images", FOREIGN)?;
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
        let [name, new_name, new_tag, digest] = ["name", "newName", "newTag", "digest"]
            .map(|key| pairs.take(key).filter(|value| !value.is_empty()));
        match name {
            Some(name) => spec.images.push(ImageRule { name, new_name, new_tag, digest }),
            None if new_name.or(new_tag).or(digest).is_some() => {
                return Err(Finding::error("newName, newTag and digest need a name; add name=IMAGE"));
            }
            None => {}
        }
        let rules = pairs.into_data(|key| Reference::parse(key).is_some())?;
        for (name, new) in rules {
            spec.images.push(ImageRule::to_reference(&name, &new)?);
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
                ImageRule::to_reference(
                    &reference::without_capitals(name),
                    &reference::without_capitals(tag),
                )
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
