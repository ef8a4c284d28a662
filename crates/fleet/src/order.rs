//! The order in which a cluster applies one site's outputs.

use std::collections::{BTreeMap, BTreeSet};

use crate::record::SiteRecord;

/// Each output keeps the `after` that it was shipped with, so a waiting or restored one can contradict a
/// newer one. A need that would close a cycle is left out, since a cluster would wait forever.
#[derive(Default)]
pub struct Order<'r> {
    /// The deployments' names, each after those that it needs.
    pub names: Vec<&'r str>,
    needs: BTreeMap<&'r str, Vec<&'r str>>,
}

impl<'r> Order<'r> {
    pub fn of(record: Option<&'r SiteRecord>) -> Self {
        let mut order = Self::default();
        if let Some(record) = record {
            record.deployments.keys().for_each(|name| order.add(name, record));
        }
        order
    }

    fn add(&mut self, first: &'r str, record: &'r SiteRecord) {
        let needs_of = |name: &str| record.deployments[name].output.after.iter().map(String::as_str);
        let mut path = vec![first];
        while let Some(&name) = path.last().filter(|name| !self.needs.contains_key(**name)) {
            let is_due = |need: &&str| {
                record.deployments.contains_key(*need)
                    && !self.needs.contains_key(*need)
                    && !path.contains(need)
            };
            if let Some(need) = needs_of(name).find(is_due) {
                path.push(need);
                continue;
            }
            let needs = needs_of(name).filter(|need| self.needs.contains_key(need)).collect();
            self.needs.insert(name, needs);
            self.names.push(name);
            path.pop();
        }
    }

    /// Those that the deployment comes directly after.
    pub fn needs_of(&self, name: &str) -> &[&'r str] {
        self.needs.get(name).map_or(&[], Vec::as_slice)
    }

    /// Those that the deployment comes after, in any number of steps. The search ends at each that `is_last`.
    pub fn before(&self, name: &str, is_last: impl Fn(&str) -> bool) -> BTreeSet<&'r str> {
        let (mut found, mut next) = (BTreeSet::new(), self.needs_of(name).to_vec());
        while let Some(need) = next.pop() {
            if found.insert(need) && !is_last(need) {
                next.extend(self.needs_of(need));
            }
        }
        found
    }
}
