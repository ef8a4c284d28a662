//! Placement: which sites a topology means, which children it wants, and keeping them so.

mod child;
mod plan;
mod provision;
mod prune;
mod sites;

pub use child::follow;
pub use plan::{Child, plan};
pub use provision::provision;
pub use prune::prune;
pub use sites::{record_choices, selected_sites};
