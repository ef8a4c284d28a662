//! Adding, updating and removing sites.

mod add;
mod directories;
mod remove;
mod update;

pub use add::SiteAdder;
pub use directories::SiteDirectories;
pub use remove::{Removal, remove_sites};
pub use update::{SiteUpdate, update_site};
