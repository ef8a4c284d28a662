//! Which lines differ, grouped into hunks.
//!
//! This calls one algorithm of `similar`, for one type. Its `TextDiff` compiles every algorithm several
//! times over, which takes longer than most of kweave's crates do.

use std::ops::Range;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use similar::DiffOp;
use similar::algorithms::{Capture, Compact, Replace, myers};

/// After this the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);
const CONTEXT_LINES: usize = 3;

pub(crate) fn hunks(old: &[&str], new: &[&str]) -> Vec<Vec<DiffOp>> {
    // Equal lines get equal numbers, which are quicker to compare.
    let mut numbers = HashMap::default();
    let [old, new] = [old, new].map(|lines| {
        let number = |&line| {
            let next = numbers.len();
            *numbers.entry(line).or_insert(next)
        };
        lines.iter().map(number).collect::<Vec<usize>>()
    });
    let mut changes = Compact::new(Replace::new(Capture::new()), &old, &new);
    let deadline = Instant::now() + PATIENCE;
    let Ok(()) = myers::diff_deadline(&mut changes, &old, 0..old.len(), &new, 0..new.len(), Some(deadline));
    similar::group_diff_ops(changes.into_inner().into_inner().into_ops(), CONTEXT_LINES)
}

/// The line that opens a hunk, such as `@@ -1,4 +1,5 @@`.
pub(crate) fn header(first: &DiffOp, last: &DiffOp) -> String {
    let old = span(first.old_range().start..last.old_range().end);
    let new = span(first.new_range().start..last.new_range().end);
    format!("@@ -{old} +{new} @@")
}

/// Lines count from 1, and an empty span names the line before it.
fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => (lines.start + 1).to_string(),
        length => format!("{},{length}", lines.start + 1),
    }
}
