//! A file that a merge has left with conflict markers.

use super::{Finding, Resource};

#[derive(Clone)]
pub struct Conflict {
    pub file: String,
    /// The line of the first conflict marker.
    pub line: usize,
    /// Its resources with every conflict resolved for one side. `None` if that is more than
    /// resources, or cannot be read.
    pub ours: Option<Vec<Resource>>,
    pub theirs: Option<Vec<Resource>>,
}

impl Conflict {
    pub fn error(&self, advice: &str) -> Finding {
        Finding::error(format!("there is a merge conflict on line {}; {advice}", self.line))
            .in_file(&self.file)
    }
}
