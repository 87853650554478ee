//! The soak test, which `./dev soak` runs on each loop.
//!
//! This process is the client. It starts itself again as the echo server, since each end of the
//! connections takes about as many descriptors as a process may have.

#[cfg(target_os = "linux")]
mod baseline;
#[cfg(target_os = "linux")]
mod chance;
#[cfg(target_os = "linux")]
mod client;
#[cfg(target_os = "linux")]
#[allow(dead_code)]
#[path = "../behaviour/support/counters.rs"]
mod counters;
#[cfg(target_os = "linux")]
mod server;

#[cfg(target_os = "linux")]
fn main() {
    use std::time::Duration;
    use std::{env, panic, process, thread};

    // Any failure ends the process, whichever task or thread it is in.
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        print(panic);
        process::exit(1);
    }));
    let mut arguments = env::args().skip(1);
    let seconds = arguments.next().and_then(|seconds| seconds.parse::<u32>().ok());
    let length = Duration::from_secs(seconds.expect("usage: soak SECONDS").into());
    thread::spawn(move || {
        thread::sleep(length + Duration::from_secs(120));
        panic!("connections are still waiting long after the end: a byte or a wake was lost");
    });
    baseline::raise_descriptor_limit();
    match arguments.next() {
        None => client::main(length),
        Some(_) => server::main(),
    }
}

#[cfg(not(target_os = "linux"))]
fn main() {
    panic!("the soak test needs Linux");
}
