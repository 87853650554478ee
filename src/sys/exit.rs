//! Work at the end of the process.

/// Has `exit(3)` call `handler`, on whichever thread exits. Returns false if the system refuses.
pub(crate) fn at_exit(handler: extern "C" fn()) -> bool {
    // SAFETY: `handler` is a safe function that lives as long as this library is loaded.
    unsafe { libc::atexit(handler) == 0 }
}
