//! `Lock`, `Semaphore`, `Event`, `Condition` and `Barrier`.

use std::pin::pin;

use futures::poll;
use uvio::sync::{Barrier, BrokenBarrier, Condition, Event, Lock, Queue, Semaphore};
use uvio::{Task, create_task, gather, gather_tasks, sleep, time, yield_now};

use crate::support::{Trace, live_bytes, ms, panic_text};

#[apply(on_every_loop!)]
async fn a_lock_serves_its_waiters_in_order_and_skips_the_cancelled() {
    let lock = Lock::new(Vec::new());
    let held = lock.lock().await;
    let waiter = |number| {
        let lock = lock.clone();
        create_task(async move {
            let mut order = lock.lock().await;
            yield_now().await;
            order.push(number);
        })
    };
    let waiters: Vec<_> = (0..7).map(waiter).collect();
    yield_now().await;
    assert!([0, 3, 6].iter().all(|&index| waiters[index].cancel()));
    yield_now().await;
    drop(held);
    assert!(lock.locked() && lock.try_lock().is_none(), "a newcomer must not jump the line");
    // This one has been given the lock, and must pass it on.
    waiters[1].cancel();
    assert_eq!(*lock.lock().await, [2, 4, 5]);
    assert!(!lock.locked());
}

#[apply(on_every_loop!)]
async fn a_panic_releases_the_lock() {
    let lock = Lock::new(7);
    let inner = lock.clone();
    let task = create_task(async move {
        let _held = inner.lock().await;
        panic!("no luck");
    });
    assert!(task.await.is_err());
    assert_eq!(*lock.try_lock().unwrap(), 7);
}

#[apply(on_every_loop!)]
async fn a_wait_that_moves_to_another_task_wakes_that_one() {
    let event = Event::new();
    let waits = event.clone();
    let mut wait = Box::pin(async move { waits.wait().await });
    assert!(poll!(&mut wait).is_pending());
    let task = create_task(wait);
    yield_now().await;
    event.set();
    task.await.unwrap();
}

#[apply(on_every_loop!)]
async fn cancelled_waits_leave_nothing_behind() {
    let (semaphore, event) = (Semaphore::new(0), Event::new());
    let rounds = async |count| {
        for _ in 0..count {
            assert!(poll!(pin!(semaphore.acquire())).is_pending());
            assert!(poll!(pin!(event.wait())).is_pending());
        }
        live_bytes()
    };
    let (before, after) = (rounds(1).await, rounds(100_000).await);
    assert!(after < before + 4096, "grew from {before} to {after} bytes");
}

#[apply(on_every_loop!)]
async fn a_loop_on_anything_that_is_always_ready_starves_nobody() {
    async fn spin(mut step: impl AsyncFnMut()) {
        let other = create_task(async {});
        for _ in 0..1000 {
            step().await;
        }
        assert!(other.done());
    }
    let (lock, semaphore, event) = (Lock::new(()), Semaphore::new(1), Event::new());
    let (barrier, queue) = (Barrier::new(1), Queue::new());
    event.set();
    spin(async || drop(lock.lock().await)).await;
    spin(async || drop(semaphore.acquire().await)).await;
    spin(async || event.wait().await).await;
    spin(async || assert_eq!(barrier.wait().await, Ok(true))).await;
    spin(async || queue.join().await).await;
    spin(async || queue.put(()).await.unwrap()).await;
    spin(async || queue.get().await.unwrap()).await;
    queue.close();
    spin(async || assert!(queue.get().await.is_none())).await;
}

#[apply(on_every_loop!)]
async fn the_task_dump_says_what_a_waiter_waits_for() {
    create_task(async { Event::new().wait().await });
    create_task(async { Queue::<()>::new().get().await });
    yield_now().await;
    let waits: Vec<_> = uvio::all_tasks().iter().flat_map(|task| task.waits_for()).collect();
    assert_eq!(waits, ["a lock or event", "a queue"]);
}

#[apply(on_every_loop!)]
async fn a_semaphore_admits_so_many_at_a_time() {
    time::pause();
    let (semaphore, start) = (Semaphore::new(2), time::Instant::now());
    let job = |_| {
        let semaphore = semaphore.clone();
        async move {
            let _permit = semaphore.acquire().await;
            sleep(ms(10)).await;
            start.elapsed().as_millis()
        }
    };
    let ends: Vec<_> = gather((0..5).map(job)).await.into_iter().flatten().collect();
    assert_eq!(ends, [10, 10, 20, 20, 30]);
    assert_eq!(semaphore.available_permits(), 2);
}

