//! asyncio's protocols and transports: callbacks in place of `await`.
//!
//! This is the leanest way to serve a connection. Input arrives in one buffer that all connections
//! of the thread share, and a write goes straight to the kernel, with only what does not fit
//! queued. So a message allocates nothing, and an idle connection has no buffer.
//!
//! ```
//! use std::io;
//! use uvio::{Protocol, Transport};
//!
//! struct Echo;
//!
//! impl Protocol for Echo {
//!     fn data_received(&mut self, transport: &Transport, data: &[u8]) -> io::Result<()> {
//!         transport.write(data)
//!     }
//! }
//!
//! # uvio::run(async {
//! let server = uvio::create_server("127.0.0.1:0", || Echo).await?;
//! let (mut reader, mut writer) = uvio::open_connection(server.local_addr()?).await?;
//! writer.write("hello\n").await?;
//! assert_eq!(reader.readline().await?, b"hello\n");
//! # io::Result::Ok(()) }).unwrap();
//! ```

mod base;
mod datagram;
mod datagram_socket;
mod datagram_transport;
mod driver;
mod outbox;
#[cfg(feature = "tls")]
mod start_tls;
mod stream;
mod successor;
mod transport;
mod upgrade;

pub use base::BaseTransport;
#[cfg(unix)]
pub use datagram::create_unix_datagram_endpoint;
pub use datagram::{DatagramProtocol, create_datagram_endpoint};
pub use datagram_socket::DatagramSocket;
pub use datagram_transport::DatagramTransport;
pub use stream::{Protocol, create_connection, create_server};
#[cfg(unix)]
pub use stream::{create_unix_connection, create_unix_server};
pub use transport::Transport;
