//! One async API on a pure-Rust event loop or on libuv, swapped by a policy.

pub mod event_loop;
mod sys;

pub use event_loop::{DefaultLoop, EventLoop, Selector};
