//! Choosing: kinds by pattern, fields by path, and packages or pods by their metadata.

mod by_kind;
mod fields;
mod json_path;
mod json_path_forms;
#[cfg(test)]
mod json_path_tests;
mod kind;
mod labels;
mod path;
mod resource_selector;
mod rules;
pub mod skaffold;
pub mod workloads;

pub use fields::{Field, Fields};
pub use labels::{Requirement, Selector};
pub use resource_selector::{ResourceSelector, Selection};
pub use rules::{FieldRules, KindPaths, PathList, Target, contains_word, holds_labels, is_selector};
