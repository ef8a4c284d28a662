//! The charts that lie packed in another chart's `charts/`. They are read in memory, and never edited.

use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use kweave_images::discovery::Scope;
use sdk::path;
use yaml::limits::INPUT_BYTES;

use crate::walk::Listed;

/// Charts within charts are rarely three deep.
const DEEPEST_ARCHIVE: usize = 8;

/// The archives in the chart of this directory. They count even if Git ignores them, since Helm takes them.
pub fn of_chart(root: &Path, chart: &str) -> Vec<String> {
    let directory = path::join(chart, "charts");
    let Ok(entries) = root.join(&directory).read_dir() else { return Vec::new() };
    let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    names.filter(|name| name.ends_with(".tgz")).map(|name| path::join(&directory, &name)).collect()
}

/// Each file's path continues that of the archive.
pub fn unpack(root: &Path, archive: &str) -> io::Result<Vec<Listed>> {
    let (mut files, mut room) = (Vec::new(), INPUT_BYTES.get() as u64);
    add_files(archive, &mut std::fs::File::open(root.join(archive))?, 0, &mut room, &mut files)?;
    Ok(files)
}

fn add_files(
    archive: &str,
    packed: &mut dyn Read,
    depth: usize,
    room: &mut u64,
    files: &mut Vec<Listed>,
) -> io::Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(packed)).entries()? {
        let mut entry = entry?;
        *room = room.checked_sub(entry.size()).ok_or_else(|| io::Error::other(INPUT_BYTES.exceeded()))?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let inside =
            path::resolve("", &name).ok_or_else(|| io::Error::other(format!("{name} leads out of it")))?;
        let path = path::join(archive, &inside);
        if path.ends_with(".tgz") && depth < DEEPEST_ARCHIVE {
            add_files(&path, &mut entry, depth + 1, room, files)?;
        } else if entry.header().entry_type().is_file()
            && (path::is_resource_file(&path) || path.ends_with(".tpl"))
        {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            files.push(Listed { path, scope: Scope::Context, unpacked: Some(bytes), ..Listed::default() });
        }
    }
    Ok(())
}
