//! Tests of the libuv wrapper, and of `UvLoop` under a mock driver.

#![cfg(uv_loop)]

mod handles;
mod hosted;
mod process_state;
mod random_calls;
mod random_watches;
mod support;
mod tcp;
mod uv_loop;
