//! What a fair measurement needs of the system: descriptors, and a core for each side.

use std::io;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// For the standard streams, the loops and the listener.
const SPARE_DESCRIPTORS: u64 = 64;

/// Raises this process's descriptor limit, if it is too low for so many `sockets`.
///
/// # Errors
///
/// The hard limit is too low. The message says what to do.
pub fn allow_sockets(sockets: usize) -> io::Result<()> {
    let needed = sockets as u64 + SPARE_DESCRIPTORS;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_none_or(|current| current >= needed) {
        return Ok(());
    }
    // With room to spare, because the uv loop takes a second descriptor for a stream that backs up.
    let mut wishes =
        [(2 * needed).min(maximum.unwrap_or(u64::MAX)).max(needed), needed].into_iter();
    if wishes
        .any(|wish| setrlimit(Resource::Nofile, Rlimit { current: Some(wish), maximum }).is_ok())
    {
        return Ok(());
    }
    let limit = maximum.or(current).unwrap_or_default();
    Err(io::Error::other(format!(
        "this needs {needed} open files, but the limit is {limit} and cannot be raised: use fewer \
         connections, or raise the hard limit (`ulimit -Hn`)"
    )))
}

/// The cores that this process may use. Pinning does nothing outside Linux.
#[derive(Clone, Debug)]
pub struct Cores(Vec<usize>);

/// Where a thread is to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// On the first core.
    Server,
    /// On the last core.
    Client,
    /// On any core.
    Anywhere,
}

impl Cores {
    /// Call this before any pinning.
    pub fn find() -> Self {
        Self(affinity::get())
    }

    /// Moves this thread, and the threads and processes that it starts from now on.
    ///
    /// # Errors
    ///
    /// The system refused.
    pub fn pin(&self, place: Place) -> io::Result<()> {
        match (place, &self.0[..]) {
            (_, [] | [_]) => Ok(()),
            (Place::Server, &[core, ..]) | (Place::Client, &[.., core]) => affinity::set(&[core]),
            (Place::Anywhere, cores) => affinity::set(cores),
        }
    }
}

#[cfg(target_os = "linux")]
mod affinity {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    pub(super) fn get() -> Vec<usize> {
        let allowed = sched_getaffinity(None).unwrap_or_default();
        (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect()
    }

    pub(super) fn set(cores: &[usize]) -> std::io::Result<()> {
        let mut allowed = CpuSet::new();
        cores.iter().for_each(|&core| allowed.set(core));
        Ok(sched_setaffinity(None, &allowed)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod affinity {
    pub(super) fn get() -> Vec<usize> {
        Vec::new()
    }

    pub(super) fn set(_: &[usize]) -> std::io::Result<()> {
        Ok(())
    }
}
