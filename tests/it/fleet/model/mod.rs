//! A team's random work on a fleet in real Git, checked after every step, for each of the two stores.
//!
//! `KWEAVE_MODEL_STEPS` sets the number of steps, and `KWEAVE_MODEL_SEED` the first episode's seed. For a long
//! run, `KWEAVE_MODEL_BINARIES` names a directory with a faster build of `kweave`, and `TMPDIR` one in memory.
//! A failed episode prints its steps, and leaves its repository in `target/tmp/model-STORE-SEED`.

mod agreement;
mod checkout;
mod files;
mod flavour;
mod found;
mod shipped;
mod team;
mod tree;

use std::collections::BTreeMap;

use self::flavour::Flavour;
use self::team::Team;
use crate::support::has_tools;

const SITES: [&str; 2] = ["a", "b"];
const DEPLOYMENTS: [&str; 3] = ["a/p-app", "a/p-aux", "b/p-app"];
/// The versions of `p-app`.
const TEMPLATES: [&str; 2] = ["app", "next"];
/// The ConfigMaps of each of those, each in a file of its name.
const OBJECTS: [&str; 2] = ["one", "two"];

/// A run of this many steps must meet every situation that its model lists.
const LONG_RUN: usize = 5_000;

/// How often each situation has occurred.
type Counts = BTreeMap<&'static str, usize>;

trait Model {
    const STORE: &str;
    /// What a long run must have counted.
    const SITUATIONS: &[&[&str]];

    fn new(team: Team) -> Self;
    fn step(&mut self);
    fn team(&mut self) -> &mut Team;
}

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn episode<M: Model>(seed: u64, flavour: Flavour) -> Counts {
    let mut model = M::new(Team::new(M::STORE, seed, flavour));
    (0..flavour.steps()).for_each(|_| model.step());
    std::mem::take(&mut model.team().counts)
}

fn run<M: Model>(default_steps: usize) {
    if !has_tools(&["git", "sed"]) {
        return;
    }
    let wanted = setting("KWEAVE_MODEL_STEPS", default_steps);
    let (mut steps, mut totals, mut failed) = (0, Counts::new(), Vec::new());
    for seed in setting("KWEAVE_MODEL_SEED", 1) as u64.. {
        let mut flavour = Flavour::of(seed);
        flavour.has_chart = flavour.has_chart && has_tools(&["helm"]);
        // On a thread of its own, a failed episode does not end the run.
        match std::thread::spawn(move || episode::<M>(seed, flavour)).join() {
            Ok(counts) => counts.iter().for_each(|(what, count)| *totals.entry(what).or_default() += count),
            Err(_) => failed.push(seed),
        }
        steps += flavour.steps();
        eprintln!("{}: {steps} steps, up to seed {seed}", M::STORE);
        if steps >= wanted {
            break;
        }
    }
    eprintln!("{totals:#?}");
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    let unmet: Vec<_> =
        M::SITUATIONS.iter().copied().flatten().filter(|what| !totals.contains_key(*what)).collect();
    assert!(steps < LONG_RUN || unmet.is_empty(), "these never occurred: {unmet:?}");
}

#[test]
fn the_laws_of_the_tree_hold() {
    run::<tree::Tree>(130);
}

#[test]
fn the_laws_of_the_shipped_branch_hold() {
    run::<shipped::Shipped>(80);
}

#[test]
fn both_stores_give_the_same_objects() {
    run::<agreement::Agreement>(40);
}
