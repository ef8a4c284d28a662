//! Checks what each environment builds, and the files that none of them takes.

use std::path::Path;

use anyhow::{Result, anyhow};
use builds::{Builder, Fault, Output};
use directory::Access;
use foldhash::HashSet;
use indicatif::ProgressBar;
use kweave_images::discovery::{Cause, Content, Environment, Inventory, Kind};
use kweave_validate::{Policies, Verdict};
use repository::{Objects, Repository, Search, is_object};
use sdk::{Finding, Report, Resource, Severity, path};

use super::results::Results;
use super::{Standards, files};
use crate::cli::terminal;

#[derive(Default)]
struct Checked {
    verdicts: Vec<(Resource, Verdict)>,
    faults: Vec<(&'static str, Finding)>,
    skipped: usize,
}

/// Gives the number of environments that were built.
pub fn check(
    search: &Search,
    may_fetch: bool,
    objects: &Objects,
    standards: &Standards,
    progress: &ProgressBar,
    results: &mut Results,
) -> Result<usize> {
    // Reading the objects has reported the files that cannot be read.
    let repository = Repository::read(search, Access::Read, false, progress, &mut Report::default())?;
    let builder =
        Builder::new(&repository, &search.searcher, may_fetch, progress).map_err(|why| anyhow!(why))?;
    let outcomes = builder.build_all(|_, output| check_output(output, objects, standards));
    let (inventory, mut built, mut failures) = (&repository.inventory, Vec::new(), Report::default());
    for (environment, outcome) in outcomes {
        let place = |finding| at_declaration(finding, environment, &repository);
        let checked = match outcome {
            Ok(checked) => checked,
            Err(fault) => {
                let note = fault.note(environment);
                match fault {
                    Fault::Failed(_) => failures.add(repository.finding(&note, Severity::Error)),
                    Fault::Unbuildable(cause, _) => {
                        // A chart may need values that only its users give, and Flux may build another repository.
                        let is_broken = cause == Cause::NotBuilt
                            && environment.must_build()
                            && !may_patch_chart(environment, inventory);
                        let severity = if is_broken { Severity::Error } else { Severity::Warning };
                        results.add_all("build", [repository.finding(&note, severity)]);
                    }
                }
                continue;
            }
        };
        built.push(environment);
        results.skipped += checked.skipped;
        for (rule, mut fault) in checked.faults {
            if rule == "duplicate" && is_fallback_of_bundle(environment, inventory) {
                fault = fault.during("on a cluster that none of the targetCustomizations selects");
                fault.set_severity(Severity::Warning);
            }
            results.add_all(rule, [place(fault)]);
        }
        checked.verdicts.into_iter().for_each(|(resource, verdict)| results.add(&resource, verdict, &place));
    }
    terminal::flush(&mut failures, progress)?;

    let top = repository.top().unwrap_or("".as_ref());
    let taken = inventory.contents(built.iter().copied()).sources.into_iter();
    let taken: HashSet<_> = taken.map(|source| top.join(&inventory.sources()[source].file)).collect();
    let others: Vec<_> = objects.files.iter().filter(|file| !taken.contains(&file.real)).collect();
    files::check(objects, &others, standards, results);
    Ok(built.len())
}

/// Rancher Fleet runs a kustomization inside a chart's bundle on that chart's output, so it cannot build alone.
fn may_patch_chart(environment: &Environment, inventory: &Inventory) -> bool {
    let file_of = |environment: &Environment| inventory.sources()[environment.source].file.as_str();
    environment.kind == Kind::Kustomization
        && inventory.environments().iter().any(|bundle| {
            bundle.kind == Kind::FleetTarget
                && bundle.is_of_chart()
                && Path::new(file_of(environment)).starts_with(path::directory(file_of(bundle)))
        })
}

/// Whether it is all the files of a Rancher Fleet bundle, among which its customizations choose an overlay each.
fn is_fallback_of_bundle(environment: &Environment, inventory: &Inventory) -> bool {
    let mut others = inventory.environments().iter().filter(|other| other.source == environment.source);
    environment.kind == Kind::FleetTarget
        && environment.at == environment.object
        && matches!(environment.content, Content::Directory(_))
        && others.any(|other| other.content != environment.content)
}

/// A build's output has no lines that the user could look at.
fn at_declaration(finding: Finding, environment: &Environment, repository: &Repository) -> Finding {
    let file = repository.shown(&repository.inventory.sources()[environment.source].file);
    finding.without_line().on_line(environment.line).in_file(&file)
}

fn check_output(output: Output, objects: &Objects, standards: &Standards) -> Checked {
    let (mut checked, mut resources) = (Checked::default(), Vec::new());
    checked.faults.extend(output.gaps.into_iter().map(|(_, why)| ("build", Finding::warning(why))));
    for document in output.objects.into_iter().chain(output.deployers) {
        checked.faults.extend(kweave_validate::headless(document.root()).map(|fault| ("file", fault)));
        resources.extend(Resource::new(document));
    }
    resources.retain(is_object);
    // A chart brings the CRDs of its own objects.
    let schemas = standards.schemas.with(&resources);
    let written = objects.files.iter().flat_map(|file| &file.resources);
    let policies = Policies::new(&standards.policies, written.chain(&resources));
    checked.skipped = resources.extract_if(.., |resource| standards.skipped.has(resource.identity())).count();
    let repeats = kweave_validate::repeats(&Vec::from_iter(&resources), &schemas);
    checked.faults.extend(repeats.into_iter().map(|fault| ("duplicate", fault)));
    for resource in resources {
        let mut verdict = schemas.check(&resource);
        if verdict.faults.is_empty() {
            policies.admit(&resource, None, &schemas, &mut verdict);
        }
        checked.verdicts.push((resource, verdict));
    }
    checked
}
