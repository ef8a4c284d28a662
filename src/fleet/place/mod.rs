//! Placement: which sites a topology means, which children it wants, and keeping them so.

mod child;
mod level;
mod plan;
mod provision;
mod prune;
mod sites;

pub use level::{Claims, Member, next_level};
pub use provision::provision;
pub use prune::prune;
pub use sites::{record_choices, selected_sites};
