//! Echo servers on loopback, beside every peer, the limits and Python.

use uvio_compare::echo::{self, Message};

use super::{KIB, LEVEL_WITH_TOKIO};
use crate::contender::{Api, Contender};
use crate::family::{Family, Group, Load, Server, Unit, Work};
use crate::measure::clients;
use crate::runtimes::{epoll, libuv, python};
use crate::target::{Rival, Target};

pub fn all() -> Vec<Family> {
    let family = |name, title, sizes, targets, servers, load| Family {
        name,
        group: Group::Tcp,
        title,
        sizes,
        unit: Unit::PerSecond,
        targets,
        work: Work::Served { servers, load, client: clients::echo },
    };
    let everyone = || {
        let others: [(Contender, Server); 4] = [
            (Contender::Epoll, epoll::serve_echo),
            (Contender::Libuv, libuv::serve_echo),
            (Contender::Asyncio, |listener, _| python::serve_echo(listener, "asyncio")),
            (Contender::Uvloop, |listener, _| python::serve_echo(listener, "uvloop")),
        ];
        let mut servers = servers!([native, tokio, smol, compio, monoio], rt => rt::serve_echo);
        servers.extend(others.map(|(contender, server)| (Api::Other(contender), server)));
        servers
    };
    let same_source = || {
        let mut servers = servers!([native, facade, tokio], rt => rt::serve_echo);
        servers.push((Api::Other(Contender::Epoll), epoll::serve_echo));
        servers
    };
    // Like bare epoll, bare libuv and uvloop, a protocol reads into a buffer that all share.
    let on_protocols = || {
        let mut servers = servers!([native], rt => echo::serve_protocol);
        let rivals = [Contender::Tokio, Contender::Epoll, Contender::Libuv, Contender::Uvloop];
        let is_rival = |api: Api| rivals.iter().any(|&rival| api == Api::Other(rival));
        servers.extend(everyone().into_iter().filter(|&(api, _)| is_rival(api)));
        servers
    };
    let mut spinning = servers!([tokio], rt => rt::serve_echo);
    spinning.extend(servers!([native], rt => rt::serve_echo_spinning));
    vec![
        family(
            "echo",
            "Echo 1 KiB, {n} connection{s}",
            &[1, 10, 100, 5000, 10_000],
            &[Target(0.95, Rival::Bare), Target(1.0, Rival::Tokio)],
            everyone(),
            |connections| Load::tcp(connections, Message::whole(KIB)),
        ),
        family(
            "echo-protocol",
            "Echo 1 KiB, {n} connection{s}, uvio on protocols",
            &[5000],
            &[Target(0.95, Rival::Bare), Target(1.0, Rival::Tokio)],
            on_protocols(),
            |connections| Load::tcp(connections, Message::whole(KIB)),
        ),
        family(
            "echo-large",
            "Echo {bytes}, 10 connections",
            &[100 * KIB],
            &[Target(0.97, Rival::BestPeer)],
            everyone(),
            |bytes| Load::tcp(10, Message::whole(bytes)),
        ),
        family(
            "echo-large-protocol",
            "Echo {bytes}, 10 connections, uvio on protocols",
            &[100 * KIB],
            LEVEL_WITH_TOKIO,
            on_protocols(),
            |bytes| Load::tcp(10, Message::whole(bytes)),
        ),
        family(
            "pipelined",
            "16 pipelined lines, one write each, {n} connection{s}",
            &[50],
            &[Target(4.0, Rival::Tokio)],
            same_source(),
            |connections| Load::tcp(connections, Message::PIPELINED),
        ),
        family(
            "two-writes",
            "Two writes a reply, {n} connection{s}",
            &[50],
            &[Target(1.35, Rival::Tokio)],
            same_source(),
            |connections| Load::tcp(connections, Message::lines(2, 128)),
        ),
        family(
            "one-connection",
            "One connection, {bytes}",
            &[32],
            LEVEL_WITH_TOKIO,
            everyone(),
            |bytes| Load::tcp(1, Message::whole(bytes)),
        ),
        family(
            "busy-poll",
            "One connection, {bytes}, uvio with busy_poll",
            &[32],
            &[Target(1.8, Rival::Tokio)],
            spinning,
            |bytes| Load::tcp(1, Message::whole(bytes)),
        ),
    ]
}
