//! How the commands that speak to registries do so.

use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use kweave_oci::{Access, Registries};

use super::terminal;

#[derive(Args)]
pub struct RegistryOptions {
    /// Ask this registry without TLS, as is done for loopback
    #[arg(long, value_name = "HOST")]
    plain_http: Vec<String>,
    /// How long to wait for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
}

impl RegistryOptions {
    pub fn registries(&self, access: Access) -> Registries {
        let (plain_http, timeout) = (self.plain_http.clone(), Duration::from_secs(self.timeout));
        Registries::new(&kweave_oci::Options { plain_http, timeout }, access)
    }
}

/// A bar for `length` steps of work with registries. `count` is a template of indicatif, such as `{pos}/{len} tags`.
pub fn progress(doing: &str, count: &str, length: usize) -> anyhow::Result<ProgressBar> {
    let bar = terminal::progress();
    bar.set_style(style(doing, count)?);
    bar.set_length(length as u64);
    Ok(bar)
}

pub fn style(doing: &str, count: &str) -> anyhow::Result<ProgressStyle> {
    Ok(ProgressStyle::with_template(&format!("{{spinner}} {doing} [{{bar:30}}] {count}"))?
        .progress_chars("= "))
}

/// Prints one error for each cause, with what it has stopped. `verb` is what could not be done to those.
pub fn tell_failures(verb: &str, failures: &[(impl AsRef<str>, String)]) {
    let mut by_cause = std::collections::BTreeMap::<_, Vec<_>>::new();
    failures.iter().for_each(|(name, cause)| by_cause.entry(cause).or_default().push(name));
    for (cause, names) in by_cause {
        terminal::error(format_args!("cannot {verb} {}: {cause}", terminal::some_of(&names, 100)));
    }
}
