//! Runs a closure as a program of its own.

#![allow(unsafe_code)]

use std::process::{self, Command};
use std::{env, mem, panic, ptr, thread};

use super::harness::{PANICKED, watchdog};
use super::variant;

/// Holds the closure's distance from [`anchor`], which is the same in every run of this binary.
const VARIABLE: &str = "UVIO_TEST_SUBPROCESS";

/// A command that runs `main` in a new process: choose its stdio, then inspect how it ends.
///
/// The closure captures nothing, so pass it data with [`Command::env`]. It runs on the main thread,
/// and all the output is its own. Its policy is the test's loop; from a plain `#[test]` none is set.
/// The process exits with 0 when it returns and 101 when it panics, and aborts if it hangs.
pub fn subprocess(main: fn()) -> Command {
    let offset = (main as usize).wrapping_sub(anchor());
    let mut command = Command::new(env::current_exe().expect("cannot find the test binary"));
    // If the variable gets lost, the test runner refuses this argument and so runs nothing.
    command.arg("--subprocess").env(VARIABLE, offset.to_string());
    command
}

fn anchor() -> usize {
    static ANCHOR: u8 = 0;
    (&raw const ANCHOR).addr()
}

/// Runs before the test runner's `main`, which would write to stdout.
#[ctor::ctor(unsafe)]
fn take_over_if_subprocess() {
    let Ok(offset) = env::var(VARIABLE) else { return };
    let address = anchor().wrapping_add(offset.parse().expect("an offset"));
    // SAFETY: `subprocess` took the offset from a `fn()` of this same binary.
    let main = unsafe { mem::transmute::<*const (), fn()>(ptr::with_exposed_provenance(address)) };

    // SAFETY: ignoring a signal runs no code. Rust's runtime does this too, but has not started.
    #[cfg(unix)]
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
    }
    // Sooner than the test's own watchdog, so that the test can report it.
    thread::spawn(|| {
        thread::sleep(watchdog() * 3 / 4);
        process::abort();
    });
    if variant::current().is_some() {
        variant::set_policy();
    }
    process::exit(if panic::catch_unwind(main).is_ok() { 0 } else { PANICKED });
}
