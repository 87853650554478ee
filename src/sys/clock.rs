//! The clock behind `Instant`, as a plain number.

/// Nanoseconds of `CLOCK_MONOTONIC`.
///
/// It goes through libc, as `Instant` does, so that a tool which replaces the clock changes both.
/// rustix's own way to the clock also crashes under valgrind.
#[inline]
pub(crate) fn monotonic() -> u64 {
    // SAFETY: zeroes are a valid time, and the call only overwrites them.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
