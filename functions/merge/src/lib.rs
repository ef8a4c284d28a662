//! `kweave-merge`: merges resources into others of the same name, as their annotations say.

mod patch;
mod references;
mod source;

use foldhash::HashSet;
use nephio::annotations::{MERGE, PREPARE, PREPARED, RENAME};
use nephio::{Layout, Settings};
use sdk::annotations::LOCAL_CONFIG;
use sdk::{
    API_VERSION, About, Config, Configure, Context, Finding, Function, Reference, Report, Resource,
    Resources, Result, about, path,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use yaml::{Document, Node, Step};

pub use self::references::References;
pub use self::source::{Source, copy_for_merge, merge_all};

/// Merges resources by annotation. Without any source, those that carry `nephio.org/merge` or
/// `nephio.org/rename` are merged.
#[derive(Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MergeSpec {
    /// Sources among the resources. They are merged first.
    merge: Vec<Reference>,
    /// Every resource under this directory is a source.
    from: Option<String>,
    /// Sources written inline. They are merged last.
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    resources: Vec<IgnoredAny>,
    /// Where targets are sought and new files go.
    into: Option<String>,
    /// Turns warnings into errors.
    strict: bool,
}

pub struct Merge {
    spec: MergeSpec,
    inline: Vec<Resource>,
    /// For naming the config in errors.
    config: Config,
}

impl Configure for Merge {
    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        let mut spec: MergeSpec = config.spec::<Self, _>()?;
        let mut pairs = config.pairs();
        pairs.flag("strict", &mut spec.strict)?;
        pairs.text("from", &mut spec.from);
        pairs.text("into", &mut spec.into);
        pairs.finish()?;
        for (field, directory) in [("from", &mut spec.from), ("into", &mut spec.into)] {
            let confined = directory.as_deref().map(path::confined).transpose();
            *directory = confined.map_err(|message| error_at(config, &[Step::Key(field)], message))?;
        }
        let into = spec.into.as_deref().unwrap_or_default();
        if spec.from.as_deref().is_some_and(|from| from == into || path::below(from, into).is_some()) {
            let message = "the targets would be sources too; name a directory that holds only the sources";
            return Err(error_at(config, &[Step::Key("from")], message.into()));
        }
        let mut inline = Vec::new();
        for merge in config.foreign(sdk::GROUP, "Merge") {
            let items = merge.root().at(&["spec", "resources"]).on(merge)?.into_iter().flat_map(Node::items);
            for (index, item) in items.enumerate() {
                if !["apiVersion", "kind"].iter().all(|key| matches!(item.text_at(&[key]), Ok(Some(_)))) {
                    let message = "this is not a resource; give it an apiVersion and a kind".into();
                    return Err(error_at(config, &[Step::Key("resources"), Step::Index(index)], message));
                }
                let source = Resource::new(Document::of_node(item).on(merge)?).on(merge)?;
                inline.push(merge.path().into_iter().fold(source, Resource::with_path));
            }
        }
        Ok(Self { spec, inline, config: config.clone() })
    }

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, MergeSpec>()
    }
}

impl Function for Merge {
    const ABOUT: About = about!(API_VERSION, "Merge").manual(include_str!("../README.md"));

