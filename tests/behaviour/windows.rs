//! Console events and child processes on Windows.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind};
use std::os::windows::process::CommandExt;
use std::process::{self, Stdio};
use std::thread;

use futures::future::try_join;
use futures::{AsyncWriteExt, FutureExt};
use uvio::process::Command;
use uvio::signal::windows::{ctrl_break, ctrl_c};
use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Console::{
    CTRL_C_EVENT, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::support::{ms, numbered_bytes, on_drop, subprocess};

/// Runs `main` on a hidden console that nothing else shares, and returns its exit code and output.
fn on_own_console(main: fn()) -> (i32, String) {
    let mut command = subprocess(main);
    let output =
        command.creation_flags(CREATE_NO_WINDOW).stderr(Stdio::inherit()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

/// Reaches every process of the console, so it is only for use [`on_own_console`].
fn press_ctrl_c() {
    // SAFETY: neither call takes a pointer. The first undoes an inherited order to ignore Ctrl-C.
    unsafe {
        assert_ne!(SetConsoleCtrlHandler(None, 0), 0);
        assert_ne!(GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0), 0, "{}", io::Error::last_os_error());
    }
}

#[apply(on_every_loop!)]
fn every_listener_hears_ctrl_c_and_no_other_event() {
    let outcome = on_own_console(|| {
        uvio::run(async {
            let (mut first, mut second) = (ctrl_c().unwrap(), ctrl_c().unwrap());
            let mut other = ctrl_break().unwrap();
            uvio::create_task(async { press_ctrl_c() });
            assert_eq!((first.recv().await, second.recv().await), (Some(()), Some(())));
            assert_eq!((first.recv().now_or_never(), other.recv().now_or_never()), (None, None));
            println!("heard");
        });
    });
    assert_eq!(outcome, (0, "heard\n".into()));
}

#[apply(on_every_loop!)]
fn a_second_ctrl_c_ends_the_process_once_the_listener_is_gone() {
    let (code, output) = on_own_console(|| {
        uvio::run(async {
            uvio::create_task(async { press_ctrl_c() });
            uvio::signal::ctrl_c().await.unwrap();
            println!("handled");
            press_ctrl_c();
            uvio::sleep(ms(30_000)).await;
            println!("survived");
        });
    });
    assert_eq!(output, "handled\n", "the exit code was {code:#x}");
}

#[apply(on_every_loop!)]
fn ctrl_c_makes_a_runner_cancel_its_tasks() {
    let outcome = on_own_console(|| {
        let result = uvio::Runner::new().handle_ctrl_c(true).try_run(async {
            let _cleanup = on_drop(|| println!("cleaned up"));
            press_ctrl_c();
            uvio::sleep(ms(30_000)).await;
        });
        assert!(matches!(result, Err(uvio::Error::Interrupted)), "{result:?}");
    });
    assert_eq!(outcome, (0, "cleaned up\n".into()));
}

#[apply(on_every_loop!)]
fn a_second_ctrl_c_kills_a_stuck_loop() {
    let outcome = on_own_console(|| {
        uvio::Runner::new().handle_ctrl_c(true).run(async {
            let mut listener = ctrl_c().unwrap();
            press_ctrl_c();
            futures::executor::block_on(listener.recv());
            println!("alive after the first");
            press_ctrl_c();
            thread::sleep(ms(30_000));
        });
    });
    assert_eq!(outcome, (STATUS_CONTROL_C_EXIT, "alive after the first\n".into()));
}

/// Copies its input to its output, then exits with 3.
fn cat() -> Command {
    let mut command = Command::from(subprocess(|| {
        io::copy(&mut io::stdin(), &mut io::stdout()).unwrap();
        io::Write::flush(&mut io::stdout()).unwrap();
        eprint!("done");
        process::exit(3);
    }));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[apply(on_every_loop!)]
async fn a_megabyte_passes_through_a_child() -> io::Result<()> {
    let (mut child, bytes) = (cat().spawn()?, numbered_bytes(1 << 20));
    let mut stdin = child.stdin.take().unwrap();
    let feed = async {
        stdin.write_all(&bytes).await?;
        stdin.close().await
    };
    let ((), output) = try_join(feed, child.wait_with_output()).await?;
    assert!(output.stdout == bytes);
    assert_eq!((output.status.code(), &*output.stderr), (Some(3), &b"done"[..]));
    assert_eq!(stdin.write(b"x").await.unwrap_err().kind(), ErrorKind::BrokenPipe);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_wait_can_be_cancelled_and_the_child_killed() -> io::Result<()> {
    let mut child = cat().spawn()?;
    let _stdin = child.stdin.take();
    assert!(uvio::wait_for(child.wait(), ms(5)).await.is_err());
    assert_eq!(child.try_wait()?, None);
    child.kill().await?;
    assert_eq!((child.wait().await?.code(), child.id()), (Some(1), None));
    Ok(())
}
