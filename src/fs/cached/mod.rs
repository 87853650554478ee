//! What the kernel can answer from memory, and so needs no other thread.
//!
//! Each function gives `None` if finding or opening the file might block, or fails. Its caller then
//! has a thread do the same with std, whose errors are the ones to report.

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
    lookup::{may_answer, metadata, open, read},
    mounts::is_plain_file,
    reads::CachedReads,
};

/// The first two numbers of the kernel's version.
#[cfg(linux_fast)]
static KERNEL: std::sync::LazyLock<(u32, u32)> = std::sync::LazyLock::new(|| {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let mut numbers = release.split(['.', '-']).map_while(|number| number.parse().ok());
    numbers.next().zip(numbers.next()).unwrap_or_default()
});
