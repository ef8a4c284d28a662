//! Asks registries which digest a tag has, through the OCI distribution API.
//!
//! HTTP, TLS, challenges and Docker's credentials each come from a crate. The whole OCI clients do
//! not show `Retry-After`, and would double the time that kweave takes to build.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod auth;
mod http;
mod registry;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use foldhash::HashMap;

use self::http::Client;
use self::registry::Registry;

/// Enough to hide the round trips, and few enough for a registry's rate limit.
const REQUESTS_AT_ONCE: usize = 4;

pub struct Options {
    /// The hosts, besides loopback, that are asked without TLS.
    pub plain_http: Vec<String>,
    /// For each request.
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { plain_http: Vec::new(), timeout: Duration::from_secs(30) }
    }
}

/// Why a look-up failed. It never holds a credential, or any text that a server sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(String);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

type Result<T> = std::result::Result<T, Error>;

/// The digest of each `host/path:tag`, in their order. For a multi-platform image it is the index's.
pub fn digests(references: &[String], options: &Options, on_answer: impl Fn() + Sync) -> Vec<Result<String>> {
    let client = Client::new(options);
    let mut registries = HashMap::default();
    for (host, ..) in references.iter().filter_map(|reference| parts_of(reference)) {
        registries.entry(host).or_insert_with(|| Registry::new(host, &client));
    }
    let look_up = |reference: &str| match parts_of(reference) {
        Some((host, repository, tag)) => registries[host].digest(repository, tag),
        None => Err(Error("a look-up needs a host, a path and a tag".into())),
    };

    let answers: Vec<_> = references.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        for _ in 0..REQUESTS_AT_ONCE.min(references.len()) {
            scope.spawn(|| {
                loop {
                    let place = next.fetch_add(1, Ordering::Relaxed);
                    let Some(reference) = references.get(place) else { break };
                    answers[place].get_or_init(|| look_up(reference));
                    on_answer();
                }
            });
        }
    });
    answers.into_iter().filter_map(OnceLock::into_inner).collect()
}

fn parts_of(reference: &str) -> Option<(&str, &str, &str)> {
    let (host, rest) = reference.split_once('/')?;
    let (repository, tag) = rest.split_once(':')?;
    Some((host, repository, tag))
}
