//! Work spread over all cores. Results keep their inputs' order, so output never depends on the
//! number of threads.

use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::limits;

/// Fewer items than this are done before threads would have started.
const WORTH_THREADS: usize = 64;
/// Items differ in size a thousandfold, so a thread takes only a few at a time.
const LONGEST_BATCH: usize = 16;
/// With few items, batches are shorter, so that every thread gets some.
const BATCHES_PER_THREAD: usize = 4;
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

/// An item on its way through [`map`]. Only one thread ever comes to it.
enum Slot<T, R> {
    Waiting(T),
    Taken,
    Done(R),
}

/// Does `work` for each item.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    map_from(WORTH_THREADS, items, work)
}

/// The same for work so slow, such as running a program, that two items are worth two threads.
pub fn map_slow<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    map_from(2, items, work)
}

/// This is compiled anew for every caller, so it leaves the threads to a function that is not generic.
fn map_from<T: Send, R: Send>(
    worth_threads: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    let slots: Vec<_> = items.into_iter().map(|item| Mutex::new(Slot::Waiting(item))).collect();
    for_each_index(slots.len(), worth_threads, &|index| {
        let mut slot = slots[index].lock().unwrap_or_else(PoisonError::into_inner);
        if let Slot::Waiting(item) = std::mem::replace(&mut *slot, Slot::Taken) {
            *slot = Slot::Done(work(item));
        }
    });
    let mut results = Vec::with_capacity(slots.len());
    for slot in slots {
        if let Ok(Slot::Done(result)) = slot.into_inner() {
            results.push(result);
        }
    }
    results
}

/// Calls `work` once with each index below `count`. A panic in it is passed on to the caller.
fn for_each_index(count: usize, worth_threads: usize, work: &(dyn Fn(usize) + Sync)) {
    // Work that is on a pool thread already stays there. That thread then never picks up other
    // work in the middle of its own, so it may wait on a lock without a deadlock.
    if count >= worth_threads
        && rayon_core::current_thread_index().is_none()
        && let Some(pool) = pool()
    {
        let longest = if worth_threads == WORTH_THREADS { LONGEST_BATCH } else { 1 };
        let batch = (count / (BATCHES_PER_THREAD * pool.current_num_threads())).clamp(1, longest);
        pool.install(|| share_out(0..count, batch, work));
    } else {
        (0..count).for_each(work);
    }
}

/// Halves `indexes` until they are one batch. An idle thread takes over a half that is waiting.
fn share_out(indexes: Range<usize>, batch: usize, work: &(dyn Fn(usize) + Sync)) {
    if indexes.len() <= batch {
        return indexes.for_each(work);
    }
    let middle = indexes.start.midpoint(indexes.end);
    rayon_core::join(
        || share_out(indexes.start..middle, batch, work),
        || share_out(middle..indexes.end, batch, work),
    );
}

/// Runs `work` on a stack that fits the nesting limit, however far that was raised.
pub fn with_stack<R: Send>(work: impl FnOnce() -> R + Send) -> Result<R, String> {
    // The main thread of Windows has an eighth of the usual stack.
    if cfg!(unix) && stack_size() <= MAIN_STACK {
        return Ok(work());
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack_size()).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| format!("no stack fits KWEAVE_MAX_NESTING ({error}); lower it"))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::map;

    #[test]
    fn results_keep_the_order_of_their_items() {
        for count in [0, 1, 63, 64, 65, 1000] {
            let expected: Vec<_> = (0..count).map(|number| number.to_string()).collect();
            assert_eq!(map(0..count, |number: usize| number.to_string()), expected);
        }
    }

    #[test]
    fn work_within_work_stays_on_its_thread() {
        let stayed = map(0..100, |_| {
            let outer = thread::current().id();
            map(0..100, |_| thread::current().id()).iter().all(|&inner| inner == outer)
        });
        assert_eq!(stayed, [true; 100]);
    }
}
