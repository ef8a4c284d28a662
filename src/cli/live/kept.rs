//! `.kweave/live.json`: the last reading of each deployment, for the dashboard. Nothing decides by it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cluster::{Difference, Verdict};
use fleet::FleetState;
use index::Checkout;
use serde::{Deserialize, Serialize};

use super::ask::{Reading, Shipped};
use crate::cli::terminal;

const VERSION: u32 = 1;
/// A page for thousands of sites has room for only so much about each.
const MOST_OBJECTS: usize = 10;
const MOST_FIELDS: usize = 10;
const MOST_CHARACTERS: usize = 300;

#[derive(Serialize, Deserialize)]
struct Kept {
    version: u32,
    readings: Vec<Reading>,
}

/// Adds the readings to the earlier ones, or puts them in their place if they are `of_whole_fleet`.
/// A checkout that cannot be written to costs only the dashboard, and so a failure is a warning.
pub fn save(root: &Path, readings: &[Reading], of_whole_fleet: bool) {
    if let Err(error) = try_to_save(root, readings, of_whole_fleet) {
        terminal::warning(format_args!("the dashboard will not show these answers: {error:#}"));
    }
}

fn try_to_save(root: &Path, readings: &[Reading], of_whole_fleet: bool) -> Result<()> {
    let file = Checkout::open(root)?.live();
    let directory = file.parent().unwrap_or(root);
    // Runs on different sites may end at the same moment. Where nothing can be locked, the last one wins.
    let lock = File::open(directory)?;
    _ = lock.lock();
    // A file that cannot be read is only a cache, and this replaces it.
    let earlier = if of_whole_fleet { Vec::new() } else { read(&file).unwrap_or_default() };
    let all = earlier.into_iter().chain(readings.iter().cloned());
    let by_id: BTreeMap<_, _> = all.map(|reading| (reading.id.clone(), reading)).collect();
    let mut staged = tempfile::NamedTempFile::new_in(directory)?;
    staged.write_all(&serde_json::to_vec(&Kept {
        version: VERSION,
        readings: by_id.into_values().collect(),
    })?)?;
    staged.persist(&file).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(())
}

fn read(file: &Path) -> Result<Vec<Reading>> {
    let bytes = match std::fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        bytes => bytes?,
    };
    let kept: Kept = serde_json::from_slice(&bytes)?;
    ensure!(kept.version == VERSION, "another release of kweave wrote it");
    Ok(kept.readings)
}

/// The readings of the deployments that still have an output, by their IDs.
pub fn for_dashboard(root: &Path, state: &FleetState) -> sdk::Result<BTreeMap<String, dashboard::Live>> {
    if !Checkout::exists(root) {
        return Ok(BTreeMap::new());
    }
    let readings = Checkout::open(root).and_then(|checkout| read(&checkout.live())).unwrap_or_else(|error| {
        terminal::warning(format_args!(
            "the page shows no health, because .kweave/live.json cannot be read ({error:#}); run `kweave live` again"
        ));
        Vec::new()
    });
    if readings.is_empty() {
        return Ok(BTreeMap::new());
    }
    let shipped = Shipped::of(state)?;
    let live = |reading: Reading| {
        let live = dashboard::Live {
            health: reading.health.to_string(),
            reason: reading.reason,
            time: reading.time,
            is_outdated: reading.output != shipped.digest_of(&reading.id),
            object_count: reading.objects.len(),
            objects: reading.objects.into_iter().take(MOST_OBJECTS).map(object).collect(),
        };
        (reading.id, live)
    };
    Ok(readings.into_iter().filter(|reading| shipped.has(&reading.id)).map(live).collect())
}

fn object(verdict: Verdict) -> dashboard::LiveObject {
    let brief = |value: &serde_json::Value| {
        let text = super::shown(value);
        text.char_indices().nth(MOST_CHARACTERS).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
    };
    let field =
        |Difference { field, shipped, live }: &Difference| (field.clone(), brief(shipped), brief(live));
    dashboard::LiveObject {
        fields: verdict.differences.iter().take(MOST_FIELDS).map(field).collect(),
        field_count: verdict.differences.len(),
        name: verdict.object,
        reason: verdict.reason,
    }
}
