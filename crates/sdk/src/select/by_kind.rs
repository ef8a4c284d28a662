//! Remembers something for each kind of resource, for many threads at once.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use compact_str::CompactString;
use foldhash::fast::RandomState;

use crate::krm::Identity;

/// A tree that only grows, in which the bits of a kind's hash lead to its entry. Reading it writes nothing, whereas
/// a lock that is taken for every resource would make the threads wait for each other.
pub struct ByKind<T> {
    root: Branch<T>,
    hasher: RandomState,
}

type Branch<T> = OnceLock<Box<Entry<T>>>;

struct Entry<T> {
    api_version: CompactString,
    kind: CompactString,
    value: T,
    below: [Branch<T>; 2],
}

impl<T> ByKind<T> {
    pub fn new() -> Self {
        Self { root: OnceLock::new(), hasher: RandomState::default() }
    }

    pub fn get_or_insert(&self, identity: &Identity, make: impl Fn() -> T) -> &T {
        let Identity { api_version, kind, .. } = identity;
        let (mut branch, mut way) = (&self.root, self.hasher.hash_one((api_version.as_str(), kind.as_str())));
        loop {
            let entry = branch.get_or_init(|| {
                let (api_version, kind) = (api_version.clone(), kind.clone());
                Box::new(Entry { api_version, kind, value: make(), below: Default::default() })
            });
            if entry.kind == *kind && entry.api_version == *api_version {
                return &entry.value;
            }
            (branch, way) = (&entry.below[way as usize % 2], way / 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_keeps_its_first_value() {
        let known = ByKind::new();
        for round in 0..2 {
            for number in 0..1000 {
                let (api_version, kind) =
                    (format!("v{}", number % 10).into(), format!("Kind{}", number / 10).into());
                let identity = Identity { api_version, kind, namespace: "".into(), name: "".into() };
                assert_eq!(*known.get_or_insert(&identity, || (round, number)), (0, number));
            }
        }
    }
}
