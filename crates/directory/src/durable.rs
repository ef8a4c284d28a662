//! Puts what was written on the disk, so that it survives a power loss.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use yaml::parallel;

/// Up to this many paths are synced one by one. That is quicker than a sync of their whole file system,
/// which also waits for what other programs have written.
#[cfg(target_os = "linux")]
const MOST_SYNCED_SINGLY: usize = 64;

/// Syncs the contents of these files, and the entries of these directories.
pub fn sync(paths: &[PathBuf]) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if paths.len() > MOST_SYNCED_SINGLY {
        return sync_file_systems(paths);
    }
    parallel::map(paths, |path| with_open(path, File::sync_all)).into_iter().collect()
}

/// There is one, unless another is mounted below the directory.
#[cfg(target_os = "linux")]
fn sync_file_systems(paths: &[PathBuf]) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;

    let devices = parallel::map(paths, |path| Some((path.metadata().ok()?.dev(), path)));
    let by_device: foldhash::HashMap<_, _> = devices.into_iter().flatten().collect();
    by_device.values().try_for_each(|path| with_open(path, |file| Ok(rustix::fs::syncfs(file)?)))
}

/// It is no fault if a directory has gone with its last file, or if the system cannot sync such a path.
fn with_open(path: &Path, sync: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, NotFound, PermissionDenied, Unsupported};

    // Windows syncs only a file that is open for writing.
    match File::options().read(true).write(cfg!(windows)).open(path).and_then(|file| sync(&file)) {
        Err(error) if matches!(error.kind(), NotFound | InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        outcome => outcome,
    }
}
