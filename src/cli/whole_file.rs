//! Writes one file that the user has named.

use std::io::{self, Write};
use std::path::Path;

/// All at once, so that a failure leaves an earlier file whole. That keeps its permissions.
pub fn replace(file: &Path, text: &str) -> io::Result<()> {
    let directory = file.parent().unwrap_or(file);
    std::fs::create_dir_all(directory)?;
    // Made as any file is, since a temporary one could be read only by its owner.
    let mut staged = tempfile::Builder::new().make_in(directory, |path| std::fs::File::create_new(path))?;
    staged.write_all(text.as_bytes())?;
    if let Ok(earlier) = file.metadata() {
        staged.as_file().set_permissions(earlier.permissions())?;
    }
    staged.as_file().sync_all()?;
    staged.persist(file)?;
    Ok(())
}
