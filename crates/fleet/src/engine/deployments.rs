//! Brings one site's deployments in step with the plan: generates, prepares and removes them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use foldhash::HashMap;
use nephio::Area;
use sdk::{Report, Result, path};

use super::{Engine, Tally};
use crate::follow::Followed;
use crate::id::suggestion;
use crate::package::Package;
use crate::place::{self, Child};
use crate::plan::{adopt, follow_or_fail, prepare_or_fail};
use crate::prune::{Fate, Presence};
use crate::site::SiteState;
use crate::topology::states_topology;

impl Engine<'_> {
    pub(super) fn bring_in_step(
        &self,
        site: &mut SiteState,
        tally: &mut Tally,
        report: &mut Report,
    ) -> Result<()> {
        let children = self.plan.children_of(&site.id);
        check_claims(children)?;
        let mut stored = std::mem::take(&mut site.deployments);
        let mut new = BTreeMap::new();
        for (id, package) in self.plan.parents_of(&site.id) {
            stored.remove(id);
            new.extend(package.clone().map(|package| (id.clone(), package)));
        }
        if self.find_parents(stored.values(), tally) {
            return Ok(());
        }

        let leaves = children.iter().filter(|child| !self.plan.is_parent(&child.id));
        let mut work: Vec<_> = leaves.map(|child| (Some(child), stored.remove(&child.id))).collect();
        let is_unwanted = |_: &String, package: &mut Package| {
            package.state.is_placed() && !self.plan.is_waited_for(package)
        };
        let orphans: Vec<_> = stored.extract_if(.., is_unwanted).map(|(_, package)| package).collect();
        work.extend(stored.into_values().map(|package| (None, Some(package))));
        let shared = &*site;
        let worked =
            report.map(work, |(child, existing), report| self.deployment(child, existing, shared, report));
        let worked: Vec<_> = worked.into_iter().flatten().flatten().collect();
        // Preparation may have written Placements into a deployment that had none.
        self.find_parents(worked.iter(), tally);
        new.extend(worked.into_iter().map(|package| (package.id.clone(), package)));

        site.deployments = new;
        self.prune(orphans, site, tally, report)?;
        self.note_order(children, site)?;
        children.iter().try_for_each(|child| self.check_room(child))
    }

    /// Tells each placed deployment what it comes after, since scheduling may run without a plan.
    fn note_order(&self, children: &[Child], site: &mut SiteState) -> Result<()> {
        place::refuse_cycle(children)?;
        for child in children {
            for need in &child.after {
                // A deployment that nothing places any more stays for as long as it is needed.
                let id = path::join(&site.id, &need.name);
                if self.plan.names.contains(&need.name)
                    || site.deployments.contains_key(&id)
                    || site.record_of(&id).is_some()
                {
                    continue;
                }
                let nearest = suggestion(&need.name, self.plan.names.iter().map(String::as_str));
                return Err(child.recipe.placement.error(format!(
                    "`after` names {:?}, and no Placement makes a deployment named {}{nearest}; write TEMPLATE for \
                     an entry of this package, and PLACEMENT/TEMPLATE for any other",
                    need.text, need.name
                )));
            }
            if let Some(package) =
                site.deployments.get_mut(&child.id).filter(|package| package.state.is_placed())
            {
                let names: BTreeSet<_> = child.after.iter().map(|need| need.name.clone()).collect();
                package.state.after = names.into_iter().collect();
            }
        }
        Ok(())
    }

    /// Says whether any of these deployments holds Placements that the plan has not seen.
    fn find_parents<'p>(&self, packages: impl Iterator<Item = &'p Package>, tally: &mut Tally) -> bool {
        let parents = packages.filter(|package| states_topology(package));
        tally.unplanned_parents.extend(parents.map(|package| package.id.clone()));
        !tally.unplanned_parents.is_empty()
    }

    fn deployment(
        &self,
        child: Option<&Child>,
        mut existing: Option<Package>,
        site: &SiteState,
        report: &mut Report,
    ) -> Result<Option<Package>> {
        if let Some(package) = existing.as_mut().filter(|package| !package.state.is_placed()) {
            adopt(package, Area::Deployments)?;
        }
        let Followed { mut package, is_settled } = match (child, existing) {
            (Some(child), existing) => {
                follow_or_fail(child, existing, self.setting(site, &child.id), report)?
            }
            (None, Some(package)) => Followed { package, is_settled: false },
            (None, None) => return Ok(None),
        };
        if !is_settled && !report.has_errors() {
            let setting = self.setting(site, &package.id);
            prepare_or_fail(&mut package, setting, report)?;
        }
        Ok(Some(package))
    }

    fn prune(
        &self,
        orphans: Vec<Package>,
        site: &mut SiteState,
        tally: &mut Tally,
        report: &mut Report,
    ) -> Result<()> {
        if orphans.is_empty() {
            return Ok(());
        }
        let outputs = site.outputs(self.fleet)?;
        for mut package in orphans {
            if !self.plan.is_kept_by_parent(&package) {
                let has_output = outputs.of(&package.id).next().is_some();
                let fate = Fate::of(
                    &package,
                    Presence { has_output, revision: site.revision_of(&package.id) },
                    self.fleet,
                    self.options,
                )?;
                if fate.is_new(self.fleet) {
                    tally.pruned.push(package.id.clone());
                }
                if !fate.stays() {
                    continue;
                }
                fate.mark(&mut package, report);
            }
            site.deployments.insert(package.id.clone(), package);
        }
        Ok(())
    }

    /// A package's directory can hold no other package.
    fn check_room(&self, child: &Child) -> Result<()> {
        let outer = path::ancestors(&child.id).find(|outer| self.stored.contains(outer));
        let next = self
            .stored
            .range::<str, _>((Bound::Excluded(&*format!("{}/", child.id)), Bound::Unbounded))
            .next()
            .copied();
        match outer.or(next.filter(|inner| path::below(&child.id, inner).is_some())) {
            Some(other) => Err(child.recipe.placement.error(format!(
                "its directory deployments/{} clashes with deployments/{other}, since one deployment cannot hold another; \
                 move those files to deployments/<site id>/<name>/",
                child.id
            ))),
            None => Ok(()),
        }
    }
}

fn check_claims(children: &[Child]) -> Result<()> {
    let mut owners = HashMap::default();
    for child in children {
        if let Some(other) = owners.insert(&child.id, &child.recipe.owner) {
            return Err(child.recipe.placement.error(format!(
                "it and the Placement {other} both claim deployments/{}; rename one of them, or its Template",
                child.id
            )));
        }
    }
    Ok(())
}
