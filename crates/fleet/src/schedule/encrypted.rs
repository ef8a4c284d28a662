//! SOPS signs all the documents of a file together, so such a file goes to a cluster whole or not at all.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use sdk::{Resource, path};
use yaml::{Digest, Node};

use super::members::Site;
use crate::file_names;
use crate::model::Fleet;
use crate::objects::Object;

const CIPHERTEXT: &str = "ENC[AES256_GCM,data:";

/// One file as SOPS wrote it.
struct Original {
    file: String,
    /// Of its documents, in order.
    digests: Vec<Digest>,
}

/// By their signature, which a copy of a file shares.
type Originals = HashMap<String, Vec<Original>>;

/// The encrypted files that people have put into a fleet.
pub struct EncryptedFiles<'f> {
    fleet: &'f Fleet,
    originals: OnceLock<Originals>,
}

fn signature(resource: &Resource) -> Option<&str> {
    if resource.is_encrypted() { resource.root().text_at(&["sops", "mac"]).ok()? } else { None }
}

/// `resources` are in the order of their positions.
fn originals_among<'r>(resources: impl Iterator<Item = &'r Resource>) -> Originals {
    let mut originals = Originals::default();
    for resource in resources {
        let Some(signature) = signature(resource) else { continue };
        let copies = originals.entry(signature.into()).or_default();
        match copies.last_mut() {
            Some(last) if last.file == resource.file() => last.digests.push(resource.digest()),
            _ => copies.push(Original { file: resource.file().into(), digests: vec![resource.digest()] }),
        }
    }
    originals
}

impl<'f> EncryptedFiles<'f> {
    pub fn of(fleet: &'f Fleet) -> Self {
        Self { fleet, originals: OnceLock::new() }
    }

    fn originals(&self) -> &Originals {
        self.originals.get_or_init(|| {
            let fleet = self.fleet;
            let packages =
                fleet.templates.packages().chain(fleet.topologies.values()).chain(fleet.sites.packages());
            let overrides = fleet.overrides.files().flat_map(|(_, resources)| resources);
            originals_among(packages.flat_map(|package| &package.resources).chain(overrides))
        })
    }

    /// Puts the documents of each encrypted file into a file of their own, in their first order. Gives the
    /// owners whose objects could not be decrypted, each with the reason.
    pub fn reunite(&self, objects: &mut [Object], site: &Site) -> BTreeMap<String, String> {
        let (mut reasons, mut groups) = (BTreeMap::new(), BTreeMap::<(Arc<str>, String), Vec<usize>>::new());
        for (place, Object { owner, resource, .. }) in objects.iter().enumerate() {
            if let Some(signature) = signature(resource) {
                groups.entry((owner.clone(), signature.into())).or_default().push(place);
            } else if resource.document().text().contains(CIPHERTEXT) && has_ciphertext(resource.root()) {
                let reason = format!(
                    "its {} has a value that SOPS encrypted for another file, and nothing can decrypt it there",
                    resource.identity()
                );
                reasons.insert(owner.to_string(), reason);
            }
        }
        for ((owner, signature), places) in groups {
            let own = self.originals_in(&owner, &signature, site);
            let mut originals = self.originals().get(&signature).into_iter().flatten().chain(&own).peekable();
            // What a plugin or a chart has encrypted is known in no other form.
            let Some(&first) = originals.peek() else { continue };
            let digests = |original: &Original| Digest::of_all(original.digests.iter().copied());
            let found = Digest::of_all(places.iter().map(|&place| objects[place].resource.digest()));
            match originals.find(|original| digests(original) == found) {
                Some(original) => put_in_one_file(objects, &places, original),
                None => {
                    let object = objects[places[0]].resource.identity();
                    let file = path::below(self.fleet.root(), &first.file).unwrap_or(&first.file);
                    let fault = match places.len() < first.digests.len() {
                        true => format!("it has {object} without the rest of {file}"),
                        false => format!("its {object} is no longer as in {file}"),
                    };
                    let advice =
                        "encrypt each object in a file of its own, and let it replace its target whole";
                    reasons.insert(
                        owner.to_string(),
                        format!("{fault}, so SOPS could not decrypt it; {advice}"),
                    );
                }
            }
        }
        reasons
    }

    /// A deployment's own file counts as an original if a person may have written it.
    fn originals_in(&self, owner: &str, signature: &str, site: &Site) -> Vec<Original> {
        let Some(package) = site.member(owner).map(|member| member.package) else { return Vec::new() };
        if package.is_as_generated() && self.originals().contains_key(signature) {
            return Vec::new();
        }
        originals_among(package.resources.iter()).remove(signature).unwrap_or_default()
    }
}

fn put_in_one_file(objects: &mut [Object], places: &[usize], original: &Original) {
    let mut sorted: Vec<_> = places.iter().map(|&place| objects[place].clone()).collect();
    sorted
        .sort_by_key(|object| original.digests.iter().position(|digest| *digest == object.resource.digest()));
    let mut file = sorted[0].file.clone().unwrap_or_default();
    if sorted.iter().any(|object| object.file != sorted[0].file) {
        file = file_names::for_cluster(path::file_name(&original.file), true);
    }
    let is_taken = |file: &str| {
        let mut others = objects.iter().enumerate().filter(|(place, _)| !places.contains(place));
        others.any(|(_, other)| other.owner == sorted[0].owner && other.file.as_deref() == Some(file))
    };
    while is_taken(&file) {
        file = file_names::with_suffix(&file, "encrypted");
    }
    for (&place, object) in places.iter().zip(sorted) {
        objects[place] = Object { file: Some(file.clone()), ..object };
    }
}

/// A value may hold a whole encrypted file, with its signature, for whoever reads it to decrypt.
fn has_ciphertext(node: Node) -> bool {
    match node.text_if_string() {
        Some(text) => text.contains(CIPHERTEXT) && !crate::objects::is_encrypted_file(text),
        None => node.entries().map(|entry| entry.value).chain(node.items()).any(has_ciphertext),
    }
}
