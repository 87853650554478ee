//! Every other feature, small and large, natively and through uvio-tokio. tokio is on every row,
//! and the other peers on those that name them.
//!
//! Rows in round trips a second have a client in another process. In the rest, one loop does the
//! work of both ends.

use uvio_compare::echo::{self, Message};
use uvio_compare::system::Place;

use super::{KIB, LEVEL_WITH_TOKIO, MIB};
use crate::contender::{Api, Contender};
use crate::family::Unit::{Bytes, Microseconds, Nanoseconds, PerSecond};
use crate::family::{Family, Group, Load, Program, Server, Unit, Work};
use crate::measure::{Client, clients, http};
use crate::target::{Rival, Target};

/// A workload of `workloads/portable`, on uvio, uvio-tokio, tokio and any other peers listed.
macro_rules! portable {
    ($([$($peer:ident),*],)? $module:ident::$name:ident $(, $place:expr)?) => {
        alone!([native, facade, tokio $($(, $peer)*)?], rt => rt::portable::$module::$name $(, $place)?)
    };
}

/// A server of `workloads/portable`.
macro_rules! portable_server {
    ($([$($peer:ident),*],)? $module:ident::$name:ident) => {
        servers!([native, facade, tokio $($(, $peer)*)?], rt => rt::portable::$module::$name)
    };
}

/// Makes and closes a whole runtime for each operation.
macro_rules! new_loops {
    ($($runtime:ident),*) => {
        vec![$({
            use $crate::runtimes::$runtime as rt;
            let program: Program = |job| {
                let one = async || rt::block_on(rt::portable::sums::run_a_few(job.size));
                futures::executor::block_on(job.repeat(one)).map(Into::into)
            };
            (rt::API, program)
        }),*]
    };
}

pub fn all() -> Vec<Family> {
    [servers(), both_ends(), threads_and_files(), tasks(), workers()]
        .into_iter()
        .flatten()
        .collect()
}

fn family(
    name: &'static str,
    title: &'static str,
    sizes: &'static [usize],
    unit: Unit,
    work: Work,
) -> Family {
    let has_more_peers =
        Contender::PEERS.into_iter().any(|peer| peer != Contender::Tokio && work.runs_on(peer));
    let targets = if has_more_peers { &[Target(1.0, Rival::BestPeer)] } else { LEVEL_WITH_TOKIO };
    Family { name, group: Group::Features, title, sizes, unit, targets, work }
}

fn servers() -> Vec<Family> {
    let served = |name, title, servers: Vec<(Api, Server)>, load, client: Client| {
        family(name, title, &[64, 64 * KIB], PerSecond, Work::Served { servers, load, client })
    };
    let beside_tokio = |ours| [ours, servers!([tokio], rt => rt::serve_echo)].concat();
    let tcp: fn(usize) -> Load = |bytes| Load::tcp(50, Message::whole(bytes));
    let idle = Work::Served {
        servers: portable_server!([smol, compio, monoio], sockets::serve_bytes),
        load: |connections| Load::tcp(connections, Message::whole(1)),
        client: clients::idle,
    };
    vec![
        served(
            "streams",
            "TCP echo, {bytes}",
            servers!([native, facade, tokio, smol, compio, monoio], rt => rt::serve_echo),
            tcp,
            clients::echo,
        ),
        served(
            "protocol",
            "TCP echo on protocols, {bytes}",
            beside_tokio(servers!([native], rt => echo::serve_protocol)),
            tcp,
            clients::echo,
        ),
        served(
            "start-server",
            "TCP echo on asyncio's streams, {bytes}",
            beside_tokio(servers!([native], rt => rt::serve_reader_and_writer)),
            tcp,
            clients::echo,
        ),
        served(
            "copy",
            "TCP echo by futures-io's or tokio's copy, {bytes}",
            portable_server!(streams::serve_by_copy),
            tcp,
            clients::echo,
        ),
        served(
            "unix",
            "Unix stream echo, {bytes}",
            portable_server!([smol, compio, monoio], sockets::serve_unix),
            |bytes| Load { over_unix_socket: true, ..Load::tcp(50, Message::whole(bytes)) },
            clients::echo,
        ),
        served(
            "http1",
            "hyper HTTP/1 under wrk, {bytes}",
            portable_server!(http::serve_http1),
            tcp,
            http::wrk,
        ),
        served(
            "http2",
            "hyper HTTP/2 under hyper, {bytes}",
            portable_server!(http::serve_http2),
            |bytes| Load::tcp(5, Message::whole(bytes)),
            http::hyper_http2,
        ),
        family("idle", "Memory of an idle connection, among {n}", &[1000, 10_000], Bytes, idle),
    ]
}

