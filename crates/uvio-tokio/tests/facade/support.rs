//! Runs a test once for each loop, in a process of its own.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::process::{self, Command};
use std::time::Duration;
use std::{env, thread};

use tokio::runtime::{Builder, Runtime};

const IS_CHILD: &str = "UVIO_TEST_CHILD";
const WATCHDOG: Duration = Duration::from_secs(60);

/// Turns a plain function into a module with one test for each loop.
macro_rules! on_both_loops {
    ($(#[$attribute:meta])* $($word:ident)+ () $body:block) => {
        $(#[$attribute])* $($word)+ () $body
        on_both_loops!(@tests $($word)+);
    };
    (@tests $(async)? fn $name:ident) => {
        mod $name {
            #[test]
            fn default() {
                $crate::support::isolate(module_path!(), "default", super::$name);
            }

            #[cfg(unix)]
            #[test]
            fn uv() {
                $crate::support::isolate(module_path!(), "uv", super::$name);
            }
        }
    };
}

pub fn isolate(module: &str, loop_name: &str, body: fn()) {
    if env::var_os(IS_CHILD).is_some() {
        thread::spawn(|| {
            thread::sleep(WATCHDOG);
            eprintln!("the test hung");
            process::exit(1);
        });
        return body();
    }
    let (_crate, module) = module.split_once("::").unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args([&format!("{module}::{loop_name}"), "--exact", "--nocapture"])
        .envs([(IS_CHILD, "1"), ("UVIO_LOOP", loop_name)])
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
    assert!(!text.contains("uvio: "), "a loop reported an exception:\n{text}");
}

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub fn current_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

pub fn workers(count: usize) -> Runtime {
    Builder::new_multi_thread().worker_threads(count).enable_all().build().unwrap()
}

pub fn both_flavors() -> [Runtime; 2] {
    [current_thread(), workers(2)]
}

/// A connection whose near end the running loop watches, and its far end.
pub async fn watched_connection() -> (tokio::net::TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let near = tokio::net::TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    assert!(tokio::time::timeout(ms(1), near.peek(&mut [0])).await.is_err());
    (near, listener.accept().unwrap().0)
}

pub fn read_all(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}
