//! Keeps one deployment in step with what its Placement wants.
//!
//! The recorded digests are only a shortcut. Where they say that something has changed, the
//! deployment is generated on trial, and what comes out decides.

use nephio::Area;
use nephio::annotations::{DETACH, PREPARED, STATE_ANNOTATIONS};
use sdk::{Report, Result};
use yaml::{Digest, Digester};

use crate::package::{Package, is_state};
use crate::place::Child;
use crate::prepare::{Setting, prepare};
use crate::state::{HandEdit, State};
use crate::{approval, difference};

pub struct Followed {
    pub package: Package,
    /// Whether it has just been through preparation.
    pub is_settled: bool,
}

/// Whether `package` is what the child's present inputs generate, hand edits aside.
pub fn is_current(package: &Package, child: &Child) -> bool {
    let (state, inputs) = (&package.state, child.inputs_digest());
    state.inputs == Some(inputs) || state.trial == Some(same_result(state, inputs))
}

/// The record of a trial which found that `inputs` generate what the recorded ones did.
fn same_result(state: &State, inputs: Digest) -> Digest {
    Digest::of_all(state.inputs.into_iter().chain([inputs]))
}

/// The record of a trial which found that `inputs` do not generate the package's data.
fn other_result(package: &Package, inputs: Digest) -> Digest {
    Digester::default().digest(inputs).digest(package.data_digest()).finish()
}

/// The deployment as it should be. An `existing` one is placed.
pub fn follow(
    child: &Child,
    existing: Option<Package>,
    setting: Setting,
    report: &mut Report,
) -> Result<Followed> {
    let Some(mut package) = existing else {
        return Ok(Followed { package: generate(child, None, setting, report)?, is_settled: false });
    };
    approval::cancel_removal(&mut package);
    if package.state.has_conflict {
        return Ok(Followed { package, is_settled: true });
    }
    if package.differs_from_generated() {
        return follow_edited(child, package, setting, report);
    }
    (package.state.hand_edit, package.state.is_diverged) = (None, false);
    if package.state.inputs == Some(child.inputs_digest()) {
        package.state.trial = None;
    }
    if is_current(&package, child) {
        return Ok(Followed { package, is_settled: false });
    }

    let unprepared = generate(child, Some(&package), setting, report)?;
    if package.state.inputs.is_none() || !setting.options.steps.prepares() {
        return Ok(Followed { package: unprepared, is_settled: false });
    }
    let (mut new, mut found) = (unprepared.clone(), report.branch());
    let outcome = prepare(&mut new, setting, &mut found);
    if outcome.is_ok() && !found.has_errors() && is_alike(&package, &new) {
        package.state.trial = Some(same_result(&package.state, child.inputs_digest()));
        return Ok(Followed { package, is_settled: false });
    }
    // A parent's preparers may need the sites that it has yet to provision.
    if child.is_parent() && (outcome.is_err() || found.has_errors()) {
        return Ok(Followed { package: unprepared, is_settled: false });
    }
    report.append(found);
    outcome.map(|()| Followed { package: new, is_settled: true })
}

fn follow_edited(
    child: &Child,
    mut package: Package,
    setting: Setting,
    report: &mut Report,
) -> Result<Followed> {
    let (inputs, data) = (child.inputs_digest(), package.data_digest());
    let state = &package.state;
    let confirmed = state.hand_edit.as_ref().filter(|edit| edit.data.is_none_or(|edited| edited == data));
    let tried = Some(other_result(&package, inputs));
    // A trial runs plugins, so it is made once for these inputs and data.
    let is_known = match confirmed {
        Some(edit) if is_current(&package, child) => edit.data.is_some() || Some(edit.trial) == tried,
        Some(edit) => state.is_diverged && (Some(edit.trial) == tried || state.trial == tried),
        None => false,
    };
    let is_confirmed = confirmed.is_some_and(|edit| edit.data.is_some());
    if !is_known && let Some(new) = trial(child, &package, setting) {
        if new.data_digest() == data {
            return Ok(Followed { package: new, is_settled: false });
        }
        if setting.options.steps.prepares() {
            let settings = &setting.fleet.settings;
            let is_same = package.state.generated == Some(new.data_digest())
                && approval::needs_person(&new, settings)? == approval::needs_person(&package, settings)?;
            if !is_confirmed {
                let fields = if is_same {
                    difference::fields(&new.resources, &package.resources)?
                } else {
                    Vec::new()
                };
                let fields = fields.iter().map(|field| difference::field_digest(field)).collect();
                package.state.hand_edit = tried.map(|trial| HandEdit { trial, data: Some(data), fields });
            }
            if !is_current(&package, child) {
                package.state.trial = if is_same { Some(same_result(&package.state, inputs)) } else { tried };
            }
        }
    }
    package.state.is_diverged = !is_current(&package, child);
    if package.state.is_diverged {
        report.add(package.warning(format!(
            "{} was edited by hand, or mixed by a merge, so it does not follow its changed inputs; `kweave reset {}` \
             generates it anew, and with --keep turns the edit into an override. Or detach it: annotate its Deployment resource {}: \"true\"",
            package.directory, package.id, DETACH.key
        )));
    }
    Ok(Followed { package, is_settled: false })
}

