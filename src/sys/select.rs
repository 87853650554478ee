//! `select`, over borrowed descriptors.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};

use rustix::event::{FdSetElement, FdSetIter, Timespec, fd_set_insert};

use crate::event_loop::Events;

const LIMIT: usize = libc::FD_SETSIZE;
const ELEMENTS: usize = LIMIT.div_ceil(8 * size_of::<FdSetElement>());

/// What each of `select`'s three sets stands for.
const SETS: [Events; 3] = [Events::READ, Events::WRITE, Events::PRIORITY];

/// Refuses a descriptor that does not fit in an `fd_set`.
pub(crate) fn check_limit(fd: BorrowedFd<'_>) -> io::Result<()> {
    let fd = fd.as_raw_fd();
    if (fd as usize) < LIMIT {
        return Ok(());
    }
    let message = format!(
        "select cannot watch descriptor {fd}: its limit, FD_SETSIZE, is {LIMIT}; \
         use Selector::Best or Selector::Poll"
    );
    Err(io::Error::new(io::ErrorKind::InvalidInput, message))
}

/// Waits, then replaces each entry's interest with what it is ready for.
///
/// Panics on a descriptor that [`check_limit`] refuses.
pub(crate) fn select(
    entries: &mut [(BorrowedFd<'_>, Events)],
    timeout: Option<&Timespec>,
) -> io::Result<()> {
    let mut sets = SETS.map(|event| {
        let mut set = [FdSetElement::default(); ELEMENTS];
        for (fd, _) in entries.iter().filter(|(_, interest)| interest.contains(event)) {
            fd_set_insert(&mut set, fd.as_raw_fd());
        }
        set
    });
    let bound: RawFd = entries.iter().map(|(fd, _)| fd.as_raw_fd() + 1).max().unwrap_or(0);
    let [read, write, urgent] = &mut sets;
    // SAFETY: every descriptor in the sets is borrowed by `entries`, so it is open.
    unsafe { rustix::event::select(bound, Some(read), Some(write), Some(urgent), timeout) }?;

    let mut ready = [Events::empty(); LIMIT];
    for (event, set) in SETS.into_iter().zip(&sets) {
        FdSetIter::new(set).for_each(|fd| ready[fd as usize] |= event);
    }
    for (fd, events) in entries {
        *events = ready[fd.as_raw_fd() as usize];
    }
    Ok(())
}
