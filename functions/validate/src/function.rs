//! The function: its config, and its two passes over the resources.

use std::path::Path;

use sdk::{
    API_VERSION, About, Config, Configure, Exec, Finding, Function, Host, Identity, Report, Resources,
    Result, about,
};
use serde::Deserialize;
use yaml::Words;

use crate::disk::CRD;
use crate::names::{self, Names};
use crate::policy::{BINDING, POLICY};
use crate::{Disk, Options, Policies, Release, SchemaFiles, Schemas, Skipped, Tally, Verdict};

/// Finds what the Kubernetes API server would refuse.
#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct ValidateSpec {
    /// Directories or files of further CustomResourceDefinitions, or of JSON schemas in kubeconform's layout.
    schemas: Option<OneOrSeveral>,
    /// Directories or files of ValidatingAdmissionPolicies, with their bindings and parameters.
    policies: Option<OneOrSeveral>,
    /// The release to check against, such as "1.34". Without it, what any known release takes passes.
    kubernetes_version: Option<String>,
    /// Kinds that are not checked.
    skip: Option<OneOrSeveral>,
    /// Makes a resource without a schema an error, and a rule that cannot be evaluated.
    strict: bool,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum OneOrSeveral {
    One(String),
    Several(Vec<String>),
}

pub struct Validate {
    schemas: Vec<String>,
    policies: Vec<String>,
    release: Option<Release>,
    skipped: Skipped,
    is_strict: bool,
}

/// What is kept of a resource once it has been checked.
struct Checked {
    identity: Identity,
    verdict: Verdict,
    place: String,
    if_repeated: Finding,
}

impl Configure for Validate {
    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        let mut spec: ValidateSpec = config.spec::<Self, _>()?;
        let mut pairs = config.pairs();
        let mut all = |key, written| {
            let mut values = match written {
                Some(OneOrSeveral::One(value)) => vec![value],
                Some(OneOrSeveral::Several(values)) => values,
                None => Vec::new(),
            };
            values.extend(pairs.take_all(key));
            values
        };
        let (schemas, policies) = (all("schemas", spec.schemas), all("policies", spec.policies));
        let skipped = Skipped(all("skip", spec.skip));
        pairs.text("kubernetesVersion", &mut spec.kubernetes_version);
        pairs.flag("strict", &mut spec.strict)?;
        pairs.finish()?;
        let release = spec.kubernetes_version.map(|version| version.parse::<Release>()).transpose();
        let release = release.map_err(|message| Finding::error(message).at("kubernetesVersion"))?;
        Ok(Self { schemas, policies, release, skipped, is_strict: spec.strict })
    }

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, ValidateSpec>()
    }
}

impl Function for Validate {
    const ABOUT: About = about!(API_VERSION, "Validate").manual(include_str!("../README.md"));

    fn is_strict(&self) -> bool {
        self.is_strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        let host = &resources.host();
        let (schemas, policies) = self.gather(resources, host, report)?;
        let checked = resources.read_with_others(
            report,
            |document, report| report.findings.extend(crate::headless(document.root())),
            |resource, report| {
                if self.skipped.has(resource.identity()) {
                    return Ok(None);
                }
                let mut verdict = crate::judge(resource, &schemas, &policies);
                report.findings.append(&mut verdict.faults);
                report.findings.append(&mut verdict.warnings);
                report.findings.append(&mut verdict.breaches);
                let (place, if_repeated) = (names::place_of(resource), resource.error(names::ONE_OF_A_NAME));
                Ok(Some(Checked { identity: resource.identity().clone(), verdict, place, if_repeated }))
            },
        );
        let (mut names, mut tally) = (Names::default(), Tally::default());
        for resource in &checked {
            tally.add(&resource.identity, &resource.verdict);
            if let Some(first) = names.claim(&resource.identity, &schemas, &resource.place) {
                report.add(names::repeated(first.clone(), resource.if_repeated.clone()));
            }
        }
        report.findings.extend(tally.findings());
        Ok(())
    }
}

impl Validate {
    /// The first pass: the schemas and policies, from the disk and from among the resources.
    fn gather(
        &self,
        resources: &mut Resources,
        host: &Host,
        report: &mut Report,
    ) -> Result<(Schemas, Policies)> {
        // Whoever may let the function run programs may also let it read outside the root.
        let is_confined = host.exec != Exec::LeftToConfig;
        let resolve = |path: &Path| match host.resolve(&path.to_string_lossy()) {
            Err(_) if !is_confined => Path::new(".").join(&host.directory).join(path).canonicalize(),
            resolved => resolved,
        };
        let (disk, mut files, mut crds, mut given) =
            (Disk(&resolve), SchemaFiles::default(), Vec::new(), Vec::new());
        for path in &self.schemas {
            crds.extend(disk.schemas(path, &mut files, report).map_err(|error| error.or_in("schemas"))?);
        }
        for path in &self.policies {
            given.extend(disk.resources(path, report).map_err(|error| error.or_in("policies"))?);
        }
        let mut search = |kinds: &[&str]| {
            resources.search(&Words::new(kinds.iter().copied()), report, |resource, _| {
                Ok(kinds.contains(&resource.identity().kind.as_str()).then(|| resource.clone()))
            })
        };
        let mut found = search(&[CRD, POLICY, BINDING]);
        let read_by_policies = Policies::kinds_read_by(given.iter().chain(&found));
        if !read_by_policies.is_empty() {
            found.extend(search(&Vec::from_iter(read_by_policies.iter().map(String::as_str))));
        }
        let options = Options { release: self.release, allows_hooks: true, ..Options::default() };
        let schemas = Schemas::new(files, options).with(crds.iter().chain(&given)).with(&found);
        if !self.policies.is_empty() {
            report.findings.extend(Policies::faults_in(
                &self.policies.join(", "),
                &given,
                &Vec::from_iter(&found),
                &schemas,
            ));
        }
        Ok((schemas, Policies::new(&given, &found)))
    }
}
