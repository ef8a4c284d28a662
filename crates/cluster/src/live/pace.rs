//! How many clusters are asked at a time. Thousands of handshakes at once would starve each other past their
//! deadlines, and yet a few silent clusters must not hold up the rest.

use std::pin::pin;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

/// macOS refuses more than this, although it says that there is no limit.
const MOST_OPEN_FILES: u64 = 10_240;
/// For what else the process opens, such as certificates and the pipes of credential plugins.
const SPARE_FILES: u64 = 128;

pub struct Pace {
    pub clusters: Gate,
    /// A credential plugin is a program, which may take a core for a second.
    pub plugins: Gate,
    sockets: Semaphore,
    socket_count: usize,
}

/// Lets only so many tasks start. One that takes long goes on, but gives up its place.
pub struct Gate {
    places: Semaphore,
    longest_stay: Duration,
}

impl Pace {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let socket_count = raise_file_limit().saturating_sub(SPARE_FILES).max(1) as usize;
        Self {
            clusters: Gate { places: Semaphore::new(128), longest_stay: Duration::from_millis(500) },
            plugins: Gate {
                places: Semaphore::new((2 * cores).max(8)),
                longest_stay: Duration::from_secs(2),
            },
            sockets: Semaphore::new(socket_count),
            socket_count,
        }
    }

    /// The right to keep so many requests under way. A client may open a spare socket for each.
    pub async fn sockets(&self, requests: usize) -> Option<SemaphorePermit<'_>> {
        self.sockets.acquire_many((2 * requests).min(self.socket_count) as u32).await.ok()
    }
}

impl Gate {
    pub async fn pass<T>(&self, task: impl Future<Output = T>) -> T {
        let (place, mut task) = (self.places.acquire().await, pin!(task));
        if let Ok(result) = tokio::time::timeout(self.longest_stay, &mut task).await {
            return result;
        }
        drop(place);
        task.await
    }
}

/// Gives the number of files that this process may now have open. A shell's usual limit is 256 or 1,024.
#[cfg(unix)]
fn raise_file_limit() -> u64 {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let limit = getrlimit(Resource::Nofile);
    let (usual, most) = (limit.current.unwrap_or(u64::MAX), limit.maximum.unwrap_or(u64::MAX));
    let wanted = most.min(MOST_OPEN_FILES);
    let is_enough = usual >= wanted;
    if is_enough || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit }).is_ok() {
        wanted
    } else {
        usual
    }
}

/// Windows has no such limit on sockets.
#[cfg(not(unix))]
fn raise_file_limit() -> u64 {
    MOST_OPEN_FILES
}
