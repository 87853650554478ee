//! The load for an echo server. It runs on mio alone, makes one write and one read for a round
//! trip, and checks every byte.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};
use socket2::{SockAddr, Socket, Type};

use crate::echo::Message;
use crate::job::{Tally, check, percentile};

/// How long a server may stay silent.
const PATIENCE: Duration = Duration::from_secs(20);
/// How many connections may wait to be accepted. A full backlog would cost a second's retry.
const CONNECTS_AT_ONCE: usize = 100;
/// How many different messages there are, so that a stale or misdirected reply shows.
const VARIANTS: usize = 251;

/// Connections to one server, each with at most one message under way.
#[derive(Debug)]
pub struct Client {
    poll: Poll,
    events: Events,
    conversations: Vec<Conversation>,
    script: Script,
    buffer: Vec<u8>,
}

/// What a [`Client`] saw in one run.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// An operation is a message that was sent and came back right.
    pub round_trips: Tally,
    /// The time that 99% of them did not exceed.
    pub p99: Duration,
}

impl Client {
    /// Makes `connections` connections, and tries each once.
    ///
    /// # Errors
    ///
    /// A connection failed, or those of [`run`](Self::run).
    pub fn connect(address: &SockAddr, connections: usize, message: Message) -> io::Result<Self> {
        let mut client = Self {
            poll: Poll::new()?,
            events: Events::with_capacity(1024),
            conversations: Vec::with_capacity(connections),
            script: Script::new(message),
            buffer: vec![0; 256 * 1024],
        };
        for first in (0..connections).step_by(CONNECTS_AT_ONCE) {
            for index in first..connections.min(first + CONNECTS_AT_ONCE) {
                client.add(address).map_err(|error| {
                    let what = format!("connection {} of {connections} failed: {error}", index + 1);
                    io::Error::new(error.kind(), what)
                })?;
            }
            client.converse(first, Duration::ZERO)?;
        }
        Ok(client)
    }

    /// Keeps every connection busy for `duration`, then waits for the last replies.
    ///
    /// # Errors
    ///
    /// The server sent a wrong byte or one too many, closed a connection, or fell silent.
    pub fn run(&mut self, duration: Duration) -> io::Result<Outcome> {
        self.converse(0, duration)
    }

    fn add(&mut self, address: &SockAddr) -> io::Result<()> {
        let socket = Socket::new(address.domain(), Type::STREAM, None)?;
        socket.connect(address)?;
        socket.set_nonblocking(true)?;
        if !address.is_unix() {
            socket.set_tcp_nodelay(true)?;
            // Closing by reset leaves no port in TIME_WAIT, so that many rounds do not run out.
            socket.set_linger(Some(Duration::ZERO))?;
        }
        let (index, size) = (self.conversations.len(), self.script.size);
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().register(
            &mut SourceFd(&socket.as_raw_fd()),
            Token(index),
            interest,
        )?;
        let asked = Instant::now();
        self.conversations.push(Conversation {
            socket,
            turn: index,
            sent: size,
            received: size,
            asked,
        });
        Ok(())
    }

    /// Runs the conversations from the `first` on.
    fn converse(&mut self, first: usize, duration: Duration) -> io::Result<Outcome> {
        let start = Instant::now();
        let mut latencies = Vec::new();
        let mut under_way = self.conversations.len() - first;
        for conversation in &mut self.conversations[first..] {
            conversation.ask(&self.script, Instant::now())?;
        }
        while under_way > 0 {
            match self.poll.poll(&mut self.events, Some(PATIENCE)) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                polled => polled?,
            }
            check(!self.events.is_empty(), "the server stopped answering")?;
            for event in &self.events {
                let conversation = &mut self.conversations[event.token().0];
                conversation.send(&self.script)?;
                if event.is_readable() && conversation.receive(&self.script, &mut self.buffer)? {
                    let now = Instant::now();
                    latencies.push(now - conversation.asked);
                    if now - start < duration {
                        conversation.ask(&self.script, now)?;
                    } else {
                        under_way -= 1;
                    }
                } else {
                    check(!event.is_read_closed(), CLOSED)?;
                }
            }
        }
        let round_trips = Tally { operations: latencies.len() as u64, elapsed: start.elapsed() };
        Ok(Outcome { round_trips, p99: percentile(&mut latencies, 99) })
    }
}

const CLOSED: &str = "the server closed a connection";

/// Every message, as overlapping parts of one text, so that making one costs nothing.
#[derive(Debug)]
pub struct Script {
    text: Vec<u8>,
    size: usize,
    step: usize,
}

impl Script {
    /// Messages of random letters, in the shape of `message`.
    pub fn new(message: Message) -> Self {
        let step = message.line.unwrap_or(8);
        let mut random = 1_u64;
        let byte = |position: usize| {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let ends_line = message.line.is_some() && position.is_multiple_of(step);
            if ends_line { b'\n' } else { b'a' + ((random >> 33) % 26) as u8 }
        };
        Self {
            text: (1..=message.size + VARIANTS * step).map(byte).collect(),
            size: message.size,
            step,
        }
    }

    /// The message for this turn.
    #[inline]
    pub fn message(&self, turn: usize) -> &[u8] {
        &self.text[turn % VARIANTS * self.step..][..self.size]
    }
}

#[derive(Debug)]
struct Conversation {
    socket: Socket,
    turn: usize,
    sent: usize,
    received: usize,
    asked: Instant,
}

impl Conversation {
    fn ask(&mut self, script: &Script, now: Instant) -> io::Result<()> {
        (self.turn, self.sent, self.received, self.asked) = (self.turn + 1, 0, 0, now);
        self.send(script)
    }

    /// Sends as much of the message as the socket takes.
    fn send(&mut self, script: &Script) -> io::Result<()> {
        while self.sent < script.size {
            match self.socket.write(&script.message(self.turn)[self.sent..]) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                written => self.sent += written?,
            }
        }
        Ok(())
    }

    /// Checks what has arrived, and says whether it completes the reply.
    fn receive(&mut self, script: &Script, buffer: &mut [u8]) -> io::Result<bool> {
        loop {
            let length = match self.socket.read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(false),
                read => read?,
            };
            let expected = &script.message(self.turn)[self.received..self.sent];
            check(length > 0, CLOSED)?;
            check(length <= expected.len(), "the server sent more bytes than it was sent")?;
            check(buffer[..length] == expected[..length], "the server sent wrong bytes")?;
            self.received += length;
            // A short read has emptied the socket, and anything later makes a new event.
            if self.received == script.size || length < buffer.len() {
                return Ok(self.received == script.size);
            }
        }
    }
}
