//! Finds the objects of a run by their label, in as much of a cluster as the user may read.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use sdk::{Identity, path};
use serde_json::Value as Json;

use crate::api::{Connection, Fault, Kind, escaped};
use crate::json::Fields;

/// Kinds that are many, or that only carry a copy of another object's labels.
const NEVER_APPLIED: [&str; 3] = ["Event", "Endpoints", "ControllerRevision"];
const MOST_NAMED_KINDS: usize = 5;

pub struct Found {
    pub objects: Vec<Identity>,
    /// What could not be searched.
    pub warnings: Vec<String>,
}

/// Searches the `namespaces` that the user has named. Without any, it searches all that it can: the whole
/// cluster, or else the `usual` namespace.
pub async fn find(
    selector: &str,
    namespaces: &[String],
    usual: &str,
    connection: &Connection,
) -> Result<Found, Fault> {
    let (mut kinds, silent) = connection.all_kinds().await?;
    kinds.retain(|kind| kind.is_stored && !NEVER_APPLIED.contains(&kind.name.as_str()));
    let mut warnings = Vec::new();
    for (api_version, fault) in silent {
        // Many a cluster has an extension that is down. Without its own groups, nothing can be said.
        if !path::directory(&api_version).contains('.') {
            return Err(fault);
        }
        warnings.push(format!("{api_version} was not searched: {fault}"));
    }

    let search = Search { selector, connection };
    let answers = join_all(kinds.iter().map(|kind| search.of_kind(kind, namespaces, usual))).await;
    let (mut objects, mut forbidden, mut is_narrowed) = (Vec::new(), BTreeSet::new(), false);
    let mut sees_workloads = false;
    for (kind, answer) in kinds.iter().zip(answers) {
        let is_workload = kind.api_version == "apps/v1" || kind.api_version == "batch/v1";
        match answer {
            Ok((found, narrowed)) => {
                objects.extend(
                    found
                        .iter()
                        .filter(|object| object.controller().is_none())
                        .map(|object| identity_of(object, kind)),
                );
                is_narrowed |= narrowed;
                sees_workloads |= is_workload;
            }
            Err(Fault::Forbidden(_)) if kind.is_namespaced => {
                _ = forbidden.insert((!is_workload, kind.plural.as_str()))
            }
            Err(Fault::Forbidden(_)) => {}
            Err(fault) => return Err(fault),
        }
    }
    let place = if namespaces.is_empty() { usual.into() } else { namespaces.join(", ") };
    if !sees_workloads {
        let advice = "name the run's namespaces with --namespace";
        return Err(Fault::Forbidden(format!(
            "no permission (403 Forbidden) to list workloads in {place}; {advice}"
        )));
    }
    if is_narrowed {
        warnings.push(format!("only the namespace {place} was searched; name any others with --namespace"));
    }
    if !forbidden.is_empty() {
        let named =
            Vec::from_iter(forbidden.iter().take(MOST_NAMED_KINDS).map(|(_, plural)| *plural)).join(", ");
        let more = if forbidden.len() > MOST_NAMED_KINDS { " and more" } else { "" };
        warnings.push(format!("there is no permission to search {named}{more}"));
    }
    Ok(Found { objects, warnings })
}

struct Search<'a> {
    selector: &'a str,
    connection: &'a Connection,
}

impl Search<'_> {
    /// The objects, and whether only the usual namespace could be searched in the place of all.
    async fn of_kind(
        &self,
        kind: &Kind,
        namespaces: &[String],
        usual: &str,
    ) -> Result<(Vec<Json>, bool), Fault> {
        if namespaces.is_empty() || !kind.is_namespaced {
            return match self.list(kind, None).await {
                Err(Fault::Forbidden(_)) if kind.is_namespaced => {
                    Ok((self.list(kind, Some(usual)).await?, true))
                }
                answer => Ok((answer?, false)),
            };
        }
        let mut objects = Vec::new();
        for namespace in namespaces {
            objects.extend(self.list(kind, Some(namespace)).await?);
        }
        Ok((objects, false))
    }

    async fn list(&self, kind: &Kind, namespace: Option<&str>) -> Result<Vec<Json>, Fault> {
        self.connection
            .list(&format!("{}?labelSelector={}", kind.collection(namespace), escaped(self.selector)))
            .await
    }
}

fn identity_of(object: &Json, kind: &Kind) -> Identity {
    Identity {
        api_version: kind.api_version.as_str().into(),
        kind: kind.name.as_str().into(),
        namespace: object.text("/metadata/namespace").into(),
        name: object.text("/metadata/name").into(),
    }
}
