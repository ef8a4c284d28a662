//! Takes a fleet's shipped outputs to its clusters.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Error, Result};
use cluster::{Health, Verdict};
use fleet::site::Outputs;
use fleet::{FleetState, site_of};
use serde::{Deserialize, Serialize};

use crate::cli::terminal;

/// The key in a site's metadata that names its context in the kubeconfig.
const CONTEXT: &str = "Site.context";

/// What a cluster said about one deployment.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reading {
    pub id: String,
    pub health: Health,
    pub reason: String,
    pub objects: Vec<Verdict>,
    /// In RFC 3339.
    pub time: String,
    /// The digest of the output that was compared.
    pub output: String,
}

/// The objects that kweave has written for each site.
pub struct Shipped<'s> {
    state: &'s FleetState,
    sites: BTreeMap<&'s str, Outputs>,
}

impl<'s> Shipped<'s> {
    pub fn of(state: &'s FleetState) -> sdk::Result<Self> {
        let outputs = yaml::parallel::map(state.sites.values(), |site| {
            Ok((site.id.as_str(), site.outputs(&state.fleet)?))
        });
        Ok(Self { state, sites: outputs.into_iter().collect::<sdk::Result<_>>()? })
    }

    /// Of the deployments that have an output, and of the schedule plugins that have added to one. They repeat.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.sites.values().flat_map(|outputs| &outputs.ours).flat_map(|object| object.owners())
    }

    pub fn has(&self, id: &str) -> bool {
        self.sites.get(site_of(id)).is_some_and(|outputs| outputs.of(id).next().is_some())
    }

    /// Another one after any change of the deployment's output.
    pub fn digest_of(&self, id: &str) -> String {
        let objects = self.sites.get(site_of(id)).into_iter().flat_map(|outputs| outputs.of(id));
        fleet::objects::seal_of(objects.map(|object| object.digest)).to_string()
    }

    /// In the order of `ids`, each of which must have an output.
    pub fn ask(&self, ids: &BTreeSet<String>, timeout: Duration) -> Result<Vec<Reading>> {
        let mut by_site: BTreeMap<_, Vec<_>> = BTreeMap::new();
        ids.iter().for_each(|id| by_site.entry(site_of(id)).or_default().push(id.as_str()));
        let sites: Vec<_> = by_site.iter().map(|(site, ids)| self.site(site, ids)).collect();

        let time = format!("{:.0}", jiff::Timestamp::now());
        let progress = terminal::progress_in("sites");
        progress.set_message("asking");
        progress.set_length(sites.len() as u64);
        let answers = cluster::compare(&sites, timeout, &|| progress.inc(1)).map_err(Error::msg)?;

        let reading = |(id, answer): (&&str, cluster::Answer)| Reading {
            id: (*id).into(),
            health: answer.health,
            reason: answer.reason,
            objects: answer.objects,
            time: time.clone(),
            output: self.digest_of(id),
        };
        let mut readings: Vec<_> =
            by_site.values().flatten().zip(answers.into_iter().flatten()).map(reading).collect();
        readings.sort_by(|first, second| first.id.cmp(&second.id));
        Ok(readings)
    }

    fn site<'a>(&'a self, site: &'a str, ids: &[&str]) -> cluster::Site<'a> {
        let objects = self.sites.get(site).map_or(&[][..], |outputs| &outputs.ours);
        let places_of = |id: &&str| {
            (0..objects.len()).filter(|&place| objects[place].owners().any(|owner| owner == *id)).collect()
        };
        let named = self.state.fleet.sites.get(site).and_then(|entry| entry.metadata.get(CONTEXT));
        cluster::Site {
            context: named.filter(|name| !name.is_empty()).map_or(site, String::as_str),
            objects: objects.iter().map(|object| &object.resource).collect(),
            outputs: ids.iter().map(places_of).collect(),
        }
    }
}
