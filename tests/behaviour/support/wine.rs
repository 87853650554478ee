//! Wine 8's own faults, each of which a program that uses only `std` shows too.

/// A copy reports no progress, from which `std` takes the length.
pub const COPY: &str = "under Wine, std::fs::copy returns 0";
/// The error comes only out of a later call.
pub const REFUSAL: &str = "under Wine, a refused datagram does not end a waiting receive";
/// As after a close with `SO_LINGER` set to zero.
pub const RESET: &str = "under Wine, a read takes a reset for the end of the stream";

/// Under Wine, ends the test here, unfailed.
pub fn skip(fault: &str) {
    // Wine sets this for every program that it runs.
    if cfg!(windows) && std::env::var_os("WINECONFIGDIR").is_some() {
        super::harness::skip(fault);
    }
}
