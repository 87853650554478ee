//! The examples about tasks. Those that sleep for seconds run on a paused clock.

// Each example's `main` goes unused here.
#![allow(dead_code)]

use uvio::time::{self, Duration, Instant};

use crate::support::Trace;

#[path = "../../examples/done_callback.rs"]
mod done_callback;
#[path = "../../examples/gather.rs"]
mod gather;
#[path = "../../examples/second_thread.rs"]
mod second_thread;
#[path = "../../examples/sleeps.rs"]
mod sleeps;
#[path = "../../examples/wait.rs"]
mod wait;

#[apply(on_every_loop!)]
async fn sleeps_take_the_sum_in_turn_and_the_longer_as_tasks() {
    time::pause();
    assert_eq!(sleeps::in_turn().await, Duration::from_secs(3));
    assert_eq!(sleeps::as_tasks().await, Duration::from_secs(2));
}

#[apply(on_every_loop!)]
async fn gather_computes_three_factorials_at_once() {
    time::pause();
    let start = Instant::now();
    assert_eq!(gather::factorials().await.unwrap(), [2, 6, 24]);
    assert_eq!(start.elapsed(), Duration::from_secs(3));
}

#[apply(on_every_loop!)]
async fn wait_splits_the_jobs_and_as_completed_orders_them() {
    time::pause();
    let start = Instant::now();
    assert_eq!(wait::split().await.unwrap(), (vec![1, 2], vec![4]));
    assert_eq!(wait::finishing_order().await.unwrap(), [1, 2, 4]);
    assert_eq!(start.elapsed(), Duration::from_secs(8));
}

#[apply(on_every_loop!)]
async fn the_done_callback_comes_before_the_await() {
    time::pause();
    let lines = Trace::new();
    let said = lines.clone();
    done_callback::compute(move |line| said.push(line)).await;
    assert_eq!(lines.take(), ["the callback saw Ok(42)", "the await gave Ok(42)"]);
}

#[apply(on_every_loop!)]
fn a_loop_on_a_second_thread_answers() {
    assert_eq!(second_thread::ask_the_loop().unwrap(), "hello from the worker thread");
}
