//! Child processes, with tokio's names.
//!
//! A child's pipes are real pipes, and it never stays a zombie, even if its [`Child`] is dropped or
//! its loop closes. Nothing here uses `SIGCHLD`, so that signal is the program's own.

#[cfg(windows)]
mod blocking_pipe;
mod child;
mod command;
mod exit;
#[cfg(unix)]
mod orphans;
mod pipes;

pub use child::Child;
pub use command::Command;
pub use pipes::{ChildStderr, ChildStdin, ChildStdout};
