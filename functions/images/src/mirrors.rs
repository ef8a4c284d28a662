//! Registry moves. They are checked so that nothing which has moved moves again.

use foldhash::HashMap;
use sdk::path;

use crate::config::RegistryMove;
use crate::reference::{self, full_prefix};
use crate::rules::Fault;

const EVERY_REGISTRY: &str = "*";

pub struct Mirrors {
    /// From a full prefix to its replacement.
    moves: HashMap<String, String>,
    /// Where every other registry goes, each under its own host's name.
    for_the_rest: Option<String>,
}

/// The one spelling of a host or a prefix of names.
pub fn registry_prefix(prefix: &str) -> Result<String, String> {
    full_prefix(prefix).ok_or_else(|| {
        format!(
            "{prefix:?} is not a registry; write a host and perhaps a path, such as mirror.example.com/hub"
        )
    })
}

/// A full name or prefix under `mirror`. Its host becomes a path segment, which cannot hold a colon.
fn under(mirror: &str, full: &str) -> String {
    let (host, path) = full.split_at(full.find('/').unwrap_or(full.len()));
    let host = host.replace([':', '[', ']'], "-");
    format!("{mirror}/{}{path}", host.trim_matches('-'))
}

impl RegistryMove {
    /// Moves the registries `sources`, or without any all of them, to where `from: "*"` would.
    pub fn to_mirror(mirror: &str, sources: &[String]) -> Result<Vec<Self>, String> {
        check_target(mirror)?;
        if sources.is_empty() {
            return Ok(vec![Self { from: EVERY_REGISTRY.into(), to: mirror.into() }]);
        }
        let to_mirror = |from: &String| {
            Ok(Self { from: from.clone(), to: under(mirror.trim_end_matches('/'), &registry_prefix(from)?) })
        };
        sources.iter().map(to_mirror).collect()
    }
}

/// Gives the target's one spelling.
fn check_target(to: &str) -> Result<String, String> {
    let target = registry_prefix(to)?;
    if reference::split_host(&format!("{to}/x")).0.is_none() {
        return Err(format!("{to:?} names no host; write one, such as mirror.example.com/hub"));
    }
    Ok(target)
}

impl Mirrors {
    pub fn new(registries: &[RegistryMove]) -> (Self, Vec<Fault>) {
        let (mut moves, mut targets) = (HashMap::default(), HashMap::default());
        let mut add = |RegistryMove { from, to }: &RegistryMove| {
            let to = to.trim_end_matches('/');
            let source = if from == EVERY_REGISTRY { from.clone() } else { registry_prefix(from)? };
            targets.insert(check_target(to)?, to.to_owned());
            if moves.insert(source, to.to_owned()).is_some_and(|other| other != to) {
                return Err(format!("the registry {from:?} is moved twice; keep one entry"));
            }
            Ok(())
        };
        let entries = || registries.iter().enumerate();
        let mut faults: Vec<_> =
            entries().filter_map(|(index, entry)| Fault::of("registries", index, add(entry))).collect();
        faults.extend(entries().filter_map(|(index, RegistryMove { from, .. })| {
            let to = prefixes(&full_prefix(from)?).find_map(|prefix| targets.get(prefix))?;
            let message = format!(
                "the moves to {to:?} and from {from:?} feed each other; move each registry to its final place"
            );
            Fault::of("registries", index, Err(message))
        }));
        let for_the_rest = moves.remove(EVERY_REGISTRY);
        // What is under a mirror stays there, even if a shorter prefix moves.
        moves.extend(targets.into_keys().map(|prefix| (prefix.clone(), prefix)));
        (Self { moves, for_the_rest }, faults)
    }

    pub fn is_empty(&self) -> bool {
        self.moves.is_empty()
    }

    /// The name that an image has under its mirror.
    pub fn moved(&self, name: &str) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let full = reference::full_name(name);
        match prefixes(&full).find_map(|prefix| self.moves.get_key_value(prefix)) {
            Some((from, to)) => (from != to).then(|| [to, &full[from.len()..]].concat()),
            // ko has yet to build its image, so no mirror can have a copy.
            None if name.starts_with("ko://") => None,
            None if reference::is_inside_cluster(&full) => None,
            None => Some(under(self.for_the_rest.as_ref()?, &full)),
        }
    }
}

/// The longest first.
fn prefixes(name: &str) -> impl Iterator<Item = &str> {
    std::iter::once(name).chain(path::ancestors(name))
}
