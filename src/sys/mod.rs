//! Safe forms of the system calls that need `unsafe`, one topic a file.

#![allow(unsafe_code)]

pub(crate) mod batch;
pub(crate) mod buffer;
#[cfg(all(linux_fast, not(uvio_loom)))]
pub(crate) mod clock;
#[cfg(unix)]
pub(crate) mod credentials;
#[cfg(unix)]
pub(crate) mod descriptors;
#[cfg(linux_fast)]
pub(crate) mod exit;
#[cfg(windows)]
pub(crate) mod handle;
pub(crate) mod heap;
pub(crate) mod mio_source;
#[cfg(unix)]
pub(crate) mod pipe;
pub(crate) mod raw;
pub(crate) mod returns;
#[cfg(unix)]
pub(crate) mod select;
#[cfg(linux_fast)]
pub(crate) mod send_queue;
pub(crate) mod signal;
#[cfg(unix)]
pub(crate) mod sigpipe;
pub(crate) mod socket;
