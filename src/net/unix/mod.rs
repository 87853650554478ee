//! Pipes, and the addresses, credentials and stream halves of Unix sockets.
//!
//! Binding makes a file, and nothing here ever removes one. On Linux a path that starts with a zero
//! byte is an abstract name, which has no file.

mod address;
mod credentials;
pub(super) mod datagram;
mod halves;
pub(super) mod listener;
pub mod pipe;
mod retry;
pub(super) mod socket;
pub(super) mod stream;

pub use address::SocketAddr;
#[cfg(any(target_os = "linux", target_os = "android"))]
pub use credentials::Permissions;
pub use credentials::{UCred, gid_t, mode_t, pid_t, uid_t};
pub use halves::{OwnedReadHalf, OwnedWriteHalf, ReadHalf, ReuniteError, WriteHalf};
