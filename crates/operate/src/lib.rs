//! What an operator asks of a fleet, answered as plain data. Nothing here prints or touches a file.
//!
//! This crate is internal to kweave, and its API may change in any release.

pub mod approval;
mod deploy;
mod explain;
pub mod freezing;
mod hand_edits;
mod keys;
pub mod overriding;
pub mod review;
mod rollout;
mod sites;
mod status;
mod survey;

pub use deploy::{Placing, Target, plan_topology};
pub use explain::{Choice, Evaluated, Explainer, Explanation, Placed, Reach, Term};
pub use fleet::remedy::NextStep;
pub use hand_edits::with_hand_edits;
pub use keys::{Keys, UnknownKey, selected_keys};
pub use rollout::{Rollout, RolloutStep, TemplatePlace, Trial, roll_out, rollouts};
pub use sites::{Removal, SiteAdder, SiteUpdate, remove_sites, update_site};
pub use status::{DeploymentStatus, is_selected, metadata_of, statuses, tallies};
pub use survey::Survey;
