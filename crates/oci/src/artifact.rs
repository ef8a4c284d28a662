//! Files as an OCI artifact that Flux and Argo CD read.

use std::collections::BTreeMap;
use std::io::Read;

use crate::error::persistently;
use crate::manifest::{Descriptor, Manifest};
use crate::{Digest, Error, Reference, Registries, Result, Store};

const CONFIG_TYPE: &str = "application/vnd.cncf.flux.config.v1+json";
/// Flux takes the first layer whatever its type, while Argo CD refuses Flux's own type by default.
const LAYER_TYPE: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
const CONFIG: &[u8] = b"{}";

/// It holds no time, owner or revision, so the same files give the same digest.
pub struct Artifact {
    manifest: Manifest,
    layer: Vec<u8>,
}

pub struct Published {
    pub digest: Digest,
    /// Whether the tag had another digest before, or none.
    pub has_changed: bool,
}

impl Artifact {
    /// `files` are contents by relative path.
    pub fn of(files: &BTreeMap<String, Vec<u8>>) -> Result<Self> {
        let pack = || {
            let mut archive =
                tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default()));
            for (path, bytes) in files {
                let mut header = tar::Header::new_gnu();
                header.set_entry_type(tar::EntryType::Regular);
                header.set_mode(0o644);
                header.set_size(bytes.len() as u64);
                archive.append_data(&mut header, path, &bytes[..])?;
            }
            archive.into_inner()?.finish()
        };
        let layer = pack().map_err(|error| Error::new(format!("cannot pack the files: {error}")))?;
        let manifest =
            Manifest::image_of(Descriptor::of(CONFIG_TYPE, CONFIG), Descriptor::of(LAYER_TYPE, &layer));
        Ok(Self { manifest, layer })
    }

    /// Pushes it, unless the reference's tag has it already.
    pub fn publish(&self, reference: &Reference, registries: &Registries) -> Result<Published> {
        let (repository, tag, digest) = (&reference.repository, reference.version(), &self.manifest.digest);
        persistently(|| {
            let has_changed = registries.resolve(repository, &tag)?.as_ref() != Some(digest);
            if has_changed {
                for (blob, bytes) in self.manifest.blobs.iter().zip([CONFIG, &self.layer]) {
                    if !registries.has_blob(repository, &blob.digest)? {
                        registries
                            .put_blob(repository, blob, None, &|| Ok(Box::new(bytes) as Box<dyn Read>))?;
                    }
                }
                registries.put_manifest(repository, &tag, &self.manifest)?;
            }
            Ok(Published { digest: digest.clone(), has_changed })
        })
    }
}
