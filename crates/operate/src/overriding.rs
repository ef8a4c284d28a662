//! Writes the overrides that turn a deployment's objects into the ones that a person wants.

use fleet::overrides::{self, WithoutTarget};
use fleet::{Fleet, difference};
use kweave_merge::Source;
use nephio::Area;
use nephio::annotations::Lists;
use sdk::{Resource, Result, path};
use yaml::{Digest, Document, Value};

const SIGNED: &str = "SOPS could not decrypt its file after this edit; put a whole encrypted file into the deployment's overrides";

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
        // In the order of `wanted`, which an encrypted file must keep.
        let pairs = difference::pairs(wanted, &present).into_iter().map(|(new, old)| (old, new));
        let mut changed: Vec<_> = pairs.filter(differs).collect();
        // A deletion goes first, or it could hit the object that takes its place.
        changed.sort_by_key(|(_, new)| new.is_some());
        let (mut taken_out, mut replacements) = (Vec::new(), Vec::new());
        for &(old, new) in &changed {
            let Some(object) = new.or(old) else { continue };
            let base = self.base.iter().find(|base| base.identity() == object.identity());
            let aims_at_it = |written: &mut Resource| aims_at(written, object, &self.base);
            let earlier: Vec<_> = self.written.extract_if(.., aims_at_it).collect();
            let replacement = match (earlier.first(), override_for(base, new, &earlier)?) {
                (Some(old), Some(new)) if !old.is_encrypted() && !new.is_encrypted() => {
                    Some(old.with_data_of(&new)?)
                }
                (_, new) => new,
            };
            taken_out.extend(earlier);
            replacements.extend(replacement.map(|replacement| (object, replacement)));
        }
        let is_torn =
            |left: &&Resource| left.is_encrypted() && taken_out.iter().any(|gone| gone.file() == left.file());
        if let Some(left) = self.written.iter().find(is_torn) {
            return Err(left.error(SIGNED));
        }
        for (object, replacement) in replacements {
            let is_in_place = replacement.index().is_some();
            let file = self.file_for(object, replacement.is_encrypted());
            self.written.push(if is_in_place { replacement } else { replacement.with_path(file) });
        }
        // They are checked in the order in which a render will read them.
        self.written.sort_by(|first, second| first.file().cmp(second.file()));
        let digests = |objects: &[Resource]| Digest::of_all(objects.iter().map(data_of));
        if digests(&self.objects()?) != digests(wanted) {
            return Err("overrides cannot give these objects; check that no two have the same kind and name"
                .to_owned()
                .into());
        }
        Ok(changed.len())
    }

    /// For a new override of `object`. The objects of an encrypted file stay together, and apart from others.
    fn file_for(&self, object: &Resource, is_encrypted: bool) -> String {
        let mut name =
            if is_encrypted { object.file().replace('/', "_") } else { object.identity().file_name() };
        let is_taken = |name: &str| {
            let is_companion = |other: &Resource| other.is_encrypted() && other.index().is_none();
            let mut others =
                self.written.iter().filter(|other| other.file() == path::join(&self.directory, name));
            others.any(|other| if is_encrypted { !is_companion(other) } else { other.is_encrypted() })
        };
        while is_taken(&name) {
            name.insert_str(0, "more-");
        }
        path::join(&self.directory, &name)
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

/// A namespace that differs from the object's does not count, unless another of the `base` objects has it.
fn aims_at(written: &Resource, object: &Resource, base: &[Resource]) -> bool {
    let is_for_another =
        |other: &Resource| other.identity() == written.identity() && other.identity() != object.identity();
    !written.is_local()
        && !base.iter().any(is_for_another)
        && Source::standalone(written)
            .is_ok_and(|source| source.target_among(std::slice::from_ref(object)) == Ok(Some(0)))
}

/// The smallest override that makes `wanted` of `base`: a patch of some fields, one of whole lists, or the whole
/// object. What the `earlier` overrides kept from following the template stays so, until the whole object is as in the template.
fn override_for(
    base: Option<&Resource>,
    wanted: Option<&Resource>,
    earlier: &[Resource],
) -> Result<Option<Resource>> {
    let (base, wanted) = match (base, wanted) {
        (Some(base), Some(wanted)) if data_of(base) == data_of(wanted) => return Ok(None),
        // One that comes from a file is as SOPS wrote it, and one from an editor is not.
        (_, Some(wanted)) if wanted.is_encrypted() && wanted.path().is_some() => {
            return wanted.copy().map(Some);
        }
        (_, Some(wanted)) if wanted.is_encrypted() || base.is_some_and(Resource::is_encrypted) => {
            return Err(wanted.error(SIGNED));
        }
        (Some(base), Some(wanted)) => (base, wanted),
        (Some(base), None) => return deletion(base).map(Some),
        (None, wanted) => return wanted.map(Resource::copy).transpose(),
    };
    let (mut unpinned, mut was_whole) = (base.clone(), false);
    for written in earlier.iter().filter(|written| !overrides::is_deletion(written)) {
        if Source::standalone(written)?.is_patch() {
            unpinned = difference::without_pinned(&unpinned, written)?;
        } else {
            was_whole = true;
        }
    }
    for lists in [Lists::ByKey, Lists::Replace].into_iter().filter(|_| !was_whole) {
        let Some(patch) = difference::patch(&unpinned, wanted, lists)? else { continue };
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
