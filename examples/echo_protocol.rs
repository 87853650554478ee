//! An echo server written as a protocol, on every core.
//!
//!     cargo run --example echo_protocol -- 127.0.0.1:8000

use std::time::Duration;
use std::{env, io};

use uvio::server::Listener;
use uvio::{Protocol, Server, Transport};

struct Echo;

impl Protocol for Echo {
    /// If the client stops reading, so does the transport, and nothing piles up.
    fn data_received(&mut self, transport: &Transport, data: &[u8]) -> io::Result<()> {
        transport.write(data)
    }

    fn shutdown_requested(&mut self, transport: &Transport) -> io::Result<()> {
        transport.close();
        Ok(())
    }
}

pub(crate) fn serve(listener: Listener) -> Server {
    Server::builder().serve_protocol(listener, || Echo)
}

fn main() -> io::Result<()> {
    let address = env::args().nth(1).unwrap_or_else(|| "127.0.0.1:8000".into());
    let workers = uvio::serve_on_every_core(address, async |listener| Ok(serve(listener)))?;
    println!("echoing on {}; Ctrl-C stops", workers.local_addr());
    uvio::run(uvio::signal::ctrl_c())?;
    workers.shutdown(Duration::from_secs(5))
}