#[apply(on_every_loop!)]
async fn permits_can_be_added_and_used_up() {
    let semaphore = Semaphore::new(0);
    let mut waiter = pin!(semaphore.acquire());
    assert!(semaphore.locked() && poll!(&mut waiter).is_pending());
    semaphore.add_permits(3);
    waiter.await.forget();
    assert_eq!(semaphore.available_permits(), 2);
    semaphore.add_permits(usize::MAX);
    assert_eq!(semaphore.available_permits(), usize::MAX);
}

#[apply(on_every_loop!)]
async fn an_event_releases_its_waiters_even_if_it_is_cleared_at_once() {
    let (event, trace) = (Event::new(), Trace::new());
    let waiters = gather([1, 2, 3].map(|number| {
        let (event, passed) = (event.clone(), trace.later(number));
        async move {
            event.wait().await;
            passed();
        }
    }));
    yield_now().await;
    event.set();
    event.clear();
    waiters.await;
    assert_eq!(trace.take(), [1, 2, 3]);
    assert!(!event.is_set() && poll!(pin!(event.wait())).is_pending());
}

/// Starts tasks that wait for `changed`, and then add their number to the list.
async fn notified(list: &Lock<Vec<u8>>, changed: &Condition, count: u8) -> Vec<Task<()>> {
    let waiter = |number| {
        let (list, changed) = (list.clone(), changed.clone());
        create_task(async move { changed.wait(list.lock().await).await.push(number) })
    };
    let waiters = (0..count).map(waiter).collect();
    yield_now().await;
    waiters
}

#[apply(on_every_loop!)]
async fn a_condition_wakes_as_many_as_it_is_told_to() {
    time::pause();
    let (list, changed) = (Lock::new(Vec::new()), Condition::new());
    changed.notify(usize::MAX);
    notified(&list, &changed, 5).await;
    let expect = async |expected: &[u8]| {
        sleep(ms(1)).await;
        assert_eq!(*list.lock().await, expected);
    };
    expect(&[]).await;
    changed.notify_one();
    expect(&[0]).await;
    changed.notify(2);
    expect(&[0, 1, 2]).await;
    changed.notify_all();
    expect(&[0, 1, 2, 3, 4]).await;
}

#[apply(on_every_loop!)]
async fn a_cancelled_waiter_passes_its_notification_on() {
    time::pause();
    let (list, changed) = (Lock::new(Vec::new()), Condition::new());
    let waiters = notified(&list, &changed, 4).await;
    let held = list.lock().await;
    changed.notify_one();
    waiters[0].cancel();
    sleep(ms(1)).await;
    // The second now has the notification, and waits for the lock.
    waiters[1].cancel();
    sleep(ms(1)).await;
    drop(held);
    sleep(ms(1)).await;
    assert_eq!(*list.lock().await, [2]);
}

#[apply(on_every_loop!)]
async fn wait_for_checks_the_value_after_each_notification() {
    let (count, changed) = (Lock::new(0), Condition::new());
    let (counter, notifier) = (count.clone(), changed.clone());
    create_task(async move {
        loop {
            *counter.lock().await += 1;
            notifier.notify_all();
            yield_now().await;
        }
    });
    assert_eq!(*changed.wait_for(count.lock().await, |count| *count >= 3).await, 3);
}

fn party(barrier: &Barrier) -> Task<Result<bool, BrokenBarrier>> {
    let barrier = barrier.clone();
    create_task(async move { barrier.wait().await })
}

#[apply(on_every_loop!)]
async fn a_barrier_opens_for_each_full_round_and_forgets_the_cancelled() {
    let barrier = Barrier::new(3);
    let (first, quitter) = (party(&barrier), party(&barrier));
    yield_now().await;
    quitter.cancel();
    yield_now().await;
    assert_eq!(barrier.waiting(), 1);
    let parties = std::iter::once(first).chain((0..5).map(|_| party(&barrier)));
    let leaders: Vec<_> = gather_tasks(parties).await.into_iter().flatten().flatten().collect();
    assert_eq!(leaders, [false, false, true, false, false, true]);
    assert!(panic_text(|| Barrier::new(0)).contains("at least one"));
}

#[apply(on_every_loop!)]
async fn an_abort_breaks_a_barrier_until_it_is_reset() {
    let barrier = Barrier::new(2);
    for interrupt in [Barrier::reset, Barrier::abort] {
        let waiter = party(&barrier);
        yield_now().await;
        interrupt(&barrier);
        assert_eq!(waiter.await.unwrap(), Err(BrokenBarrier));
    }
    assert_eq!(barrier.wait().await, Err(BrokenBarrier));
    barrier.reset();
    let waiter = party(&barrier);
    yield_now().await;
    assert_eq!(barrier.wait().await, Ok(true));
    barrier.abort();
    assert_eq!(waiter.await.unwrap(), Ok(false), "it had passed before the abort");
}
