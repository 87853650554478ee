//! The load client accepts a faithful echo and nothing else.

use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use uvio_compare::client::{Client, Outcome, Script};
use uvio_compare::echo::{Message, next_write};
use uvio_compare::job::percentile;

const SIZE: usize = 64;

/// Runs the client against a server that answers its second message, and any later one, with
/// `reply(previous, current)`. An empty reply closes the connection.
fn against(reply: fn(&[u8], &[u8]) -> Vec<u8>) -> io::Result<Outcome> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?.into();
    thread::spawn(move || -> io::Result<()> {
        let (mut stream, _) = listener.accept()?;
        let (mut previous, mut current) = (None::<[u8; SIZE]>, [0; SIZE]);
        loop {
            stream.read_exact(&mut current)?;
            match previous.replace(current).map_or(current.to_vec(), |old| reply(&old, &current)) {
                bytes if bytes.is_empty() => return Ok(()),
                bytes => stream.write_all(&bytes)?,
            }
        }
    });
    Client::connect(&address, 1, Message::whole(SIZE))?.run(Duration::from_millis(5))
}

fn complaint(reply: fn(&[u8], &[u8]) -> Vec<u8>) -> String {
    against(reply).unwrap_err().to_string()
}

#[test]
fn a_faithful_echo_is_counted() {
    let outcome = against(|_, current| current.to_vec()).unwrap();
    assert!(outcome.round_trips.operations > 0 && outcome.p99 > Duration::ZERO);
    assert!(outcome.round_trips.elapsed >= Duration::from_millis(5));
}

#[test]
fn a_wrong_last_byte_is_caught() {
    let complaint = complaint(|_, current| [&current[..SIZE - 1], b"!"].concat());
    assert_eq!(complaint, "the server sent wrong bytes");
}

#[test]
fn a_stale_reply_is_caught() {
    assert_eq!(complaint(|previous, _| previous.to_vec()), "the server sent wrong bytes");
}

#[test]
fn a_byte_too_many_is_caught() {
    let complaint = complaint(|_, current| [current, b"a"].concat());
    assert_eq!(complaint, "the server sent more bytes than it was sent");
}

#[test]
fn a_closed_connection_is_caught() {
    assert_eq!(complaint(|_, _| Vec::new()), "the server closed a connection");
}

#[test]
fn every_pipelined_message_takes_sixteen_writes() {
    let script = Script::new(Message::PIPELINED);
    for turn in 0..1000 {
        let (mut unsent, mut writes) = (script.message(turn), 0);
        while !unsent.is_empty() {
            unsent = &unsent[next_write(unsent, Message::PIPELINED)..];
            writes += 1;
        }
        assert_eq!(writes, 16);
    }
}

#[test]
fn a_percentile_is_one_of_the_durations() {
    let mut durations = Vec::from_iter((1..=200).rev().map(Duration::from_secs));
    assert_eq!(percentile(&mut durations, 99).as_secs(), 198);
    assert_eq!(percentile(&mut durations, 50).as_secs(), 100);
    assert_eq!(percentile(&mut [], 99), Duration::ZERO);
}
