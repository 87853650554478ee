use std::cell::RefCell;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{self, Command};
use std::rc::Rc;
use std::time::Duration;
use std::{env, fs, thread};

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use uvio::uv;

const CHILD: &str = "UVIO_UV_TEST_CHILD";

/// Runs the calling test in a process of its own, and fails it on an abort, a hang or a leak.
pub fn isolated(test: impl FnOnce()) {
    in_fresh_process(|| {
        // The first loop makes a pipe that lasts as long as the process.
        drop(uv::Loop::new().unwrap());
        without_leaks(test);
    });
}

pub fn in_fresh_process(test: impl FnOnce()) {
    if env::var_os(CHILD).is_some() {
        // Longer runs of the random tests are asked for, and take as long as they take.
        if env::var_os("PROPTEST_CASES").is_none() {
            thread::spawn(|| {
                thread::sleep(Duration::from_secs(60));
                eprintln!("the test hung");
                process::exit(1);
            });
        }
        test();
        return eprintln!("{CHILD} passed");
    }
    let name = thread::current().name().expect("libtest names its threads").to_owned();
    let output = Command::new(env::current_exe().unwrap())
        .args([&name, "--exact", "--nocapture"])
        .env(CHILD, "1")
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let passed = output.status.success() && stderr.contains(&format!("{CHILD} passed"));
    assert!(passed, "{}\n{stderr}", output.status);
}

pub fn without_leaks(test: impl FnOnce()) {
    let before = open_descriptors();
    test();
    assert_eq!(uv::live_handles(), 0, "a handle leaked");
    assert_eq!(open_descriptors(), before, "a descriptor leaked, or was closed twice");
}

pub fn open_descriptors() -> usize {
    fs::read_dir("/dev/fd").unwrap().count()
}

/// Takes every free descriptor, under a lowered limit.
pub fn exhaust_descriptors() -> Vec<fs::File> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = Rlimit { current: Some(128), ..getrlimit(Resource::Nofile) };
    setrlimit(Resource::Nofile, limit).unwrap();
    std::iter::from_fn(|| fs::File::open("/dev/null").ok()).collect()
}

pub fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (client, listener.accept().unwrap().0)
}

/// Writes until the stream would block and goes on doing so, and returns how much it took.
pub fn fill(mut stream: &TcpStream) -> usize {
    stream.set_nonblocking(true).unwrap();
    let mut total = 0;
    loop {
        let written: usize = std::iter::from_fn(|| stream.write(&[0; 1 << 16]).ok()).sum();
        if written == 0 {
            return total;
        }
        total += written;
        // Bytes in flight free more space when they are acknowledged.
        thread::sleep(Duration::from_millis(60));
    }
}

/// Closes with a reset.
pub fn reset(stream: TcpStream) {
    socket2::SockRef::from(&stream).set_linger(Some(Duration::ZERO)).unwrap();
}

/// A list that callbacks add to.
pub struct Log<T>(Rc<RefCell<Vec<T>>>);

impl<T> Log<T> {
    /// Returns the log twice: to read, and to move into a callback.
    pub fn pair() -> (Self, Self) {
        let entries = Rc::default();
        (Self(Rc::clone(&entries)), Self(entries))
    }

    pub fn push(&self, entry: T) {
        self.0.borrow_mut().push(entry);
    }

    pub fn take(&self) -> Vec<T> {
        self.0.take()
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Checks `test` for leaks and aborts on 64 seeded cases, or on `PROPTEST_CASES`.
pub fn for_random<S: Strategy>(cases: S, test: impl Fn(S::Value)) {
    isolated(|| {
        let mut config = Config { failure_persistence: None, ..Config::default() };
        if env::var_os("PROPTEST_CASES").is_none() {
            config.cases = 64;
        }
        if env::var_os("PROPTEST_RNG_SEED").is_none() {
            config.rng_seed = RngSeed::Fixed(1);
        }
        let outcome = TestRunner::new(config).run(&cases, |case| {
            without_leaks(|| test(case));
            Ok(())
        });
        outcome.unwrap();
    });
}
