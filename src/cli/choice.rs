//! The deployments that IDs, globs and a selector on the command line stand for.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail};
use globset::{Glob, GlobMatcher};
use sdk::select::Selector;

use crate::fleet::{Fleet, operate};

/// An ID may be typed as its directory, or with `:`.
pub fn as_id(pattern: &str) -> String {
    let path = pattern.trim_start_matches("./");
    nephio::path_of_id(path.strip_prefix("deployments/").unwrap_or(path).trim_end_matches('/'))
}

/// An ID or a glob, for use before the fleet has been read.
pub struct Pattern {
    id: String,
    glob: Option<GlobMatcher>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let id = as_id(text);
        Self { glob: Glob::new(&id).ok().map(|glob| glob.compile_matcher()), id }
    }

    pub fn matches(&self, id: &str) -> bool {
        self.id == id || self.glob.as_ref().is_some_and(|glob| glob.is_match(id))
    }
}

/// Their IDs. Without patterns, the selector chooses among all. Matching nothing is an error.
pub fn deployments(
    patterns: &[String],
    selector: Option<&Selector>,
    fleet: &Fleet,
) -> Result<BTreeSet<String>> {
    let mut ids = BTreeSet::new();
    if patterns.is_empty() {
        ids.extend(fleet.deployments.keys().cloned());
    }
    for pattern in patterns {
        ids.extend(matches(pattern, fleet)?);
    }
    if let Some(selector) = selector {
        ids.retain(|id| operate::is_selected(&fleet.deployments[id], selector, fleet));
        if ids.is_empty() {
            bail!("no deployment matches {selector}; `kweave query deployments` shows their metadata");
        }
    }
    Ok(ids)
}

fn matches(pattern: &str, fleet: &Fleet) -> Result<Vec<String>> {
    let id = as_id(pattern);
    if fleet.deployments.contains_key(&id) {
        return Ok(vec![id]);
    }
    let glob = Glob::new(&id)
        .map_err(|error| anyhow!("{pattern:?} is neither an ID nor a glob: {}", error.kind()))?;
    let matcher = glob.compile_matcher();
    let found: Vec<_> = fleet.deployments.keys().filter(|id| matcher.is_match(id)).cloned().collect();
    if found.is_empty() {
        bail!("no deployment matches {pattern:?}; `kweave status` lists them");
    }
    Ok(found)
}
