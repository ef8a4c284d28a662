//! Placement: which sites a topology means, and which deployments it wants there.

mod order;
mod placements;
mod provision;
mod recipe;
mod sites;
mod versions;

pub use self::order::{Need, refuse_cycle};
pub use placements::{Placed, children_of};
pub use provision::{
    DATA_DIGEST, MARK_KIND, Provisioning, is_edited, provision, provisioner_of, provisionings,
    refusal_to_lose_edit,
};
pub use recipe::{Child, Recipe};
pub use sites::{SitesByName, record_choices, selected_sites, sites_by_name};
pub use versions::Versions;
