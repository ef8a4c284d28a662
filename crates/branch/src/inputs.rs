//! The digest of all that one site is worked out from. A site whose digest is as recorded is passed over.

use fleet::{Fleet, Package, Plan, SiteState};
use sdk::Resource;
use yaml::{Digest, Digester};

/// `shared` is the digest of what counts for all sites, and `written` has the site's hand-written deployments.
pub fn of_site(id: &str, shared: Digest, written: Option<&SiteState>, plan: &Plan, fleet: &Fleet) -> Digest {
    let mut digester = Digester::default();
    digester.digest(shared).digest(plan.holders_digest()).text(id);
    if let Some(site) = fleet.sites.get(id) {
        digester.text("site").digest(site.digest());
    }
    for child in plan.children_of(id) {
        digester.text("child").text(&child.id).digest(child.inputs_digest());
        child.after.iter().for_each(|need| _ = digester.text("after").text(&need.name));
    }
    // A parent is worked out by every run, so what came out counts.
    for (parent, package) in plan.parents_of(id) {
        digester.text("parent").text(parent);
        package.iter().for_each(|package| add_package(package, &mut digester));
    }
    for package in written.into_iter().flat_map(|site| site.deployments.values()) {
        add_package(package, digester.text("written"));
    }
    add_resources(
        fleet.overrides.of(id).chain(fleet.freezes.get(id).map(|freeze| &freeze.resource)),
        &mut digester,
    );
    if let Some(approvals) = &fleet.approval_files {
        for grant in approvals.of_site(id) {
            digester.text(&grant.deployment).digest(grant.terms.objects).digest(grant.terms.replaces);
        }
        approvals.forgetting(id).iter().for_each(|named| _ = digester.text(named));
    }
    digester.finish()
}

fn add_package(package: &Package, digester: &mut Digester) {
    let state = &package.state;
    digester.text(&format!("{:?}", (state.is_prepared, state.is_removed, &state.failure, &state.refusal)));
    add_resources(&package.resources, digester);
}

fn add_resources<'r>(resources: impl IntoIterator<Item = &'r Resource>, digester: &mut Digester) {
    for resource in resources {
        // The path is from wherever the command runs, so at worst the site is worked out once more.
        digester.text(resource.file()).digest(resource.digest());
    }
}
