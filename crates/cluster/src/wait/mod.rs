//! Follows the objects of one run until they are healthy, one of them fails, or time is up.
//!
//! It works in rounds, and each reads the objects that are not ready yet. A watch on one of those starts the
//! next round early. So a watch that is closed or not allowed costs a second at most, and loses no change.

mod logs;
mod search;

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use sdk::{Identity, Resource};
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::api::{Connection, Contexts, Fault, Watch, escaped};
use crate::health::{self, Crash, Health, Verdict};
use crate::json::Fields;
use crate::secrecy::Scrubber;

/// The label that `kweave-labels` gives a run ID, unless it is told another.
pub const DEFAULT_RUN_ID_LABEL: &str = "skaffold.dev/run-id";

const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// How long it may take for the first object to appear, when an apply runs at the same time.
const TIME_TO_APPEAR: Duration = Duration::from_secs(5);
/// The bounds of how long one request may take. Between them, it is the time for the whole wait.
const PATIENCE: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(15)];
const MOST_REQUESTS: usize = 8;

pub struct Wait<'a> {
    /// Without any, the objects are those that have the run ID.
    pub objects: &'a [Resource],
    pub run_id: Option<&'a str>,
    pub run_id_label: &'a str,
    /// `None` for the current one.
    pub context: Option<&'a str>,
    /// Where to look for the run ID. The first is also the namespace of objects that name none.
    pub namespaces: &'a [String],
    pub timeout: Duration,
}

#[derive(Default)]
pub struct Outcome {
    pub object_count: usize,
    /// The objects that are not healthy. It has succeeded if there are none.
    pub problems: Vec<Verdict>,
    /// Whether time was up. Otherwise the problems are those that will not mend.
    pub is_late: bool,
    /// The last lines of the containers that crashed, each under a title.
    pub logs: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

/// `on_round` is told how many objects there are, and which of them are not healthy yet.
pub fn wait(wait: &Wait, on_round: &dyn Fn(usize, &[Verdict])) -> Result<Outcome, String> {
    let contexts = Contexts::read()?;
    let context = wait.context.or(contexts.current.as_deref());
    let context = context.ok_or("the kubeconfig has no current context; name one with --context")?;
    let (access, namespace) = contexts.find(context)?;
    let namespace = wait.namespaces.first().map_or(namespace, String::as_str);
    let outcome = crate::block_on(async {
        let (start, patience) = (Instant::now(), wait.timeout.clamp(PATIENCE[0], PATIENCE[1]));
        let connection =
            Connection::open(access, patience, MOST_REQUESTS).await.map_err(|fault| fault.to_string())?;
        let target = |file| Target { file: Some(file), ..Target::new(Resource::identity(file).clone()) };
        let mut waiter = Waiter {
            wait,
            namespace,
            connection: &connection,
            scrubber: Scrubber::of(wait.objects),
            targets: wait.objects.iter().map(target).collect(),
            watch: None,
            warnings: Vec::new(),
        };
        waiter.run(start, on_round).await
    })?;
    outcome.map_err(|reason| format!("context {context}: {reason}"))
}

struct Target<'a> {
    identity: Identity,
    /// The object as it was given, unless it was found by its run ID.
    file: Option<&'a Resource>,
    sighting: Option<Sighting>,
}

/// What the last look at an object found.
struct Sighting {
    verdict: Verdict,
    /// Whether to stop waiting.
    is_final: bool,
    /// The path that watches the object, if the cluster has its kind.
    watch_path: Option<String>,
    crash: Option<Crash>,
}

impl Target<'_> {
    fn new(identity: Identity) -> Self {
        Self { identity, file: None, sighting: None }
    }

    fn health(&self) -> Option<Health> {
        self.sighting.as_ref().map(|sighting| sighting.verdict.health)
    }
}

struct Waiter<'a> {
    wait: &'a Wait<'a>,
    namespace: &'a str,
    connection: &'a Connection,
    scrubber: Scrubber,
    targets: Vec<Target<'a>>,
    watch: Option<(String, Watch)>,
    warnings: Vec<String>,
}

