//! A function's command line: `[--config FILE] [KEY=VALUE]...`

use std::ffi::OsString;
use std::io;

use clap::{Arg, ArgAction, Command};

use super::config::documents_in;
use super::{BuiltIn, Config};
use crate::krm::Result;

#[derive(Debug, Default)]
pub struct Arguments {
    pub config: Option<String>,
    pub builds: Option<String>,
    pub pairs: Vec<(String, String)>,
}

impl Arguments {
    pub fn command(function: &BuiltIn) -> Command {
        let command = Command::new("kweave")
            .bin_name(format!("kweave-{}", function.name))
            .version(env!("CARGO_PKG_VERSION"))
            .override_help(function.manual)
            .no_binary_name(true)
            .arg(Arg::new("config").long("config").value_name("FILE"))
            .arg(
                Arg::new("pairs").value_name("KEY=VALUE").action(ArgAction::Append).value_parser(Self::pair),
            );
        match function.name {
            "images" => command.arg(Arg::new("builds").long("builds").value_name("FILE")),
            _ => command,
        }
    }

    pub fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
        let (key, value) = text.split_once('=').ok_or("write KEY=VALUE; manifests go to standard input")?;
        Ok((key.into(), value.into()))
    }

    pub fn parse(
        function: &BuiltIn,
        words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    ) -> std::result::Result<Self, clap::Error> {
        let mut matches = Self::command(function).try_get_matches_from(words)?;
        Ok(Self {
            config: matches.remove_one("config"),
            builds: matches.try_remove_one("builds").ok().flatten(),
            pairs: matches.remove_many("pairs").into_iter().flatten().collect(),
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
        if let Some(file) = self.builds {
            config.builds = documents_in(&file, &read)?.pop().map(|document| (file, document));
        }
        config.add_pairs(self.pairs);
        Ok(config)
    }
}
