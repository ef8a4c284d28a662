//! Tells, without reading them, whether a fleet's files are those that were indexed.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use nephio::Area;
use yaml::{Digest, Digester};

use directory::walk;

/// Whether the index is made from this directory of a fleet.
pub fn is_indexed(directory: &str) -> bool {
    directory != Area::Clusters.directory()
}

/// To be taken before the files are read, so that an edit in between shows the next time.
pub struct Fingerprint(
    /// `None` if a file is so fresh that another edit might leave its timestamps as they are.
    pub(super) Option<Digest>,
);

impl Fingerprint {
    /// `outside` stands for what else the index is made from.
    pub fn of(root: &Path, outside: Option<&str>) -> Result<Self> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let walked = walk(root, is_indexed, |file, entry| {
            let found = entry.metadata().with_context(|| format!("cannot read {file}"))?;
            let (inode, changed) = inode_and_change(&found);
            let modified = since_epoch(found.modified()).as_nanos();
            let digest = Digest::of_text(&format!(
                "{file}\0{} {inode} {modified} {}",
                found.len(),
                changed.as_nanos()
            ));
            anyhow::Ok(Some(digest).filter(|_| changed.saturating_add(clock_tick(changed)) < now))
        })?;
        let mut digester = Digester::default();
        digester.text(env!("CARGO_PKG_VERSION")).text(outside.unwrap_or_default());
        for digest in walked.files {
            let Some(digest) = digest? else { return Ok(Self(None)) };
            digester.digest(digest);
        }
        Ok(Self(Some(digester.finish())))
    }
}

/// The longest that the clock behind a timestamp may stand still. Some file systems count in
/// steps of two seconds.
fn clock_tick(timestamp: Duration) -> Duration {
    if timestamp.subsec_nanos() == 0 { Duration::from_secs(2) } else { Duration::from_millis(50) }
}

fn since_epoch(time: std::io::Result<SystemTime>) -> Duration {
    time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
}

#[cfg(unix)]
fn inode_and_change(file: &Metadata) -> (u64, Duration) {
    use std::os::unix::fs::MetadataExt;
    (file.ino(), Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32))
}

#[cfg(not(unix))]
fn inode_and_change(file: &Metadata) -> (u64, Duration) {
    (0, since_epoch(file.modified()))
}
