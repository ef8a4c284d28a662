//! The `kweave` command: its arguments, and what it prints.

mod approve;
mod attention;
mod bootstrap;
mod choice;
mod dashboard;
mod deploy;
mod diff;
mod edit;
mod eval;
mod findings;
mod forecast;
mod helm_mode;
mod images;
mod index;
mod init;
mod listing;
mod live;
mod log;
mod publish;
mod registry_options;
mod render;
mod reset;
mod results;
mod review;
mod revision;
mod revoke;
mod rollback;
mod rollout;
mod run_options;
mod ship;
mod shipped;
mod show;
mod site;
mod status;
mod summary;
mod terminal;
mod validate;
mod wait;
mod whole_file;
mod why;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use yaml::{limits, parallel};

/// Render, inspect and query a directory of Kubernetes configuration.
#[derive(Parser)]
#[command(name = "kweave", version, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the Kptfile's pipeline in place; a fleet without one gets prepare, metadata and schedule
    Render(render::Render),
    /// Run one function on a directory
    Eval(Box<eval::Eval>),
    /// List, set, mirror, pin and check the images of a repository
    #[command(subcommand)]
    Images(images::Images),
    /// Find what the API server or an admission policy would refuse, with no cluster
    Validate(validate::Validate),
    /// Write a small working fleet
    Init(init::Init),
    /// Add, update, remove, freeze and thaw a fleet's sites
    #[command(subcommand)]
    Site(site::Site),
    /// Write a topology that places a template on sites
    Deploy(deploy::Deploy),
    /// Show each deployment's site, template and state, and why it waits
    Status(status::Status),
    /// Show what would change on the clusters if the fleet were rendered and approved
    Review(review::Review),
    /// Explain which Placements reach a site, and why
    Why(why::Why),
    /// Move sites to another template in waves, and see how far that has come
    Rollout(rollout::Rollout),
    /// Compare what has shipped with each site's cluster: health and drift
    Live(live::Live),
    /// Wait until objects that were applied are healthy
    Wait(wait::Wait),
    /// Write one HTML file that shows the fleet, its rollouts and its waiting changes
    Dashboard(dashboard::Dashboard),
    /// Approve deployments, and show what will change on their clusters
    Approve(approve::Approve),
    /// Add what the source branch generates to the shipped branch, or start that branch
    Ship(ship::Ship),
    /// Print what a cluster needs to follow its site with Flux or Argo CD
    Bootstrap(bootstrap::Command),
    /// Give sites or deployments back an earlier output from the shipped branch
    Rollback(rollback::Rollback),
    /// Push each site's shipped output to a registry, as an artifact for Flux or Argo CD
    Publish(publish::Publish),
    /// List what has shipped: when, from which commit, who approved it and why
    Log(log::Log),
    /// Print the objects that a site would get, or has
    Show(show::Show),
    /// Edit a deployment's objects, and save the difference as an override
    Edit(edit::Edit),
    /// Let deployments follow their templates again, with or without their hand edits
    Reset(reset::Reset),
    /// Bring the SQL index up to date, and sync out-of-band metadata with metadata-overlay.yaml
    Index(index::Index),
    /// List packages by their metadata, or run a read-only SQL query
    Query(index::Query),
    /// Change metadata outside the packages
    #[command(subcommand)]
    Meta(index::Meta),
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

const WORKING_DIRECTORY: &str = "working_directory";

/// Gives the command and all its subcommands `-C`. It is no global argument, because one of those that
/// stands after a subcommand would hide the same one before it.
fn with_working_directory(command: clap::Command) -> clap::Command {
    let argument = Arg::new(WORKING_DIRECTORY)
        .short('C')
        .long("directory")
        .value_name("DIR")
        .value_parser(clap::value_parser!(PathBuf))
        .action(ArgAction::Append)
        .help("Run as if started in this directory; a second one starts from the first");
    command.arg(argument).mut_subcommands(with_working_directory)
}

pub fn main() -> ExitCode {
    let matches = with_working_directory(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = parallel::with_stack(|| run(cli, &matches))
        .unwrap_or_else(|message| Err(anyhow::Error::msg(message)));
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            if !error.is::<terminal::Reported>() {
                terminal::error(format_args!("{error:#}"));
            }
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli, matches: &ArgMatches) -> Result<()> {
    limits::check_environment().map_err(anyhow::Error::msg)?;
    let levels = std::iter::successors(Some(matches), |level| level.subcommand().map(|(_, below)| below));
    let steps = levels.filter_map(|level| level.get_many::<PathBuf>(WORKING_DIRECTORY)).flatten();
    let directory = steps.cloned().reduce(|first, second| first.join(second));
    if let Some(directory) = &directory {
        let context = || format!("cannot open the directory {}", directory.display());
        std::env::set_current_dir(directory).with_context(context)?;
    }
    match cli.command {
        Command::Render(command) => command.run(),
        Command::Eval(command) => command.run(),
        Command::Images(command) => command.run(),
        Command::Validate(command) => command.run(),
        Command::Init(command) => command.run(),
        Command::Site(command) => command.run(),
        Command::Deploy(command) => command.run(),
        Command::Status(command) => command.run(),
        Command::Review(command) => command.run(directory.as_deref()),
        Command::Why(command) => command.run(),
        Command::Rollout(command) => command.run(),
        Command::Live(command) => command.run(),
        Command::Wait(command) => command.run(),
        Command::Dashboard(command) => command.run(),
        Command::Approve(command) => command.run(),
        Command::Ship(command) => command.run(),
        Command::Bootstrap(command) => command.run(),
        Command::Rollback(command) => command.run(),
        Command::Publish(command) => command.run(),
        Command::Log(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::Edit(command) => command.run(),
        Command::Reset(command) => command.run(),
        Command::Index(command) => command.run(),
        Command::Query(command) => command.run(),
        Command::Meta(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut with_working_directory(Cli::command()),
                "kweave",
                &mut script,
            );
            terminal::print(|out| out.write_all(&script))
        }
    }
}
