//! Servers, streams, protocols and TLS, and what their tests share.

mod addresses;
mod datagrams;
mod examples;
mod life_cycle;
mod protocols;
mod set_protocol;
#[cfg(feature = "tls")]
mod start_tls;
mod streams;
#[cfg(feature = "tls")]
mod tls;
#[cfg(unix)]
mod unix_datagrams;
mod workers;

use std::cell::RefCell;
use std::io::{self, Read};
use std::net::{self, SocketAddr};
use std::rc::Rc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use uvio::io::AsyncReadExt;
use uvio::net::{TcpListener, TcpStream};
use uvio::server::Listener;
use uvio::{Protocol, StreamReader, StreamWriter, Transport};

use crate::support::numbered_bytes as pattern;
use crate::support::{ms, wine};

const ANY_PORT: &str = "127.0.0.1:0";
const MIB: usize = 1 << 20;
/// A deadline that no test should reach.
const LONG: Duration = Duration::from_secs(40);

async fn listener() -> Listener {
    Listener::bind(ANY_PORT).await.unwrap()
}

async fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    (client, listener.accept().await.unwrap().0)
}

async fn until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        uvio::sleep(ms(1)).await;
    }
}

async fn read_all(mut reader: impl AsyncReadExt + Unpin) -> io::Result<Vec<u8>> {
    // Not `read_to_end`, which takes seconds to zero many megabytes in an unoptimised build.
    let (mut all, mut piece) = (Vec::new(), vec![0; 64 << 10]);
    while let count @ 1.. = reader.read(&mut piece).await? {
        all.extend_from_slice(&piece[..count]);
    }
    Ok(all)
}

async fn echo(reader: StreamReader, mut writer: StreamWriter) -> io::Result<()> {
    uvio::io::copy_buf(reader, &mut writer).await.map(drop)
}

async fn assert_echoes((reader, writer): &mut (StreamReader, StreamWriter)) {
    writer.write("ping\n").await.unwrap();
    assert_eq!(reader.readline().await.unwrap(), b"ping\n");
}

/// A peer on a thread of its own, which accepts one client.
fn peer<T: Send + 'static>(
    serve: impl FnOnce(net::TcpStream) -> T + Send + 'static,
) -> (SocketAddr, JoinHandle<T>) {
    let listener = net::TcpListener::bind(ANY_PORT).unwrap();
    (listener.local_addr().unwrap(), thread::spawn(move || serve(listener.accept().unwrap().0)))
}

fn read_slowly(mut stream: impl Read) -> io::Result<Vec<u8>> {
    let mut all = Vec::new();
    thread::sleep(ms(50));
    while stream.by_ref().take(256 << 10).read_to_end(&mut all)? > 0 {
        thread::sleep(ms(2));
    }
    Ok(all)
}

/// What has happened, in words.
#[derive(Clone, Default)]
struct Log(Rc<RefCell<Vec<String>>>);

impl Log {
    /// Takes over the running loop's exceptions.
    fn of_exceptions() -> Self {
        let log = Self::default();
        let writer = log.clone();
        uvio::get_running_loop().unwrap().set_exception_handler(move |it| writer.add(it));
        log
    }

    fn add(&self, entry: impl ToString) {
        self.0.borrow_mut().push(entry.to_string());
    }

    fn entries(&self) -> Vec<String> {
        self.0.borrow().clone()
    }

    async fn wait_for(&self, text: &str) {
        until(|| self.entries().iter().any(|entry| entry.contains(text))).await;
    }

    #[track_caller]
    fn assert_only(&self, text: &str) {
        let entries = self.entries();
        assert!(matches!(&entries[..], [only] if only.contains(text)), "{entries:?}");
    }
}

/// A protocol that is only its `data_received`.
struct OnData<F>(F);

impl<F: FnMut(&Transport, &[u8]) -> io::Result<()> + 'static> Protocol for OnData<F> {
    fn data_received(&mut self, transport: &Transport, data: &[u8]) -> io::Result<()> {
        self.0(transport, data)
    }
}

fn on_data(callback: impl FnMut(&Transport, &[u8]) -> io::Result<()> + 'static) -> impl Protocol {
    OnData(callback)
}

fn echoing() -> impl Protocol {
    on_data(|transport, data| transport.write(data))
}

fn ignoring() -> impl Protocol {
    on_data(|_, _| Ok(()))
}

/// Runs a program to its end while the loop goes on serving.
#[cfg(any(unix, feature = "tls"))]
async fn run_program(mut command: std::process::Command) -> std::process::Output {
    let name = command.get_program().to_owned();
    let running = thread::spawn(move || command.output());
    until(|| running.is_finished()).await;
    running.join().unwrap().unwrap_or_else(|error| panic!("cannot run {name:?}: {error}"))
}
