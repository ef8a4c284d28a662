//! Digests as version 1 made them, and the changes of spelling that they miss.

use fleet::catalog::Entry;
use fleet::place::{Child, Provisioning};
use fleet::{Fleet, Package, is_bookkeeping};
use nephio::annotations::{APPROVED, APPROVED_DATA, PREPARED, PREPARED_FROM};
use sdk::Resource;
use yaml::DigestVersion::V1;
use yaml::{Digest, Digester, Node};

pub fn of_data(package: &Package) -> Digest {
    Digest::of_all(package.resources.iter().map(|resource| resource.digest_in(V1, is_bookkeeping)))
}

/// The digest of a template or a site.
pub fn of_entry(entry: &Entry) -> Digest {
    let mut digester = Digester::default();
    digester.text(entry.id());
    for resource in &entry.package.resources {
        digester.text(entry.package.file_of(resource)).digest(resource.digest_in(V1, |_| false));
    }
    for (key, value) in &entry.metadata {
        digester.text(key).text(value);
    }
    digester.finish()
}

fn of_plugins(fleet: &Fleet) -> Digest {
    fleet
        .plugins_config()
        .map_or_else(|| Digest::of_text(""), |plugins| Digester::new(V1).node(plugins).finish())
}

pub fn of_inputs(child: &Child, fleet: &Fleet) -> Digest {
    let (recipe, mut digester) = (&child.recipe, Digester::default());
    let mut shared = Digester::default();
    shared
        .text(&recipe.owner)
        .text(&recipe.template_id)
        .digest(of_entry(&recipe.template))
        .digest(of_plugins(fleet));
    digester.digest(shared.finish());
    if let Some(site) = &child.site {
        digester.digest(of_entry(site));
    }
    for merges in &child.merges {
        digester.digest(in_order(merges.sources.iter().map(|source| source.digest(V1))));
    }
    digester.finish()
}

pub fn of_provisioning(wanted: &Provisioning) -> Digest {
    let template = wanted.template.iter().map(|template| of_entry(template));
    in_order(template.chain(wanted.sources.iter().map(|source| source.digest(V1))))
}

pub fn of_surroundings(sites: &[&Entry], fleet: &Fleet) -> Digest {
    in_order([of_plugins(fleet)].into_iter().chain(sites.iter().map(|site| of_entry(site))))
}

/// What the trigger of a plugin or pipeline recorded once that had run.
pub fn of_trigger(trigger: &Resource, surroundings: Digest) -> Digest {
    let records = [PREPARED_FROM, PREPARED.key, APPROVED.key, APPROVED_DATA];
    in_order([trigger.digest_in(V1, |key| records.contains(&key)), surroundings])
}

pub fn in_order(digests: impl IntoIterator<Item = Digest>) -> Digest {
    let mut digester = Digester::default();
    digests.into_iter().for_each(|digest| _ = digester.digest(digest));
    digester.finish()
}

/// Whether a resource of `new` spells a value otherwise than its namesake in `old` does.
pub fn is_respelt(old: &[Resource], new: &[Resource]) -> bool {
    let is_namesake = |first: &Resource, second: &Resource| {
        first.identity().kind == second.identity().kind && first.name() == second.name()
    };
    new.iter()
        .any(|new| old.iter().any(|old| is_namesake(old, new) && has_respelt_value(old.root(), new.root())))
}

fn has_respelt_value(old: Node, new: Node) -> bool {
    let loose = |node| Digester::new(V1).node(node).finish();
    if loose(old) == loose(new) {
        return Digest::of(old) != Digest::of(new);
    }
    let fields = new.entries().filter_map(|entry| Some((old.get(entry.key).ok()??, entry.value)));
    fields.chain(old.items().zip(new.items())).any(|(old, new)| has_respelt_value(old, new))
}
