//! Tasks: order, cancelling, panics, fairness and memory.

use std::cell::RefCell;
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};

use futures::FutureExt;
use futures::channel::oneshot;
use uvio::task::{Builder, consume_budget, unconstrained};
use uvio::{Task, all_tasks, create_task, current_task, get_running_loop, sleep, yield_now};

use crate::support::{DropCounter, Trace, exceptions, live_bytes, ms, on_drop};

#[apply(on_every_loop!)]
async fn tasks_and_callbacks_run_first_in_first_out() {
    let (event_loop, trace) = (get_running_loop().unwrap(), Trace::new());
    let twice = |first, second| {
        let (first, second) = (trace.later(first), trace.later(second));
        create_task(async {
            first();
            yield_now().await;
            second();
        })
    };
    twice("a1", "a2");
    event_loop.call_soon(trace.later("b"));
    assert!(event_loop.call_soon(trace.later("cancelled")).cancel());
    twice("c1", "c2").await.unwrap();
    assert_eq!(trace.take(), ["a1", "b", "c1", "a2", "c2"]);
}

#[apply(on_every_loop!)]
async fn a_task_has_a_name_an_id_and_a_spawn_site() {
    let (task, line) = (Builder::new().name("worker").spawn(async { current_task() }), line!());
    let plain = create_task(async {});
    assert_eq!((task.name(), plain.name()), (Some("worker"), None));
    assert!(task.id() < plain.id());
    assert_eq!((task.spawn_site().file(), task.spawn_site().line()), (file!(), line));

    get_running_loop().unwrap().call_soon(|| assert!(current_task().is_none()));
    let ids: Vec<_> = all_tasks().iter().map(|task| task.id()).collect();
    assert_eq!(ids, [current_task().unwrap().id(), task.id(), plain.id()]);
    let seen = task.await.unwrap().unwrap();
    assert_eq!((seen.id(), seen.name()), (ids[1], Some("worker")));
    assert!(!seen.cancel());
}

#[apply(on_every_loop!)]
async fn a_cancelled_task_is_dropped_at_its_turn_and_not_polled() {
    let drops = DropCounter::new();
    let (sender, receiver) = oneshot::channel();
    let guard = drops.guard();
    let task = create_task(async move {
        let _guard = guard;
        receiver.await.unwrap()
    });
    yield_now().await;
    sender.send("too late").unwrap();
    assert!(task.cancel());
    assert_eq!((drops.count(), task.done()), (0, false));
    assert!(task.await.unwrap_err().is_cancelled());
    assert_eq!(drops.count(), 1);

    let finished = create_task(async { 7 });
    yield_now().await;
    assert!(!finished.cancel());
    assert_eq!(finished.await.unwrap(), 7);
}

#[apply(on_every_loop!)]
async fn an_output_is_dropped_once_whoever_lets_go_last() {
    let drops = DropCounter::new();
    let spawn = || create_task(std::future::ready(drops.guard()));
    let (detached, unread, read) = (spawn(), spawn(), spawn());
    drop(detached);
    let output = read.await.unwrap();
    assert_eq!(drops.count(), 1);
    drop((unread, output));
    assert_eq!(drops.count(), 3);
}

#[apply(on_every_loop!)]
async fn large_and_aligned_futures_keep_their_layout() {
    #[repr(align(256))]
    struct Aligned([u8; 5000]);

    let task = Builder::new().name("big").spawn(async {
        let value = Aligned([9; _]);
        yield_now().await;
        assert!((&raw const value).addr().is_multiple_of(256));
        value
    });
    assert_eq!(task.name(), Some("big"));
    assert_eq!(task.await.unwrap().0, [9; 5000]);

    // The output of this one starts in the padding before its future.
    let mut task = Builder::new().name("padded").spawn(async {
        let value = Aligned([7; _]);
        yield_now().await;
        [value.0[0]; 300]
    });
    task.add_done_callback(|output| assert_eq!(output.unwrap(), &[7; 300]));
    assert_eq!(((&mut task).await.unwrap(), task.name()), ([7; 300], Some("padded")));
}

