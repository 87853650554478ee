//! Safe forms of the system calls that need `unsafe`, one topic a file.

#![allow(unsafe_code)]

pub(crate) mod buffer;
#[cfg(linux_fast)]
pub(crate) mod exit;
pub(crate) mod mio_source;
#[cfg(unix)]
pub(crate) mod select;
pub(crate) mod signal;
pub(crate) mod socket;
