//! The I/O traits that uvio's streams implement, and readiness.
//!
//! Every stream implements the `futures-io` traits, which are re-exported here with their helpers.
//! The features `tokio` and `hyper` add those crates' traits to the same types.
//!
//! ```
//! use uvio::io::{AsyncBufReadExt, BufReader};
//!
//! uvio::run(async {
//!     let mut line = String::new();
//!     BufReader::new(&b"one\ntwo\n"[..]).read_line(&mut line).await?;
//!     assert_eq!(line, "one\n");
//!     Ok::<(), std::io::Error>(())
//! })?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod interest;
mod ready;
mod stdio;
pub(crate) mod threaded;
pub(crate) mod traits;
#[cfg(unix)]
pub mod unix;

pub use futures_io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
pub use futures_util::io::{
    AsyncBufReadExt, AsyncReadExt, AsyncSeekExt, AsyncWriteExt, BufReader, BufWriter, copy,
    copy_buf,
};

pub use interest::Interest;
pub use ready::Ready;
pub use stdio::{Stderr, Stdin, Stdout, stderr, stdin, stdout};
