//! Adding, updating and removing sites.

mod add;
mod remove;
mod update;

pub use add::SiteAdder;
pub use remove::{Removal, remove_sites};
pub use update::{SiteUpdate, update_site};
