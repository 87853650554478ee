//! The loads for HTTP servers: `wrk` for HTTP/1, and hyper's client on real tokio for HTTP/2.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::future::try_join_all;
use http_body_util::{BodyExt, Empty};
use hyper::Request;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use uvio_compare::client::Script;
use uvio_compare::echo::Message;
use uvio_compare::job::{Tally, check, percentile};

use super::usage::{self, Shares};
use super::worker::Listening;
use crate::family::{Finding, Load};

const REQUESTS_A_CONNECTION: usize = 10;

/// Prints the totals. Lua runs only at the end, so it does not slow `wrk`.
const WRK_SCRIPT: &str = r#"
function done(total, latency)
  local e = total.errors
  print(string.format("[%d, %d, %d, %d, %d]", total.requests, total.bytes, total.duration,
    latency:percentile(99), e.connect + e.read + e.write + e.status + e.timeout))
end
"#;

/// What the server answers.
pub fn body(message: Message) -> Bytes {
    Bytes::copy_from_slice(Script::new(message).message(0))
}

/// `wrk` parses every response but compares no bytes, so one response is compared on each side.
pub fn wrk(server: &Listening, load: Load, duration: Duration) -> io::Result<(Finding, Shares)> {
    let address = internet_address(server)?;
    let mut script = tempfile::NamedTempFile::new()?;
    script.write_all(WRK_SCRIPT.as_bytes())?;
    let mut wrk = Command::new("wrk");
    wrk.args([format!("-c{}", load.connections), format!("-d{}", duration.as_secs_f64().ceil())]);
    wrk.args(["-t1", "-s"]).arg(script.path()).arg(format!("http://{address}/"));

    check_one_response(address, load.message)?;
    let (output, shares) = usage::during(server.process, || {
        wrk.output().map_err(|error| io::Error::other(format!("cannot run wrk: {error}")))
    })?;
    check_one_response(address, load.message)?;

    check(output.status.success(), "wrk failed")?;
    let text = String::from_utf8_lossy(&output.stdout);
    let [operations, bytes, micros, p99, errors]: [u64; 5] =
        serde_json::from_str(text.lines().last().unwrap_or_default())?;
    check(errors == 0, "wrk met errors")?;
    check(bytes > operations * load.message.size as u64, "wrk got too few bytes")?;
    let tally = Tally { operations, elapsed: Duration::from_micros(micros) };
    Ok((
        Finding::RoundTrips { tally, p99: Duration::from_micros(p99) },
        Shares { client: None, ..shares },
    ))
}

fn check_one_response(address: SocketAddr, message: Message) -> io::Result<()> {
    let (mut stream, mut response) = (TcpStream::connect(address)?, Vec::new());
    stream.set_read_timeout(Some(super::PATIENCE))?;
    stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
    stream.read_to_end(&mut response)?;
    let head = response.strip_suffix(&body(message)[..]).unwrap_or_default();
    check(head.starts_with(b"HTTP/1.1 200") && head.ends_with(b"\r\n\r\n"), "the response is wrong")
}

pub fn hyper_http2(
    server: &Listening,
    load: Load,
    duration: Duration,
) -> io::Result<(Finding, Shares)> {
    let (address, expected) = (internet_address(server)?, body(load.message));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let senders =
        runtime.block_on(try_join_all((0..load.connections).map(|_| connect(address))))?;
    let run = |duration| {
        let start = Instant::now();
        let askers = senders.iter().cycle().take(senders.len() * REQUESTS_A_CONNECTION);
        let askers = askers
            .map(|sender| runtime.spawn(ask(sender.clone(), expected.clone(), start + duration)));
        let all =
            async { tokio::time::timeout(duration + super::PATIENCE, try_join_all(askers)).await };
        let mut latencies =
            runtime.block_on(all)??.into_iter().collect::<io::Result<Vec<_>>>()?.concat();
        let tally = Tally { operations: latencies.len() as u64, elapsed: start.elapsed() };
        Ok(Finding::RoundTrips { tally, p99: percentile(&mut latencies, 99) })
    };
    run(duration / 10)?;
    usage::during(server.process, || run(duration))
}

type Sender = http2::SendRequest<Empty<Bytes>>;

async fn connect(address: SocketAddr) -> io::Result<Sender> {
    let stream = tokio::net::TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let handshake = http2::handshake(TokioExecutor::new(), TokioIo::new(stream));
    let (sender, connection) = handshake.await.map_err(io::Error::other)?;
    tokio::spawn(connection);
    Ok(sender)
}

/// Makes one request after another, and returns how long each took.
async fn ask(mut sender: Sender, expected: Bytes, until: Instant) -> io::Result<Vec<Duration>> {
    let mut latencies = Vec::new();
    while latencies.is_empty() || Instant::now() < until {
        let asked = Instant::now();
        let request =
            Request::get("http://localhost/").body(Empty::new()).map_err(io::Error::other)?;
        let mut body = sender.send_request(request).await.map_err(io::Error::other)?.into_body();
        let mut unseen = Some(&expected[..]);
        while let Some(frame) = body.frame().await {
            let data = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
            unseen = unseen.and_then(|unseen| unseen.strip_prefix(&data[..]));
        }
        check(unseen == Some(&[]), "the response is wrong")?;
        latencies.push(asked.elapsed());
    }
    Ok(latencies)
}

fn internet_address(server: &Listening) -> io::Result<SocketAddr> {
    server.address()?.as_socket().ok_or_else(|| io::Error::other("HTTP is served over TCP"))
}
