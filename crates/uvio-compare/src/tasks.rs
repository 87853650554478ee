//! Workloads for the scheduler. Each checks its results.
#![expect(clippy::missing_errors_doc, reason = "each fails if, and only if, a result is wrong")]

use std::future::poll_fn;
use std::io;
use std::mem;
use std::task::Poll;
use std::time::Duration;

use crate::job::{Job, Tally, check};
use crate::runtime::{Channel, Runtime};

/// Enough operations between two looks at the clock that looking costs nothing.
const BATCH: usize = 1000;

/// Spawns `job.size` tasks, then joins them. An operation is one task.
pub async fn spawn_and_join<R: Runtime>(job: Job) -> io::Result<Tally> {
    let mut tasks = Vec::with_capacity(job.size);
    job.repeat(async || {
        tasks.extend((0..job.size).map(|number| R::spawn(async move { number })));
        for (number, task) in tasks.drain(..).enumerate() {
            check(R::output(task.await) == Some(number), "a task returned the wrong value")?;
        }
        Ok(job.size)
    })
    .await
}

/// Runs `job.size` tasks that wake themselves over and over. An operation is one wake.
pub async fn self_wake<R: Runtime>(job: Job) -> io::Result<Tally> {
    // Enough that spawning the tasks is a small part of the work.
    let wakes = (100 * BATCH / job.size).max(20);
    job.repeat(async || {
        let spin = |_| {
            R::spawn(async move {
                let mut woken = 0;
                while woken < wakes {
                    wake_self().await;
                    woken += 1;
                }
                woken
            })
        };
        for task in Vec::from_iter((0..job.size).map(spin)) {
            check(R::output(task.await) == Some(wakes), "a task ended early")?;
        }
        Ok(job.size * wakes)
    })
    .await
}

/// Keeps `job.size` timers set, as a server does for its connections. An operation cancels the
/// oldest and sets a new one.
pub async fn set_and_cancel_timers<R: Runtime>(job: Job) -> io::Result<Tally> {
    // Scattered, and too far off to fire.
    let timer =
        |number: usize| R::sleep(Duration::from_millis(600_000 + number as u64 * 7919 % 60_000));
    let mut timers = Vec::from_iter((0..job.size).map(|number| Box::pin(timer(number))));
    job.repeat(async || {
        for (index, batch) in timers.chunks_mut(BATCH).enumerate() {
            let all_wait = poll_fn(|cx| {
                Poll::Ready(batch.iter_mut().zip(index * BATCH..).all(|(slot, number)| {
                    slot.set(timer(number));
                    slot.as_mut().poll(cx).is_pending()
                }))
            });
            check(all_wait.await, "a timer fired early")?;
            // A runtime may put off some of the work until it next runs.
            wake_self().await;
        }
        Ok(job.size)
    })
    .await
}

/// Passes a number back and forth between two tasks. An operation is there and back.
pub async fn ping_pong<R: Runtime, C: Channel>(job: Job) -> io::Result<Tally> {
    let ((mut ping, mut pings), (mut pong, mut pongs)) = (C::open(), C::open());
    R::detach(R::spawn(async move {
        while let Some(number) = C::receive(&mut pings).await
            && C::send(&mut pong, number + 1).await
        {}
    }));
    job.repeat(async || {
        for number in 0..BATCH {
            check(C::send(&mut ping, number).await, "the channel closed")?;
            check(C::receive(&mut pongs).await == Some(number + 1), "the wrong number came back")?;
        }
        Ok(BATCH)
    })
    .await
}

/// Yields by the task's own waker, which means the same on every runtime.
#[inline]
pub fn wake_self() -> impl Future<Output = ()> {
    let mut is_woken = false;
    poll_fn(move |cx| {
        if mem::replace(&mut is_woken, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}
