//! Tests of the libuv wrapper, and of `UvLoop` under a mock driver.

#![cfg(uv_loop)]

mod support;
mod uv_loop;
