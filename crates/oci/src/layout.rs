//! An OCI layout: a directory of blobs, with an index that names images in full, as `host/path:tag`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::manifest::{Descriptor, LONGEST_MANIFEST, Manifest};
use crate::reference::{Repository, Version};
use crate::store::{Opener, Store};
use crate::threads::lock;
use crate::{Digest, Error, Reference, Result};

const MARKER: &str = "oci-layout";
const INDEX: &str = "index.json";
/// In bytes. That is room for some 200,000 images.
const LONGEST_INDEX: u64 = 64 << 20;
/// Holds the files that are being written. What a killed run has left there goes with the next.
const UNFINISHED: &str = ".unfinished";
const NAME: &str = "org.opencontainers.image.ref.name";
/// containerd and Docker put the full name here, and only the tag under [`NAME`].
const FULL_NAME: &str = "io.containerd.image.name";

pub struct Layout {
    root: PathBuf,
    /// By name.
    named: Mutex<BTreeMap<String, Descriptor>>,
    /// What other tools have listed without a name, or under one that is taken. It stays.
    unnamed: Vec<Descriptor>,
    /// Writers take turns.
    _lock: Option<File>,
}

impl Layout {
    pub fn open(root: &Path) -> Result<Self> {
        if !root.join(MARKER).is_file() {
            return Err(Error::new(format!("{} is no OCI layout: it has no file {MARKER}", root.display())));
        }
        Self::read(root, None)
    }

    /// Makes the layout if there is none. Call [`Layout::close`] afterwards.
    pub fn open_for_writing(root: &Path) -> Result<Self> {
        let marker = root.join(MARKER);
        if !marker.exists() && root.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::new(format!(
                "{} holds other files and is no OCI layout; name an empty directory",
                root.display()
            )));
        }
        let prepare = || {
            fs::create_dir_all(root)?;
            let lock = File::options().create(true).append(true).open(&marker)?;
            lock.lock()?;
            if lock.metadata()?.len() == 0 {
                io::copy(&mut &br#"{"imageLayoutVersion":"1.0.0"}"#[..], &mut &lock)?;
                lock.sync_all()?;
            }
            _ = fs::remove_dir_all(root.join(UNFINISHED));
            fs::create_dir(root.join(UNFINISHED))?;
            Ok(lock)
        };
        Self::read(root, Some(prepare().map_err(|error| cannot("write", root, &error))?))
    }

    fn read(root: &Path, lock: Option<File>) -> Result<Self> {
        let file = root.join(INDEX);
        let entries = match read_at_most(&file, LONGEST_INDEX) {
            Ok(bytes) => Manifest::read(bytes, None, &file.display().to_string())?.children,
            Err(error) if error.kind() == ErrorKind::NotFound && lock.is_some() => Vec::new(),
            Err(error) => return Err(cannot("read", &file, &error)),
        };
        let (mut named, mut unnamed) = (BTreeMap::new(), Vec::new());
        for entry in entries {
            match entry.annotations.get(FULL_NAME).or(entry.annotations.get(NAME)) {
                Some(name) if !named.contains_key(name) => _ = named.insert(name.clone(), entry),
                _ => unnamed.push(entry),
            }
        }
        Ok(Self { root: root.into(), named: Mutex::new(named), unnamed, _lock: lock })
    }

    /// The images that it names. Signatures and other referrers are not among them, since they go with their image.
    pub fn images(&self) -> Result<Vec<Reference>> {
        if let Some(entry) = self.unnamed.first() {
            return Err(Error::new(format!(
                "{} lists {} without a name of its own",
                self.root.join(INDEX).display(),
                entry.digest
            )));
        }
        let mut images =
            lock(&self.named).keys().map(|name| name.parse()).collect::<Result<Vec<Reference>>>()?;
        let is_attachment = |tag: &String| {
            let subject = tag.split('.').next().unwrap_or_default().replacen('-', ":", 1);
            Digest::try_from(subject).is_ok_and(|subject| self.path_of(&subject).exists())
        };
        images.retain(|image| !image.tag.as_ref().is_some_and(is_attachment));
        Ok(images)
    }

    /// Writes the index. Until then the layout is as it was, with more blobs.
    pub fn close(self) -> Result<()> {
        let entries = self.unnamed.iter().cloned().chain(lock(&self.named).values().cloned()).collect();
        let index = Manifest::index_of(entries).bytes;
        if index.len() as u64 > LONGEST_INDEX {
            return Err(Error::new(format!(
                "{} has no room for more images; use a second layout",
                self.root.display()
            )));
        }
        // The names of the blobs must be on the disk before an index that needs them.
        let sync = |directory: PathBuf| _ = File::open(directory).and_then(|directory| directory.sync_all());
        ["blobs/sha256", "blobs/sha512", "blobs"]
            .into_iter()
            .for_each(|directory| sync(self.root.join(directory)));
        self.write(&self.root.join(INDEX), &mut &index[..])?;
        _ = fs::remove_dir(self.root.join(UNFINISHED));
        sync(self.root.clone());
        Ok(())
    }

    fn path_of(&self, digest: &Digest) -> PathBuf {
        let (algorithm, hash) = digest.parts();
        self.root.join("blobs").join(algorithm).join(hash)
    }

    /// The file is there whole, or not at all.
    fn write(&self, file: &Path, contents: &mut dyn Read) -> Result<()> {
        let mut write = || {
            let unfinished = tempfile::Builder::new()
                .make_in(self.root.join(UNFINISHED), |path| File::create_new(path))?;
            let mut writer = BufWriter::with_capacity(1 << 18, unfinished.as_file());
            io::copy(contents, &mut writer)?;
            writer.into_inner()?.sync_all()?;
            fs::create_dir_all(file.parent().unwrap_or(&self.root))?;
            unfinished.persist(file)?;
            Ok(())
        };
        write().map_err(|error: io::Error| {
            Error::inside(&error).unwrap_or_else(|| cannot("write", file, &error))
        })
    }

    fn name(&self, name: String, manifest: &Manifest) {
        let annotations = [NAME, FULL_NAME].map(|key| (key.to_owned(), name.clone())).into();
        lock(&self.named).insert(name, Descriptor { annotations, ..manifest.descriptor() });
    }
}

