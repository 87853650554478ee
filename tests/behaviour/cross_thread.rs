//! Wakers, task handles and timers on threads other than their loop's.

use std::future::{pending, poll_fn};
use std::sync::mpsc;
use std::task::Poll;
use std::thread;

use futures::channel::{mpsc::unbounded, oneshot};
use futures::executor::block_on;
use futures::{FutureExt, StreamExt, poll};
use uvio::{Error, create_task, get_running_loop, new_event_loop, sleep, yield_now};

use crate::support::{DropCounter, exceptions, live_bytes, ms};

/// Runs `job` on a plain thread, which has no loop.
async fn on_a_thread<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = oneshot::channel();
    thread::spawn(|| drop(sender.send(job())));
    receiver.await.unwrap()
}

#[apply(on_every_loop!)]
fn overlapping_wakes_strand_no_task() {
    let event_loop = new_event_loop().unwrap();
    let (requests, mut inbox) = unbounded::<(u32, mpsc::Sender<u32>)>();
    let clients = [(); 4].map(|()| {
        let requests = requests.clone();
        thread::spawn(move || {
            let (reply, replies) = mpsc::channel();
            for number in 0..1000 {
                requests.unbounded_send((number, reply.clone())).unwrap();
                assert_eq!(replies.recv(), Ok(number + 1));
                if number % 250 == 0 {
                    thread::sleep(ms(5));
                }
            }
        })
    });
    drop(requests);
    let server = event_loop.create_task(async move {
        while let Some((number, reply)) = inbox.next().await {
            reply.send(number + 1).unwrap();
        }
        get_running_loop().unwrap().stop();
    });
    event_loop.run_forever().unwrap();
    assert!(server.done());
    clients.into_iter().for_each(|client| client.join().unwrap());
}

#[apply(on_every_loop!)]
fn wakes_and_calls_may_race_with_closing() {
    for _ in 0..30 {
        let event_loop = new_event_loop().unwrap();
        let waker = event_loop.run_until_complete(poll_fn(|cx| Poll::Ready(cx.waker().clone())));
        let (waker, handle, drops) = (waker.unwrap(), event_loop.handle(), DropCounter::new());
        let counter = drops.clone();
        let caller = thread::spawn(move || {
            for calls in 1.. {
                waker.wake_by_ref();
                let guard = counter.guard();
                if let Err(error) = handle.call_soon_threadsafe(|| drop(guard)) {
                    assert!(matches!(error, Error::Closed) && handle.is_closed());
                    waker.wake();
                    return calls;
                }
                thread::yield_now();
            }
            unreachable!()
        });
        event_loop.run_until_complete(sleep(ms(1))).unwrap();
        drop(event_loop);
        let _takes_over_the_inbox = new_event_loop().unwrap();
        assert_eq!(caller.join().unwrap(), drops.count());
    }
}

#[apply(on_every_loop!)]
fn calls_from_a_thread_keep_their_order_and_can_stop_the_loop() {
    let event_loop = new_event_loop().unwrap();
    let (handle, (sender, numbers)) = (event_loop.handle(), mpsc::channel());
    thread::spawn(move || {
        for number in 0..3000 {
            let sender = sender.clone();
            handle.call_soon_threadsafe(move || sender.send(number).unwrap()).unwrap();
        }
        handle.stop().unwrap();
    });
    event_loop.run_forever().unwrap();
    assert!(numbers.try_iter().eq(0..3000));
}

#[apply(on_every_loop!)]
async fn a_task_handle_works_on_another_thread() {
    let slow = create_task(sleep(ms(10)).map(|()| 7));
    assert_eq!(on_a_thread(|| block_on(slow)).await.unwrap(), 7);

    let endless = create_task(pending::<()>());
    let cancelled = on_a_thread(|| endless.cancel().then(|| block_on(endless))).await;
    assert!(cancelled.unwrap().unwrap_err().is_cancelled());

    let (drops, reported) = (DropCounter::new(), exceptions());
    let (open, gate) = oneshot::channel::<()>();
    let guard = drops.guard();
    let unfinished = create_task(gate.map(|_| guard));
    let panicked = create_task(async { panic!("on purpose") });
    yield_now().await;
    on_a_thread(|| drop((unfinished, panicked))).await;
    drop(open);
    yield_now().await;
    assert_eq!((drops.count(), reported.take().len()), (1, 1));
}

#[apply(on_every_loop!)]
fn a_result_outlives_its_loop() {
    let [task] = uvio::run(async { [create_task(async { String::from("kept") })] });
    assert_eq!(thread::spawn(|| block_on(task)).join().unwrap().unwrap(), "kept");
}

#[apply(on_every_loop!)]
async fn a_stale_request_from_another_thread_does_not_steal_the_wake() {
    let (mut task, mut timer) = (create_task(sleep(ms(10))), sleep(ms(20)));
    assert!(poll!(&mut timer).is_pending());
    thread::scope(|scope| {
        scope.spawn(|| ((&mut task).now_or_never(), (&mut timer).now_or_never()));
    });
    task.await.unwrap();
    timer.await;
}

#[apply(on_every_loop!)]
async fn a_timer_is_served_to_a_plain_thread_and_released_from_one() {
    let [mut awaited, mut dropped] = [sleep(ms(20)), sleep(ms(600_000))];
    let _ = (poll!(&mut awaited), poll!(&mut dropped));
    let is_elapsed = on_a_thread(move || {
        drop(dropped);
        block_on(&mut awaited);
        awaited.is_elapsed()
    });
    assert!(is_elapsed.await);
    sleep(ms(1)).await;
    assert_eq!(get_running_loop().unwrap().metrics().timers, 0);
}

#[apply(on_every_loop!)]
async fn waking_and_polling_a_stalled_loop_uses_bounded_memory() {
    let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
    let (mut task, mut timer) = (create_task(pending::<()>()), sleep(ms(600_000)));
    assert!(poll!(&mut timer).is_pending());
    let before = live_bytes();
    thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..50_000 {
                waker.wake_by_ref();
                assert!((&mut task).now_or_never().is_none());
                assert!((&mut timer).now_or_never().is_none());
            }
        });
    });
    assert!(live_bytes() < before + 100_000);
}
