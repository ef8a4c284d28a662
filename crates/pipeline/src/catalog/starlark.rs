//! Runs the catalog's `starlark` with `kweave-starlark`, which is installed by itself.
//!
//! That needs no `--allow-exec`, so the program must never be one that the package supplies.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use sdk::{Finding, Host, Report, Resource, ResourceList, Result};

use crate::Response;
use crate::process::{self, is_executable};

const PROGRAM: &str = "kweave-starlark";
/// The override that holds the directory being rendered, of which a subpackage's host sees only a part.
const ROOT: &str = "renderedDirectory";

pub fn rendering_at_root(host: &Host) -> Host {
    let mut host = host.clone();
    host.overrides.push((ROOT, host.directory.to_string_lossy().into_owned()));
    host
}

pub fn run(
    version: &str,
    config: Option<&Resource>,
    resources: &mut Vec<Resource>,
    host: &Host,
    report: &mut Report,
) -> Result<()> {
    let config = super::required(config)?;
    let mut command = Command::new(program(host)?);
    command.args(["--stand-in", version]);
    let request = ResourceList::request(resources, Some(config.document()))?;
    let activity = config.path().unwrap_or(PROGRAM);
    let response = Response::read(process::run(command, request)?)?.passed(activity, report)?;
    *resources = response.into_package(resources)?;
    Ok(())
}

pub fn program(host: &Host) -> Result<PathBuf> {
    find(host).ok_or_else(|| {
        Finding::error(format!(
            "{PROGRAM} is not beside kweave or on the PATH; install it from kweave's source with `cargo install --locked --path functions/starlark`, or pass --containers"
        ))
    })
}

fn find(host: &Host) -> Option<PathBuf> {
    let file = format!("{PROGRAM}{}", env::consts::EXE_SUFFIX);
    let beside = env::current_exe().ok().map(|own| own.with_file_name(&file));
    if let Some(beside) = beside.filter(|program| is_executable(program)) {
        return Some(beside);
    }
    let root = host.override_of(ROOT).unwrap_or_else(|| host.directory.clone());
    let root = Path::new(".").join::<PathBuf>(root).canonicalize().ok();
    let is_outside = |path: &Path| {
        path.canonicalize().is_ok_and(|real| root.as_ref().is_none_or(|root| !real.starts_with(root)))
    };
    env::split_paths(&env::var_os("PATH")?)
        .filter(|directory| directory.is_absolute() && is_outside(directory))
        .map(|directory| directory.join(&file))
        .find(|program| is_executable(program) && is_outside(program))
}