/// What the present inputs give, unless that fails.
fn trial(child: &Child, predecessor: &Package, setting: Setting) -> Option<Package> {
    let unseen = &mut Report::default();
    let mut package = generate(child, Some(predecessor), setting, unseen).ok()?;
    prepare(&mut package, setting, unseen).ok()?;
    (!unseen.has_errors()).then_some(package)
}

/// Whether writing `new` in the place of `old` would change nothing but the state.
fn is_alike(old: &Package, new: &Package) -> bool {
    let contents = |package: &Package| {
        let mut resources: Vec<_> = package.resources.iter().collect();
        resources.sort_by_key(|resource| resource.file());
        let digests = resources.into_iter().map(|resource| {
            // On any other resource, `prepared` says what is left to do.
            let is_record =
                |key: &str| STATE_ANNOTATIONS.contains(&key) && (key != PREPARED.key || is_state(resource));
            let digest = resource.digest_without(is_record);
            (resource.file().to_owned(), digest)
        });
        digests.collect::<Vec<_>>()
    };
    old.data_digest() == new.data_digest()
        && old.state.placement == new.state.placement
        && old.state.validated.is_some() == new.state.validated.is_some()
        && contents(old) == contents(new)
}

/// The child's template with its merges and a Deployment resource. It is not yet prepared.
pub fn generate(
    child: &Child,
    predecessor: Option<&Package>,
    setting: Setting,
    report: &mut Report,
) -> Result<Package> {
    let (recipe, fleet) = (&child.recipe, setting.fleet);
    let directory = fleet.directory_of(Area::Deployments, &child.id);
    let resources = child.resources(&directory, report)?;
    let mut package = Package::new(child.id.clone(), directory, resources);
    let site_id = package.site_id().map(str::to_owned);
    package.set_spec(&[
        ("templateId", Some(recipe.template_id.as_str())),
        ("siteId", site_id.as_deref()),
        ("parentDeploymentId", Some(&recipe.parent_id)),
    ])?;
    package.state.placement = Some(recipe.owner.clone());
    package.state.inputs = Some(child.inputs_digest());
    if let Some(predecessor) = predecessor {
        package.state.approval = approval::inherited_from(predecessor, &fleet.settings)?;
    }
    Ok(package)
}

/// A Deployment resource alone, for a deployment of which nothing else can be had.
pub fn shell(id: &str, placement: &str, template: Option<&str>, directory: String) -> Result<Package> {
    let mut package = Package::new(id.into(), directory, Vec::new());
    package.set_spec(&[("templateId", template)])?;
    package.state.placement = Some(placement.into());
    Ok(package)
}

/// Gives up a deployment's hand edits: the next run generates it anew, or removes it, unless it is
/// edited again before that.
pub fn reset(package: &mut Package) -> Result<()> {
    let id = &package.id;
    if package.state.placement.is_none() {
        return Err(format!("{id} was written by hand, so there is nothing to generate it from").into());
    }
    if package.state.is_detached {
        return Err(format!("{id} is detached; remove the annotation {} from it first", DETACH.key).into());
    }
    if package.state.is_diverged {
        approval::cancel_removal(package);
    }
    let (data, state) = (package.data_digest(), &mut package.state);
    (state.inputs, state.trial, state.generated, state.hand_edit) = (None, None, Some(data), None);
    (state.is_prepared, state.is_diverged, state.has_conflict) = (false, false, false);
    Ok(())
}
