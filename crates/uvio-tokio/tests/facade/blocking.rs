//! Code that blocks a thread strands nothing that tokio would have run.

use std::io::Write;
use std::panic::catch_unwind;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, block_in_place, spawn_blocking};
use tokio::time::sleep;

use crate::support::{current_thread, ms, read_all, watched_connection, workers};

/// Starts a task that echoes one byte, and returns once it waits for that.
async fn waiting_echo() -> (JoinHandle<()>, std::net::TcpStream) {
    let (sender, far) = oneshot::channel();
    let task = tokio::spawn(async move {
        let (mut near, far) = watched_connection().await;
        sender.send(far).unwrap();
        let byte = near.read_u8().await.unwrap();
        sleep(ms(1)).await;
        near.write_u8(byte).await.unwrap();
    });
    (task, far.await.unwrap())
}

fn assert_echoes(far: &mut std::net::TcpStream) {
    far.write_all(b"x").unwrap();
    assert_eq!(std::io::Read::read(far, &mut [0]).unwrap(), 1);
}

#[apply(on_both_loops!)]
#[tokio::main(worker_threads = 2)]
async fn the_tasks_of_a_blocked_worker_move_to_another() {
    let mut ends = Vec::new();
    for _ in 0..6 {
        ends.push(waiting_echo().await.1);
    }
    tokio::spawn(async move { ends.iter_mut().for_each(assert_echoes) }).await.unwrap();
}

#[apply(on_both_loops!)]
#[tokio::main(worker_threads = 1)]
async fn block_in_place_hands_over_the_only_worker() {
    for _ in 0..3 {
        let (echo, mut far) = waiting_echo().await;
        let blocker = tokio::spawn(async move {
            block_in_place(|| assert_echoes(&mut far));
            sleep(ms(1)).await;
        });
        tokio::try_join!(echo, blocker).unwrap();
    }
}

#[apply(on_both_loops!)]
fn more_tasks_than_workers_block_in_place_at_once() {
    let (runtime, barrier) = (workers(2), Arc::new(Barrier::new(8)));
    let meet =
        |barrier: Arc<Barrier>| runtime.spawn(async move { block_in_place(|| barrier.wait()) });
    let tasks = (0..8).map(|_| meet(barrier.clone()));
    runtime.block_on(futures::future::try_join_all(tasks)).unwrap();
}

#[apply(on_both_loops!)]
#[tokio::main(worker_threads = 1)]
async fn block_in_place_may_call_block_on() {
    async fn nest() {
        let (mut near, mut far) = watched_connection().await;
        thread::spawn(move || (thread::sleep(ms(10)), far.write_all(b"x")));
        let inner =
            async { tokio::spawn(sleep(ms(1))).await.map(|()| near.read_u8()).unwrap().await };
        assert_eq!(block_in_place(|| Handle::current().block_on(inner)).unwrap(), b'x');
    }
    nest().await;
    tokio::spawn(nest()).await.unwrap();
}

#[apply(on_both_loops!)]
fn block_in_place_panics_on_a_current_thread_runtime() {
    let runtime = current_thread();
    assert!(catch_unwind(|| runtime.block_on(async { block_in_place(|| {}) })).is_err());
    assert_eq!(runtime.block_on(runtime.spawn_blocking(|| block_in_place(|| 1))).unwrap(), 1);
}

#[apply(on_both_loops!)]
#[tokio::main]
async fn main_may_block_once_it_has_given_a_socket_away() {
    let (mut near, mut far) = watched_connection().await;
    tokio::spawn(
        async move { near.read_u8().await.map(|byte| near.write_u8(byte)).unwrap().await },
    );
    thread::sleep(ms(20));
    assert_echoes(&mut far);
}

#[apply(on_both_loops!)]
fn a_socket_from_block_on_closes_when_another_thread_drops_it() {
    for runtime in crate::support::both_flavors() {
        let (near, far) = runtime.block_on(watched_connection());
        thread::spawn(move || drop(near));
        assert_eq!(read_all(far), "");
    }
}

#[apply(on_both_loops!)]
#[tokio::main(flavor = "current_thread")]
async fn a_blocking_job_is_in_the_runtime() {
    let job = spawn_blocking(|| {
        futures::executor::block_on(sleep(ms(1)));
        Handle::current().block_on(async { tokio::spawn(sleep(ms(1))).await })
    });
    job.await.unwrap().unwrap();
}

#[apply(on_both_loops!)]
fn the_blocking_pool_keeps_to_its_limit() {
    let runtime =
        Builder::new_multi_thread().worker_threads(2).max_blocking_threads(1).build().unwrap();
    let (release, released) = mpsc::channel::<()>();
    let first = runtime.spawn_blocking(move || _ = released.recv());
    let second = runtime.spawn_blocking(|| {});
    thread::sleep(ms(20));
    second.abort();
    drop(release);
    runtime.block_on(first).unwrap();
    assert!(runtime.block_on(second).unwrap_err().is_cancelled());
}
