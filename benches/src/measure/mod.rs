//! Runs one round in a new process, so that no round inherits another's heap or threads.

pub mod clients;
pub mod http;
pub mod usage;
pub mod worker;

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process};
use uvio_compare::job::Job;
use uvio_compare::system::{Cores, Place, allow_sockets};

use crate::contender::Contender;
use crate::family::{Finding, Load, Row, Unit, Work};
use crate::results::Reading;
use worker::Listening;

/// How much longer than its round a worker may take before it counts as hung.
const PATIENCE: Duration = Duration::from_secs(120);

/// Puts a load on a server for so long.
pub type Client = fn(&Listening, Load, Duration) -> io::Result<(Finding, usage::Shares)>;

pub fn round(
    row: Row,
    contender: Contender,
    job: Job,
    under: Option<&str>,
    cores: &Cores,
) -> io::Result<Reading> {
    match row.family.work {
        Work::Alone { place, .. } => {
            cores.pin(place)?;
            Worker::start(row, contender, job, under)?.answer(job)
        }
        Work::Served { load, client, .. } => {
            let load = load(row.size);
            // The worker inherits both the limit and the core.
            allow_sockets(load.connections)?;
            cores.pin(Place::Server)?;
            let mut worker = Worker::start(row, contender, job, under)?;
            cores.pin(Place::Client)?;
            let server: Listening = worker.answer(job)?;
            worker.server = Pid::from_raw(server.process as i32);
            let (finding, shares) = client(&server, load, job.duration)?;
            reading(finding, row.family.unit, shares, server.process)
        }
    }
}

fn reading(
    finding: Finding,
    unit: Unit,
    shares: usage::Shares,
    process: u32,
) -> io::Result<Reading> {
    let rounded = |figure: f64| (figure * 1000.0).round() / 1000.0;
    Ok(Reading {
        value: rounded(finding.value(unit)),
        p99_us: finding.p99().map(|p99| rounded(p99.as_secs_f64() * 1e6)),
        cpu_percent: shares.measured.map(rounded),
        client_cpu_percent: shares.client.map(rounded),
        peak_memory_mib: Some(rounded(usage::peak_memory(process)? / (1024.0 * 1024.0))),
    })
}

/// The measured process, or the profiler that runs it. It has ended once this is dropped.
struct Worker {
    child: Child,
    server: Option<Pid>,
}

impl Worker {
    fn start(row: Row, contender: Contender, job: Job, under: Option<&str>) -> io::Result<Self> {
        let program = std::env::current_exe()?;
        let mut command = Command::new(if under.is_some() { "sh".as_ref() } else { &*program });
        if let Some(under) = under {
            command.args(["-c", &format!("exec {under} \"$@\""), "sh"]).arg(&program);
        }
        let seconds = job.duration.as_secs_f64();
        command.args([format!("{row}"), format!("--worker={contender}"), format!("-d{seconds}")]);
        Ok(Self { child: command.stdout(Stdio::piped()).spawn()?, server: None })
    }

    fn answer<T: serde::de::DeserializeOwned>(&mut self, job: Job) -> io::Result<T> {
        let stdout = self.child.stdout.as_mut().expect("it is piped");
        let limit = (PATIENCE + 2 * job.duration).try_into().map_err(io::Error::other)?;
        if poll(&mut [PollFd::new(stdout, PollFlags::IN)], Some(&limit))? == 0 {
            self.child.kill()?;
            return Err(io::Error::other("the measured process hung"));
        }
        match BufReader::new(stdout).lines().next() {
            Some(line) => Ok(serde_json::from_str(&line?)?),
            None => Err(io::Error::other(format!("its process ended with {}", self.child.wait()?))),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The server and not the child, so that a profiler lives to write its report. While the
        // child runs, the id is still the server's.
        if let (Some(server), Ok(None)) = (self.server, self.child.try_wait()) {
            _ = kill_process(server, Signal::TERM);
        }
        _ = self.child.wait();
    }
}
