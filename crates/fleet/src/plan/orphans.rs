//! The parents that nothing places any more. Their children stay as long as they do.

use std::collections::BTreeMap;

use foldhash::HashSet;
use sdk::{Report, Result};

use super::Plan;
use super::parents::Parents;
use crate::model::Fleet;
use crate::options::Options;
use crate::prune::Fate;

/// Moves the parents into the plan, each as it is to be.
pub fn settle(
    plan: &mut Plan,
    parents: Parents,
    fleet: &Fleet,
    options: &Options,
    report: &mut Report,
) -> Result<()> {
    let Parents { mut packages, stored, .. } = parents;
    let children = plan.children.values().flatten().map(|child| child.id.as_str());
    let claimed: HashSet<_> = children.filter(|id| packages.contains_key(*id)).collect();
    let (mut fates, mut staying) = (BTreeMap::new(), HashSet::default());
    for (id, package) in &packages {
        let mut stays =
            package.state.failure.is_some() || package.state.has_conflict || package.state.is_shell();
        if package.state.is_placed() && !claimed.contains(id.as_str()) && !plan.is_waited_for(package) {
            let fate = Fate::of(package, stored[id].presence, fleet, options)?;
            fates.insert(id.clone(), fate);
            stays = fate.stays();
        }
        if stays {
            staying.insert(id.clone());
        }
    }
    while !staying.is_empty() {
        let has_parent_that_stays = |id: &String, _: &mut Fate| {
            packages[id].state.parent_deployment().is_some_and(|parent| staying.contains(parent))
        };
        let next = fates.extract_if(.., has_parent_that_stays).map(|(id, _)| id).collect();
        plan.keeping.extend(std::mem::replace(&mut staying, next));
    }
    for (id, fate) in fates {
        if fate.is_new(fleet) {
            plan.pruned.push(id.clone());
        }
        match packages.get_mut(&id) {
            Some(package) if fate.stays() => fate.mark(package, report),
            _ => {
                packages.remove(&id);
                plan.parents.insert(id, None);
            }
        }
    }
    plan.parents.extend(packages.into_iter().map(|(id, package)| (id, Some(package))));
    Ok(())
}
