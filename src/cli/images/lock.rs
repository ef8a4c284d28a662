//! The file of `kweave images pin --lock`: an ordinary Images config with one rule for each tag.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use kweave_images::{ImageRule, ImagesSpec};
use sdk::{Config, Report, Resource, read_file};
use yaml::Value;

use super::editing::Preview;
use super::pin::Digests;
use crate::cli::terminal::{BOLD, count};
use directory::{Directory, FileChange};

const NAME: &str = "pinned-images";

pub struct Lock {
    file: PathBuf,
    /// `None` if it does not exist yet.
    bytes: Option<Vec<u8>>,
    pub digests: Digests,
    keeps_digests: bool,
}

impl Lock {
    /// Refuses a file that holds anything else, since it is about to be replaced.
    pub fn read(file: PathBuf) -> Result<Self> {
        let shown = file.display().to_string();
        let bytes = match read_file(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read.with_context(|| format!("cannot read {shown}"))?),
        };
        let mut lock = Self { file, bytes, digests: Digests::new(), keeps_digests: true };
        let Some(bytes) = lock.bytes.as_ref().filter(|bytes| !bytes.is_empty()) else { return Ok(lock) };
        let resources = Config::read(&shown, |_| Ok(bytes.clone())).unwrap_or_default();
        if !matches!(&resources[..], [only] if only.is(sdk::GROUP, "Images") && only.name() == NAME) {
            bail!("{shown} was not written by --lock, and is left as it is; name another file");
        }
        let spec = ImagesSpec::read(&Config::of(resources)?, &mut Report::default())?;
        let pin = |rule: ImageRule| Some((rule.name, rule.digest?));
        (lock.digests, lock.keeps_digests) =
            (spec.images.into_iter().filter_map(pin).collect(), spec.keep_digests);
        Ok(lock)
    }

    fn text(&self, digests: &Digests, is_update: bool) -> Result<String> {
        let rule = |(reference, digest): (&String, &String)| {
            let tag = reference.rsplit(':').next().unwrap_or_default();
            serde_json::json!({"name": reference, "newTag": tag, "digest": digest})
        };
        let images: Vec<_> = digests.iter().map(rule).collect();
        let spec = serde_json::json!({"discover": true, "keepDigests": self.keeps_digests && !is_update, "images": images});
        Ok(Resource::local("Images", NAME, [("spec", Value::from(spec))])?.document().text().into())
    }

    pub fn write(
        self,
        digests: &Digests,
        is_update: bool,
        passed_over: usize,
        preview: &Preview,
    ) -> Result<()> {
        let is_same = self.bytes.as_ref().is_some_and(|bytes| !bytes.is_empty())
            && self.digests == *digests
            && !(is_update && self.keeps_digests);
        let (new, shown) =
            (Some(self.text(digests, is_update)?.into_bytes()), self.file.display().to_string());
        let real = self.file.canonicalize().unwrap_or(self.file);
        let name = real
            .file_name()
            .and_then(|name| name.to_str())
            .with_context(|| format!("{shown} names no file"))?;
        let mut changes =
            Vec::from_iter((!is_same).then(|| FileChange { path: name.into(), old: self.bytes, new }));
        if !preview.is_on() {
            let directory =
                real.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
            Directory::open(directory, preview.access(), ProgressBar::hidden())?.write(&changes)?;
        }
        let pins = count(digests.len(), "digest");
        let done = match (is_same, preview.is_on()) {
            (true, _) => "Nothing to change".into(),
            (false, true) => format!("{pins} would be written to {shown}"),
            (false, false) => format!("{pins} written to {shown}"),
        };
        if let Some(change) = changes.first_mut() {
            change.path = shown;
        }
        preview.show(
            &format!("{BOLD}{done};{BOLD:#} {} passed over.", count(passed_over, "place")),
            &changes,
            &[],
        )
    }
}
