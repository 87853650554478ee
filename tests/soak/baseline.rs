//! Checks that a run gives back what it took.

use std::time::Duration;
use std::{fmt, fs, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::client::CONNECTIONS;
use crate::counters::live_bytes;

/// An open loop keeps its tables at their largest size. That follows the peak, never the time.
const OPEN_LOOP_BYTES: usize = CONNECTIONS * 1024;
/// What the process keeps for good, such as the blocking pool.
const CLOSED_LOOP_BYTES: usize = 16 << 10;

/// The memory above the baseline once every connection had ended.
pub struct Left {
    with_loop_open: usize,
    with_loop_closed: usize,
}

impl fmt::Display for Left {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} KiB idle and {} B closed", self.with_loop_open >> 10, self.with_loop_closed)
    }
}

pub fn raise_descriptor_limit() {
    let needed = CONNECTIONS as u64 * 3 / 2;
    setrlimit(Resource::Nofile, Rlimit { current: Some(needed), ..getrlimit(Resource::Nofile) })
        .unwrap_or_else(|error| panic!("cannot have {needed} descriptors: {error}"));
}

/// Runs `work` on a loop, and checks the baseline before the loop closes and again after.
pub fn run_checked<T: Send>(work: impl AsyncFnOnce() -> T + Send) -> (T, Left) {
    // The first loop makes what lasts as long as the process.
    uvio::run(async {});
    let (descriptors, bytes) = (open_descriptors(), live_bytes());
    let checked = async move || {
        let before = holdings().await;
        let output = work().await;
        assert_eq!(holdings().await, before, "tasks, timers, watches or descriptors leaked");
        (output, live_bytes().saturating_sub(bytes))
    };
    // On a thread of its own, whose caches end with it.
    let run = || uvio::Runner::new().fail_fast(true).run(checked());
    let (output, with_loop_open) = thread::scope(|scope| scope.spawn(run).join()).unwrap();

    assert_eq!(open_descriptors(), descriptors, "the loop leaked descriptors");
    #[cfg(uv_loop)]
    assert_eq!(uvio::uv::live_handles(), 0, "libuv handles leaked");
    let left = Left { with_loop_open, with_loop_closed: live_bytes().saturating_sub(bytes) };
    let is_back = with_loop_open < OPEN_LOOP_BYTES && left.with_loop_closed < CLOSED_LOOP_BYTES;
    assert!(is_back, "memory leaked: {left}");
    (output, left)
}

async fn holdings() -> [usize; 4] {
    // Lets the last tasks end, and has the loop make its timer's descriptor.
    uvio::sleep(Duration::from_millis(200)).await;
    let metrics = uvio::get_running_loop().unwrap().metrics();
    [metrics.tasks, metrics.timers, metrics.descriptors, open_descriptors()]
}

fn open_descriptors() -> usize {
    fs::read_dir("/proc/self/fd").unwrap().count()
}
