//! A function's command line: `[--config FILE] [KEY=VALUE | KEY-]...`

use std::ffi::OsString;
use std::io;

use clap::{Arg, ArgAction, Command};

use super::{BuiltIn, Config, derived};
use crate::krm::Result;

/// A flag that a function takes besides `--config`. It has a value, and may be repeated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flag {
    /// Names a file, which [`Config::files`] gives parsed.
    File(&'static str),
    /// Gives names, separated by commas, which [`Config::names`] lists.
    Names(&'static str),
}

impl Flag {
    pub fn name(self) -> &'static str {
        let (Self::File(name) | Self::Names(name)) = self;
        name
    }
}

#[derive(Debug, Default)]
pub struct Arguments {
    pub config: Option<String>,
    pub flags: Vec<(Flag, String)>,
    pub pairs: Vec<(String, String)>,
    pub wants_schema: bool,
}

impl Arguments {
    pub fn command(function: &BuiltIn) -> Command {
        let flags = function.flags().iter().map(|flag| {
            let value_name = if matches!(flag, Flag::File(_)) { "FILE" } else { "NAME" };
            Arg::new(flag.name()).long(flag.name()).value_name(value_name).action(ArgAction::Append)
        });
        let about = &function.about;
        Command::new(about.program)
            .bin_name(about.program)
            .version(about.version)
            .override_help(
                about.manual.map_or_else(|| derived::manual(about, &(function.schema)()), Into::into),
            )
            .arg(Arg::new("schema").long("schema").action(ArgAction::SetTrue))
            .no_binary_name(true)
            .arg(Arg::new("config").long("config").value_name("FILE"))
            .arg(Arg::new("pairs").value_name("KEY=VALUE").action(ArgAction::Append).value_parser(Self::pair))
            .args(flags)
    }

    /// `KEY-` is short for `KEY-=`, which is how a ConfigMap spells it.
    pub fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
        match text.split_once('=') {
            Some((key, value)) => Ok((key.into(), value.into())),
            None if text.len() > 1 && text.ends_with('-') => Ok((text.into(), String::new())),
            None => Err("write KEY=VALUE; manifests go to standard input"),
        }
    }

    pub fn parse(
        function: &BuiltIn,
        words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    ) -> std::result::Result<Self, clap::Error> {
        let mut matches = Self::command(function).try_get_matches_from(words)?;
        let mut flags = Vec::new();
        for &flag in function.flags() {
            flags.extend(matches.remove_many(flag.name()).into_iter().flatten().map(|value| (flag, value)));
        }
        let pairs = matches.remove_many("pairs").into_iter().flatten().collect();
        Ok(Self {
            config: matches.remove_one("config"),
            flags,
            pairs,
            wants_schema: matches.get_flag("schema"),
        })
    }

    /// The config that these arguments make of the orchestrator's, with files read by `read`.
    pub fn into_config(
        self,
        given: impl FnOnce() -> Result<Config>,
        read: impl Fn(&str) -> io::Result<Vec<u8>>,
    ) -> Result<Config> {
        let mut config = match &self.config {
            Some(file) => Config::of(Config::read(file, &read)?)?,
            None => given()?,
        };
        for (flag, value) in self.flags {
            config.add_flag(flag, value, &read)?;
        }
        config.add_pairs(self.pairs);
        Ok(config)
    }
}
