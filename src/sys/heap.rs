//! Returning freed memory to the system.

/// glibc keeps small freed blocks unmerged, and so keeps their pages, until it is asked.
pub(crate) fn trim() {
    #[cfg(all(linux_fast, target_env = "gnu"))]
    // SAFETY: it has no preconditions, and takes the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}
