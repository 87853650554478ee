//! Keeps the connections busy, replaces them as they end, and checks every byte that comes back.

use std::env;
use std::io::{self, BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use uvio::io::{AsyncReadExt, AsyncWriteExt};
use uvio::net::TcpSocket;
use uvio::{TcpStream, create_task, gather, sleep};

use crate::baseline::run_checked;
use crate::chance::{self, CANCELLED_CALLS, below, impatiently, millis_below, one_in, scramble};

pub const CONNECTIONS: usize = 10_000;

static OPENED: AtomicU64 = AtomicU64::new(0);
static CANCELLED_TASKS: AtomicU64 = AtomicU64::new(0);
static MESSAGES: AtomicU64 = AtomicU64::new(0);
static BYTES: AtomicU64 = AtomicU64::new(0);

pub fn main(length: Duration) {
    let mut server = Command::new(env::current_exe().unwrap())
        .args([&length.as_secs().to_string(), "server"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut next_line = || lines.next().expect("the server failed").unwrap();
    let addresses: Vec<SocketAddr> = next_line().split_whitespace().flat_map(str::parse).collect();

    let (name, left) = run_checked(async || {
        let addresses: Rc<[_]> = addresses[..].into();
        // All are open, at both ends, before any may close.
        let first = gather((0..CONNECTIONS).map(|_| Connection::open(addresses.clone()))).await;
        let end = Instant::now() + length;
        gather(first.into_iter().map(|first| churn(first.unwrap(), addresses.clone(), end)))
            .await
            .into_iter()
            .for_each(Result::unwrap);
        uvio::get_running_loop().unwrap().name()
    });
    drop(server.stdin.take());
    let served = next_line();
    assert!(server.wait().unwrap().success(), "the server failed");

    let [opened, messages, bytes, tasks, calls] =
        [&OPENED, &MESSAGES, &BYTES, &CANCELLED_TASKS, &CANCELLED_CALLS].map(|it| it.load(Relaxed));
    println!(
        "{name}: {length:?}, {CONNECTIONS} connections at once and {opened} in all, {messages} \
         messages, {} MB checked; client: {tasks} tasks and {calls} calls cancelled, {left}; \
         server: {served}",
        bytes / 1_000_000
    );
}

/// Uses one connection after another. Only some are picked to be cancelled, or that would rescue one
/// that waits for a lost byte.
async fn churn(mut connection: Connection, addresses: Rc<[SocketAddr]>, end: Instant) {
    loop {
        let task = create_task(connection.converse(end));
        if one_in(4) {
            sleep(millis_below(1000)).await;
            task.cancel();
        }
        if let Err(error) = task.await {
            assert!(error.is_cancelled(), "{error}");
            CANCELLED_TASKS.fetch_add(1, Relaxed);
        }
        if Instant::now() >= end {
            return;
        }
        connection = Connection::open(addresses.clone()).await;
    }
}

struct Connection {
    stream: TcpStream,
    number: u64,
    /// How many bytes have been sent and have come back.
    offset: u64,
}

impl Connection {
    async fn open(addresses: Rc<[SocketAddr]>) -> Self {
        let connect = async || {
            let socket = TcpSocket::new_v4()?;
            // Small, so that a large message has to wait for space.
            socket.set_send_buffer_size(16 << 10)?;
            socket.set_nodelay(true)?;
            socket.connect(addresses[below(addresses.len())]).await
        };
        let stream = impatiently(connect).await.expect("cannot connect");
        let mut connection = Self { stream, number: OPENED.fetch_add(1, Relaxed), offset: 0 };
        connection.exchange(1).await;
        connection
    }

    async fn converse(mut self, end: Instant) {
        while Instant::now() < end && !one_in(16) {
            sleep(millis_below(500)).await;
            self.exchange(1 + below(if one_in(500) { 512 << 10 } else { 2048 })).await;
        }
        self.stream.close().await.unwrap();
        let extra = self.stream.read(&mut [0]).await.unwrap();
        assert_eq!(extra, 0, "connection {} got more than it sent", self.number);
    }

    async fn exchange(&mut self, length: usize) {
        let Self { ref stream, number, offset } = *self;
        // Each byte is a hash of its connection and place, so one from anywhere else shows.
        let end = offset + length as u64;
        let sent: Vec<_> = (offset..end).map(|at| scramble(number << 32 | at) as u8).collect();
        let receive = async {
            let (mut stream, mut received, mut filled) = (stream, vec![0; length], 0);
            while filled < length {
                match impatiently(async || stream.read(&mut received[filled..]).await).await? {
                    0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                    count => filled += count,
                }
            }
            Ok(received)
        };
        let ((), received) = futures::try_join!(chance::write_all(stream, &sent), receive)
            .unwrap_or_else(|error| {
                panic!("connection {number} lost bytes after {offset}: {error}")
            });
        assert!(received == sent, "connection {number} got a wrong byte in {offset}..{end}");
        self.offset = end;
        MESSAGES.fetch_add(1, Relaxed);
        BYTES.fetch_add(length as u64, Relaxed);
    }
}