impl Waiter<'_> {
    async fn run(&mut self, start: Instant, on_round: &dyn Fn(usize, &[Verdict])) -> Result<Outcome, String> {
        let (deadline, mut is_full) = (start + self.wait.timeout, true);
        loop {
            self.connection.start_anew();
            let search = if is_full { self.search().await } else { Ok(()) };
            self.look(is_full).await;
            let (now, problems) = (Instant::now(), self.problems());
            let is_late = now >= deadline;
            if let Err(fault) = &search {
                if is_late || self.is_final(fault) {
                    return Err(format!(
                        "cannot look for the run {}: {fault}",
                        self.wait.run_id.unwrap_or_default()
                    ));
                }
            } else if self.targets.iter().all(|target| target.health() == Some(Health::Missing)) {
                if is_late || now >= start + TIME_TO_APPEAR {
                    return Err(self.nothing_matches());
                }
            } else if problems.is_empty() && !is_full {
                // What was healthy in an earlier round may have failed since.
                is_full = true;
                continue;
            } else if problems.is_empty() || is_late || self.sightings().any(|sighting| sighting.is_final) {
                return Ok(self.outcome(problems).await);
            }
            is_full = search.is_err() || self.targets.is_empty();
            on_round(self.targets.len(), &problems);
            self.pause(deadline).await;
        }
    }

    /// Adds the objects that have the run ID, unless the objects were given.
    async fn search(&mut self) -> Result<(), Fault> {
        let (Some(run_id), []) = (self.wait.run_id, self.wait.objects) else { return Ok(()) };
        let selector = format!("{}={run_id}", self.wait.run_id_label);
        let found = search::find(&selector, self.wait.namespaces, self.namespace, self.connection).await?;
        let known: foldhash::HashSet<_> = self.targets.iter().map(|target| target.identity.clone()).collect();
        self.targets
            .extend(found.objects.into_iter().filter(|identity| !known.contains(identity)).map(Target::new));
        self.warnings = found.warnings;
        Ok(())
    }

    /// Reads all objects, or those that are not healthy yet.
    async fn look(&mut self, at_all: bool) {
        let is_due = |place: &usize| at_all || self.targets[*place].health() != Some(Health::Healthy);
        let due: Vec<_> = (0..self.targets.len()).filter(is_due).collect();
        let looks: FuturesOrdered<_> = due.iter().map(|&place| self.look_at(&self.targets[place])).collect();
        let sightings: Vec<_> = looks.collect().await;
        for (place, mut sighting) in due.into_iter().zip(sightings) {
            self.scrubber.verdict(&mut sighting.verdict);
            self.targets[place].sighting = Some(sighting);
        }
    }

    async fn look_at(&self, target: &Target<'_>) -> Sighting {
        let identity = &target.identity;
        let sighting = |health, reason: String| Sighting {
            verdict: Verdict::new(identity, health, reason),
            is_final: health == Health::Degraded,
            watch_path: None,
            crash: None,
        };
        let look = async {
            let Some(kind) = self.connection.kind_of(identity).await? else {
                let reason = format!("the cluster does not serve this kind in {}", identity.api_version);
                return Ok(sighting(Health::Missing, reason));
            };
            let found = match self.connection.get(&kind.path(identity, self.namespace)).await? {
                None => sighting(Health::Missing, "it is not there".into()),
                Some(live) => match self.other_run(target, live.label(self.wait.run_id_label)) {
                    Some(reason) => sighting(Health::Progressing, reason),
                    None => {
                        let readiness = health::readiness(&live, self.connection).await;
                        Sighting { crash: readiness.crash, ..sighting(readiness.health, readiness.reason) }
                    }
                },
            };
            let (collection, name) = (kind.collection_of(identity, self.namespace), escaped(&identity.name));
            let watch_path = Some(format!("{collection}?watch=true&fieldSelector=metadata.name%3D{name}"));
            Ok(Sighting { watch_path, ..found })
        };
        look.await.unwrap_or_else(|fault: Fault| match fault {
            // A Namespace has no health of its own, and what is in it is looked at anyway.
            Fault::Forbidden(_) if identity.is_namespace() && self.has_objects_in(&identity.name) => {
                sighting(Health::Healthy, String::new())
            }
            _ => Sighting {
                is_final: self.is_final(&fault),
                ..sighting(Health::Unreachable, fault.to_string())
            },
        })
    }

    fn has_objects_in(&self, namespace: &str) -> bool {
        self.targets.iter().any(|target| target.identity.namespace == namespace)
    }

    /// Says so if the cluster's object is of another run. Its health then tells nothing about this one.
    fn other_run(&self, target: &Target, live: Option<&str>) -> Option<String> {
        let own = match target.file {
            Some(file) => file.root().text_at(&["metadata", "labels", self.wait.run_id_label]).ok().flatten(),
            None => self.wait.run_id,
        };
        match (self.wait.run_id.or(own)?, live) {
            (wanted, Some(live)) if wanted != live => Some(format!("it is of the run {live}, not {wanted}")),
            (wanted, None) if own.is_some() => Some(format!("it lacks the run ID {wanted}")),
            _ => None,
        }
    }

    /// A cluster that has answered before may come back. One that never has is likely the wrong one.
    fn is_final(&self, fault: &Fault) -> bool {
        match fault {
            Fault::Forbidden(_) | Fault::Unauthorized(_) => true,
            Fault::Disconnected(_) => !self.connection.has_answered(),
            Fault::Unavailable(_) => false,
        }
    }

    fn sightings(&self) -> impl Iterator<Item = &Sighting> {
        self.targets.iter().filter_map(|target| target.sighting.as_ref())
    }

    fn problems(&self) -> Vec<Verdict> {
        let has_run_and_gone = |target: &Target| {
            target.health() == Some(Health::Missing) && target.file.is_some_and(health::deletes_itself)
        };
        let open = self
            .targets
            .iter()
            .filter(|target| target.health() != Some(Health::Healthy) && !has_run_and_gone(target));
        open.filter_map(|target| Some(target.sighting.as_ref()?.verdict.clone())).collect()
    }

    fn nothing_matches(&self) -> String {
        let mut text = match (self.targets.first(), self.wait.run_id) {
            (Some(first), _) if self.targets.len() == 1 => format!("the cluster has no {}", first.identity),
            (Some(first), _) => format!("the cluster has none of these objects, such as {}", first.identity),
            (None, run_id) => {
                format!("no object has the label {}={}", self.wait.run_id_label, run_id.unwrap_or_default())
            }
        };
        self.warnings.iter().for_each(|warning| text += &format!("; {warning}"));
        text
    }

    /// Until the first object that is not healthy changes, or it is time for the next round anyway.
    async fn pause(&mut self, deadline: Instant) {
        let [earliest, latest] =
            [SHORTEST_PAUSE, LONGEST_PAUSE].map(|pause| deadline.min(Instant::now() + pause));
        let is_open = |sighting: &&Sighting| sighting.verdict.health != Health::Healthy;
        let path = self.sightings().filter(is_open).find_map(|sighting| sighting.watch_path.clone());
        self.watch.take_if(|(watched, _)| Some(&*watched) != path.as_ref());
        let change = async {
            if self.watch.is_none() {
                let path = path?;
                let watch = self.connection.watch(&path).await?;
                self.watch = Some((path, watch));
            }
            self.watch.as_mut()?.1.changed().await.then_some(())
        };
        match timeout_at(latest, change).await {
            Ok(Some(())) => sleep_until(earliest).await,
            Ok(None) => {
                self.watch = None;
                sleep_until(latest).await;
            }
            Err(_) => {}
        }
    }

    async fn outcome(&mut self, mut problems: Vec<Verdict>) -> Outcome {
        let failures: Vec<_> = self.sightings().filter(|sighting| sighting.is_final).collect();
        let is_late = failures.is_empty() && !problems.is_empty();
        if !is_late {
            problems = failures.iter().map(|failure| failure.verdict.clone()).collect();
        }
        let mut logs = Vec::new();
        for crash in failures.iter().filter_map(|failure| failure.crash.as_ref()) {
            logs.extend(logs::last_lines(crash, &self.scrubber, self.connection).await);
        }
        Outcome { object_count: self.targets.len(), problems, is_late, logs, warnings: self.warnings.clone() }
    }
}
