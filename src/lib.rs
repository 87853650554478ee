//! One async API on a pure-Rust event loop or on libuv, swapped by a policy.
//!
//! ```
//! # #[cfg(all(unix, feature = "uv"))]
//! uvio::set_event_loop_policy(uvio::UvPolicy); // the only line that names a loop
//! uvio::run(async {
//!     let task = uvio::create_task(async { 1 + 1 });
//!     uvio::sleep(std::time::Duration::from_millis(10)).await;
//!     assert_eq!(task.await.unwrap(), 2);
//! });
//! ```
//!
//! Loops and tasks take asyncio's names. [`net`], [`time`], [`fs`], [`process`] and [`signal`] take
//! tokio's.
//!
//! | To | Start at |
//! |---|---|
//! | Run a program | [`run`], [`Runner`], [`Loop`] |
//! | Choose a loop, or write one | [`set_event_loop_policy`], [`EventLoop`] |
//! | Run things at once | [`create_task`], [`gather`], [`TaskGroup`], [`sync`] |
//! | Work with threads | [`to_thread`], [`LoopHandle`] |
//! | Serve or connect | [`start_server`], [`create_server`], [`TcpStream`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `uv` (default) | The libuv loop, on Unix. Building it needs a C compiler and libclang |
//! | `tls` | TLS through rustls |
//! | `tokio`, `hyper` | Their I/O traits on every stream, and hyper's executor and timer |
//! | `http` | A server for axum and other tower services, and a client |
//! | `tokio-context` | A real tokio runtime beside [`run`], for dependencies that call tokio |
//! | `axum` | Our listeners for `axum::serve` |
//! | `quinn` | A runtime for quinn |
//! | `tracing` | Exceptions, spawns and polls as `tracing` events |

#[cfg(uv_loop)]
pub mod compare;
pub mod compat;
mod error;
pub mod event_loop;
pub mod fs;
pub mod io;
mod lock;
mod macros;
#[cfg(all(doctest, uv_loop, feature = "http", feature = "tls"))]
mod manual;
pub mod net;
pub mod process;
pub mod protocol;
mod runtime;
mod scheduler;
pub mod server;
pub mod signal;
pub mod sync;
mod sys;
pub mod task;
pub mod thread;
pub mod time;
#[cfg(feature = "tls")]
pub mod tls;
mod unwind;
#[cfg(uv_loop)]
pub mod uv;

pub use error::Error;
#[cfg(uv_loop)]
pub use event_loop::UvLoop;
pub use event_loop::{DefaultLoop, EventLoop, Selector};
pub use macros::{main, test};
pub use net::{TcpListener, TcpStream};
pub use protocol::{
    DatagramProtocol, DatagramTransport, Protocol, Transport, create_connection,
    create_datagram_endpoint, create_server,
};
#[cfg(unix)]
pub use protocol::{create_unix_connection, create_unix_datagram_endpoint, create_unix_server};
pub use runtime::*;
pub use scheduler::{
    Exception, ExceptionHandler, ExceptionKind, Metrics, default_exception_handler,
};
pub use server::{
    Server, StreamReader, StreamWriter, open_connection, serve_on_every_core, start_server,
};
#[cfg(unix)]
pub use server::{open_unix_connection, start_unix_server};
pub use task::{
    JoinError, Promise, Task, TaskError, TaskGroup, TaskId, TaskInfo, TaskState, all_tasks,
    as_completed, create_task, current_task, ensure_future, gather, gather_tasks, shield,
    timeout_at, try_gather, wait, wait_for, yield_now,
};
pub use thread::{Executor, RemoteTask, to_thread};
pub use time::error::Elapsed;
pub use time::{sleep, sleep_until};
