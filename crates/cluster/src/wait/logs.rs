//! The last lines that a crashed container wrote, without the secrets that its pod was given.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::api::{Connection, escaped};
use crate::health::Crash;
use crate::json::Fields;
use crate::secrecy::Scrubber;

const LINES: usize = 20;
const MOST_LINE_CHARACTERS: usize = 500;

/// A title and the lines. `None` if the cluster has none to give.
pub async fn last_lines(
    crash: &Crash,
    known: &Scrubber,
    connection: &Connection,
) -> Option<(String, String)> {
    let (name, container) = (crash.pod.text("/metadata/name"), &crash.container);
    let root = format!("/api/v1/namespaces/{}", escaped(crash.pod.text("/metadata/namespace")));
    let path =
        format!("{root}/pods/{}/log?container={}&tailLines={LINES}", escaped(name), escaped(container));
    let title = format!("the log of pod {name}, container {container}");
    // A container that has just been restarted has written nothing yet.
    let mut log = connection.get_bytes(&path).await;
    if !matches!(&log, Ok(Some(bytes)) if !bytes.is_empty()) {
        let previous = connection.get_bytes(&format!("{path}&previous=true")).await;
        log = previous.or(log);
    }
    let log = match log {
        Ok(bytes) => String::from_utf8_lossy(&bytes?).into_owned(),
        Err(fault) => return Some((format!("{title} cannot be read"), fault.to_string())),
    };

    let (mut names, mut mounted) = (BTreeSet::new(), Scrubber::default());
    secrets_named_in(&crash.pod["spec"], &mut names);
    for name in names {
        // A Secret that the user may not read cannot be looked for in the log either.
        if let Ok(Some(secret)) = connection.get(&format!("{root}/secrets/{}", escaped(name))).await {
            mounted.add_secret(&secret);
        }
    }
    let log = mounted.text(&known.text(&log));
    let lines: Vec<String> =
        log.lines().map(|line| line.chars().take(MOST_LINE_CHARACTERS).collect()).collect();
    (!lines.is_empty()).then(|| (title, lines.join("\n")))
}

fn secrets_named_in<'p>(value: &'p Json, names: &mut BTreeSet<&'p str>) {
    for (key, inner) in value.entries("") {
        if matches!(key.as_str(), "secret" | "secretRef" | "secretKeyRef") {
            names.extend(inner["name"].as_str().or(inner["secretName"].as_str()));
        }
        secrets_named_in(inner, names);
    }
    value.items("").iter().for_each(|item| secrets_named_in(item, names));
}
