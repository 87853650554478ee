//! Connecting to the first of several addresses that answers (RFC 8305).

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::net::TcpStream;
use crate::net::names::no_addresses;

pub(super) async fn connect(
    addresses: Vec<SocketAddr>,
    stagger: Duration,
) -> io::Result<TcpStream> {
    let mut waiting = interleave(addresses).into_iter();
    let mut attempts = FuturesUnordered::new();
    let mut last_error = None;
    loop {
        attempts.extend(waiting.next().map(TcpStream::connect_to));
        let finished = match waiting.len() {
            0 => Ok(attempts.next().await),
            _ => crate::time::timeout(stagger, attempts.next()).await,
        };
        match finished {
            Ok(Some(Ok(stream))) => return Ok(stream),
            Ok(Some(Err(error))) => last_error = Some(error),
            Ok(None) => return Err(last_error.unwrap_or_else(no_addresses)),
            Err(_elapsed) => {}
        }
    }
}

/// Lets the families take turns. The first address stays first, and each family keeps its order.
fn interleave(addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let first_is_v4 = addresses.first().is_some_and(SocketAddr::is_ipv4);
    let mut seen = [0, 0];
    let with_turn = |address: SocketAddr| {
        let family = usize::from(address.is_ipv4() != first_is_v4);
        seen[family] += 1;
        ((seen[family], family), address)
    };
    let mut turns: Vec<_> = addresses.into_iter().map(with_turn).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, address)| address).collect()
}

#[test]
fn families_take_turns() {
    let parse = |all: [&str; 5]| all.map(|address| address.parse().unwrap()).to_vec();
    let given = parse(["[::1]:1", "[::1]:2", "[::1]:3", "127.0.0.1:4", "127.0.0.1:5"]);
    let tried = parse(["[::1]:1", "127.0.0.1:4", "[::1]:2", "127.0.0.1:5", "[::1]:3"]);
    assert_eq!(interleave(given), tried);
}
