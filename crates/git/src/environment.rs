//! Makes the environment that kweave inherited mean the same in the directory where Git is run.

use std::env;
use std::path::{self, Path};
use std::process::Command;

/// Git refuses these beside `--literal-pathspecs`.
const PATHSPEC_MODES: [&str; 3] = ["GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];

/// A hook of a linked worktree gets `GIT_DIR` without `GIT_WORK_TREE`, which makes Git take its
/// working directory for the top of the work tree. That is wrong in any subdirectory, so Git is left
/// to find the repository itself. `GIT_DIR` stays if it comes with `GIT_WORK_TREE`, or if there is no
/// other repository to find.
pub(crate) fn prepare(command: &mut Command, directory: &Path) {
    for name in PATHSPEC_MODES {
        command.env_remove(name);
    }
    command.env_remove("GIT_PREFIX");

    let is_set = |name| env::var_os(name).is_some();
    if is_set("GIT_WORK_TREE") || (is_set("GIT_DIR") && !is_below_a_repository(directory)) {
        // A relative path counts from kweave's working directory, which may not be Git's.
        for name in ["GIT_DIR", "GIT_WORK_TREE"] {
            if let Some(absolute) = env::var_os(name).and_then(|value| path::absolute(value).ok()) {
                command.env(name, absolute);
            }
        }
    } else {
        command.env_remove("GIT_DIR").env_remove("GIT_COMMON_DIR").env_remove("GIT_INDEX_FILE");
    }
}

fn is_below_a_repository(directory: &Path) -> bool {
    directory.canonicalize().is_ok_and(|real| real.ancestors().any(|above| above.join(".git").exists()))
}
