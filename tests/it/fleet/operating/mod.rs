//! Running a fleet from day to day.

mod faults;
mod freezing;
mod review;
mod rollouts;
mod selectors;
mod sites;
mod validation;
mod why;

use serde_json::Value;

use super::builder::*;

impl Fleet {
    /// What a command prints with `-o json`. It must change no file.
    #[track_caller]
    fn json(&self, command: &str) -> Value {
        serde_json::from_str(&self.unchanged_by(&format!("kweave {command} -o json")).success()).unwrap()
    }

    #[track_caller]
    fn state(&self, id: &str) -> Value {
        self.json(&format!("status --id '{id}'"))[0]["state"].take()
    }

    /// Renders, approves everything and renders again.
    #[track_caller]
    fn ship(&self) {
        self.run("kweave render && kweave approve '*' && kweave render").success();
    }

    /// The bytes of the files below a directory.
    fn below(&self, directory: &str) -> Vec<(String, Vec<u8>)> {
        self.files().into_iter().filter(|(path, _)| path.starts_with(&format!("{directory}/"))).collect()
    }

    #[track_caller]
    fn refuses_command(&self, command: &str, words: &[&str]) {
        self.unchanged_by(&format!("kweave {command}")).failure(words);
    }
}

/// A ConfigMap `settings` with one line for each field, as a diff needs it.
fn settings(annotations: &str, fields: &[&str]) -> String {
    let data: String = fields.iter().map(|field| format!("\n  {field}")).collect();
    resource("v1", "ConfigMap", "settings", annotations, &format!("data:{data}"))
}

/// A template that places `leaf` on its own site.
fn parent_of_leaf() -> String {
    stated("Template", "leaf", "templateId: leaf")
        + &stated("Placement", "inner", "templates: [{template: leaf}]")
}
