//! What the portable workloads use, as a monoio program would write it.

use std::ops::Range;

use monoio::buf::SliceMut;

#[path = "local_tasks.rs"]
mod local_tasks;
#[path = "owned.rs"]
mod owned;

pub use super::portable::sums::join_in_order as gather;
pub use local_sync::mpsc::bounded::channel as queue;
pub use local_tasks::*;
pub use monoio::buf::{IoBuf, IoBufMut};
pub use monoio::fs;
pub use monoio::io::{
    AsyncReadRent as AsyncRead, AsyncReadRentExt, AsyncWriteRent as AsyncWrite, AsyncWriteRentExt,
};

pub mod net {
    pub use monoio::net::udp::UdpSocket;
    pub use monoio::net::{TcpListener, TcpStream, UnixListener};
}
pub use owned::*;

pub type Sender = local_sync::mpsc::bounded::Tx<usize>;
pub type Receiver = local_sync::mpsc::bounded::Rx<usize>;

/// io_uring waits for a blocking socket itself, and monoio's own sockets are such.
pub fn is_on_io_uring() -> bool {
    !monoio::utils::is_legacy()
}

/// monoio reads only into a buffer that stays in place when its owner moves.
pub fn one_byte() -> Box<[u8]> {
    Box::new([0])
}

fn slice_mut(buffer: Vec<u8>, part: Range<usize>) -> SliceMut<Vec<u8>> {
    buffer.slice_mut(part)
}
