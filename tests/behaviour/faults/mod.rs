//! What a program meets on a bad day: no descriptors, bad peers, a sandbox, signals and panics.

mod exhaustion;
mod load;
mod panics;
mod peers;
mod process_state;
#[cfg(target_os = "linux")]
mod sandbox;

use std::io;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use uvio::io::{AsyncReadExt, AsyncWriteExt};
use uvio::{TcpStream, sleep, to_thread};

use crate::net::pair;
use crate::support::{ms, numbered_bytes};

/// More than a connection's buffers hold, so that the writer must wait.
const LARGE: usize = 12 << 20;

fn set_descriptor_limit(limit: u64) {
    let limit = Rlimit { current: Some(limit), ..getrlimit(Resource::Nofile) };
    setrlimit(Resource::Nofile, limit).unwrap();
}

/// Sends `length` bytes from `client` and back from `server`, both ways at once.
async fn echo((client, server): &(TcpStream, TcpStream), length: usize) -> io::Result<()> {
    let (sent, mut received) = (numbered_bytes(length), vec![0; length]);
    let (mut writer, mut reader, mut back) = (client, client, server);
    futures::try_join!(
        writer.write_all(&sent),
        uvio::io::copy(server.take(length as u64), &mut back),
        reader.read_exact(&mut received),
    )?;
    assert!(received == sent, "the echo differs");
    Ok(())
}

/// Uses each thing that ends a loop's wait: a timer, a socket and another thread.
async fn assert_loop_works() {
    sleep(ms(2)).await;
    echo(&pair().await.unwrap(), LARGE).await.unwrap();
    to_thread(|| std::thread::sleep(ms(2))).await.unwrap();
}
