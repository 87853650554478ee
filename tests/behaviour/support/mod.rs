//! The harness that runs each test on every loop, and tools for tests.
//!
//! ```ignore
//! #[apply(on_every_loop!)]
//! async fn a_sleep_ends() {
//!     uvio::sleep(support::ms(1)).await;
//! }
//! ```
//!
//! This makes the tests `a_sleep_ends::{default, poll, select, uv}`. Each runs in a child process
//! of its own, with the policy set to its loop, so it may change limits, signals or the policy. It
//! fails if it hangs, leaks a descriptor or a libuv handle, or leaves an exception unhandled.
//!
//! A plain `fn` makes its own loops through the policy, and their exceptions are its own affair.
//! Either kind may return a `Result`.

#[macro_use]
mod every_loop;

mod counters;
pub mod harness;
mod leaks;
mod probes;
#[cfg(all(uvio_sanitize, uv_loop))]
mod sanitizer;
mod subprocess;
mod tests;
mod variant;
pub mod wine;

use std::time::Duration;

pub use counters::{DropCounter, allocations, live_bytes};
pub use harness::skip_on;
pub use leaks::{leak, warm_up};
pub use probes::{Trace, exceptions, on_drop, panic_text};
pub use subprocess::subprocess;
pub use variant::{selector, variant};

pub const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// Bytes in which a lost, repeated or misplaced piece shows.
pub fn numbered_bytes(length: usize) -> Vec<u8> {
    let mut bytes = (0..251).collect::<Vec<u8>>().repeat(length.div_ceil(251));
    bytes.truncate(length);
    bytes
}
