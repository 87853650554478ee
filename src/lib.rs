//! One async API on a pure-Rust event loop or on libuv, swapped by a policy.

pub mod event_loop;
mod sys;
#[cfg(uv_loop)]
pub mod uv;

#[cfg(uv_loop)]
pub use event_loop::UvLoop;
pub use event_loop::{DefaultLoop, EventLoop, Selector};
