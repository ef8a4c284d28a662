//! Reads, searches and edits one file.

use std::borrow::Cow;
use std::path::Path;

use indicatif::ProgressBar;
use kweave_images::discovery::{Edit, Role, Scope, Searcher, Source, edited_documents, edited_lines};
use sdk::{Finding, Result, Severity, read_file};
use yaml::{Encoding, Stream, StreamWriter};

use super::walk::{Choice, Listed};

#[derive(Default)]
pub struct File {
    pub source: Source,
    /// Empty unless they may have to be edited.
    pub bytes: Vec<u8>,
    /// Why it could not be searched.
    pub fault: Option<Finding>,
    /// Whether it may hold the settings of a fleet.
    pub mentions_fleet: bool,
    choice: Choice,
    scope: Scope,
    is_env: bool,
}

pub struct Reader<'r> {
    pub root: &'r Path,
    pub searcher: &'r Searcher,
    pub is_editing: bool,
    pub progress: &'r ProgressBar,
}

fn parse(bytes: Vec<u8>) -> yaml::Result<Stream> {
    Stream::parse(bytes).map_err(|mut errors| errors.remove(0))
}

/// For a file that is only looked through, and may hold anything.
fn as_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

impl Reader<'_> {
    pub fn read(&self, listed: &Listed, role: &Role) -> File {
        self.with_bytes(listed, |file, bytes| file.search(bytes, role, self.searcher, self.is_editing))
    }

    /// A template of the chart in `directory`.
    pub fn read_template(&self, listed: &Listed, directory: &str) -> File {
        self.with_bytes(listed, |file, bytes| {
            file.source = Source::of_template(&listed.path, directory, &as_text(&bytes));
            Ok(())
        })
    }

    fn with_bytes(&self, listed: &Listed, search: impl FnOnce(&mut File, Vec<u8>) -> Result<()>) -> File {
        self.progress.inc(1);
        let source = Source::empty(&listed.path);
        let mut file = File { source, choice: listed.choice, scope: listed.scope, ..File::default() };
        let outcome =
            match listed.unpacked.clone().map_or_else(|| read_file(self.root.join(&listed.path)), Ok) {
                Err(error) => Err(Finding::error(format!("cannot read this file: {error}"))),
                Ok(bytes) => search(&mut file, bytes),
            };
        file.source.scope = listed.scope;
        file.fault = outcome.err().map(|error| file.unusable(error));
        file
    }
}

impl File {
    pub fn broken(path: &str, fault: Finding) -> Self {
        Self { source: Source::empty(path), fault: Some(fault), ..Self::default() }
    }

    pub fn of_pipe(bytes: Vec<u8>, searcher: &Searcher) -> Self {
        let mut file = Self { choice: Choice::Named, ..Self::default() };
        file.fault = file.search(bytes, &Role::Values, searcher, true).err();
        file
    }

    fn search(&mut self, bytes: Vec<u8>, role: &Role, searcher: &Searcher, is_editing: bool) -> Result<()> {
        let path = &self.source.file;
        let kept = if is_editing && self.scope == Scope::Named { bytes.clone() } else { Vec::new() };
        self.is_env = *role == Role::Env;
        self.source = match role {
            Role::Env => Source::of_env(
                path,
                &String::from_utf8(bytes)
                    .map_err(|_| "kustomize reads an env file only as UTF-8; save it so".to_owned())?,
            ),
            Role::Text => Source::of_text(path, &as_text(&bytes)),
            _ => {
                let (text, _) = Encoding::decode(bytes)?;
                self.mentions_fleet = is_editing && text.contains(sdk::GROUP) && text.contains("Fleet");
                if self.choice != Choice::Named
                    && !Source::may_matter(path, &text, role)
                    && searcher.is_built_in()
                {
                    return Ok(());
                }
                searcher.search(path, &parse(text.into_bytes())?.documents, role)?
            }
        };
        self.bytes = kept;
        Ok(())
    }

    /// An error if the user named the file or what it builds, and otherwise a warning.
    pub fn unusable(&self, mut error: Finding) -> Finding {
        if self.choice != Choice::Found {
            return error;
        }
        error.set_severity(Severity::Warning);
        error.during("the file is passed over")
    }

    pub fn edited(&self, edits: &[Edit]) -> yaml::Result<Vec<u8>> {
        if self.is_env {
            return Ok(edited_lines(&String::from_utf8_lossy(&self.bytes), edits).into_bytes());
        }
        let stream = parse(self.bytes.clone())?;
        let documents = edited_documents(&stream.documents, edits)?;
        Ok(StreamWriter::to_bytes(stream.format, |writer| {
            documents.iter().try_for_each(|document| writer.write(document.text()))
        }))
    }
}
