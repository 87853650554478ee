//! Finds the descriptors and libuv handles that a test left behind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use super::ms;

/// How long other threads get to close what they hold. Only a failing test waits it out.
const GRACE: Duration = Duration::from_secs(2);

/// The descriptors that may still be open when the test ends.
static BASELINE: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// Runs `open`, and excuses the descriptors that it leaves open, such as the process's signal pipe.
///
/// It runs on another thread, so it may call `uvio::run` even from an async test.
pub fn warm_up(open: impl FnOnce() + Send) {
    let before = open_descriptors();
    thread::scope(|scope| scope.spawn(open).join()).expect("the warm-up panicked");
    let opened = open_descriptors().into_keys().filter(|number| !before.contains_key(number));
    BASELINE.lock().unwrap().extend(opened);
}

/// Leaks `value` on purpose. It stays reachable, so the sanitizer does not report it.
pub fn leak<T>(value: T) -> &'static T {
    static LEAKED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let leaked = Box::leak(Box::new(value));
    LEAKED.lock().unwrap().push(std::ptr::from_ref(leaked).addr());
    leaked
}

pub(super) fn take_baseline() {
    BASELINE.lock().unwrap().extend(open_descriptors().into_keys());
    // libuv keeps a pipe open from its first loop on.
    warm_up(|| uvio::run(async {}));
}

pub(super) fn assert_none() {
    let start = Instant::now();
    while let Some(leak) = find_leak() {
        assert!(start.elapsed() < GRACE, "{leak}");
        thread::sleep(ms(5));
    }
}

fn find_leak() -> Option<String> {
    #[cfg(uv_loop)]
    if let handles @ 1.. = uvio::uv::live_handles() {
        return Some(format!("leaked libuv handles: {handles}"));
    }
    let mut open = open_descriptors();
    let baseline = BASELINE.lock().unwrap();
    open.retain(|number, _| !baseline.contains(number));
    (!open.is_empty()).then(|| format!("leaked descriptors: {open:#?}"))
}

/// Each open descriptor, with what it is.
#[cfg(unix)]
fn open_descriptors() -> BTreeMap<u32, String> {
    use std::fs;

    let folder = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let listing = fs::read_dir(folder).expect("cannot list descriptors: are they all leaked?");
    let paths: Vec<_> = listing.map(|entry| entry.unwrap().path()).collect();
    // The listing's own descriptor is closed by now, and so drops out.
    let describe = |path: std::path::PathBuf| {
        path.symlink_metadata().ok()?;
        let number = path.file_name()?.to_str()?.parse().ok()?;
        Some((number, path.read_link().unwrap_or(path).display().to_string()))
    };
    paths.into_iter().filter_map(describe).collect()
}

/// Each open socket. Windows has no list of them, but its handles are small multiples of four.
/// Each question is slow under Wine, so only the first 255 are asked.
#[cfg(windows)]
#[allow(unsafe_code)]
fn open_descriptors() -> BTreeMap<u32, String> {
    use std::os::windows::io::BorrowedSocket;

    let describe = |handle: u32| {
        // SAFETY: the handle is only asked for its type, which fails unless it is an open socket.
        let socket = unsafe { BorrowedSocket::borrow_raw(handle.into()) };
        Some((handle, format!("{:?}", socket2::SockRef::from(&socket).r#type().ok()?)))
    };
    (4..1 << 10).step_by(4).filter_map(describe).collect()
}
