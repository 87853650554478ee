//! Planted faults, which show that the sanitizer sees a test's child and libuv. `./dev sanitize` runs
//! them apart from the rest, where any report is a failure.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::hint::black_box;

#[apply(on_every_loop!)]
#[ignore = "a planted fault"]
#[should_panic(expected = "LeakSanitizer: detected memory leaks")]
async fn a_leak_fails_the_test() {
    for _ in 0..10 {
        uvio::create_task(async { black_box(vec![1_u8; 100]).leak().len() }).await.unwrap();
    }
}

#[apply(on_every_loop!)]
#[ignore = "a planted fault"]
#[should_panic(expected = "heap-use-after-free")]
fn a_use_after_free_inside_libuv_fails_the_test() {
    unsafe extern "C" {
        fn uv_is_active(handle: *const c_void) -> c_int;
    }
    let handle = vec![0_u64; 64];
    let freed = black_box(handle.as_ptr());
    drop(handle);
    // SAFETY: none. The sanitizer ends the process before the read.
    unsafe { uv_is_active(freed.cast()) };
}