#[apply(on_every_loop!)]
async fn a_panic_stays_in_its_task_and_is_reported_only_if_unawaited() {
    let reported = exceptions();
    let error = create_task(async { panic!("awaited") }).await.unwrap_err();
    assert!(error.is_panic() && error.to_string().contains("awaited"));
    assert_eq!(reported.take(), [""; 0]);

    let line = line!() + 1;
    Builder::new().name("lost\nsheep").spawn(async { panic!("detached") });
    let held = create_task(async { panic!("held") });
    get_running_loop().unwrap().call_soon(|| panic!("callback"));
    yield_now().await;
    drop(held);
    let [detached, callback, held] = &reported.take()[..] else { panic!("three were expected") };
    assert!(detached.contains(r#""lost\nsheep""#) && detached.contains("detached"), "{detached}");
    assert!(detached.contains(&format!("{}:{line}", file!())), "{detached}");
    assert!(callback.starts_with("callback") && held.contains("held"));
}

#[apply(on_every_loop!)]
async fn panics_in_destructors_and_wakers_are_contained() {
    struct Grenade;
    impl Wake for Grenade {
        fn wake(self: Arc<Self>) {
            panic!("waker");
        }
    }

    let reported = exceptions();
    let guard = on_drop(|| panic!("cancelled"));
    let cancelled = create_task(async move { drop(guard) });
    cancelled.cancel();
    assert!(cancelled.await.unwrap_err().is_panic());

    let guard = on_drop(|| panic!("future"));
    let keeps_its_value = create_task(poll_fn(move |_| Poll::Ready((&guard, 7).1)));
    create_task(async { on_drop(|| panic!("output")) });
    create_task(async { std::panic::panic_any(on_drop(|| panic!("payload"))) });
    let mut joined = create_task(async {});
    let _ = joined.poll_unpin(&mut Context::from_waker(&Arc::new(Grenade).into()));
    assert_eq!(keeps_its_value.await.unwrap(), 7);

    let reported = reported.take();
    assert_eq!(reported.len(), 4, "{reported:?}");
    for (text, cause) in reported.iter().zip(["future", "output", "not text", "waker"]) {
        assert!(text.contains(cause), "{text}");
    }
}

#[apply(on_every_loop!)]
async fn done_callbacks_see_the_result_before_the_awaiter_runs() {
    let trace = Trace::new();
    let watch = |task: &mut Task<i32>| {
        let trace = trace.clone();
        task.add_done_callback(move |result| trace.push(result.ok().copied()));
    };
    let [mut awaited, mut detached, mut cancelled] =
        [1, 2, 3].map(|n| create_task(async move { n }));
    [&mut awaited, &mut detached, &mut cancelled].into_iter().for_each(watch);
    drop(detached);
    cancelled.cancel();
    assert_eq!(awaited.await.unwrap(), 1);
    assert_eq!(trace.take(), [Some(1), Some(2), None]);

    watch(&mut cancelled);
    assert_eq!(trace.take(), [None]);
}

#[cfg(target_pointer_width = "64")]
#[apply(on_every_loop!)]
async fn a_stale_waker_does_not_wake_the_next_task_in_its_slot() {
    let stale = create_task(poll_fn(|cx| Poll::Ready(cx.waker().clone()))).await.unwrap();
    let polls = Rc::new(std::cell::Cell::new(0));
    let counted = polls.clone();
    create_task(poll_fn(move |_| {
        counted.update(|polls| polls + 1);
        Poll::<()>::Pending
    }));
    yield_now().await;
    stale.wake();
    sleep(ms(1)).await;
    assert_eq!(polls.get(), 1);
}

#[apply(on_every_loop!)]
async fn a_task_may_drop_or_cancel_its_own_handle() {
    let own = Rc::new(RefCell::new(None::<Task<()>>));
    let (shared, drops) = (own.clone(), DropCounter::new());
    let guard = drops.guard();
    *own.borrow_mut() = Some(create_task(async move {
        let _guard = guard;
        assert!(shared.take().unwrap().cancel());
        pending().await
    }));
    yield_now().await;
    yield_now().await;
    assert_eq!(drops.count(), 1);
}

#[apply(on_every_loop!)]
async fn work_that_is_always_ready_starves_no_timer() {
    fn again(delay: bool) {
        let event_loop = get_running_loop().unwrap();
        match delay {
            true => event_loop.call_later(ms(0), move || again(delay)),
            false => event_loop.call_soon(move || again(delay)),
        };
    }
    again(true);
    again(false);
    let long_past = std::time::Instant::now();
    create_task(async move {
        loop {
            uvio::sleep_until(long_past).await;
        }
    });
    let spin = async {
        loop {
            consume_budget().await;
        }
    };
    assert!(uvio::wait_for(spin, ms(10)).await.is_err());
}

#[apply(on_every_loop!)]
async fn the_budget_can_be_lifted_and_does_not_trap_a_blocking_executor() {
    let spend = || async {
        for _ in 0..300 {
            consume_budget().await;
        }
    };
    assert!(unconstrained(spend()).now_or_never().is_some());
    assert!(spend().now_or_never().is_none());
    futures::executor::block_on(spend());
}

#[apply(on_every_loop!)]
async fn an_idle_loop_sleeps_unless_asked_to_spin() {
    let event_loop = get_running_loop().unwrap();
    let turns_in_a_sleep = async || {
        let before = event_loop.metrics().turns;
        sleep(ms(100)).await;
        event_loop.metrics().turns - before
    };
    assert!(turns_in_a_sleep().await < 10);
    event_loop.set_busy_poll(ms(600_000));
    let mut spun = false;
    for _ in 0..50 {
        spun = spun || turns_in_a_sleep().await > 100;
    }
    assert!(spun);
}

#[apply(on_every_loop!)]
async fn memory_comes_back_on_a_loop_that_is_never_idle() {
    let before = live_bytes();
    assert_eq!(uvio::gather((0..100_000).map(|_| async {})).await.len(), 100_000);
    let start = std::time::Instant::now();
    while live_bytes() > before + 3_000_000 {
        assert!(start.elapsed() < ms(20_000), "{} bytes stayed", live_bytes() - before);
        yield_now().await;
    }
}

#[apply(on_every_loop!)]
async fn memory_comes_back_after_a_burst() {
    sleep(ms(1)).await;
    let before = live_bytes();
    let tasks: Vec<_> = (0..100_000).map(|_| create_task(sleep(ms(600_000)))).collect();
    yield_now().await;
    assert!(live_bytes() > before + 5_000_000);
    tasks.into_iter().for_each(|task| assert!(task.cancel()));
    for _ in 0..10 {
        sleep(ms(10)).await;
    }
    assert!(live_bytes() < before + 100_000, "{} bytes stayed", live_bytes() - before);
}
