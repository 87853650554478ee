//! `#[uvio::main]` and `#[uvio::test]`.

use std::num::ParseIntError;
use std::process::Command;
use std::thread;

use uvio::{DefaultLoop, Loop};

use crate::support::variant;

#[apply(on_every_loop!)]
fn main_runs_on_the_policys_loop() {
    #[uvio::main]
    async fn main() -> Result<&'static str, uvio::Error> {
        Ok(uvio::get_running_loop()?.name())
    }
    assert_eq!(main().unwrap() == "uv", variant() == "uv");
}

#[apply(on_every_loop!)]
fn main_sets_the_policy_that_it_is_given() {
    #[uvio::main(policy = || Loop::new(DefaultLoop::new()?))]
    async fn main() -> &'static str {
        uvio::get_running_loop().unwrap().name()
    }
    assert_eq!(main(), "default");
    assert_eq!(uvio::new_event_loop().unwrap().name(), "default");
}

#[uvio::test]
async fn a_test_runs_on_the_loop_that_it_is_named_for() {
    let event_loop = uvio::get_running_loop().unwrap().name();
    // The test runner names a test's thread after the test, unless it is the main thread.
    let thread = thread::current();
    let test = thread.name().unwrap();
    assert!(test == "main" || test.ends_with(event_loop), "{test} ran on {event_loop}");
}

#[uvio::test]
#[should_panic(expected = "on purpose")]
async fn a_test_may_be_meant_to_panic() {
    uvio::yield_now().await;
    panic!("on purpose");
}

#[uvio::test]
async fn a_test_may_return_a_result() -> Result<(), ParseIntError> {
    assert_eq!(uvio::create_task(async { "7".parse::<u8>() }).await.unwrap()?, 7);
    Ok(())
}

/// Fails only when the next test asks it to.
#[uvio::test]
#[ignore = "run by another test"]
async fn returns_an_error_on_request() -> Result<(), String> {
    std::env::var("UVIO_TEST_ERROR").map_or(Ok(()), Err)
}

#[test]
fn there_is_one_test_a_loop_that_can_be_ignored_and_can_fail() {
    let run = |options: &[&str]| {
        let mut runner = Command::new(std::env::current_exe().unwrap());
        runner.arg("macros::returns_an_error_on_request::").args(options);
        String::from_utf8(runner.env("UVIO_TEST_ERROR", "asked").output().unwrap().stdout).unwrap()
    };
    let loops = if cfg!(uv_loop) { 2 } else { 1 };
    let (ignored, failed) = (run(&[]), run(&["--ignored"]));
    assert!(ignored.contains(&format!("0 passed; 0 failed; {loops} ignored")), "{ignored}");
    assert!(failed.contains(&format!("0 passed; {loops} failed; 0 ignored")), "{failed}");
}
