//! What the kernel can answer from memory, and so needs no other thread.
//!
//! Each function gives `None` if the work might block, or if anything at all goes wrong. Its caller
//! then has a thread do the same with std, which alone reports errors.

#[cfg(linux_fast)]
mod lookup;
#[cfg(linux_fast)]
mod mounts;
#[cfg(not(linux_fast))]
mod never;
#[cfg(linux_fast)]
mod reads;

#[cfg(not(linux_fast))]
pub(super) use never::*;
#[cfg(linux_fast)]
pub(super) use {
    lookup::{file_metadata, metadata, open, read},
    mounts::is_plain_file,
    reads::CachedReads,
};
