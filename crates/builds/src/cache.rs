//! Downloads charts and bases, and keeps those whose version cannot change.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use kweave_images::discovery::without_credentials;
use sha2::{Digest, Sha256};

use crate::Fault;
use crate::bases::{RemoteBase, Revision};
use crate::programs::Program;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RemoteChart {
    /// A chart repository, an `oci://` address, or the address of an archive.
    pub repository: String,
    /// Empty if the address is the chart's own.
    pub name: String,
    /// A version, a range of them, a digest, or nothing for the newest.
    pub version: String,
}

impl RemoteChart {
    pub fn shown(&self) -> String {
        without_credentials(&self.address())
    }

    fn address(&self) -> String {
        [self.repository.trim_end_matches('/'), "/", &self.name].concat().trim_end_matches('/').into()
    }

    fn is_exact(&self) -> bool {
        let numbers = self.version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        let is_number = |part: &str| part.parse::<u64>().is_ok();
        let is_version = numbers.split('.').count() == 3 && numbers.split('.').all(is_number);
        (is_version && !self.version.contains(' ')) || kweave_images::is_digest(&self.version)
    }

    fn arguments_of_pull(&self) -> Vec<String> {
        let mut arguments = vec!["pull".to_owned()];
        let is_digest = kweave_images::is_digest(&self.version);
        if !self.version.is_empty() && !is_digest {
            arguments.push(format!("--version={}", self.version.replace('_', "+")));
        }
        let chart = match self.repository.strip_prefix("oci://") {
            Some(place) => {
                if matches!(place.split([':', '/']).next(), Some("localhost" | "127.0.0.1")) {
                    arguments.push("--plain-http".into());
                }
                if is_digest { format!("{}@{}", self.address(), self.version) } else { self.address() }
            }
            None if self.name.is_empty() => self.address(),
            None => {
                arguments.push(format!("--repo={}", self.repository));
                self.name.clone()
            }
        };
        arguments.extend(["--".into(), chart]);
        arguments
    }
}

/// Each is made once, so that all builds of one run see the same of a range or a branch.
struct Downloads<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K: Clone + Eq + Hash, V: Clone> Downloads<K, V> {
    fn get(&self, key: &K, download: impl FnOnce() -> V) -> V {
        let own =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key.clone()).or_default().clone();
        own.get_or_init(download).clone()
    }
}

pub struct Cache {
    /// That of the charts. The bases lie beside it.
    directory: PathBuf,
    charts: Downloads<RemoteChart, Result<PathBuf, Fault>>,
    bases: Downloads<Revision, Option<String>>,
}

impl Cache {
    pub fn of_user() -> Result<Self, String> {
        let of_variable =
            std::env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let home = of_variable.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let home = home.and_then(|home| std::path::absolute(home).ok());
        let directory =
            home.ok_or("there is no home directory for a cache; set XDG_CACHE_HOME")?.join("kweave/charts");
        Ok(Self { directory, charts: Downloads(Mutex::default()), bases: Downloads(Mutex::default()) })
    }

    /// The address of a remote base's copy. `None` leaves it to kustomize.
    pub fn base(&self, address: &str) -> Option<String> {
        let (base, directory) = (RemoteBase::parse(address)?, self.directory.with_file_name("bases"));
        let name = self.bases.get(&base.revision, || base.revision.download(&directory))?;
        Some(base.address_in(&directory.join(name)))
    }

    /// The path of the chart's archive.
    pub fn chart(&self, chart: &RemoteChart) -> Result<PathBuf, Fault> {
        let explain = |(Fault::Unbuildable(_, why) | Fault::Failed(why))| {
            let advice = "mend that, or pass this file over with --exclude";
            Fault::Failed(format!("cannot download the chart {}: {why}; {advice}", chart.shown()))
        };
        self.charts.get(chart, || self.download(chart).map_err(explain))
    }

    fn download(&self, chart: &RemoteChart) -> Result<PathBuf, Fault> {
        let digest = Sha256::digest(format!("{}\n{}", chart.address(), chart.version));
        let name: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let archive = self.directory.join(name).with_extension("tgz");
        if chart.is_exact() && archive.is_file() {
            return Ok(archive);
        }
        let in_cache =
            |error| Fault::Failed(format!("cannot write to {}: {error}", self.directory.display()));
        std::fs::create_dir_all(&self.directory).map_err(in_cache)?;
        // An archive gets its name only once it is whole.
        let arriving = tempfile::tempdir_in(&self.directory).map_err(in_cache)?;
        Program { name: "helm", directory: arriving.path(), is_online: true, secrets: &[] }
            .run(&chart.arguments_of_pull())?;
        std::fs::rename(only_entry(arriving.path()).map_err(in_cache)?, &archive).map_err(in_cache)?;
        Ok(archive)
    }
}

pub fn only_entry(directory: &Path) -> std::io::Result<PathBuf> {
    Ok(directory.read_dir()?.next().ok_or(std::io::ErrorKind::NotFound)??.path())
}

/// Unpacks a chart into an empty directory, and gives the chart's own. The `tar` crate writes nothing outside.
pub fn unpack(archive: &Path, into: &Path) -> std::io::Result<PathBuf> {
    use std::io::Read;
    let unpacked = flate2::read::GzDecoder::new(std::fs::File::open(archive)?);
    tar::Archive::new(unpacked.take(yaml::limits::INPUT_BYTES.get() as u64)).unpack(into)?;
    only_entry(into)
}
