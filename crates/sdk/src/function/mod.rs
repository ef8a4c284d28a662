//! What a function is, and the one way in which any of them is called.

#[doc(hidden)]
mod arguments;
#[doc(hidden)]
mod built_in;
mod config;
mod derived;
#[doc(hidden)]
mod filter;
#[doc(hidden)]
mod host;
mod resources;
mod schema;
mod stdio;

pub use arguments::{Arguments, Flag};
pub use built_in::{BuiltIn, Spared};
pub use config::{Config, Pairs};
pub use filter::{Filter, Lists};
pub use host::{Exec, Host, read_file};
pub use resources::Resources;
pub use schema::{schema_of, schema_of_kind};
pub use stdio::{main, main_of};

use crate::krm::{Report, Result};

/// A KRM function: resources in, resources and findings out.
///
/// Implement it on your config type. If that derives `serde::Deserialize` and `schemars::JsonSchema`, it has
/// [`Configure`] too, and [`main`] can run it.
pub trait Function {
    /// Its name, and the `apiVersion` and `kind` of its config. Write it with [`about!`](crate::about).
    const ABOUT: About;

    /// Does the work. Return an error to stop at once, or add errors to the report to find them all. After any
    /// error the resources are thrown away, so they may be left half edited.
    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()>;

    /// Whether warnings count as errors.
    fn is_strict(&self) -> bool {
        false
    }
}

/// How a function is made from its config.
///
/// A type that derives `serde::Deserialize` and `schemars::JsonSchema` has this already. Its fields are then the
/// config's `spec`, the keys of a ConfigMap, and `KEY=VALUE` arguments. Implement it yourself to check or prepare
/// more, or to take any key.
pub trait Configure: Sized {
    /// Reads the config. A bad one should be refused here, before any resource is touched.
    fn configure(config: &Config, report: &mut Report) -> Result<Self>;

    /// The JSON Schema of the config resource, usually from [`schema_of`].
    fn schema() -> serde_json::Value;
}

/// What a function is called, and what its config is.
#[derive(Clone, Copy, Debug)]
pub struct About {
    pub(crate) program: &'static str,
    pub(crate) version: &'static str,
    pub(crate) api_version: &'static str,
    pub(crate) kind: &'static str,
    pub(crate) manual: Option<&'static str>,
    pub(crate) flags: &'static [Flag],
    pub(crate) other_configs: &'static [(&'static str, &'static str)],
}

/// An [`About`] with the name and the version of the calling package, for a config of this `apiVersion` and `kind`.
///
/// ```
/// const ABOUT: kweave_sdk::About = kweave_sdk::about!("example.com/v1", "Scale");
/// ```
#[macro_export]
macro_rules! about {
    ($api_version:expr, $kind:expr) => {
        $crate::About::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"), $api_version, $kind)
    };
}

impl About {
    /// For the program of this name and version, whose config has this `apiVersion` and `kind`.
    pub const fn new(
        program: &'static str,
        version: &'static str,
        api_version: &'static str,
        kind: &'static str,
    ) -> Self {
        Self { program, version, api_version, kind, manual: None, flags: &[], other_configs: &[] }
    }

    /// With another name for the program, as in a package that has several.
    pub const fn program(self, program: &'static str) -> Self {
        Self { program, ..self }
    }

    /// With this text for `--help`. Otherwise that is made from the doc comments of the config type.
    pub const fn manual(self, manual: &'static str) -> Self {
        Self { manual: Some(manual), ..self }
    }

    /// With flags besides `--config`.
    #[doc(hidden)]
    pub const fn flags(self, flags: &'static [Flag]) -> Self {
        Self { flags, ..self }
    }

    /// With the groups and kinds of other tools' configs, which the function reads by itself.
    #[doc(hidden)]
    pub const fn other_configs(self, other_configs: &'static [(&'static str, &'static str)]) -> Self {
        Self { other_configs, ..self }
    }
}
