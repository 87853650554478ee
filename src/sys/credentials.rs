//! Who is at the other end of a Unix socket.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

/// The peer's user and group, and its process if the system tells.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(crate) fn of_peer(socket: BorrowedFd<'_>) -> io::Result<(u32, u32, Option<i32>)> {
    let blank = libc::ucred { pid: 0, uid: 0, gid: 0 };
    // SAFETY: any bytes are a valid `ucred`.
    let peer = unsafe { option(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, blank) }?;
    // A process in a namespace that we cannot see has the number 0.
    Ok((peer.uid, peer.gid, Some(peer.pid).filter(|&pid| pid != 0)))
}

/// The peer's user and group, and its process if the system tells.
#[cfg(not(any(target_os = "linux", target_os = "android")))]
pub(crate) fn of_peer(socket: BorrowedFd<'_>) -> io::Result<(u32, u32, Option<i32>)> {
    let (mut uid, mut gid) = (0, 0);
    // SAFETY: both pointers are to variables of the right type.
    if unsafe { libc::getpeereid(socket.as_raw_fd(), &raw mut uid, &raw mut gid) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: any bytes are a valid integer.
    #[cfg(target_vendor = "apple")]
    let pid = unsafe { option(socket, libc::SOL_LOCAL, libc::LOCAL_PEEREPID, 0) }.ok();
    #[cfg(not(target_vendor = "apple"))]
    let pid = None;
    Ok((uid, gid, pid))
}

/// Reads a socket option over `value`.
///
/// # Safety
///
/// Any bytes must be a valid `T`.
#[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
unsafe fn option<T>(socket: BorrowedFd<'_>, level: i32, name: i32, mut value: T) -> io::Result<T> {
    let (pointer, mut size) = ((&raw mut value).cast(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the system writes at most `size` bytes, and the caller takes any.
    match unsafe { libc::getsockopt(socket.as_raw_fd(), level, name, pointer, &raw mut size) } {
        0 => Ok(value),
        _ => Err(io::Error::last_os_error()),
    }
}
