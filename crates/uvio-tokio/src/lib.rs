//! tokio's API on uvio's event loops.
//!
//! ```toml
//! tokio = { package = "uvio-tokio", version = "0.1", features = ["full"] }
//! ```
//!
//! With that line a tokio program runs on the libuv loop, unless a policy or `UVIO_LOOP` chooses
//! another. Items behave as tokio's documentation says; `docs/from-tokio.md` lists the differences.
//!
//! ```
//! # use uvio_tokio as tokio;
//! #[tokio::main]
//! async fn main() {
//!     let task = tokio::spawn(async { tokio::uvio::get_running_loop().unwrap().name() });
//!     println!("running on the {} loop", task.await.unwrap());
//! }
//! ```

#![forbid(unsafe_code)]

pub mod io;
pub mod net;
pub mod runtime;
pub mod task;
pub mod time;

/// tokio itself, for a dependency that asks for one of its runtime-bound types.
pub use real;
#[doc(hidden)]
pub use real::macros;
pub use real::{join, main, pin, select, sync, task_local, test, try_join};
pub use task::spawn;
pub use uvio::{self, fs, process, signal};

/// Locks a mutex whose holders leave nothing half done, so that poison means nothing.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