fn both_ends() -> Vec<Family> {
    vec![
        family(
            "connect",
            "Connect and accept, {n} at once",
            &[1, 100],
            Microseconds,
            portable!([smol, compio, monoio], sockets::connect),
        ),
        family(
            "udp",
            "UDP round trip, {bytes}",
            &[64, 32 * KIB],
            Microseconds,
            portable!([smol, compio, monoio], datagrams::single),
        ),
        family(
            "udp-batch",
            "UDP datagram in a batch, {bytes}",
            &[64, 1400],
            Microseconds,
            portable!(batches::batched),
        ),
        family(
            "pipe",
            "Pipe write and read, {bytes}",
            &[64, 256 * KIB],
            Microseconds,
            portable!([smol, compio], pipes::pipes),
        ),
        family(
            "tls",
            "TLS round trip, {bytes}",
            &[64, 256 * KIB],
            Microseconds,
            portable!(streams::tls),
        ),
        family(
            "tls-connect",
            "TLS handshake and {bytes}",
            &[64],
            Microseconds,
            portable!(streams::tls_handshake),
        ),
    ]
}

fn threads_and_files() -> Vec<Family> {
    let (any_core, file_sizes) = (Place::Anywhere, &[4 * KIB, 4 * MIB]);
    vec![
        family(
            "thread-wake",
            "Wake from another thread, {n} task{s}",
            &[1, 100],
            Nanoseconds,
            portable!([smol, compio], threads::wake_from_thread, any_core),
        ),
        family(
            "to-thread",
            "Blocking call, {n} at once",
            &[1, 100],
            Microseconds,
            portable!([smol, compio], threads::to_thread, any_core),
        ),
        family(
            "process",
            "Child process, {n} at once",
            &[1, 20],
            Microseconds,
            portable!([smol, compio], threads::child_processes, any_core),
        ),
        family(
            "file-read",
            "Read a whole file, {bytes}",
            file_sizes,
            Microseconds,
            portable!([smol, compio, monoio], files::read, any_core),
        ),
        family(
            "file-pieces",
            "Read a file in pieces, {bytes}",
            file_sizes,
            Microseconds,
            portable!([smol, compio, monoio], files::read_in_pieces, any_core),
        ),
        family(
            "file-write",
            "Write a file in pieces, {bytes}",
            file_sizes,
            Microseconds,
            portable!([smol, compio, monoio], files::write_in_pieces, any_core),
        ),
        family(
            "sendfile",
            "Send a file over TCP, {bytes}",
            file_sizes,
            Microseconds,
            portable!(streams::send_file, any_core),
        ),
    ]
}

fn tasks() -> Vec<Family> {
    // Not smol, whose reactor is global: it is never made or closed.
    let programs = new_loops!(native, facade, tokio, compio, monoio);
    let new_loops = Work::Alone { programs, place: Place::Server };
    vec![
        family(
            "tokio-spawn",
            "tokio::spawn and join, batches of {n}",
            &[10, 10_000],
            Nanoseconds,
            portable!(tasks::spawn_and_join),
        ),
        family(
            "gather",
            "gather, {n} task{s}",
            &[10, 10_000],
            Nanoseconds,
            portable!(tasks::gather),
        ),
        family("wait", "wait, {n} task{s}", &[10, 10_000], Nanoseconds, portable!(tasks::wait)),
        family(
            "as-completed",
            "as_completed, {n} task{s}",
            &[10, 10_000],
            Nanoseconds,
            portable!(tasks::as_completed),
        ),
        family(
            "lock",
            "Lock, {n} task{s}",
            &[1, 100],
            Nanoseconds,
            portable!([smol, compio], lock::lock),
        ),
        family(
            "queue",
            "Queue with room for {n}",
            &[1, 1000],
            Nanoseconds,
            portable!([smol, monoio], queue::queue),
        ),
        family(
            "new-loop",
            "Make a loop, run {n} task{s}, close it",
            &[1, 100],
            Microseconds,
            new_loops,
        ),
    ]
}

fn workers() -> Vec<Family> {
    macro_rules! on_workers {
        ($name:ident) => {
            alone!([facade_workers, tokio_workers], rt => rt::$name, Place::Anywhere)
        };
    }
    vec![
        family(
            "workers-channel",
            "Multi-thread runtime: ping-pong, {n} pair{s} of tasks",
            &[1, 50],
            Nanoseconds,
            on_workers!(ping_pong),
        ),
        family(
            "workers-main",
            "Multi-thread runtime: ping-pong between main and {n} task",
            &[1],
            Nanoseconds,
            on_workers!(ping_pong_from_main),
        ),
        family(
            "workers-spawn",
            "Multi-thread runtime: spawn and join, batches of {n}",
            &[10, 10_000],
            Nanoseconds,
            on_workers!(spawn_and_join),
        ),
    ]
}
