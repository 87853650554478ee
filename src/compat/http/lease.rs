//! Keeps track of a connection that hyper may hand on to an upgrade, such as a WebSocket.

use std::convert::Infallible;
use std::net::Shutdown;

use futures_channel::oneshot;
use socket2::SockRef;

use crate::event_loop::Descriptor;
use crate::server::Connection;
use crate::server::connection::linger::is_cut_off;
use crate::server::connection::link::impl_io_through_link;

/// The connection, as hyper gets it.
pub(super) struct Leased {
    connection: Connection,
    _until_dropped: oneshot::Sender<Infallible>,
}

impl_io_through_link!(Leased, |leased| leased.connection.link_mut());

/// What the server keeps of it.
pub(super) struct Lease {
    socket: Descriptor,
    dropped: oneshot::Receiver<Infallible>,
}

pub(super) fn lease(connection: Connection) -> (Leased, Lease) {
    let (_until_dropped, dropped) = oneshot::channel();
    let socket = connection.link().descriptor().clone();
    (Leased { connection, _until_dropped }, Lease { socket, dropped })
}

impl Lease {
    /// Waits until whoever has the connection drops it. Their task is not the server's to cancel,
    /// so a shutdown that runs out of time ends the stream under them.
    pub(super) async fn ended(self) {
        let _socket = scopeguard::guard(self.socket, |socket| {
            if is_cut_off() {
                // Refused only if the peer has gone already.
                let _ = SockRef::from(&socket).shutdown(Shutdown::Both);
            }
        });
        let Err(oneshot::Canceled) = self.dropped.await;
    }
}
