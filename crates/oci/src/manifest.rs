//! Manifests and indexes. Their bytes are never written anew, so their digests stay.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Digest, Error, Result};

pub const INDEX_TYPE: &str = "application/vnd.oci.image.index.v1+json";
pub const IMAGE_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
/// The distribution specification's bound on a manifest.
pub const LONGEST_MANIFEST: u64 = 4 << 20;

/// Points to a manifest or a blob.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    #[serde(flatten)]
    pub other_fields: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone)]
pub struct Manifest {
    pub bytes: Vec<u8>,
    pub media_type: String,
    pub digest: Digest,
    /// An index's manifests.
    pub children: Vec<Descriptor>,
    /// An image's config and layers.
    pub blobs: Vec<Descriptor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    schema_version: u8,
    media_type: Option<String>,
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

impl Descriptor {
    pub fn of(media_type: &str, bytes: &[u8]) -> Self {
        Self {
            media_type: media_type.into(),
            digest: Digest::of(bytes),
            size: bytes.len() as u64,
            annotations: BTreeMap::new(),
            other_fields: serde_json::Map::new(),
        }
    }
}

impl Manifest {
    /// `source` names where the bytes are from. If they were asked for by a digest, they must have it.
    pub fn read(bytes: Vec<u8>, digest: Option<&Digest>, source: &str) -> Result<Self> {
        let fields: Fields = serde_json::from_slice(&bytes)
            .map_err(|_| Error::new(format!("{source} gives something other than a manifest")))?;
        if fields.schema_version != 2 {
            return Err(Error::new(format!(
                "{source} has it in Docker's first format, which today's runtimes do not pull; push it anew"
            )));
        }
        if let Some(digest) = digest.filter(|digest| !digest.names(&bytes)) {
            return Err(Error::new(format!("what {source} gives for {digest} does not have that digest")));
        }
        // Only OCI's own formats may leave their type out.
        let implied_type = if fields.manifests.is_some() { INDEX_TYPE } else { IMAGE_TYPE };
        Ok(Self {
            media_type: fields.media_type.unwrap_or_else(|| implied_type.into()),
            digest: digest.cloned().unwrap_or_else(|| Digest::of(&bytes)),
            children: fields.manifests.unwrap_or_default(),
            blobs: fields.config.into_iter().chain(fields.layers.into_iter().flatten()).collect(),
            bytes,
        })
    }

    pub fn index_of(children: Vec<Descriptor>) -> Self {
        let fields = serde_json::json!({"schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": children});
        Self { children, ..Self::written(INDEX_TYPE, &fields) }
    }

    pub fn image_of(config: Descriptor, layer: Descriptor) -> Self {
        let fields = serde_json::json!({"schemaVersion": 2, "mediaType": IMAGE_TYPE, "config": config, "layers": [layer]});
        Self { blobs: vec![config, layer], ..Self::written(IMAGE_TYPE, &fields) }
    }

    fn written(media_type: &str, fields: &serde_json::Value) -> Self {
        let bytes = fields.to_string().into_bytes();
        let (digest, media_type) = (Digest::of(&bytes), media_type.into());
        Self { bytes, media_type, digest, children: Vec::new(), blobs: Vec::new() }
    }

    pub fn descriptor(&self) -> Descriptor {
        Descriptor { digest: self.digest.clone(), ..Descriptor::of(&self.media_type, &self.bytes) }
    }
}
