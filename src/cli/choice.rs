//! The deployments and sites that IDs, globs and a selector on the command line stand for.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail, ensure};
use branch::Stored;
use globset::{Glob, GlobMatcher};
use nephio::Area;
use sdk::path;
use sdk::select::Selector;

use super::terminal;
use fleet::{FleetState, site_of, suggestion};
use operate::Keys;

const GLOB_CHARACTERS: [char; 5] = ['*', '?', '[', '{', '\\'];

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

    pub fn is_glob(&self) -> bool {
        self.id.contains(GLOB_CHARACTERS)
    }

    pub fn matches(&self, id: &str) -> bool {
        self.id == id || self.glob.as_ref().is_some_and(|glob| glob.is_match(id))
    }
}

/// The sites that a command is about. On a shipped branch, no other is worked out.
#[derive(Default)]
pub struct Wanted(Vec<String>);

impl Wanted {
    /// Each pattern is an ID or a glob, of sites or of deployments. Without any, all sites are wanted.
    pub fn by(patterns: &[impl AsRef<str>]) -> Self {
        Self(patterns.iter().map(|pattern| as_id(pattern.as_ref())).collect())
    }

    pub fn has(&self, site: &str) -> bool {
        let may_match = |pattern: &String| match pattern.split_once(GLOB_CHARACTERS) {
            Some((start, _)) => {
                site.starts_with(start)
                    || path::below(site, start).is_some()
                    || start.strip_suffix('/') == Some(site)
            }
            None => pattern == site || site_of(pattern) == site,
        };
        self.0.is_empty() || self.0.iter().any(may_match)
    }
}

/// The selector with its keys in full. A key that nothing has is a warning.
pub fn in_full(selector: &Selector, keys: &Keys) -> Selector {
    let (resolved, unknown) = keys.resolve(selector);
    unknown.iter().for_each(terminal::warning);
    resolved
}

/// Those of `ids` that match. Without patterns, the selector chooses among all. Matching nothing is an error.
/// The selector has its keys [`in_full`].
pub fn deployments<'a>(
    ids: BTreeSet<&'a str>,
    patterns: &[String],
    selector: Option<&Selector>,
    state: &FleetState,
) -> Result<BTreeSet<&'a str>> {
    let mut chosen = if patterns.is_empty() { ids } else { matching(&DEPLOYMENTS, &ids, patterns, as_id)? };
    if let Some(selector) = selector {
        chosen.retain(|id| operate::is_selected(id, selector, state));
        if chosen.is_empty() {
            let selector = state.fleet.sites.describe(selector);
            bail!("no deployment matches {selector}; `kweave query deployments` shows their metadata");
        }
    }
    Ok(chosen)
}

pub fn all_deployments(state: &FleetState) -> BTreeSet<&str> {
    state.deployments().map(|package| package.id.as_str()).collect()
}

pub fn one_deployment<'s>(typed: &str, state: &'s FleetState) -> Result<&'s str> {
    let id = as_id(typed);
    let missing = || {
        anyhow!(
            "there is no deployment {typed:?}{}; `kweave status` lists them",
            suggestion(&id, all_deployments(state))
        )
    };
    Ok(&state.deployment(&id).ok_or_else(missing)?.id)
}

/// A site, or one deployment of it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    pub site: String,
    /// Its ID.
    pub deployment: Option<String>,
}

impl Scope {
    pub fn id(&self) -> &str {
        self.deployment.as_deref().unwrap_or(&self.site)
    }

    /// The deployment's name, if it is one.
    pub fn name(&self) -> Option<&str> {
        self.deployment.as_deref().map(path::file_name)
    }

    pub fn covers(&self, deployment: &str) -> bool {
        self.deployment.as_deref().map_or_else(|| site_of(deployment) == self.site, |own| own == deployment)
    }
}

/// What `SITE[/NAME]` stands for.
pub fn scope(typed: &str, state: &FleetState) -> Result<Scope> {
    let id = as_id(typed);
    if state.fleet.sites.get(&id).is_some() || state.sites.contains_key(&id) {
        return Ok(Scope { site: id, deployment: None });
    }
    if state.deployment(&id).is_some() || state.record_of(&id).is_some() {
        return Ok(Scope { site: site_of(&id).into(), deployment: Some(id) });
    }
    let known = state.fleet.sites.entries().iter().map(|site| site.id()).chain(all_deployments(state));
    bail!("there is no site or deployment {typed:?}{}; `kweave status` lists them", suggestion(&id, known))
}

/// What `SITE[/NAME]` stands for on the branch, which also knows what has been removed.
pub fn scope_on_branch(typed: &str, stored: &Stored) -> Result<Scope> {
    let id = as_id(typed);
    if stored.has_had(&id, None)? {
        return Ok(Scope { site: id, deployment: None });
    }
    if stored.has_had(path::directory(&id), Some(path::file_name(&id)))? {
        return Ok(Scope { site: path::directory(&id).into(), deployment: Some(id) });
    }
    let whole = Stored::open(stored.branch, stored.commit.clone())?;
    ensure!(
        whole.site_ids().any(|site| site == id),
        "the branch {} has never had a site or deployment {typed:?}{}",
        stored.branch.name,
        suggestion(&id, whole.site_ids())
    );
    Ok(Scope { site: id, deployment: None })
}

/// Those of `ids` that the patterns match. A site may be typed as its directory too.
pub fn sites<'a>(ids: &BTreeSet<&'a str>, patterns: &[String]) -> Result<BTreeSet<&'a str>> {
    matching(&SITES, ids, patterns, |pattern| {
        let id = nephio::path_of_id(pattern.trim_start_matches("./").trim_end_matches('/'));
        path::below(Area::Sites.directory(), &id).filter(|_| !ids.contains(&*id)).unwrap_or(&id).into()
    })
}

/// For messages: what some IDs are of, and the command that lists them.
struct Subject {
    noun: &'static str,
    lister: &'static str,
}

const DEPLOYMENTS: Subject = Subject { noun: "deployment", lister: "status" };
const SITES: Subject = Subject { noun: "site", lister: "query sites" };

fn matching<'a>(
    Subject { noun, lister }: &Subject,
    ids: &BTreeSet<&'a str>,
    patterns: &[String],
    as_id: impl Fn(&str) -> String,
) -> Result<BTreeSet<&'a str>> {
    let mut chosen = BTreeSet::new();
    for pattern in patterns {
        let id = as_id(pattern);
        if let Some(&exact) = ids.get(&*id) {
            chosen.insert(exact);
            continue;
        }
        let glob = Glob::new(&id)
            .map_err(|error| anyhow!("{pattern:?} is neither an ID nor a glob: {}", error.kind()))?;
        let matcher = glob.compile_matcher();
        let found: Vec<_> = ids.iter().filter(|id| matcher.is_match(id)).collect();
        if found.is_empty() {
            let nearest = suggestion(&id, ids.iter().copied());
            bail!("no {noun} matches {pattern:?}{nearest}; `kweave {lister}` lists them");
        }
        chosen.extend(found);
    }
    Ok(chosen)
}
