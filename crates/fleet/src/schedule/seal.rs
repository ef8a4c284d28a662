//! Digests of a deployment's output, by which an approved one is known again.

use foldhash::HashMap;
use nephio::annotations::DEPLOYMENT;
use nephio::{Kinds, PluginType, Settings};
use sdk::{GROUP, Report, Resource, Result};
use yaml::Digest;

use super::ledger::Output;
use super::objects::{Object, is_left_off, is_object};
use super::{Member, Site, State};
use crate::package::is_state;
use crate::{Package, approval};

/// An object that is given twice is written once.
fn of_set(digests: impl IntoIterator<Item = Digest>) -> Digest {
    Digest::of_all(foldhash::HashSet::from_iter(digests))
}

/// Of objects in `clusters/`.
pub fn seal_of<'r>(outputs: impl IntoIterator<Item = &'r Resource>) -> Digest {
    of_set(outputs.into_iter().map(|output| output.digest_without(|key| key == DEPLOYMENT)))
}

/// Of the resources that decide a deployment's objects. Unless a chart or a schedule plugin is
/// involved, those are the objects, and this is their seal.
pub fn source_of(package: &Package, settings: &Settings) -> Result<Digest> {
    let (has_chart, has_plugins) = (has_chart(package), has_schedule_plugins(settings));
    let mut digests = Vec::new();
    for resource in package.resources.iter().filter(|resource| !is_state(resource)) {
        let identity = resource.identity();
        let may_shape_chart = identity.is_helm_chart() || identity.group() == GROUP || !identity.is_intent();
        if has_plugins || is_object(resource)? || (has_chart && may_shape_chart) {
            digests.push(resource.digest_without(is_left_off));
        }
    }
    Ok(of_set(digests))
}

fn has_chart(package: &Package) -> bool {
    package.resources.iter().any(|resource| resource.identity().is_helm_chart())
}

fn has_schedule_plugins(settings: &Settings) -> bool {
    settings.plugins_of(PluginType::Schedule).next().is_some()
}

/// Version 1 made a chart's objects by other rules. Those objects stay until the new rules' result
/// changes, so that installing a newer kweave changes no cluster.
pub fn defer_new_rules(site: &mut Site, objects: &mut Vec<Object>, report: &mut Report) {
    for member in site.members.iter_mut().filter(|member| member.standing.is_scheduled()) {
        if !member.is_upgraded && member.output.deferred.is_none() {
            continue;
        }
        let id = member.package.id.as_str();
        let old: Vec<_> = site.previous.iter().filter(|old| old.owners().any(|owner| owner == id)).collect();
        let new = of_set(objects.iter().filter(|object| *object.owner == *id).map(|object| object.digest));
        let differs = !old.is_empty() && new != of_set(old.iter().map(|old| old.digest));
        let is_deferred = differs && (member.is_upgraded || member.output.deferred == Some(new));
        member.output.deferred = is_deferred.then_some(new);
        if !is_deferred {
            continue;
        }
        objects.retain(|object| *object.owner != *id);
        objects.extend(old.iter().map(|old| old.kept_for(id)));
        if let Some(state) = member.package.state().filter(|_| member.is_upgraded) {
            report.add(state.warning(
                "this kweave would write other objects for its chart; the present ones stay until the deployment \
                 changes, or until you delete its directory in clusters/",
            ));
        }
    }
}

/// Brings each member's record up to date with the site's final `objects`.
pub fn record(
    members: &mut [Member],
    objects: &[Object],
    settings: &Settings,
    report: &mut Report,
) -> Result<()> {
    let mut digests: HashMap<&str, Vec<Digest>> = HashMap::default();
    for object in objects {
        digests.entry(&object.owner).or_default().push(object.digest);
    }
    for Member { package, standing, output, .. } in members {
        if standing.state == State::Failed {
            continue;
        }
        let own = digests.remove(&*package.id).unwrap_or_default();
        let is_empty = own.is_empty();
        let seal = approval::needs_hand(package, settings)?.then(|| of_set(own));
        if standing.is_scheduled() {
            let has_source = seal.is_some() && (has_chart(package) || has_schedule_plugins(settings));
            output.source = has_source.then(|| source_of(package, settings)).transpose()?;
            output.template = package.spec_field("templateId").map(Into::into);
            output.seal = seal;
        } else if is_empty && output.seal != Some(of_set([])) {
            *output = Output { uses: std::mem::take(&mut output.uses), ..Output::default() };
        } else if output.seal.is_none() {
            output.seal = seal;
        } else if let Some(state) = package.state().filter(|_| seal.is_some() && seal != output.seal) {
            report.add(state.warning(
                "its objects in clusters/ are not the ones that were approved, so a merge or a person has changed \
                 them; run `kweave render` in a Git checkout with its history to put those back, or approve it",
            ));
        }
    }
    Ok(())
}
