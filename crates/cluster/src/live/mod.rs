//! Compares the outputs of many sites with their clusters, all at once.

mod pace;
mod site;

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use sdk::Resource;

use self::pace::Pace;
use crate::api::{Access, Connection, Contexts};
use crate::{Health, Verdict};

/// How many requests one server gets at a time from one user, at most.
const MOST_REQUESTS: usize = 16;
const REQUESTS_OF_A_SITE: usize = 4;

pub struct Site<'a> {
    /// The name of its context in the kubeconfig.
    pub context: &'a str,
    pub objects: Vec<&'a Resource>,
    /// The objects of each deployment that is asked about, by their places in `objects`.
    pub outputs: Vec<Vec<usize>>,
}

/// How one deployment is doing.
#[derive(Clone)]
pub struct Answer {
    pub health: Health,
    /// Empty if it is healthy.
    pub reason: String,
    /// Those of its objects that are not healthy, the worst first.
    pub objects: Vec<Verdict>,
}

/// The sites that one user reads from one server. They share connections, and what the server serves.
struct Group<'a> {
    access: Access,
    /// Each site's place, and its context's namespace.
    members: Vec<(usize, &'a str)>,
}

/// Gives each site an answer for each of its outputs. `patience` is how long a cluster has for a request.
/// `on_site` is called as each site is done. It fails only if the kubeconfig cannot be read.
pub fn compare(sites: &[Site], patience: Duration, on_site: &dyn Fn()) -> Result<Vec<Vec<Answer>>, String> {
    let contexts = Contexts::read()?;
    let (mut groups, mut answers) = (BTreeMap::new(), vec![Vec::new(); sites.len()]);
    for (place, site) in sites.iter().enumerate() {
        match contexts.find(site.context) {
            Ok((access, namespace)) => {
                let group = groups.entry(access.key()).or_insert(Group { access, members: Vec::new() });
                group.members.push((place, namespace));
            }
            Err(reason) => {
                answers[place] = unreachable(site, &reason);
                on_site();
            }
        }
    }
    crate::block_on(async {
        let pace = Pace::new();
        let ask = |group| ask_group(group, sites, patience, &pace, on_site);
        let mut asked: FuturesUnordered<_> = groups.into_values().map(ask).collect();
        while let Some(of_group) = asked.next().await {
            of_group.into_iter().for_each(|(place, of_site)| answers[place] = of_site);
        }
    })?;
    Ok(answers)
}

async fn ask_group(
    Group { access, members }: Group<'_>,
    sites: &[Site<'_>],
    patience: Duration,
    pace: &Pace,
    on_site: &dyn Fn(),
) -> Vec<(usize, Vec<Answer>)> {
    let most_requests = (members.len() * REQUESTS_OF_A_SITE).min(MOST_REQUESTS);
    let _sockets = pace.sockets(most_requests).await;
    let has_plugin = access.user.exec.is_some();
    let opening = Connection::open(access, patience, most_requests);
    let connection = if has_plugin { pace.plugins.pass(opening).await } else { opening.await };
    let ask = async |&(place, namespace): &(usize, &str)| {
        let answers = match &connection {
            Ok(connection) => site::ask(&sites[place], namespace, connection).await,
            Err(fault) => unreachable(&sites[place], &fault.to_string()),
        };
        on_site();
        (place, answers)
    };
    pace.clusters.pass(members.iter().map(ask).collect::<FuturesUnordered<_>>().collect()).await
}

fn unreachable(site: &Site, reason: &str) -> Vec<Answer> {
    vec![
        Answer { health: Health::Unreachable, reason: reason.into(), objects: Vec::new() };
        site.outputs.len()
    ]
}
