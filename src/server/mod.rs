//! asyncio's servers and streams, over TCP, Unix sockets and TLS.
//!
//! [`start_server`] and [`open_connection`] cover the common case. For settings, another kind of
//! listener or your own way of handling a [`Connection`], start from [`Server::builder`]. The main
//! names are also at the crate root.
//!
//! ```
//! # uvio::run(async {
//! let server = uvio::start_server("127.0.0.1:0", async |mut reader, mut writer| {
//!     let line = reader.readline().await?;
//!     writer.write(line.to_ascii_uppercase()).await
//! })
//! .await?;
//!
//! let (mut reader, mut writer) = uvio::open_connection(server.local_addr()?).await?;
//! writer.write("hello\n").await?;
//! assert_eq!(reader.readline().await?, b"HELLO\n");
//! # std::io::Result::Ok(()) }).unwrap();
//! ```

mod accept;
mod builder;
pub(crate) mod connection;
mod handle;
mod latch;
mod listener;
mod signal;
#[cfg(unix)]
mod socket_file;
pub(crate) mod streams;
pub(crate) mod throttle;
mod workers;

pub use builder::ServerBuilder;
pub use connection::Connection;
pub use handle::Server;
pub use listener::Listener;
pub use signal::ShutdownSignal;
#[cfg(unix)]
pub(crate) use socket_file::SocketFile;
pub use streams::{LimitOverrun, StreamReader, StreamWriter, open_connection, start_server};
#[cfg(unix)]
pub use streams::{open_unix_connection, start_unix_server};
pub use workers::{Workers, serve_on_every_core};
