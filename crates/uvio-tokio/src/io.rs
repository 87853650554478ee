//! tokio's own I/O traits and helpers, with uvio's standard streams and readiness types.

// The names that are spelled out below hide tokio's.
pub use real::io::*;
#[cfg(unix)]
pub use uvio::io::unix;
pub use uvio::io::{Interest, Ready, Stderr, Stdin, Stdout, stderr, stdin, stdout};
