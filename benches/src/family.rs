//! A family is one workload with its targets. At one size it is a row.

use std::fmt;
use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use clap::ValueEnum;
use uvio_compare::echo::Message;
use uvio_compare::job::{Job, Tally};
use uvio_compare::system::Place;
use uvio_compare::units::show_size;

use crate::contender::{Api, Contender};
use crate::measure::Client;
use crate::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Group {
    /// The scheduler and tcp groups together
    Headline,
    /// Tasks, timers and channels, beside every peer
    Scheduler,
    /// Echo servers, beside every peer, the limits and Python
    Tcp,
    /// Everything else, small and large, beside tokio and often other peers
    Features,
    /// From 1,000 to 1,000,000 tasks and timers
    Scaling,
}

impl Group {
    pub fn contains(self, other: Self) -> bool {
        self == other || (self == Self::Headline && matches!(other, Self::Scheduler | Self::Tcp))
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("none is skipped").get_name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Nanoseconds,
    Microseconds,
    Bytes,
    /// The only one of which more is better.
    PerSecond,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nanoseconds => "ns",
            Self::Microseconds => "µs",
            Self::Bytes => "bytes",
            Self::PerSecond => "round trips/s",
        })
    }
}

/// What a workload found.
#[derive(Clone, Copy, Debug)]
pub enum Finding {
    Work(Tally),
    Delay { median: Duration, p99: Duration },
    RoundTrips { tally: Tally, p99: Duration },
    Bytes(f64),
}

impl From<Tally> for Finding {
    fn from(tally: Tally) -> Self {
        Self::Work(tally)
    }
}

impl Finding {
    pub fn value(self, unit: Unit) -> f64 {
        let seconds = match self {
            Self::Work(tally) | Self::RoundTrips { tally, .. } => tally.rate().recip(),
            Self::Delay { median, .. } => median.as_secs_f64(),
            Self::Bytes(bytes) => return bytes,
        };
        match unit {
            Unit::Nanoseconds => seconds * 1e9,
            Unit::Microseconds => seconds * 1e6,
            Unit::PerSecond => seconds.recip(),
            Unit::Bytes => unreachable!("a time has no size"),
        }
    }

    pub fn p99(self) -> Option<Duration> {
        match self {
            Self::Delay { p99, .. } | Self::RoundTrips { p99, .. } => Some(p99),
            Self::Work(_) | Self::Bytes(_) => None,
        }
    }
}

/// Makes its runtime, and runs a workload on it.
pub type Program = fn(Job) -> io::Result<Finding>;
/// Makes its runtime, and serves on a listening socket until it is killed.
pub type Server = fn(OwnedFd, Message) -> io::Result<()>;

/// What a client asks of a server.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub connections: usize,
    pub message: Message,
    pub over_unix_socket: bool,
}

impl Load {
    pub fn tcp(connections: usize, message: Message) -> Self {
        Self { connections, message, over_unix_socket: false }
    }
}

pub enum Work {
    /// One process does it all and times itself.
    Alone { programs: Vec<(Api, Program)>, place: Place },
    /// A server on one core, and on another a client that is the same for every server.
    Served { servers: Vec<(Api, Server)>, load: fn(usize) -> Load, client: Client },
}

impl Work {
    pub fn runs_on(&self, contender: Contender) -> bool {
        match self {
            Self::Alone { programs, .. } => written_for(programs, contender).is_some(),
            Self::Served { servers, .. } => written_for(servers, contender).is_some(),
        }
    }
}

pub struct Family {
    pub name: &'static str,
    pub group: Group,
    /// The size replaces `{n}` as a count, or `{bytes}`. `{s}` makes a plural.
    pub title: &'static str,
    pub sizes: &'static [usize],
    pub unit: Unit,
    pub targets: &'static [Target],
    pub work: Work,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub family: &'a Family,
    pub size: usize,
}

impl Row<'_> {
    pub fn title(self) -> String {
        let title = self.family.title.replace("{s}", if self.size == 1 { "" } else { "s" });
        title.replace("{n}", &show_count(self.size)).replace("{bytes}", &show_size(self.size))
    }

    pub fn runs_on(self, contender: Contender) -> bool {
        self.family.work.runs_on(contender)
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.family.name, self.size)
    }
}

pub fn written_for<T: Copy>(choices: &[(Api, T)], contender: Contender) -> Option<T> {
    choices.iter().find(|(api, _)| *api == contender.api()).map(|&(_, choice)| choice)
}

pub fn show_count(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", show_count(count / 1000), count % 1000),
    }
}
