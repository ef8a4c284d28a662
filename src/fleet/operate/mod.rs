//! What an operator asks of a fleet, answered as plain data. Nothing here prints or touches a file.

mod census;
mod deploy;
mod keys;
mod reset;
mod review;
mod sites;
mod status;

pub use census::Census;
pub use deploy::{Placing, Target, plan_topology};
pub use keys::Keys;
pub use reset::reset;
pub use review::{Effect, ObjectChange, Reviewer, Verdict};
pub use sites::{SiteAdder, SiteDirectories};
pub use status::{DeploymentStatus, is_selected, statuses};
