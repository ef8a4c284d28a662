//! `kweave eval`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use clap::error::ErrorKind;
use pipeline::{Function, Program, Results, Runner, Selector};
use sdk::{Arguments, BuiltIn, Config, Resource, read_file};

use super::render::Options;
use crate::registry::{FUNCTIONS, runs_fleets};

type Pairs = Vec<(String, String)>;

#[derive(Args)]
#[command(
    override_usage = "kweave eval [OPTIONS] <NAME | --image IMAGE | --exec COMMAND> [DIR] [KEY=VALUE]..."
)]
pub struct Eval {
    /// One of kweave's functions, whose manual is `kweave-NAME --help`; then the directory and the function's options
    #[arg(value_name = "NAME | DIR | KEY=VALUE", required_unless_present_any = ["image", "exec"])]
    words: Vec<String>,
    /// Run this image, or stand in for it if it is one of the kpt catalog's
    #[arg(long, short, conflicts_with_all = ["exec", "builds", "profile"])]
    image: Option<String>,
    /// The image's tag, or a range of versions
    #[arg(long, requires = "image")]
    tag: Option<String>,
    /// Run this program, with its arguments
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["builds", "profile"])]
    exec: Option<String>,
    /// The function's config
    #[arg(long, visible_alias = "fn-config", value_name = "FILE")]
    config: Option<String>,
    /// For images: what `skaffold build --file-output` wrote
    #[arg(long, value_name = "FILE")]
    builds: Vec<String>,
    /// For images and labels: a profile of the skaffold.yaml that --config names
    #[arg(long, value_name = "NAME")]
    profile: Vec<String>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    choice: Choice,
}

/// kpt's flags. The function gets the resources that meet every `--match-`, less those that meet every `--exclude-`.
#[derive(Args)]
#[command(next_help_heading = "Choosing resources", about = None, long_about = None)]
struct Choice {
    /// Only resources of this apiVersion
    #[arg(long, value_name = "VERSION")]
    match_api_version: Option<String>,
    /// Only resources of this kind
    #[arg(long, value_name = "KIND")]
    match_kind: Option<String>,
    /// Only resources of this name
    #[arg(long, value_name = "NAME")]
    match_name: Option<String>,
    /// Only resources in this namespace
    #[arg(long, value_name = "NAMESPACE")]
    match_namespace: Option<String>,
    /// Only resources with this label
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    match_labels: Vec<(String, String)>,
    /// Only resources with this annotation
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    match_annotations: Vec<(String, String)>,
    /// No resources of this apiVersion
    #[arg(long, value_name = "VERSION")]
    exclude_api_version: Option<String>,
    /// No resources of this kind
    #[arg(long, value_name = "KIND")]
    exclude_kind: Option<String>,
    /// No resources of this name
    #[arg(long, value_name = "NAME")]
    exclude_name: Option<String>,
    /// No resources in this namespace
    #[arg(long, value_name = "NAMESPACE")]
    exclude_namespace: Option<String>,
    /// No resources with this label
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    exclude_labels: Vec<(String, String)>,
    /// No resources with this annotation
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    exclude_annotations: Vec<(String, String)>,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write KEY=VALUE")
}

fn by_key(pairs: &Pairs) -> Result<BTreeMap<String, String>> {
    let mut values = BTreeMap::new();
    for (key, value) in pairs {
        if values.insert(key.clone(), value.clone()).is_some_and(|earlier| earlier != *value) {
            bail!("{key} is given twice, with different values; keep one");
        }
    }
    Ok(values)
}

impl Choice {
    fn narrow(&self, function: &mut Function) -> Result<()> {
        let matching = Selector {
            api_version: self.match_api_version.clone(),
            kind: self.match_kind.clone(),
            name: self.match_name.clone(),
            namespace: self.match_namespace.clone(),
            labels: by_key(&self.match_labels)?,
            annotations: by_key(&self.match_annotations)?,
        };
        let excluding = Selector {
            api_version: self.exclude_api_version.clone(),
            kind: self.exclude_kind.clone(),
            name: self.exclude_name.clone(),
            namespace: self.exclude_namespace.clone(),
            labels: by_key(&self.exclude_labels)?,
            annotations: by_key(&self.exclude_annotations)?,
        };
        function.selectors.extend((matching != Selector::default()).then_some(matching));
        function.exclude.extend((excluding != Selector::default()).then_some(excluding));
        Ok(())
    }
}

/// A name that is none of them is a mistake in the arguments, and ends the process as those do.
fn own_function(name: &str) -> &'static BuiltIn {
    FUNCTIONS.iter().find(|function| function.name() == name).unwrap_or_else(|| {
        let names: Vec<_> = FUNCTIONS.iter().map(|function| function.name()).collect();
        let fault = yaml::unknown_name("function", name, &names);
        clap::Error::raw(ErrorKind::InvalidValue, format!("{fault}\nOthers run with --image or --exec.\n"))
            .exit()
    })
}

