//! What a directory holds, apart from its files' contents.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use sdk::{Result, path};

use super::ignores::Ignores;
use super::unread::Unread;

pub struct Listing {
    pub(crate) root: PathBuf,
    pub(crate) directories: HashMap<String, Ignores>,
    /// The paths of all resource files that are not passed over.
    pub files: Vec<String>,
    /// The files and directories that are.
    pub unread: Vec<Unread>,
}

impl Listing {
    /// For a function, whose caller has the directory to itself. It takes no lock, and reads no file.
    pub fn of(root: &Path) -> anyhow::Result<Self> {
        let walked = crate::walk(root, |_| true, |file, _| file)?;
        Ok(Self {
            root: root.into(),
            directories: walked.directories,
            files: walked.files,
            unread: walked.unread,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The paths of the directories that were entered.
    pub fn directories(&self) -> impl Iterator<Item = &str> {
        self.directories.keys().map(String::as_str)
    }

    /// A new file must be one that the next run reads, and must not take the place of, or lie
    /// behind, anything that this run passed over.
    pub fn check_room(&self, file: &str) -> Result<()> {
        let mut first_new = file;
        for directory in path::ancestors(file) {
            let Some(ignores) = self.directories.get(directory) else {
                first_new = directory;
                continue;
            };
            let mut new_paths =
                std::iter::once(file).chain(path::ancestors(file)).take_while(|new| *new != directory);
            if let Some(hidden) = new_paths.find(|new| ignores.hide(new, *new != file)) {
                return Err(format!(
                    "it would be written, but .krmignore hides {hidden}; take that rule out"
                )
                .into());
            }
            break;
        }
        match self.root.join(first_new).symlink_metadata() {
            Ok(_) => Err(format!("it would be written, but {first_new} is a link or something else that is not read; move that away").into()),
            Err(_) => Ok(()),
        }
    }
}