    fn is_strict(&self) -> bool {
        self.spec.strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        let resources = resources.all();
        let layout = Layout::of(resources);
        let settings = layout
            .fleets
            .first()
            .map(|&fleet| Settings::of(&resources[fleet]))
            .transpose()?
            .unwrap_or_default();
        let mut places = self.find_sources(resources, &layout, report);
        for place in places.extract_if(.., |place| resources[*place].is_encrypted()) {
            let message =
                "it is not merged, because SOPS could not decrypt the result; merge it with `sops edit`";
            report.add(resources[place].warning(message));
        }
        let source = |resource: &Resource| match nephio::is_prepared(resource, &settings)? {
            true => Source::standalone(resource),
            false => Err(unprepared(resource)),
        };
        let originals = places.iter().map(|&place| &resources[place]).chain(&self.inline);
        let sources: Vec<_> = originals.filter_map(|resource| report.check(source(resource))).collect();
        sources.iter().filter_map(Source::doubt).for_each(|warning| report.add(warning));

        let (places, into) = (HashSet::from_iter(places), self.spec.into.as_deref().unwrap_or_default());
        let generated = layout.generated(resources);
        let is_target = |(place, resource): (usize, &Resource)| {
            !places.contains(&place) && !generated[place] && !resource.is_patch() && is_under(into, resource)
        };
        let targets: Vec<_> = resources.iter().enumerate().map(is_target).collect();
        merge_all(&sources, resources, |place| targets[place], into, report);

        for (place, mut resource) in std::mem::take(resources).into_iter().enumerate() {
            if places.contains(&place) {
                if resource.is_of_plain_stream() {
                    continue;
                }
                // kustomize would pass the mark on to what it patches, and then leave that out.
                if !is_part_of_a_build(&resource) {
                    report.check(resource.annotate(&[(LOCAL_CONFIG, Some("true"))]));
                }
            }
            resources.push(resource);
        }
        Ok(())
    }
}

fn unprepared(source: &Resource) -> Finding {
    let way_out = match source.explicit(&PREPARED) {
        Ok(Some(false)) => format!("remove its annotation {}", PREPARED.key),
        _ => format!("annotate it {}: Postpone to prepare it after the merge", PREPARE.key),
    };
    source.error(format!("it is not prepared, so nothing is merged; prepare it, or {way_out}"))
}

fn error_at(config: &Config, field: &[Step], message: String) -> Finding {
    config.error_at::<Merge>(field, message)
}

/// A resource without a file is everywhere.
fn is_under(directory: &str, resource: &Resource) -> bool {
    resource.path().is_none_or(|file| path::below(directory, file).is_some())
}

fn is_part_of_a_build(resource: &Resource) -> bool {
    resource.is_patch() || resource.identity().is_kustomization()
}

fn is_annotated(resource: &Resource) -> bool {
    resource
        .annotations()
        .is_ok_and(|mut annotations| annotations.any(|entry| entry.key == MERGE.key || entry.key == RENAME))
}

impl Merge {
    /// The places of the sources among `resources`, in the order in which they are merged.
    fn find_sources(&self, resources: &[Resource], layout: &Layout, report: &mut Report) -> Vec<usize> {
        let in_file_order = |is_source: &dyn Fn(usize, &Resource) -> bool| {
            let mut places: Vec<_> =
                (0..resources.len()).filter(|&place| is_source(place, &resources[place])).collect();
            places.sort_by_key(|&place| resources[place].position());
            places
        };
        if self.spec.merge.is_empty() && self.spec.from.is_none() && self.spec.resources.is_empty() {
            return in_file_order(&|place, resource| layout.place(place).is_none() && is_annotated(resource));
        }
        let (names, into) = (References::of(resources), self.spec.into.as_deref().unwrap_or_default());
        let referenced = self.spec.merge.iter().enumerate().map(|(index, reference)| {
            let field = [Step::Key("merge"), Step::Index(index)];
            names.find(reference, into).map_err(|error| error_at(&self.config, &field, error.to_string()))
        });
        let mut places: Vec<_> = referenced.filter_map(|found| report.check(found)).collect();
        if let Some(from) = &self.spec.from {
            let is_config = |resource: &Resource| {
                resource.identity().is_kptfile()
                    || resource.is(sdk::GROUP, "Merge")
                    || is_part_of_a_build(resource)
            };
            let found = in_file_order(&|_, resource| {
                resource.path().is_some() && is_under(from, resource) && !is_config(resource)
            });
            if found.is_empty() {
                let message =
                    format!("no resource is under {from:?}; name a directory of the package, from its root");
                report.add(self.config.blame(Finding::warning(message).at("from")));
            }
            places.extend(found);
        }
        let mut seen = HashSet::default();
        places.retain(|&place| seen.insert(place));
        places
    }
}
