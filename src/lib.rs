//! One async API on a pure-Rust event loop or on libuv, swapped by a policy.

#[cfg(uv_loop)]
pub mod compare;
pub mod compat;
mod error;
pub mod event_loop;
pub mod fs;
pub mod io;
mod lock;
mod macros;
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
pub use protocol::{create_unix_connection, create_unix_server};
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
