//! Lets `axum::serve` take our listeners.
//!
//! It serves each connection in a task of real tokio, so the connection is handed to tokio too.
//! Waiting for it on a loop of ours would only add a hop between threads.

use std::io::{self, ErrorKind};
use std::time::Duration;

use axum::serve::Listener;

use crate::{Exception, net};

/// How long to wait when the process is out of descriptors or memory.
const PAUSE: Duration = Duration::from_millis(100);

macro_rules! impl_listener {
    ($listener:ty, $stream:ty, $address:ty) => {
        impl Listener for $listener {
            type Io = $stream;
            type Addr = $address;

            async fn accept(&mut self) -> ($stream, $address) {
                loop {
                    let accepted = Self::accept(self).await.and_then(|(stream, peer)| {
                        Ok((<$stream>::from_std(stream.into_std()?)?, peer))
                    });
                    match accepted {
                        Ok(connection) => return connection,
                        Err(error) => recover(error).await,
                    }
                }
            }

            fn local_addr(&self) -> io::Result<$address> {
                Self::local_addr(self)
            }
        }
    };
}

impl_listener!(net::TcpListener, tokio::net::TcpStream, std::net::SocketAddr);
#[cfg(unix)]
impl_listener!(net::UnixListener, tokio::net::UnixStream, net::unix::SocketAddr);

async fn recover(error: io::Error) {
    if !matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) {
        Exception::new("accepting a connection for axum failed").with_error(error).raise();
        crate::sleep(PAUSE).await;
    }
}
