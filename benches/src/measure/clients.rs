//! The loads for echo servers.

use std::io;
use std::time::Duration;

use uvio_compare::client::Client;

use super::usage::{self, Shares};
use super::worker::Listening;
use crate::family::{Finding, Load};

pub fn echo(server: &Listening, load: Load, duration: Duration) -> io::Result<(Finding, Shares)> {
    let mut client = Client::connect(&server.address()?, load.connections, load.message)?;
    client.run(duration / 10)?;
    let (outcome, shares) = usage::during(server.process, || client.run(duration))?;
    Ok((Finding::RoundTrips { tally: outcome.round_trips, p99: outcome.p99 }, shares))
}

/// Finds what a connection costs the server once it has been answered and is silent.
pub fn idle(server: &Listening, load: Load, _: Duration) -> io::Result<(Finding, Shares)> {
    // The first connection pays for what all of them share.
    let _first = Client::connect(&server.address()?, 1, load.message)?;
    let before = usage::heap_memory(server.process)?;
    let _idle = Client::connect(&server.address()?, load.connections, load.message)?;
    let bytes = usage::growth_each(server.process, before, load.connections)?;
    Ok((Finding::Bytes(bytes), Shares::default()))
}
