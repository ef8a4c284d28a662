//! Work spread over all cores. Results keep their inputs' order, so output never depends on the
//! number of threads.

use std::sync::OnceLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::limits;

/// Fewer items than this are done before threads would have started.
const WORTH_THREADS: usize = 64;
/// Items differ in size a thousandfold, so a thread takes only a few at a time.
const LONGEST_BATCH: usize = 16;
/// What the deepest recursion over a document needs for one level, in an unoptimised build.
const STACK_PER_LEVEL: usize = 32 << 10;
const MAIN_STACK: usize = 8 << 20;

fn stack_size() -> usize {
    limits::NESTING.get().saturating_mul(STACK_PER_LEVEL).max(MAIN_STACK)
}

/// `None` where the system refuses threads; the work then stays on the caller's.
fn pool() -> Option<&'static ThreadPool> {
    static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
    POOL.get_or_init(|| ThreadPoolBuilder::new().stack_size(stack_size()).build().ok()).as_ref()
}

pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    let items = items.into_iter();
    if items.size_hint().1.is_some_and(|most| most < WORTH_THREADS) {
        return items.map(work).collect();
    }
    let items: Vec<T> = items.collect();
    // Work that is on a pool thread already stays there. That thread then never picks up other
    // work in the middle of its own, so it may wait on a lock without a deadlock.
    match (items.len() >= WORTH_THREADS && rayon::current_thread_index().is_none()).then(pool).flatten() {
        Some(pool) => pool.install(|| items.into_par_iter().with_max_len(LONGEST_BATCH).map(work).collect()),
        None => items.into_iter().map(work).collect(),
    }
}

/// Runs `work` on a stack that fits the nesting limit, however far that was raised.
pub fn with_stack<R: Send>(work: impl FnOnce() -> R + Send) -> Result<R, String> {
    if stack_size() <= MAIN_STACK {
        return Ok(work());
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack_size()).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| format!("no stack fits KWEAVE_MAX_NESTING ({error}); lower it"))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
