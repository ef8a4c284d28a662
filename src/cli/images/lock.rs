//! The file of `kweave images pin --lock`: an ordinary Images config with one rule for each tag.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use kweave_images::{ImageRule, ImagesSpec};
use sdk::{Config, Report, Resource, read_file};
use yaml::{Change, Stream, StreamWriter, Value};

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
    /// For each of its rules, the tag that it pins, unless somebody wrote it for another purpose.
    pinned: Vec<Option<String>>,
}

/// The tag and the digest of a rule such as `--lock` writes.
fn pin_of(rule: ImageRule) -> Option<(String, String)> {
    let keeps_tag = rule.new_tag.as_deref() == rule.name.rsplit(':').next();
    (keeps_tag && rule.new_name.is_none()).then_some((rule.name, rule.digest?))
}

fn rule_for((reference, digest): (&String, &String)) -> serde_json::Value {
    let tag = reference.rsplit(':').next().unwrap_or_default();
    serde_json::json!({"name": reference, "newTag": tag, "digest": digest})
}

impl Lock {
    /// Refuses a file that holds anything else, since it is about to be edited.
    pub fn read(file: PathBuf) -> Result<Self> {
        let shown = file.display().to_string();
        let bytes = match read_file(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read.with_context(|| format!("cannot read {shown}"))?),
        };
        let mut lock = Self { file, bytes, digests: Digests::new(), keeps_digests: true, pinned: Vec::new() };
        let Some(bytes) = lock.bytes.as_ref().filter(|bytes| !bytes.is_empty()) else { return Ok(lock) };
        let resources = Config::read(&shown, |_| Ok(bytes.clone())).unwrap_or_default();
        if !matches!(&resources[..], [only] if only.is(sdk::GROUP, "Images") && only.name() == NAME) {
            bail!("{shown} was not written by --lock, and is left as it is; name another file");
        }
        let spec = ImagesSpec::read(&Config::of(resources)?, &mut Report::default())?;
        let pins: Vec<_> = spec.images.into_iter().map(pin_of).collect();
        lock.pinned = pins.iter().map(|pin| Some(pin.as_ref()?.0.clone())).collect();
        (lock.digests, lock.keeps_digests) = (pins.into_iter().flatten().collect(), spec.keep_digests);
        Ok(lock)
    }

    /// The file with these pins, and with all else that it holds.
    fn bytes_with(&self, digests: &Digests, is_update: bool) -> Result<Vec<u8>> {
        let Some(bytes) = self.bytes.clone().filter(|bytes| !bytes.is_empty()) else {
            let images: Vec<_> = digests.iter().map(rule_for).collect();
            let spec = serde_json::json!({"discover": true, "keepDigests": !is_update, "images": images});
            return Ok(Resource::local("Images", NAME, [("spec", Value::from(spec))])?
                .document()
                .text()
                .into());
        };
        let pins = self.pinned.iter().enumerate().filter_map(|(index, pin)| Some((index, pin.as_ref()?)));
        let change = |(index, pin): (usize, &String)| match digests.get(pin) {
            Some(digest) => (index, Change::entries([("digest", Change::set(digest.clone()))])),
            None => (index, Change::Remove),
        };
        // New rules go in their alphabetical places, so that two branches seldom add one on the same line.
        let insertion = |pin: (&String, &String)| {
            let next = self.pinned.iter().position(|other| other.as_ref().is_some_and(|other| other > pin.0));
            (next.unwrap_or(self.pinned.len()), rule_for(pin).into())
        };
        let inserted =
            digests.iter().filter(|(pin, _)| !self.digests.contains_key(*pin)).map(insertion).collect();
        let images = if self.pinned.is_empty() {
            Change::set(serde_json::Value::from_iter(digests.iter().map(rule_for)))
        } else {
            Change::Items { changed: pins.map(change).collect(), inserted }
        };
        let keeps = (is_update && self.keeps_digests)
            .then(|| ("keepDigests", Change::set(serde_json::Value::from(false))));
        let change = Change::entries([("images", images)].into_iter().chain(keeps)).at(&["spec"]);
        let mut stream = Stream::parse(bytes).map_err(|mut errors| errors.remove(0))?;
        for document in stream.documents.iter_mut().filter(|document| document.root().is_mapping()) {
            *document = document.apply(&change)?;
        }
        Ok(StreamWriter::to_bytes(stream.format, |writer| {
            stream.documents.iter().try_for_each(|document| writer.write(document.text()))
        }))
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
        let (new, shown) = (Some(self.bytes_with(digests, is_update)?), self.file.display().to_string());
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
