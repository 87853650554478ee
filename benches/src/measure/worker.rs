//! The measured process. It prints one line of JSON: its reading, or where it listens.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::process;

use rustix::process::{Signal, set_parent_process_death_signal};
use serde::{Deserialize, Serialize};
use socket2::{Domain, SockAddr, Socket, Type};
use uvio_compare::echo;
use uvio_compare::job::Job;

use super::usage::{Shares, Stopwatch};
use crate::contender::Contender;
use crate::family::{Row, Work, written_for};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Listening {
    pub process: u32,
    /// On loopback. Without one, the socket is a Unix socket named after the process.
    port: Option<u16>,
}

impl Listening {
    pub fn address(&self) -> io::Result<SockAddr> {
        match self.port {
            Some(port) => Ok(SocketAddr::from((Ipv4Addr::LOCALHOST, port)).into()),
            None => SockAddr::unix(format!("\0uvio-bench-{}", self.process)),
        }
    }
}

pub fn run(row: Row, contender: Contender, job: Job) -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    if contender.is_on_uv_loop() {
        uvio::set_event_loop_policy(uvio::UvPolicy);
    } else {
        uvio::set_event_loop_policy(uvio::DefaultPolicy);
    }
    let unwritten = || io::Error::other(format!("{row} does not run on {contender}"));
    match &row.family.work {
        Work::Alone { programs, .. } => {
            let program = written_for(programs, contender).ok_or_else(unwritten)?;
            let stopwatch = Stopwatch::this_process();
            let finding = program(job)?;
            let shares = Shares { measured: Some(stopwatch.percent()?), client: None };
            answer(&super::reading(finding, row.family.unit, shares, process::id())?)
        }
        Work::Served { servers, load, .. } => {
            let server = written_for(servers, contender).ok_or_else(unwritten)?;
            let load = load(row.size);
            let (listener, listening) = listen(load.over_unix_socket)?;
            answer(&listening)?;
            server(listener, load.message)
        }
    }
}

fn listen(over_unix_socket: bool) -> io::Result<(OwnedFd, Listening)> {
    let mut listening = Listening { process: process::id(), port: None };
    if over_unix_socket {
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.bind(&listening.address()?)?;
        socket.listen(1024)?;
        socket.set_nonblocking(true)?;
        return Ok((socket.into(), listening));
    }
    let listener = echo::listen()?;
    listening.port = Some(listener.local_addr()?.port());
    Ok((listener.into(), listening))
}

fn answer(answer: &impl Serialize) -> io::Result<()> {
    println!("{}", serde_json::to_string(answer)?);
    Ok(())
}