impl Eval {
    pub fn run(mut self) -> Result<()> {
        let own = (self.image.is_none() && self.exec.is_none()).then(|| own_function(&self.words.remove(0)));
        let has_directory = self
            .words
            .first()
            .is_some_and(|first| Arguments::pair(first).is_err() || Path::new(first).is_dir());
        let directory = PathBuf::from(if has_directory { self.words.remove(0) } else { ".".into() });
        self.options.results.prepare(&directory, &mut self.options.run)?;
        self.options.results.write(self.evaluate(own, &directory))
    }

    fn evaluate(&self, own: Option<&BuiltIn>, directory: &Path) -> Result<()> {
        let pair = |word: &String| {
            Arguments::pair(word)
                .map_err(|_| anyhow!("{word:?} is not an option; write KEY=VALUE, after the directory"))
        };
        let pairs = self.words.iter().map(pair).collect::<Result<_>>()?;
        let mut function = Function::new(self.exec.clone(), self.image.clone(), self.tag.clone());
        self.choice.narrow(&mut function)?;
        match own {
            Some(own) => self.run_own(own, &function, pairs, directory),
            None => self.run_other(&function, &pairs, directory),
        }
    }

    /// `choice` has only the selectors.
    fn run_own(&self, function: &BuiltIn, choice: &Function, pairs: Pairs, directory: &Path) -> Result<()> {
        let mut flags = Vec::new();
        for (name, values) in [("builds", &self.builds), ("profile", &self.profile)] {
            for value in values {
                let flag = function.flags().iter().find(|flag| flag.name() == name);
                flags.push((
                    *flag.with_context(|| format!("{} does not take --{name}", function.name()))?,
                    value.clone(),
                ));
            }
        }
        let arguments = Arguments { config: self.config.clone(), flags, pairs, wants_schema: false };
        let config = arguments.into_config(|| Ok(Config::default()), |file| read_file(file))?;
        let mut workspace = self.options.run.open(directory, self.options.access())?;
        if runs_fleets(function) {
            workspace.require_whole_fleets()?;
        }
        refuse_part_of_a_fleet(choice, &workspace.resources)?;
        let (results, program) = (self.options.results.wanted(), format!("kweave-{}", function.name()));
        self.options.run(workspace, |resources, host, report| {
            choice.on_selected(resources, |taken| {
                Results::record(results, Program::Exec(&program), report, |report| {
                    function.call(&config, taken, host, report);
                    Ok(())
                })
            })
        })
    }

    fn run_other(&self, function: &Function, pairs: &Pairs, directory: &Path) -> Result<()> {
        let config = match &self.config {
            Some(_) if !pairs.is_empty() => {
                bail!("an image or a program takes --config or KEY=VALUE; keep one")
            }
            Some(file) => read_config(file, directory)?,
            None => {
                pipeline::config_map(by_key(pairs)?.iter().map(|(key, value)| (key.as_str(), value.into())))?
            }
        };
        let mut workspace = self.options.run.open(directory, self.options.access())?;
        workspace.require_whole_fleets()?;
        refuse_part_of_a_fleet(function, &workspace.resources)?;
        self.options.run(workspace, |resources, host, report| {
            let runner = Runner { built_ins: FUNCTIONS, host, results: self.options.results.wanted() };
            runner.eval(function, config, resources, report)
        })
    }
}

/// A function that is shown only some of a fleet cannot tell generated files from others, and takes the
/// rest for removed.
fn refuse_part_of_a_fleet(function: &Function, resources: &[Resource]) -> Result<()> {
    let is_narrowed = !function.selectors.is_empty() || !function.exclude.is_empty();
    if is_narrowed && !nephio::Layout::fleets_among(resources).is_empty() {
        bail!("a fleet cannot be narrowed with --match or --exclude flags; name the directory of a template");
    }
    Ok(())
}

/// One that lies in `directory` gets its path from there, by which a function knows it among the resources.
fn read_config(file: &str, directory: &Path) -> Result<Resource> {
    let [config] = <[_; 1]>::try_from(Config::read(file, |file| read_file(file))?).map_err(|documents| {
        anyhow!("{file} holds {} documents; give the config a file of its own", documents.len())
    })?;
    let real = Path::new(file).canonicalize().unwrap_or(file.into());
    let inside = directory.canonicalize().ok().and_then(|root| real.strip_prefix(root).ok());
    Ok(config.with_path(sdk::path::with_slashes(inside.unwrap_or(&real))))
}
