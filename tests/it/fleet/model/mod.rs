//! A team's random work on a fleet in real Git, checked after every step.
//!
//! `KWEAVE_MODEL_STEPS` sets the number of steps, and `KWEAVE_MODEL_SEED` the first episode's seed. For a long
//! run, `KWEAVE_MODEL_BINARIES` names a directory with a faster build of `kweave`, and `TMPDIR` one in memory.
//! A failed episode prints its steps, and leaves its repository in `target/tmp/model-SEED`.

mod checkout;
mod laws;
mod moves;
mod operations;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use self::checkout::{Checkout, Output, Values};

const STEPS_PER_EPISODE: u64 = 40;
const SITES: [&str; 2] = ["a", "b"];
const BRANCHES: [&str; 3] = ["main", "left", "right"];
const TEMPLATES: [&str; 2] = ["app", "next"];
const FILES: [&str; 2] = ["one.yaml", "two.yaml"];

type Counts = BTreeMap<&'static str, usize>;

struct Model {
    checkout: Checkout,
    random: fastrand::Rng,
    /// Everything that anyone has approved on any branch, with its site.
    approved: BTreeSet<(&'static str, Values)>,
    /// The hand edits that someone saw when they ran `kweave reset`.
    given_up: BTreeSet<String>,
    /// Each output that a render has left, on any branch.
    outputs: BTreeSet<Output>,
    /// Its place in [`BRANCHES`].
    branch: usize,
    /// Whether the files are as the last render left them.
    is_rendered: bool,
    counts: Counts,
}

impl Model {
    fn new(seed: u64) -> Self {
        Self {
            checkout: Checkout::new(seed),
            random: fastrand::Rng::with_seed(seed),
            approved: BTreeSet::new(),
            given_up: BTreeSet::new(),
            outputs: BTreeSet::new(),
            branch: 0,
            is_rendered: true,
            counts: Counts::new(),
        }
    }

    fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }
}

#[test]
fn only_approved_data_ship_one_render_settles_and_no_hand_edit_is_lost() {
    if !crate::support::has_tools(&["git"]) {
        return;
    }
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (steps, first_seed) = (number("KWEAVE_MODEL_STEPS", 80), number("KWEAVE_MODEL_SEED", 1));
    let (mut totals, mut failed) = (Counts::new(), Vec::new());
    for seed in first_seed..first_seed + steps.div_ceil(STEPS_PER_EPISODE) {
        let mut model = Model::new(seed);
        let episode = || (0..STEPS_PER_EPISODE).for_each(|_| model.step());
        if catch_unwind(AssertUnwindSafe(episode)).is_err() {
            model.checkout.report(seed);
            failed.push(seed);
        }
        for (what, count) in &model.counts {
            *totals.entry(*what).or_default() += count;
        }
        eprintln!("after seed {seed}: {totals:?}");
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}
