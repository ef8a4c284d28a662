//! Packages: which directory a resource belongs to, what metadata it has, and a fleet's settings.

mod layout;
pub mod metadata;
mod preparer;
mod settings;

pub use layout::{Area, Layout};
pub use preparer::{Preparer, is_prepared};
pub use settings::{Infra, Input, Plugin, PluginType, Settings};
