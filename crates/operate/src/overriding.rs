//! Writes the overrides that turn a deployment's objects into the ones that a person wants.

use fleet::overrides::{self, WithoutTarget};
use fleet::{Fleet, difference};
use kweave_merge::Source;
use nephio::Area;
use nephio::annotations::Lists;
use sdk::{Resource, Result, path};
use yaml::{Digest, Document, Value};

/// One deployment's overrides, and the objects that they are applied to.
pub struct Overrider {
    directory: String,
    /// Without overrides. Their paths are from the deployment's directory.
    base: Vec<Resource>,
    written: Vec<Resource>,
}

impl Overrider {
    pub fn new(deployment: &str, base: Vec<Resource>, fleet: &Fleet) -> Self {
        let written = fleet.overrides.of(deployment).cloned().collect();
        Self { directory: fleet.directory_of(Area::Overrides, deployment), base, written }
    }

    pub fn directory(&self) -> &str {
        &self.directory
    }

    /// The objects as the overrides leave them.
    pub fn objects(&self) -> Result<Vec<Resource>> {
        self.applied_to(self.base.clone())
    }

    pub fn applied_to(&self, mut objects: Vec<Resource>) -> Result<Vec<Resource>> {
        overrides::apply(&self.written, (&self.directory, ""), &mut objects, WithoutTarget::Fails)?;
        Ok(objects)
    }

    /// Changes the overrides so that they give `wanted`. Says how many objects differed.
    pub fn make(&mut self, wanted: &[Resource]) -> Result<usize> {
        let present = self.objects()?;
        let differs =
            |(old, new): &(Option<&Resource>, Option<&Resource>)| old.map(data_of) != new.map(data_of);
        let changed: Vec<_> = difference::pairs(&present, wanted).into_iter().filter(differs).collect();
        for &(old, new) in &changed {
            let Some(object) = new.or(old) else { continue };
            let base = self.base.iter().find(|base| base.identity() == object.identity());
            let replacement = override_for(base, new)?;
            self.replace(object, replacement)?;
        }
        let digests = |objects: &[Resource]| Digest::of_all(objects.iter().map(data_of));
        if digests(&self.objects()?) != digests(wanted) {
            return Err("overrides cannot give these objects; check that no two have the same kind and name"
                .to_owned()
                .into());
        }
        Ok(changed.len())
    }

    /// Puts `new` in the place of all overrides of `object`.
    fn replace(&mut self, object: &Resource, new: Option<Resource>) -> Result<()> {
        let aims_at_it = |written: &mut Resource| {
            Source::standalone(written)
                .is_ok_and(|source| source.target_among(std::slice::from_ref(object)) == Ok(Some(0)))
        };
        let old = self
            .written
            .extract_if(.., |written| !written.is_local() && aims_at_it(written))
            .reduce(|first, _| first);
        let file = path::join(&self.directory, &object.identity().file_name());
        self.written.extend(match (old, new) {
            (Some(old), Some(new)) if !old.is_encrypted() && !new.is_encrypted() => {
                Some(old.with_data_of(&new)?)
            }
            (_, new) => new.map(|new| new.with_path(file)),
        });
        Ok(())
    }

    /// Puts the overrides among `resources`, in the place of the deployment's earlier ones.
    pub fn save(self, resources: &mut Vec<Resource>) {
        resources.retain(|resource| path::below(&self.directory, resource.file()).is_none());
        resources.extend(self.written);
    }
}

fn data_of(object: &Resource) -> Digest {
    object.digest_without(fleet::is_bookkeeping)
}

/// The smallest override that makes `wanted` of `base`: a patch of some fields, one of whole lists, or the whole object.
fn override_for(base: Option<&Resource>, wanted: Option<&Resource>) -> Result<Option<Resource>> {
    let (base, wanted) = match (base, wanted) {
        (Some(base), Some(wanted)) => (base, wanted),
        (Some(base), None) => return deletion(base).map(Some),
        (None, wanted) => return wanted.map(Resource::copy).transpose(),
    };
    if data_of(base) == data_of(wanted) {
        return Ok(None);
    }
    if base.is_encrypted() || wanted.is_encrypted() {
        return Err(wanted.error("SOPS could not decrypt it after an edit; put a whole encrypted file into the deployment's overrides"));
    }
    for lists in [Lists::ByKey, Lists::Replace] {
        let Some(patch) = difference::patch(base, wanted, lists)? else { continue };
        let patched = Source::standalone(&patch).and_then(|source| source.merged_into(base));
        if patched.is_ok_and(|patched| data_of(&patched) == data_of(wanted)) {
            return Ok(Some(patch));
        }
    }
    wanted.copy().map(Some)
}

fn deletion(object: &Resource) -> Result<Resource> {
    let identity = object.identity();
    let namespace = (!identity.namespace.is_empty()).then(|| identity.namespace.as_str().into());
    Resource::new(Document::new(&Value::mapping([
        ("apiVersion", identity.api_version.as_str().into()),
        ("kind", identity.kind.as_str().into()),
        (
            "metadata",
            Value::present([("name", Some(identity.name.as_str().into())), ("namespace", namespace)]),
        ),
        ("$patch", "delete".into()),
    ]))?)
}
