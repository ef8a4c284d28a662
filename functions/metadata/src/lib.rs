//! `kweave-metadata`: writes every package's metadata into one index.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use nephio::metadata::{self, Metadata, Overlay};
use nephio::{Area, Kinds, Layout, kinds};
use sdk::{
    API_VERSION, About, Config, Configure, Function, GROUP, Report, Resource, Resources, Result, about, path,
};
use serde::Deserialize;
use yaml::limits::Limit;
use yaml::{Step, Value};

const KIND: &str = "MetadataIndex";
static INDEX_BYTES: Limit =
    Limit::new(1 << 28, "bytes of keys and values in the index", "KWEAVE_MAX_INDEX_BYTES");

/// Gathers metadata into an index.
#[derive(Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MetadataSpec {
    /// The index's file; `metadata-index.yaml` by default.
    path: Option<String>,
    /// Turns warnings into errors.
    strict: bool,
}

pub struct MetadataIndex {
    path: String,
    is_strict: bool,
}

impl Configure for MetadataIndex {
    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        let mut spec: MetadataSpec = config.spec::<Self, _>()?;
        let mut pairs = config.pairs();
        pairs.flag("strict", &mut spec.strict)?;
        pairs.text("path", &mut spec.path);
        pairs.finish()?;
        let path = path::resource_file(spec.path.as_deref().unwrap_or("metadata-index.yaml"));
        Ok(Self {
            path: path.map_err(|message| config.error_at::<Self>(&[Step::Key("path")], message))?,
            is_strict: spec.strict,
        })
    }

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, MetadataSpec>()
    }
}

impl Function for MetadataIndex {
    const ABOUT: About = about!(API_VERSION, "Metadata").manual(include_str!("../README.md"));

    fn is_strict(&self) -> bool {
        self.is_strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        let resources = resources.all();
        let layout = Layout::of(resources);
        let kptfiles = metadata::kptfile_directories(resources);
        let directory_of = |index: usize| match layout.package(index) {
            Some(package) => package.path.as_str(),
            None => path::ancestors(resources[index].file())
                .find(|directory| kptfiles.contains(directory))
                .unwrap_or_default(),
        };

        let packages = of_packages(resources, &layout, directory_of, report)?;
        let packages = packages.iter().filter(|(_, metadata)| !metadata.is_empty());
        let packages = packages
            .map(|(name, metadata)| (if name.is_empty() { "." } else { name }, Value::mapping(metadata)));
        let index = Resource::local(KIND, "metadata-index", [("packages", Value::mapping(packages))])?;

        // A subpackage's own index is not this run's.
        let is_earlier = |place: usize| {
            resources[place].is(GROUP, KIND)
                && (resources[place].path() == Some(&self.path) || directory_of(place).is_empty())
        };
        let earlier: Vec<_> = (0..resources.len()).filter(|&place| is_earlier(place)).collect();
        let kept = earlier
            .iter()
            .copied()
            .find(|&place| resources[place].path().is_none_or(|file| file == self.path));
        match kept {
            Some(place) => resources[place] = resources[place].replaced_by(&index)?,
            None => resources.push(index.with_path(&*self.path)),
        }
        for place in earlier.into_iter().rev().filter(|&place| Some(place) != kept) {
            resources.remove(place);
        }
        Ok(())
    }
}

/// Each package's metadata by its directory, inherited and overlaid.
fn of_packages<'r>(
    resources: &'r [Resource],
    layout: &Layout,
    directory_of: impl Fn(usize) -> &'r str,
    report: &mut Report,
) -> Result<BTreeMap<String, Metadata>> {
    let mut sources: BTreeMap<&str, Vec<&Resource>> = BTreeMap::new();
    let mut templates = Vec::new();
    for (index, resource) in resources.iter().enumerate() {
        let package = layout.package(index);
        if resource.identity().group() == kinds::METADATA_GROUP
            && package.is_none_or(|package| !matches!(package.area, Area::Clusters | Area::Overrides))
        {
            sources.entry(directory_of(index)).or_default().push(resource);
        } else if let Some(package) = package.filter(|package| {
            package.area == Area::Deployments && resource.identity().is_deployment_resource()
        }) {
            let root = path::directory(resources[layout.fleets[package.fleet]].file());
            let id = resource.root().text_at(&["spec", "templateId"]).ok().flatten();
            templates.extend(id.map(|id| {
                (directory_of(index), path::join(root, &format!("templates/{}", nephio::path_of_id(id))))
            }));
        }
    }
    let size = Size::default();
    let gathered = report.map(sources, |(directory, mut sources), report| {
        sources.sort_by_key(|source| source.position());
        Ok(size.fits().then(|| (directory.to_owned(), size.counting(metadata::gather(sources, report)))))
    });
    let mut packages: BTreeMap<_, _> = gathered.into_iter().flatten().flatten().collect();

    let overlay = Overlay::of(resources, layout, report);
    for (deployment, template) in templates.into_iter().take_while(|_| size.fits()) {
        let own = packages.remove(deployment).unwrap_or_default();
        let inherited = metadata::inherit(
            own,
            packages.get(&template).unwrap_or(&Metadata::new()),
            overlay.get(&template),
        );
        packages.insert(deployment.into(), size.counting(inherited));
    }
    for (directory, metadata) in overlay.0 {
        packages.entry(directory).or_default().extend(metadata);
    }
    if !size.fits() {
        return Err(format!("the metadata index would be too large: {}", INDEX_BYTES.exceeded()).into());
    }
    Ok(packages)
}

/// The bytes of metadata so far.
#[derive(Default)]
struct Size(AtomicUsize);

impl Size {
    fn counting(&self, metadata: Metadata) -> Metadata {
        self.0.fetch_add(metadata.iter().map(|(key, value)| key.len() + value.len()).sum(), Relaxed);
        metadata
    }

    fn fits(&self) -> bool {
        self.0.load(Relaxed) <= INDEX_BYTES.get()
    }
}
