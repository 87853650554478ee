//! uvio's own API. The worker's policy chooses the loop.
#![expect(clippy::duplicate_mod, reason = "one source is compiled for each runtime")]

use std::io;
use std::time::Duration;

use uvio::server::Server;
use uvio::{StreamReader, StreamWriter};
use uvio_compare::echo::Message;

use crate::contender::Api;

#[path = "native_api.rs"]
pub mod api;
#[path = "../workloads/portable/mod.rs"]
pub mod portable;

pub use uvio_compare::echo::serve_streams as serve_echo;
pub use uvio_compare::runtime::Uvio as Tasks;

pub const API: Api = Api::Native;

/// Longer than a round trip on loopback.
const BUSY_POLL: Duration = Duration::from_micros(100);

/// What `uvio::run` does in a program of uvio alone. Here uvio-tokio has turned on the
/// `tokio-context` feature, with which `run` would also start a tokio thread.
pub fn block_on<T>(main: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let event_loop = uvio::new_event_loop()?;
    let output = event_loop.run_until_complete(main)?;
    event_loop.shutdown()?;
    output
}

super::own_channel!(api::Sender, api::Receiver, api::queue(1));

pub async fn serve_echo_spinning(
    listener: std::net::TcpListener,
    message: Message,
) -> io::Result<()> {
    uvio::get_running_loop()?.set_busy_poll(BUSY_POLL);
    serve_echo(listener, message).await
}

/// The echo server as an asyncio user would write it, with a reader and a writer.
pub async fn serve_reader_and_writer(
    listener: std::net::TcpListener,
    message: Message,
) -> io::Result<()> {
    let echo = move |mut reader: StreamReader, mut writer: StreamWriter| async move {
        let mut buffer = vec![0; message.buffer_size()];
        // The client leaves by a reset, which is no failure here.
        while let Ok(length @ 1..) = reader.read(&mut buffer).await {
            writer.write(&buffer[..length]).await?;
        }
        Ok(())
    };
    let listener = api::net::TcpListener::from_std(listener)?;
    let server = Server::builder().serve_streams(listener, echo);
    server.serve_forever().await;
    Ok(())
}
