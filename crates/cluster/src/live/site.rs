//! Compares one site's objects with its cluster.

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use nephio::annotations::DEPLOYMENT;
use sdk::Resource;
use serde_json::Value as Json;

use super::{Answer, Site};
use crate::api::{Connection, Fault};
use crate::drift::{self, Difference};
use crate::health::{self, Health, Verdict};
use crate::json::Fields;
use crate::secrecy::{self, Scrubber};

/// How much of a value a reason quotes.
const MOST_QUOTED_CHARACTERS: usize = 80;

pub async fn ask(site: &Site<'_>, namespace: &str, connection: &Connection) -> Vec<Answer> {
    let mut places = site.outputs.concat();
    places.sort_unstable();
    places.dedup();
    let judge = |&place: &usize| judge(site.objects[place], site, namespace, connection);
    let outcomes: Vec<_> = places.iter().map(judge).collect::<FuturesOrdered<_>>().collect().await;
    let outcome_of = |place: &usize| &outcomes[places.partition_point(|other| other < place)];

    let scrubber = std::cell::LazyCell::new(|| Scrubber::of(site.objects.iter().copied()));
    let answer = |output: &Vec<usize>| {
        let found: Vec<_> = output.iter().map(|place| (site.objects[*place], outcome_of(place))).collect();
        let mut verdicts = problems_among(&found);
        verdicts.iter_mut().for_each(|verdict| scrubber.verdict(verdict));
        summary(verdicts, output.len())
    };
    site.outputs.iter().map(answer).collect()
}

type Outcome = Result<Verdict, Fault>;

async fn judge(shipped: &Resource, site: &Site<'_>, namespace: &str, connection: &Connection) -> Outcome {
    let identity = shipped.identity();
    let names = [&identity.api_version, &identity.kind, &identity.namespace, &identity.name];
    if names.iter().any(|name| secrecy::is_ciphertext(name)) {
        let reason = "its name is encrypted, so it cannot be looked up; encrypt only data and stringData";
        return Ok(Verdict::new(shipped.file(), Health::Unreachable, reason));
    }
    if identity.name.is_empty() {
        return Ok(Verdict::new(identity, Health::Unreachable, "it has no name, so it cannot be looked up"));
    }
    let Some(kind) = connection.kind_of(identity).await? else {
        let reason = format!("the cluster does not serve this kind in {}", identity.api_version);
        return Ok(Verdict::new(identity, Health::Missing, reason));
    };
    let Some(live) = connection.get(&kind.path(identity, namespace)).await? else {
        return Ok(Verdict::new(identity, Health::Missing, "it is not there"));
    };
    let mut differences = drift::differences(shipped, &live);
    if let Some(place) = differences.iter().position(|difference| difference.field == drift::REPLICAS)
        && drift::is_autoscaled(&live, &site.objects, connection).await
    {
        differences.remove(place);
    }
    if !differences.is_empty() {
        return Ok(Verdict { differences, ..Verdict::new(identity, Health::Drifted, "") });
    }
    let readiness = health::readiness(&live, connection).await;
    Ok(Verdict::new(identity, readiness.health, readiness.reason))
}

/// The verdicts on those of one deployment's objects that are not healthy.
fn problems_among(found: &[(&Resource, &Outcome)]) -> Vec<Verdict> {
    let is_there = |outcome: &Outcome| outcome.as_ref().is_ok_and(|verdict| verdict.health < Health::Missing);
    let present =
        || found.iter().filter(|(_, outcome)| is_there(outcome)).map(|(object, _)| object.identity());
    let mut problems = Vec::new();
    for &(object, outcome) in found {
        match outcome {
            Ok(verdict) if verdict.health == Health::Healthy => {}
            // That it has run and gone is believed only if the rest has been applied.
            Ok(verdict)
                if verdict.health == Health::Missing
                    && health::deletes_itself(object)
                    && present().any(|other| !other.is_namespace()) => {}
            Ok(verdict) => problems.push(verdict.clone()),
            // A user who may read what is in a namespace often may not read the Namespace itself.
            Err(Fault::Forbidden(_))
                if is_bare_namespace(object) && present().any(|other| other.namespace == object.name()) => {}
            Err(fault) => problems.push(Verdict::new(object.identity(), Health::Unreachable, fault)),
        }
    }
    problems
}

/// Whether this is a Namespace of which nothing was shipped but its name.
fn is_bare_namespace(object: &Resource) -> bool {
    let data = object.root().to_json();
    object.identity().is_namespace()
        && data.entries("/metadata/labels").chain(data.entries("/spec")).next().is_none()
        && data.entries("/metadata/annotations").all(|(key, _)| key == DEPLOYMENT)
}

fn summary(mut objects: Vec<Verdict>, object_count: usize) -> Answer {
    for verdict in objects.iter_mut().filter(|verdict| verdict.health == Health::Drifted) {
        verdict.reason = reason_of_drift(&verdict.differences);
    }
    // A Namespace that is missing says less than what should be in it.
    objects
        .sort_by_key(|verdict| (std::cmp::Reverse(verdict.health), verdict.object.starts_with("Namespace ")));
    let Some(worst) = objects.first() else {
        return Answer { health: Health::Healthy, reason: String::new(), objects };
    };
    let is_of_whole_cluster = worst.health == Health::Unreachable
        && objects.len() == object_count
        && objects.iter().all(|verdict| verdict.reason == worst.reason);
    if is_of_whole_cluster {
        return Answer { health: worst.health, reason: worst.reason.clone(), objects: Vec::new() };
    }
    let reason = format!("{}: {}{}", worst.object, worst.reason, and_more(objects.len(), "object"));
    Answer { health: worst.health, reason, objects }
}

fn reason_of_drift(differences: &[Difference]) -> String {
    let quoted = |value: &Json| {
        let text = value.to_string();
        match text.char_indices().nth(MOST_QUOTED_CHARACTERS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    };
    let Some(Difference { field, shipped, live }) = differences.first() else { return String::new() };
    let state = match live {
        Json::Null => "is missing".into(),
        _ if quoted(live) == quoted(shipped) => "has another value".into(),
        _ => format!("is {}, not {}", quoted(live), quoted(shipped)),
    };
    format!("{field} {state}{}", and_more(differences.len(), "field"))
}

/// For a text that names the first of `count` things.
fn and_more(count: usize, noun: &str) -> String {
    match count {
        0 | 1 => String::new(),
        2 => format!(" (and 1 more {noun})"),
        _ => format!(" (and {} more {noun}s)", count - 1),
    }
}
