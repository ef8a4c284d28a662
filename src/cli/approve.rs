//! `kweave approve`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use foldhash::HashMap;
use globset::Glob;
use nephio::annotations::DEPLOYMENT;
use sdk::select::Selector;
use sdk::{Report, Resource};

use super::diff;
use super::terminal::{self, BOLD, count};
use super::workspace::{Workspace, metadata_of};
use crate::directory::Access;
use crate::fleet::schedule::{self, Standing, State};
use crate::fleet::{Fleet, Package, approval};

#[derive(Args)]
pub struct Approve {
    /// Deployment IDs, or globs such as 'eu/*'
    #[arg(value_name = "ID", required_unless_present = "select")]
    patterns: Vec<String>,
    /// Only deployments whose metadata, or whose site's, match this selector
    #[arg(long, value_name = "EXPR", value_parser = Selector::parse)]
    select: Option<Selector>,
    /// Write nothing; only show what would change on the clusters
    #[arg(long)]
    diff: bool,
}

/// The text of each object, by its name on the cluster.
type Objects = BTreeMap<String, (yaml::Digest, String)>;

impl Approve {
    pub fn run(self) -> Result<()> {
        let mut workspace =
            Workspace::open(".".as_ref(), if self.diff { Access::Read } else { Access::Write })?;
        let mut fleet = workspace.take_fleet()?;
        let mut on_cluster: HashMap<&str, Vec<&Resource>> = HashMap::default();
        for output in &fleet.outputs {
            schedule::owners(output)?.for_each(|owner| on_cluster.entry(owner).or_default().push(output));
        }

        let mut approved = Vec::new();
        for package in self.chosen(&fleet)?.into_iter().map(|id| &fleet.deployments[id]) {
            let standing = Standing::of(package, &fleet)?;
            let after = match standing.state {
                State::AwaitingApproval => schedule::preview(package)?,
                State::AwaitingRemoval => Vec::new(),
                State::AwaitingPreparation
                    if self.patterns.iter().any(|pattern| as_id(pattern) == package.id) =>
                {
                    bail!("{} cannot be approved yet: {}", package.id, standing.reason)
                }
                State::AwaitingPreparation => {
                    workspace.report.add(sdk::Finding::warning(format!(
                        "{} is passed over: {}",
                        package.id, standing.reason
                    )));
                    continue;
                }
                _ => continue,
            };
            let outputs = || on_cluster.get(&*package.id).into_iter().flatten().copied();
            let is_shared =
                |output: &&Resource| schedule::owners(output).is_ok_and(|owners| owners.count() > 1);
            let (before, mut after) = (objects(outputs())?, objects(&after)?);
            // What another deployment needs too stays on the cluster.
            for (name, object) in objects(outputs().filter(is_shared))? {
                after.entry(name).or_insert(object);
            }
            approved.push((package.id.clone(), standing.state, before, after));
        }
        workspace.check(Ok(()))?;
        if !self.diff {
            for (id, ..) in &approved {
                fleet
                    .deployments
                    .get_mut(id)
                    .map_or(Ok(()), |package| approval::grant(package, package.data_digest()))?;
            }
            fleet.give_back(&mut workspace.resources);
            workspace.save()?;
        }
        workspace.end_progress();

        terminal::print(|out| {
            for (id, state, before, after) in &approved {
                writeln!(
                    out,
                    "{BOLD}{id}{BOLD:#}{}",
                    if *state == State::AwaitingRemoval { " is to be removed" } else { "" }
                )?;
                let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
                for (name, old, new) in
                    names.into_iter().map(|name| (name, before.get(name), after.get(name)))
                {
                    if old.map(|old| old.0) != new.map(|new| new.0) {
                        diff::write(out, name, old.map(|old| &*old.1), new.map(|new| &*new.1))?;
                    }
                }
                writeln!(out)?;
            }
            match (count(approved.len(), "deployment"), self.diff) {
                _ if approved.is_empty() => writeln!(out, "None of these deployments awaits approval."),
                (deployments, true) => writeln!(out, "{deployments} would be approved."),
                (deployments, false) => writeln!(
                    out,
                    "Approved {deployments}. Run `kweave render` to bring clusters/ up to date."
                ),
            }
        })
    }

    fn chosen<'f>(&self, fleet: &'f Fleet) -> Result<BTreeSet<&'f String>> {
        let mut ids: BTreeSet<_> = fleet.deployments.keys().filter(|_| self.patterns.is_empty()).collect();
        for pattern in &self.patterns {
            let id = as_id(pattern);
            let matches: Vec<_> = match fleet.deployments.get_key_value(&id) {
                Some((id, _)) => vec![id],
                None => {
                    let glob = Glob::new(&id)
                        .map_err(|error| {
                            anyhow!("{pattern:?} is neither an ID nor a glob: {}", error.kind())
                        })?
                        .compile_matcher();
                    fleet.deployments.keys().filter(|id| glob.is_match(id)).collect()
                }
            };
            if matches.is_empty() {
                bail!("no deployment matches {pattern:?}; `kweave status` lists them");
            }
            ids.extend(matches);
        }
        if let Some(selector) = &self.select {
            ids.retain(|&id| is_selected(&fleet.deployments[id], selector, fleet));
            ids.first().ok_or_else(|| {
                anyhow!("no deployment matches {selector}; `kweave query deployments` shows their metadata")
            })?;
        }
        Ok(ids)
    }
}

/// An ID may be typed as its directory, or with `:`.
fn as_id(pattern: &str) -> String {
    let path = pattern.trim_start_matches("./");
    nephio::path_of_id(path.strip_prefix("deployments/").unwrap_or(path).trim_end_matches('/'))
}

fn is_selected(package: &Package, selector: &Selector, fleet: &Fleet) -> bool {
    let (own, site) = (
        metadata_of(package, fleet, &mut Report::default()),
        package.site_id().and_then(|id| fleet.sites.get(id)),
    );
    selector.matches(|key| own.get(key).or_else(|| site?.metadata.get(key)).map(String::as_str))
}

fn objects<'r>(resources: impl IntoIterator<Item = &'r Resource>) -> sdk::Result<Objects> {
    let entry = |resource: &Resource| {
        let object = resource.annotated(&[(DEPLOYMENT, None)])?.copy()?;
        Ok((object.identity().to_string(), (object.digest(), object.document().text().to_owned())))
    };
    resources.into_iter().map(entry).collect()
}
