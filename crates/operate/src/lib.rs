//! What an operator asks of a fleet, answered as plain data. Nothing here prints or touches a file.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod census;
mod deploy;
mod explain;
mod keys;
pub mod review;
mod rollout;
mod sites;
mod status;
mod survey;

pub use census::Census;
pub use deploy::{Placing, Target, plan_topology};
pub use explain::{Choice, Evaluated, Explainer, Explanation, Placed, Reach, Term};
pub use keys::{Keys, UnknownKey, selected_keys};
pub use rollout::{Rollout, RolloutStep, TemplatePlace, roll_out, rollouts};
pub use sites::{Removal, SiteAdder, SiteDirectories, SiteUpdate, remove_sites, update_site};
pub use status::{DeploymentStatus, is_selected, statuses, tallies};
pub use survey::Survey;

pub use fleet::remedy::NextStep;
pub use fleet::reset::reset;
