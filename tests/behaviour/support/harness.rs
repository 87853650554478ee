//! Runs one test on one loop, in a child process.

use std::cell::RefCell;
use std::fmt::Debug;
use std::io::{self, Read, Seek, Write};
use std::process::{self, Child, Command, ExitStatus, Stdio};
use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{env, thread};

use super::{leaks, ms, variant};

/// How long a test may take: a minute, or `UVIO_TEST_SECONDS` under a tool that slows it down.
pub(super) fn watchdog() -> Duration {
    let seconds = env::var("UVIO_TEST_SECONDS").map(|it| it.parse().expect("a number of seconds"));
    Duration::from_secs(seconds.unwrap_or(60))
}

// The child's verdicts. Zero is none of them: that is how a run that matched no test ends.
const PASSED: i32 = 80;
const SKIPPED: i32 = 81;
pub(super) const PANICKED: i32 = 101;

/// In the test runner, runs this same test in a child process. In that child, runs `body`.
pub fn isolate(path: &str, variant: &str, body: fn()) {
    if variant::current().is_some() {
        let passed = thread::spawn(move || run_checked(body)).join().is_ok();
        process::exit(if passed { PASSED } else { PANICKED });
    }
    let (_crate, test) = path.split_once("::").expect("a path starts with its crate");
    if let Err(failure) = run_child(test, variant, watchdog()) {
        panic!("{failure}");
    }
}

/// Ends the test here, unfailed, if it is running on the named [variant](super::variant()).
pub fn skip_on(name: &str, reason: &str) {
    assert!(variant::ALL.contains(&name), "{name:?} is none of {:?}", variant::ALL);
    if variant::variant() == name {
        skip(reason);
    }
}

pub fn skip(reason: &str) {
    println!("\n{reason}");
    process::exit(SKIPPED);
}

/// Runs an async test, and fails it on an exception that it has no handler of its own for.
pub fn run_async<T>(test: impl Future<Output = T>) -> T {
    let exceptions = Rc::new(RefCell::new(Vec::new()));
    let seen = Rc::clone(&exceptions);
    let output = uvio::run(async move {
        let record = move |exception: &uvio::Exception| {
            // Printed at once, as it may be why the test goes on to hang.
            eprintln!("{exception}");
            seen.borrow_mut().push(exception.to_string());
        };
        uvio::get_running_loop().expect("the loop is running").set_exception_handler(record);
        test.await
    });
    let exceptions = exceptions.take();
    assert!(exceptions.is_empty(), "unhandled exceptions: {exceptions:#?}");
    output
}

/// What a test may return.
pub trait Outcome {
    fn assert_ok(self);
}

impl Outcome for () {
    fn assert_ok(self) {}
}

impl<E: Debug> Outcome for Result<(), E> {
    fn assert_ok(self) {
        self.expect("the test returned an error");
    }
}

fn run_checked(body: fn()) {
    variant::set_policy();
    leaks::take_baseline();
    // The body has a thread to itself, so that its thread-local loop is gone before the check.
    let test = thread::Builder::new().name("test".into()).stack_size(8 << 20).spawn(body);
    if let Err(panic) = test.expect("cannot start the test's thread").join() {
        std::panic::resume_unwind(panic);
    }
    leaks::assert_none();
}

pub(super) fn run_child(test: &str, variant: &str, limit: Duration) -> Result<(), String> {
    let (status, output) =
        capture(test, variant, limit).map_err(|error| format!("cannot run {test}: {error}"))?;
    let failure = match status.map(|status| (status, status.code())) {
        Some((_, Some(PASSED))) => return Ok(()),
        Some((_, Some(SKIPPED))) => {
            // Not `eprintln!`, whose output the runner hides when a test passes.
            let reason = output.lines().last().unwrap_or_default();
            let _ = writeln!(io::stderr(), "skipped {test}: {reason}");
            return Ok(());
        }
        Some((_, Some(0))) => "the child ran no test to its end".to_owned(),
        Some((status, _)) => format!("the child failed ({status})"),
        None => format!("the watchdog killed the child after {limit:?}"),
    };
    Err(format!("{failure}. Its output:\n{output}"))
}

fn capture(test: &str, variant: &str, limit: Duration) -> io::Result<(Option<ExitStatus>, String)> {
    // A file, because a pipe would stay open for as long as any process that the test left behind.
    let mut log = tempfile::tempfile()?;
    let mut child = Command::new(env::current_exe()?)
        .args([test, "--exact", "--include-ignored", "--nocapture", "--quiet"])
        .env(variant::VARIABLE, variant)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?)
        .spawn()?;
    let status = wait_or_kill(&mut child, limit)?;
    let mut output = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut output)?;
    Ok((status, String::from_utf8_lossy(&output).into_owned()))
}

fn wait_or_kill(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep((start.elapsed() / 8).clamp(ms(1), ms(50)));
    }
    child.kill()?;
    child.wait()?;
    Ok(None)
}
