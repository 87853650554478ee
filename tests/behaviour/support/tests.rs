//! The harness's own tests: above all, that each of its checks can fail.

use std::hint::black_box;
use std::io::{self, Write};
use std::net::UdpSocket;
use std::process::{self, Stdio};
use std::{mem, thread};

use super::harness::{run_child, watchdog};
use super::{DropCounter, live_bytes, ms, skip_on, subprocess, variant, warm_up};

fn socket() -> UdpSocket {
    UdpSocket::bind("127.0.0.1:0").unwrap()
}

fn running_loop_name() -> &'static str {
    uvio::get_running_loop().unwrap().name()
}

#[apply(on_every_loop!)]
async fn the_policy_makes_the_variants_loop() {
    assert_eq!(running_loop_name(), if variant() == "uv" { "uv" } else { "default" });
}

#[apply(on_every_loop!)]
#[should_panic(expected = "the body's own words")]
async fn a_panic_fails_the_test_and_is_shown() {
    panic!("the body's own words");
}

#[apply(on_every_loop!)]
#[should_panic(expected = "the test returned an error")]
fn an_error_fails_the_test() -> io::Result<()> {
    Err(io::ErrorKind::NotFound.into())
}

#[apply(on_every_loop!)]
#[should_panic(expected = "unhandled exceptions")]
async fn an_unhandled_exception_fails_the_test() {
    drop(uvio::create_task(async { panic!("nobody awaits this") }));
    uvio::sleep(ms(1)).await;
}

#[apply(on_every_loop!)]
#[should_panic(expected = "leaked descriptors")]
fn a_leaked_descriptor_fails_the_test() {
    mem::forget(socket());
}

#[cfg(uv_loop)]
#[test]
#[should_panic(expected = "leaked libuv handles")]
fn a_leaked_libuv_handle_fails_the_test() {
    const TEST: &str = "behaviour::support::tests::a_leaked_libuv_handle_fails_the_test";
    super::harness::isolate(TEST, "uv", || _ = super::leak(uvio::UvLoop::new()));
}

#[test]
fn a_child_that_runs_no_test_fails() {
    let failure = run_child("no_such_test", "default", watchdog()).unwrap_err();
    assert!(failure.contains("ran no test"), "{failure}");
}

#[test]
fn the_watchdog_ends_a_hang() {
    if super::variant::current().is_some() {
        thread::sleep(watchdog());
        return;
    }
    let test = "support::tests::the_watchdog_ends_a_hang";
    let failure = run_child(test, "default", ms(100)).unwrap_err();
    assert!(failure.contains("the watchdog killed"), "{failure}");
}

#[apply(on_every_loop!)]
fn another_thread_gets_time_to_close_a_descriptor() {
    let socket = socket();
    thread::spawn(move || {
        thread::sleep(ms(20));
        drop(socket);
    });
}

#[apply(on_every_loop!)]
async fn a_warmed_up_descriptor_is_no_leak() {
    warm_up(|| mem::forget(socket()));
}

#[apply(on_every_loop!)]
fn a_skip_ends_the_test_on_one_loop() {
    skip_on("select", "this test is about skipping");
    assert_ne!(variant(), "select");
}

#[apply(on_every_loop!)]
fn a_subprocess_has_its_own_stdio_and_status() -> io::Result<()> {
    let mut command = subprocess(|| {
        io::copy(&mut io::stdin(), &mut io::stdout()).unwrap();
        println!("{}", uvio::run(async { running_loop_name() }));
        process::exit(7);
    });
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().unwrap().write_all(b"on ")?;
    let output = child.wait_with_output()?;
    let expected = format!("on {}\n", uvio::new_event_loop().unwrap().name());
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    assert_eq!(output.status.code(), Some(7));

    assert!(subprocess(|| {}).status()?.success());
    let output = subprocess(|| panic!("on purpose")).output()?;
    assert_eq!(output.status.code(), Some(101));
    assert!(String::from_utf8_lossy(&output.stderr).contains("on purpose"));
    Ok(())
}

#[apply(on_every_loop!)]
fn memory_and_drops_are_counted() {
    const SIZE: usize = 1 << 20;
    let (drops, before) = (DropCounter::new(), live_bytes());
    let held = black_box((drops.guard(), vec![0_u8; 2 * SIZE]));
    assert!(live_bytes() > before + SIZE);
    assert_eq!(drops.count(), 0);
    drop(held);
    assert!(live_bytes() < before + SIZE);
    assert_eq!(drops.count(), 1);
}
