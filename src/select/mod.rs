//! Choosing: kinds by pattern, fields by path, and packages or pods by their metadata.

mod built_in;
mod fields;
mod json_path;
mod kind;
mod labels;
mod path;
mod resource_selector;

pub use fields::{Field, Fields, contains_word, holds_labels, is_selector};
pub use labels::{Requirement, Selector};
pub use resource_selector::{Purpose, ResourceSelector};
