//! Runs the C host, and checks what it prints.

use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

/// Cargo builds examples for some test runs and not for others, so this asks for it.
fn build_host() -> String {
    let arguments = ["build", "--example=uvio-host-c", "--message-format=json"];
    let built = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(built.status.success(), "{built:?}");
    let mut messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter();
    let executable = |message: serde_json::Value| message["executable"].as_str().map(String::from);
    messages.find_map(|message| executable(message.unwrap())).unwrap()
}

#[test]
fn rust_tasks_run_beside_the_hosts_handles_and_leave_no_trace() {
    let mut host =
        Command::new(build_host()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let give_up = Instant::now() + Duration::from_secs(30);
    while host.try_wait().unwrap().is_none() {
        if Instant::now() > give_up {
            host.kill().unwrap();
        }
        thread::sleep(Duration::from_millis(10));
    }
    let output = host.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");

    let stdout = String::from_utf8(output.stdout).unwrap();
    let [attached, echoed, slept, detached, closed] = stdout.lines().collect::<Vec<_>>()[..] else {
        panic!("unexpected output:\n{stdout}");
    };
    assert_eq!(attached, "attached, alive: 0");
    assert_eq!(echoed, "echoed by rust");
    let figures: Vec<f64> = slept.split(' ').filter_map(|word| word.parse().ok()).collect();
    assert!(matches!(figures[..], [millis, ticks] if millis >= 50.0 && ticks >= 1.0), "{slept}");
    assert_eq!(detached, "detached, ticker active: 1, data: the host's data");
    assert_eq!(closed, "closed");
}
