//! A fleet with a shipped branch, in the form in which commands answer questions about any fleet.

use fleet::schedule::Proposal;
use fleet::{FleetState, Options, SiteState};
use sdk::{Report, Result};

use crate::stored::Stored;
use crate::work::{Keep, States, Wanted, Work};

/// Which objects the sites of a view have.
#[derive(Clone, Copy, PartialEq)]
pub enum Objects {
    /// Those on the branch. A deployment that the next ship would change is ready.
    Shipped,
    /// Those that the next ship would leave.
    Next,
}

/// Works the `wanted` sites out in memory, and puts them into `state`, which is the fleet as the source has
/// it. Gives what awaits approval. It has failed if the report has errors afterwards.
pub fn work_out(
    state: &mut FleetState,
    stored: &Stored,
    objects: Objects,
    wanted: Wanted,
    options: &Options,
    report: &mut Report,
) -> Result<Vec<Proposal>> {
    let work = Work { stored, keep: Keep::States, wanted, programs: None, skips: false };
    let (plan, results) = work.run(state, options, report)?;
    let (mut sites, mut all) = (Vec::new(), Vec::new());
    for States { before, after, proposals } in results.into_iter().filter_map(|result| Some(*result.states?))
    {
        all.extend(proposals);
        sites.push(match objects {
            Objects::Shipped => as_shipped(before, after),
            Objects::Next => SiteState { ready: Default::default(), ..after },
        });
    }
    state.sites =
        sites.into_iter().filter(|site| !site.is_empty()).map(|site| (site.id.clone(), site)).collect();
    // A parent on another site may place deployments on a wanted one.
    for parent in plan.parents() {
        if state.deployment(&parent.id).is_none() {
            state.put(parent.clone());
        }
    }
    Ok(all)
}

/// Today's deployments and their states, with the objects that have shipped.
fn as_shipped(before: SiteState, mut site: SiteState) -> SiteState {
    for (id, mut package) in before.deployments {
        if site.ready.contains(&id) && !site.deployments.contains_key(&id) {
            package.state.is_removed = true;
            site.deployments.insert(id, package);
        }
    }
    let mut shipped = before.record.unwrap_or_default().deployments;
    for (name, record) in site.record.iter_mut().flat_map(|record| &mut record.deployments) {
        record.output = shipped.remove(name).unwrap_or_default().output;
    }
    if !shipped.is_empty() {
        site.record.get_or_insert_default().deployments.extend(shipped);
    }
    SiteState { objects: before.objects, revisions: before.revisions, ..site }
}

/// Puts the `wanted` sites into `state` as they were shipped. Nothing is generated, so this works on a
/// fleet that does not render.
pub fn as_stored(state: &mut FleetState, stored: &Stored, wanted: Wanted) -> Result<()> {
    let fleet = &state.fleet;
    let sites = yaml::parallel::map(Vec::from_iter(stored.site_ids().filter(|id| wanted(id))), |id| {
        stored.site(id, fleet)
    });
    for site in sites {
        let mut site = site?;
        site.deployments
            .extend(state.sites.remove(&site.id).into_iter().flat_map(|written| written.deployments));
        state.sites.insert(site.id.clone(), site);
    }
    Ok(())
}