fn read_at_most(file: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(file)?.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
        return Err(io::Error::other(format!("it is too large: the limit is {} MiB", most >> 20)));
    }
    Ok(bytes)
}

fn cannot(verb: &str, path: &Path, error: &io::Error) -> Error {
    Error::new(format!("cannot {verb} {}: {error}", path.display()))
}

impl Store for Layout {
    fn name_for(&self, _: &Repository) -> String {
        self.root.display().to_string()
    }

    fn resolve(&self, repository: &Repository, version: &Version) -> Result<Option<Digest>> {
        let digest = match version {
            Version::Tag(tag) => {
                lock(&self.named).get(&format!("{repository}:{tag}")).map(|entry| entry.digest.clone())
            }
            Version::Digest(digest) => Some(digest.clone()),
        };
        Ok(digest.filter(|digest| self.path_of(digest).is_file()))
    }

    fn manifest(&self, repository: &Repository, version: &Version) -> Result<Option<Manifest>> {
        let Some(digest) = self.resolve(repository, version)? else { return Ok(None) };
        let file = self.path_of(&digest);
        let bytes = read_at_most(&file, LONGEST_MANIFEST).map_err(|error| cannot("read", &file, &error))?;
        Manifest::read(bytes, Some(&digest), &self.name_for(repository)).map(Some)
    }

    fn referrers(&self, _: &Repository, _: &Digest) -> Result<Option<Vec<Descriptor>>> {
        Ok(None)
    }

    fn has_blob(&self, _: &Repository, digest: &Digest) -> Result<bool> {
        Ok(self.path_of(digest).is_file())
    }

    fn blob(&self, repository: &Repository, digest: &Digest) -> Result<Option<Box<dyn Read + '_>>> {
        let file = self.path_of(digest);
        let open = || {
            File::open(&file)
                .map(|opened| Box::new(opened) as _)
                .map_err(|error| cannot("read", &file, &error))
        };
        self.has_blob(repository, digest)?.then(open).transpose()
    }

    fn put_blob(
        &self,
        _: &Repository,
        blob: &Descriptor,
        _: Option<&Repository>,
        open: Opener,
    ) -> Result<()> {
        self.write(&self.path_of(&blob.digest), &mut open()?)
    }

    fn put_manifest(&self, repository: &Repository, version: &Version, manifest: &Manifest) -> Result<()> {
        self.write(&self.path_of(&manifest.digest), &mut &manifest.bytes[..])?;
        if let Version::Tag(tag) = version {
            self.name(format!("{repository}:{tag}"), manifest);
        }
        Ok(())
    }

    fn keep(&self, pinned: &Reference, manifest: &Manifest) -> Result<()> {
        self.name(pinned.to_string(), manifest);
        Ok(())
    }
}
