//! The function: its config, and the CRDs that it reads from disk.

use std::collections::BTreeSet;
use std::path::Path;

use sdk::{Config, Exec, Finding, Function, Host, Identity, Manifests, Report, Resource, Resources, Result};
use serde::Deserialize;
use walkdir::WalkDir;
use yaml::{Stream, Words};

use crate::Schemas;
use crate::names::{self, Names};

const CRD: &str = "CustomResourceDefinition";
const MOST_KINDS_SHOWN: usize = 10;

/// Finds what the Kubernetes API server would refuse.
#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct ValidateSpec {
    /// A directory of further CustomResourceDefinitions, or one file of them.
    schemas: Option<String>,
    /// Makes a resource without a schema an error.
    strict: bool,
}

pub struct Validate(ValidateSpec);

/// What is kept of a resource once it has been checked.
struct Checked {
    identity: Identity,
    has_schema: bool,
    place: String,
    if_repeated: Finding,
}

impl Function for Validate {
    const NAME: &'static str = "validate";
    const MANUAL: &'static str = include_str!("../README.md");

    fn schema() -> serde_json::Value {
        sdk::schema_of::<ValidateSpec>("Validate")
    }

    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        let mut spec: ValidateSpec = config.spec("Validate", &[])?;
        let mut pairs = config.pairs();
        pairs.text("schemas", &mut spec.schemas);
        pairs.flag("strict", &mut spec.strict)?;
        pairs.finish()?;
        Ok(Self(spec))
    }

    fn is_strict(&self) -> bool {
        self.0.strict
    }

    fn run(&self, resources: &mut Resources, host: &Host, report: &mut Report) -> Result<()> {
        let mut crds = match &self.0.schemas {
            Some(directory) => read_crds(directory, host, report)?,
            None => Vec::new(),
        };
        crds.extend(resources.search(&Words::new([CRD]), report, |resource, _| {
            Ok(resource.identity().is_crd().then(|| resource.clone()))
        }));
        let schemas = Schemas::default().with(&crds);

        let checked = resources.read(report, |resource, report| {
            let findings = schemas.check(resource);
            let has_schema = findings.is_some();
            report.findings.extend(findings.unwrap_or_default());
            let (place, if_repeated) = (names::place_of(resource), resource.error(names::ONE_OF_A_NAME));
            Ok(Some(Checked { identity: resource.identity().clone(), has_schema, place, if_repeated }))
        });
        let mut names = Names::default();
        for resource in &checked {
            if let Some(first) = names.claim(&resource.identity, &schemas, &resource.place) {
                report.add(names::repeated(first.clone(), resource.if_repeated.clone()));
            }
        }
        report.findings.extend(count_of_unchecked(&checked));
        Ok(())
    }
}

fn count_of_unchecked(resources: &[Checked]) -> Option<Finding> {
    let unchecked = resources.iter().filter(|resource| !resource.has_schema);
    let count = match unchecked.clone().count() {
        0 => return None,
        1 => "1 resource has no schema and was".into(),
        count => format!("{count} resources have no schema and were"),
    };
    let kinds: BTreeSet<_> = unchecked.map(|resource| resource.identity.group_kind()).collect();
    let more = if kinds.len() > MOST_KINDS_SHOWN { ", and more" } else { "" };
    let kinds = kinds.into_iter().take(MOST_KINDS_SHOWN).collect::<Vec<_>>().join(", ");
    Some(Finding::warning(format!("{count} not checked ({kinds}{more}); give the CRDs with schemas=DIR")))
}

fn read_crds(directory: &str, host: &Host, report: &mut Report) -> Result<Vec<Resource>> {
    let unreadable = |error: &dyn std::fmt::Display| {
        Finding::error(format!("cannot read {directory}: {error}")).at("schemas")
    };
    // Whoever may let the function run programs may also let it read outside the root.
    let is_confined = host.exec != Exec::LeftToConfig;
    let resolve = |path: &Path| match host.resolve(&path.to_string_lossy()) {
        Err(_) if !is_confined => Path::new(".").join(&host.directory).join(path).canonicalize(),
        resolved => resolved,
    };
    let root = resolve(Path::new(directory)).map_err(|error| unreadable(&error))?;

    let (words, mut crds) = (Words::new([CRD]), Vec::new());
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let entry = entry.map_err(|error| unreadable(&error))?;
        let is_manifest =
            entry.path().extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json");
        if !(is_manifest || entry.depth() == 0) || !entry.path().is_file() {
            continue;
        }
        let below = entry.path().strip_prefix(&root).unwrap_or(entry.path());
        let file = Path::new(directory).join(below).to_string_lossy().trim_end_matches('/').to_owned();
        let bytes = resolve(entry.path()).and_then(sdk::read_file);
        let bytes = bytes
            .map_err(|error| Finding::error(format!("cannot read this file: {error}")).in_file(&file))?;
        // A chart's templates, which are not YAML, often lie beside its CRDs.
        if str::from_utf8(&bytes).is_ok_and(|text| !words.may_be_in(text)) {
            continue;
        }
        let stream =
            Stream::parse(bytes).map_err(|mut errors| Finding::from(errors.remove(0)).in_file(&file))?;
        let (_, resources) = Manifests::take_apart(stream, Some(&file.as_str().into()), report);
        crds.extend(resources.into_iter().filter(|resource| resource.identity().is_crd()));
    }
    if crds.is_empty() {
        report.add(Finding::warning(format!("{directory} holds no {CRD}")).at("schemas"));
    }
    Ok(crds)
}
