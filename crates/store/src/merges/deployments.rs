//! Conflicts in `deployments/`: what two branches generated, or what a person edited.

use std::collections::BTreeMap;

use fleet::{Package, approval};
use foldhash::HashSet;
use sdk::{Conflict, Report, Resource, Result, path};
use yaml::Digest;

use super::records::is_in_records_alone;
use crate::annotations;

/// A deployment with conflicts.
struct Sides<'c> {
    /// With every conflict resolved for that side.
    ours: Package,
    theirs: Package,
    conflicts: Vec<&'c Conflict>,
}

/// Gives the IDs of the deployments that are in doubt.
pub fn settle(
    area: &str,
    conflicts: &[Conflict],
    resources: &mut Vec<Resource>,
    is_reset: &dyn Fn(&str) -> bool,
    report: &mut Report,
) -> Result<Vec<String>> {
    let (mut settled, mut doubtful) = (Vec::new(), Vec::new());
    for mut sides in sides_of(area, conflicts, resources).into_values() {
        annotations::read(&mut sides.ours)?;
        annotations::read(&mut sides.theirs)?;
        if sides.is_in_records_alone() || sides.are_both_generated() || is_reset(&sides.ours.id) {
            settled.push(sides.into_settled(report)?);
        } else if sides.were_both_generated_anew() {
            doubtful.push(sides.ours.id);
        } else {
            sides.refuse(report);
        }
    }
    let directories: HashSet<_> = settled.iter().map(|package| package.directory.as_str()).collect();
    resources.retain(|resource| {
        !path::ancestors(resource.file()).any(|directory| directories.contains(directory))
    });
    resources.extend(settled.iter().flat_map(|package| package.resources.iter().cloned()));
    Ok(doubtful)
}

impl Sides<'_> {
    fn is_in_records_alone(&self) -> bool {
        self.conflicts.iter().all(|conflict| is_in_records_alone(conflict))
    }

    fn can_be_read(&self) -> bool {
        self.conflicts.iter().all(|conflict| conflict.ours.is_some() && conflict.theirs.is_some())
    }

    /// Whether each side has the very data that were generated for it.
    fn are_both_generated(&self) -> bool {
        self.can_be_read() && self.ours.is_as_generated() && self.theirs.is_as_generated()
    }

    /// Git has then mixed two generated versions, and nothing shows whether either was edited too.
    fn were_both_generated_anew(&self) -> bool {
        let states = [&self.ours.state, &self.theirs.state];
        states.iter().all(|state| state.is_placed() && state.hand_edit.is_none())
            && states[0].generated != states[1].generated
    }

    /// Our side, with each side's approval of its own data. Their state is taken if only it shows a
    /// hand edit: that the data are those generated for the other side may be the very effect of that edit.
    fn into_settled(self, report: &mut Report) -> Result<Package> {
        let takes_theirs =
            self.is_in_records_alone() && self.ours.is_as_generated() && self.theirs.differs_from_generated();
        let (mut package, other) = (self.ours.clone(), if takes_theirs { &self.ours } else { &self.theirs });
        if takes_theirs {
            package.state = self.theirs.state.clone();
        } else if self.were_both_generated_anew() && !self.ours.is_as_generated() {
            // Neither side's record speaks of these data. With ours, the mix would pass for a hand edit
            // of a deployment that is up to date.
            let [ours, theirs] = [&self.ours.state, &self.theirs.state];
            let of_both = Digest::of_all([ours.generated, theirs.generated].into_iter().flatten());
            (package.state.inputs, package.state.generated) = (Some(of_both), Some(of_both));
        }
        let approval = &mut package.state.approval;
        approval::remember(approval, &approval::approved_subjects(other));
        // If the other side has used its approval of these data, it stays used.
        if other.state.approval.used == Some(self.ours.data_digest()) {
            approval.used = other.state.approval.used;
        }
        annotations::write(&mut package, report)?;
        Ok(package)
    }

    fn refuse(&self, report: &mut Report) {
        let advice = if self.ours.state.is_placed() && self.theirs.state.is_placed() {
            format!(
                "the deployment was edited by hand, so resolve it, or give up the edit with `kweave reset {}`",
                self.ours.id
            )
        } else {
            "resolve it, since this deployment is written by hand or detached".into()
        };
        for conflict in self.conflicts.iter().filter(|conflict| !is_in_records_alone(conflict)) {
            report.add(conflict.error(&advice));
        }
    }
}

/// By the deployment's directory, which is the topmost one that holds a resource or a conflict.
fn sides_of<'c>(
    area: &str,
    conflicts: &'c [Conflict],
    resources: &[Resource],
) -> BTreeMap<String, Sides<'c>> {
    let inside = || {
        resources
            .iter()
            .filter(|resource| !conflicts.is_empty() && path::below(area, resource.file()).is_some())
    };
    let files = inside().map(Resource::file).chain(conflicts.iter().map(|conflict| conflict.file.as_str()));
    let occupied: HashSet<_> = files.map(path::directory).collect();
    let directory_of = |file| {
        let holders =
            path::ancestors(file).filter(|holder| holder.len() > area.len() && occupied.contains(holder));
        holders.last().unwrap_or(path::directory(file))
    };
    let mut all = BTreeMap::new();
    for conflict in conflicts {
        let directory = directory_of(&conflict.file);
        let empty = || {
            Package::new(
                path::below(area, directory).unwrap_or_default().into(),
                directory.into(),
                Vec::new(),
            )
        };
        let sides = all.entry(directory.to_owned()).or_insert_with(|| Sides {
            ours: empty(),
            theirs: empty(),
            conflicts: Vec::new(),
        });
        sides.theirs.resources.extend(conflict.theirs.iter().flatten().cloned());
        sides.conflicts.push(conflict);
    }
    for resource in inside() {
        let Some(sides) = all.get_mut(directory_of(resource.file())) else { continue };
        sides.ours.resources.push(resource.clone());
        if sides.conflicts.iter().all(|conflict| conflict.file != resource.file()) {
            sides.theirs.resources.push(resource.clone());
        }
    }
    all
}
