//! The halves of a [`TcpStream`](super::TcpStream).

mod halves;
pub(super) mod listener;
mod race;
pub(super) mod socket;
pub(super) mod stream;

pub use halves::{OwnedReadHalf, OwnedWriteHalf, ReadHalf, ReuniteError, WriteHalf};
