//! How much processor time and memory a process uses.

use std::time::{Duration, Instant};
use std::{fs, io};

use rustix::time::{ClockId, clock_gettime};

/// Percentages of one core.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shares {
    pub measured: Option<f64>,
    pub client: Option<f64>,
}

/// Runs `load`, and says how busy the `server` and this process were meanwhile.
pub fn during<T>(server: u32, load: impl FnOnce() -> io::Result<T>) -> io::Result<(T, Shares)> {
    let (server, client) = (Stopwatch::other_process(server)?, Stopwatch::this_process());
    let outcome = load()?;
    Ok((outcome, Shares { measured: Some(server.percent()?), client: Some(client.percent()?) }))
}

pub struct Stopwatch {
    process: Option<u32>,
    start: Instant,
    used_before: Duration,
}

impl Stopwatch {
    pub fn this_process() -> Self {
        Self { process: None, start: Instant::now(), used_before: own_time() }
    }

    fn other_process(process: u32) -> io::Result<Self> {
        Ok(Self { process: Some(process), start: Instant::now(), used_before: time_of(process)? })
    }

    pub fn percent(&self) -> io::Result<f64> {
        let used = self.process.map_or_else(|| Ok(own_time()), time_of)?;
        Ok(100.0 * used.saturating_sub(self.used_before).div_duration_f64(self.start.elapsed()))
    }
}

fn own_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

/// From `schedstat`, because `stat` counts in hundredths of a second.
fn time_of(process: u32) -> io::Result<Duration> {
    let thread_time = |thread: io::Result<fs::DirEntry>| {
        first_number(&fs::read_to_string(thread?.path().join("schedstat"))?)
            .map(Duration::from_nanos)
    };
    fs::read_dir(format!("/proc/{process}/task"))?.map(thread_time).sum()
}

/// The most bytes that were ever resident.
pub fn peak_memory(process: u32) -> io::Result<f64> {
    Ok(1024.0 * first_number(&field(&format!("/proc/{process}/status"), "VmHWM")?)? as f64)
}

/// The resident bytes that are not part of a file, counted exactly.
pub fn heap_memory(process: u32) -> io::Result<f64> {
    Ok(1024.0
        * first_number(&field(&format!("/proc/{process}/smaps_rollup"), "Anonymous")?)? as f64)
}

/// How much [`heap_memory`] has grown for each of `count` things. It is measured in pages, so one
/// page is the least.
pub fn growth_each(process: u32, before: f64, count: usize) -> io::Result<f64> {
    Ok((heap_memory(process)? - before).max(4096.0) / count as f64)
}

/// The value of the first `name: value` line.
pub fn field(path: &str, name: &str) -> io::Result<String> {
    let text = fs::read_to_string(path)?;
    let line =
        text.lines().filter_map(|line| line.split_once(':')).find(|line| line.0.trim() == name);
    line.map(|line| line.1.trim().into())
        .ok_or_else(|| io::Error::other(format!("no {name} in {path}")))
}

fn first_number(text: &str) -> io::Result<u64> {
    text.split(' ').next().unwrap_or_default().parse().map_err(io::Error::other)
}
