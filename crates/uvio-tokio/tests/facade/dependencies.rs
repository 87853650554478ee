//! Code that calls real tokio, as a dependency does.

use std::collections::HashSet;
use std::io::Write;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Instant;

use tokio::io::AsyncReadExt;
use tokio::runtime::Handle;
use tokio::time::{interval, sleep, timeout};
use tokio::{real, uvio};

use crate::support::{both_flavors, ms, watched_connection};

async fn use_real_tokio() {
    real::time::sleep(ms(1)).await;
    let listener = real::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = real::spawn(real::net::TcpStream::connect(listener.local_addr().unwrap()));
    listener.accept().await.unwrap();
    client.await.unwrap().unwrap();
}

async fn use_the_facade() {
    let start = Instant::now();
    sleep(ms(2)).await;
    assert!(start.elapsed() >= ms(2));
    let mut ticks = interval(ms(1));
    assert!(ticks.tick().await < ticks.tick().await);
    timeout(ms(60_000), tokio::spawn(async {})).await.unwrap().unwrap();
    let (mut near, mut far) = watched_connection().await;
    thread::spawn(move || (thread::sleep(ms(5)), far.write_all(b"x")));
    assert_eq!(near.read_u8().await.unwrap(), b'x');
    assert!(tokio::fs::try_exists(".").await.unwrap());
    #[cfg(unix)]
    assert!(tokio::process::Command::new("sleep").arg("0.01").status().await.unwrap().success());
}

#[apply(on_both_loops!)]
fn real_tokio_works_in_main_and_in_tasks() {
    for runtime in both_flavors() {
        runtime.block_on(use_real_tokio());
        runtime.block_on(runtime.spawn(use_real_tokio())).unwrap();
    }
}

#[apply(on_both_loops!)]
fn real_tokio_works_under_run() {
    uvio::run(async {
        use_real_tokio().await;
        real::spawn(uvio::sleep(ms(1))).await.unwrap();
    });
    assert!(real::runtime::Handle::try_current().is_err());
}

#[apply(on_both_loops!)]
fn the_facade_works_in_a_task_of_real_tokio() {
    for runtime in both_flavors() {
        let task = runtime.handle().real().spawn(async {
            use_the_facade().await;
            (Handle::current().id(), tokio::task::try_id().is_some())
        });
        assert_eq!(runtime.block_on(task).unwrap(), (runtime.handle().id(), true));
    }
}

#[apply(on_both_loops!)]
fn the_facade_works_in_a_runtime_that_a_dependency_built() {
    real::runtime::Builder::new_current_thread().build().unwrap().block_on(use_the_facade());
}

#[apply(on_both_loops!)]
#[tokio::main(worker_threads = 3)]
async fn real_tasks_have_the_programs_parallelism() {
    let barrier = Arc::new(Barrier::new(3));
    let meet = |barrier: Arc<Barrier>| {
        real::spawn(async move { (barrier.wait(), thread::current().id()).1 })
    };
    let threads = futures::future::try_join_all((0..3).map(|_| meet(barrier.clone()))).await;
    assert_eq!(threads.unwrap().into_iter().collect::<HashSet<_>>().len(), 3);
}

#[cfg(feature = "axum")]
#[apply(on_both_loops!)]
#[tokio::main]
async fn axum_serves_on_our_listener() {
    use tokio::io::AsyncWriteExt;

    let handler = axum::routing::get(async || (use_the_facade().await, "served").1);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut client = tokio::net::TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/", handler)).into_future());
    client.write_all(b"GET / HTTP/1.0\r\n\r\n").await.unwrap();
    let mut response = String::new();
    client.read_to_string(&mut response).await.unwrap();
    assert!(response.ends_with("served"), "{response}");
}
