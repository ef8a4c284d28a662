//! Placement: which sites a topology means, which children it wants, and keeping them so.

mod child;
mod level;
mod plan;
mod provision;
mod prune;
mod recipe;
mod sites;
mod versions;

pub use level::{Claims, Member, next_level};
pub use plan::{Plans, plan};
pub use provision::{provision, provisioner_of};
pub use prune::prune;
pub use recipe::Child;
pub use sites::{SitesByName, record_choices, selected_sites, sites_by_name};
pub use versions::Versions;
