//! Every other feature beside tokio, small and large, natively and through uvio-tokio.
//!
//! Rows in round trips a second have a client in another process. In the rest, one loop does the
//! work of both ends.

use uvio_compare::echo::{self, Message};
use uvio_compare::system::Place;

use super::{KIB, LEVEL_WITH_TOKIO, MIB};
use crate::contender::Api;
use crate::family::Unit::{Bytes, Microseconds, Nanoseconds, PerSecond};
use crate::family::{Family, Group, Load, Program, Server, Unit, Work};
use crate::measure::{Client, clients, http};

/// A workload of `workloads/portable`.
macro_rules! portable {
    ($module:ident::$name:ident $(, $place:expr)?) => {
        alone!([native, facade, tokio], rt => rt::portable::$module::$name $(, $place)?)
    };
}

/// A server of `workloads/portable`.
macro_rules! portable_server {
    ($module:ident::$name:ident) => {
        servers!([native, facade, tokio], rt => rt::portable::$module::$name)
    };
}

/// Makes and closes a whole runtime for each operation.
macro_rules! new_loops {
    ($($runtime:ident),*) => {
        vec![$({
            use $crate::runtimes::$runtime as rt;
            let program: Program = |job| {
                let one = async || rt::block_on(rt::portable::tasks::run_a_few(job.size));
                futures::executor::block_on(job.repeat(one)).map(Into::into)
            };
            (rt::API, program)
        }),*]
    };
}

pub fn all() -> Vec<Family> {
    [servers(), both_ends(), threads_and_files(), tasks()].into_iter().flatten().collect()
}

fn family(
    name: &'static str,
    title: &'static str,
    sizes: &'static [usize],
    unit: Unit,
    work: Work,
) -> Family {
    Family { name, group: Group::Features, title, sizes, unit, targets: LEVEL_WITH_TOKIO, work }
}

fn servers() -> Vec<Family> {
    let served = |name, title, servers: Vec<(Api, Server)>, load, client: Client| {
        family(name, title, &[64, 64 * KIB], PerSecond, Work::Served { servers, load, client })
    };
    let beside_tokio = |ours| [ours, servers!([tokio], rt => rt::serve_echo)].concat();
    let tcp: fn(usize) -> Load = |bytes| Load::tcp(50, Message::whole(bytes));
    let idle = Work::Served {
        servers: portable_server!(streams::serve_bytes),
        load: |connections| Load::tcp(connections, Message::whole(1)),
        client: clients::idle,
    };
    vec![
        served(
            "streams",
            "TCP echo, {bytes}",
            servers!([native, facade, tokio], rt => rt::serve_echo),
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
            portable_server!(streams::serve_unix),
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
            portable!(streams::connect),
        ),
        family(
            "udp",
            "UDP round trip, {bytes}",
            &[64, 32 * KIB],
            Microseconds,
            portable!(datagrams::single),
        ),
        family(
            "udp-batch",
            "UDP datagram in a batch, {bytes}",
            &[64, 1400],
            Microseconds,
            portable!(datagrams::batched),
        ),
        family(
            "pipe",
            "Pipe write and read, {bytes}",
            &[64, 256 * KIB],
            Microseconds,
            portable!(streams::pipes),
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
            portable!(threads::wake_from_thread, any_core),
        ),
        family(
            "to-thread",
            "Blocking call, {n} at once",
            &[1, 100],
            Microseconds,
            portable!(threads::to_thread, any_core),
        ),
        family(
            "process",
            "Child process, {n} at once",
            &[1, 20],
            Microseconds,
            portable!(threads::child_processes, any_core),
        ),
        family(
            "file-read",
            "Read a whole file, {bytes}",
            file_sizes,
            Microseconds,
            portable!(files::read, any_core),
        ),
        family(
            "file-pieces",
            "Read a file in pieces, {bytes}",
            file_sizes,
            Microseconds,
            portable!(files::read_in_pieces, any_core),
        ),
        family(
            "file-write",
            "Write a file in pieces, {bytes}",
            file_sizes,
            Microseconds,
            portable!(files::write_in_pieces, any_core),
        ),
        family(
            "sendfile",
            "Send a file over TCP, {bytes}",
            file_sizes,
            Microseconds,
            portable!(files::send, any_core),
        ),
    ]
}

fn tasks() -> Vec<Family> {
    let new_loops =
        Work::Alone { programs: new_loops!(native, facade, tokio), place: Place::Server };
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
        family("lock", "Lock, {n} task{s}", &[1, 100], Nanoseconds, portable!(tasks::lock)),
        family(
            "queue",
            "Queue with room for {n}",
            &[1, 1000],
            Nanoseconds,
            portable!(tasks::queue),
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
