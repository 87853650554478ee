//! Files and directories, with tokio's names, which are mostly those of [`std::fs`].
//!
//! The system cannot say when a disk is ready, so the work is done on other threads, but for what
//! Linux can answer from memory. Cancelling an operation that has started does not undo it.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("greeting");
//! uvio::run(async {
//!     uvio::fs::write(&path, "hello").await?;
//!     assert_eq!(uvio::fs::read_to_string(&path).await?, "hello");
//!     uvio::fs::remove_file(&path).await
//! })?;
//! # std::io::Result::Ok(())
//! ```

mod cached;
mod dir;
mod file;
mod file_io;
mod options;
mod paths;

use std::io;

pub use dir::{DirBuilder, DirEntry, ReadDir, read_dir};
pub use file::File;
pub use options::{FileTimes, OpenOptions};
pub use paths::*;

/// Runs `job` on another thread.
async fn unblock<T: Send + 'static>(
    job: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    crate::to_thread(job).await?
}
