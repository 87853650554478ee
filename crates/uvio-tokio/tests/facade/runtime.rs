use std::collections::HashSet;
use std::future::pending;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, LazyLock, mpsc};
use std::{env, thread};

use tokio::runtime::{Builder, Handle, LocalRuntime, Runtime, RuntimeFlavor};
use tokio::sync::oneshot;
use tokio::task::yield_now;
use tokio::time::sleep;
use tokio::uvio;

use crate::support::{both_flavors, current_thread, ms, workers};

fn loop_name() -> &'static str {
    uvio::get_running_loop().unwrap().name()
}

#[tokio::test]
async fn the_uv_loop_is_preferred() {
    let preferred = if cfg!(unix) { "uv" } else { "default" };
    assert_eq!(loop_name(), env::var("UVIO_LOOP").as_deref().unwrap_or(preferred));
}

#[apply(on_both_loops!)]
#[tokio::main(flavor = "multi_thread", worker_threads = 3, name = "named")]
async fn main_takes_its_options_and_the_chosen_loop() {
    let handle = Handle::current();
    assert_eq!(handle.runtime_flavor(), RuntimeFlavor::MultiThread);
    assert_eq!((handle.metrics().num_workers(), handle.name()), (3, Some("named")));
    let chosen = env::var("UVIO_LOOP").unwrap();
    assert_eq!(loop_name(), chosen);
    assert_eq!(tokio::spawn(async { loop_name() }).await.unwrap(), chosen);
}

#[apply(on_both_loops!)]
fn a_policy_chooses_the_loop_and_its_error_comes_from_build() {
    uvio::set_event_loop_policy(uvio::DefaultPolicy);
    for runtime in both_flavors() {
        assert_eq!(runtime.block_on(runtime.spawn(async { loop_name() })).unwrap(), "default");
    }
    uvio::set_event_loop_policy(|| Err(uvio::Error::Closed));
    assert!(Runtime::new().is_err());
    assert!(Builder::new_current_thread().build().is_err());
}

#[apply(on_both_loops!)]
fn tasks_spread_over_the_workers() {
    let runtime = workers(3);
    let spread = async || {
        let tasks = (0..3).map(|_| tokio::spawn(async { thread::current().id() }));
        futures::future::try_join_all(tasks).await.unwrap().into_iter().collect::<HashSet<_>>()
    };
    assert!(runtime.block_on(spread()).len() > 1);
    assert!(runtime.block_on(runtime.spawn(spread())).unwrap().len() > 1);

    let barrier = Arc::new(Barrier::new(3));
    let meet = |barrier: Arc<Barrier>| runtime.spawn(async move { barrier.wait() });
    let tasks = [meet(barrier.clone()), meet(barrier.clone()), meet(barrier)];
    runtime.block_on(futures::future::try_join_all(tasks)).unwrap();
}

#[apply(on_both_loops!)]
fn tasks_that_only_wake_each_other_come_together_and_part_again() {
    let runtime = workers(2);
    let (ask, mut questions) = tokio::sync::mpsc::channel::<oneshot::Sender<_>>(1);
    runtime.spawn(async move {
        while let Some(reply) = questions.recv().await {
            reply.send(thread::current().id()).unwrap();
        }
    });
    let talk = runtime.spawn(async move {
        let is_together = async || {
            let (reply, answer) = oneshot::channel();
            ask.send(reply).await.unwrap();
            answer.await.unwrap() == thread::current().id()
        };
        let was_together = is_together().await;
        while !is_together().await {}
        while is_together().await {
            sleep(ms(5)).await;
        }
        was_together
    });
    assert!(!runtime.block_on(talk).unwrap());
}

#[apply(on_both_loops!)]
fn no_task_is_lost_when_the_worker_that_it_is_lent_to_blocks() {
    let runtime = workers(2);
    let work = runtime.spawn(async {
        for _ in 0..3 {
            for _ in 0..200 {
                let pair = [tokio::spawn(async {}), tokio::spawn(async {})];
                futures::future::try_join_all(pair).await.unwrap();
            }
            let slow = (0..4).map(|_| tokio::spawn(async { thread::sleep(ms(40)) }));
            futures::future::try_join_all(slow).await.unwrap();
            sleep(ms(500)).await;
        }
    });
    runtime.block_on(work).unwrap();
}

#[apply(on_both_loops!)]
fn block_on_polls_its_future_first_and_runs_no_task_after_it() {
    static POLLS: AtomicUsize = AtomicUsize::new(0);
    let runtime = current_thread();
    let count = async || _ = POLLS.fetch_add(1, SeqCst);
    runtime.spawn(count());
    runtime.block_on(async { drop(tokio::spawn(count())) });
    runtime.block_on(async { assert_eq!(POLLS.load(SeqCst), 0) });
    runtime.handle().block_on(async { sleep(ms(1)).await });
    assert_eq!(POLLS.load(SeqCst), 0);
    runtime.block_on(yield_now());
    assert_eq!(POLLS.load(SeqCst), 2);
}

#[apply(on_both_loops!)]
fn tasks_follow_block_on_from_thread_to_thread() {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(current_thread);
    let (requests, mut queue) = tokio::sync::mpsc::unbounded_channel::<oneshot::Sender<_>>();
    RUNTIME.spawn(async move {
        while let Some(reply) = queue.recv().await {
            sleep(ms(1)).await;
            reply.send(thread::current().id()).unwrap();
        }
    });
    let ask = || {
        let (reply, answer) = oneshot::channel();
        requests.send(reply).unwrap();
        RUNTIME.block_on(answer).unwrap()
    };
    let ask_alone = || assert_eq!(ask(), thread::current().id());
    for _ in 0..3 {
        ask_alone();
        thread::scope(|scope| drop(scope.spawn(ask_alone)));
    }
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| (0..20).for_each(|_| _ = ask()))));
}

#[apply(on_both_loops!)]
fn a_runtime_survives_a_panic_and_refuses_to_nest() {
    for runtime in both_flavors() {
        assert!(catch_unwind(|| runtime.block_on(async { panic!("in main") })).is_err());
        assert!(catch_unwind(|| runtime.block_on(async { runtime.block_on(async {}) })).is_err());
        assert_eq!(runtime.block_on(runtime.spawn(async { 1 })).unwrap(), 1);
    }
}

#[apply(on_both_loops!)]
fn enter_nests_and_ends() {
    let [outer, inner] = both_flavors();
    let guard = outer.enter();
    assert_eq!(inner.block_on(async { Handle::current().id() }), inner.handle().id());
    assert_eq!(Handle::current().id(), outer.handle().id());
    let task = tokio::spawn(sleep(ms(1)));
    drop(guard);
    assert!(Handle::try_current().unwrap_err().is_missing_context());
    assert!(catch_unwind(|| tokio::spawn(async {})).is_err());
    outer.block_on(task).unwrap();

    let _outlives_its_runtime = outer.enter();
    outer.shutdown_background();
}

#[apply(on_both_loops!)]
fn any_thread_counts_the_tasks_during_and_after_a_block_on_that_panics() {
    let runtime = current_thread();
    let count = || thread::scope(|it| it.spawn(|| runtime.metrics().num_alive_tasks()).join());
    let (finish, finished) = oneshot::channel();
    let waiting = runtime.spawn(finished);
    let panic = catch_unwind(|| {
        runtime.block_on(async {
            let short = tokio::spawn(async {});
            thread::scope(|it| drop(it.spawn(|| runtime.spawn(pending::<()>()))));
            let before = count().unwrap();
            short.await.unwrap();
            sleep(ms(1)).await;
            std::panic::panic_any([before, count().unwrap()]);
        })
    });
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&[3_usize, 2]));
    assert_eq!(count().unwrap(), 2);
    finish.send(7).unwrap();
    let output = thread::scope(|it| it.spawn(|| runtime.block_on(waiting)).join());
    assert_eq!((output.unwrap().unwrap(), count().unwrap()), (Ok(7), 1));
}

#[apply(on_both_loops!)]
fn shutdown_drops_tasks_and_cancels_later_ones() {
    for runtime in both_flavors() {
        let (held, handle) = (Arc::new(()), runtime.handle().clone());
        let hold = |held: Arc<()>| async move {
            pending::<()>().await;
            drop(held)
        };
        let started = runtime.spawn(hold(held.clone()));
        runtime.block_on(async { sleep(ms(5)).await });
        let unstarted = runtime.spawn(hold(held.clone()));
        assert_eq!(runtime.metrics().num_alive_tasks(), 2);
        thread::spawn(move || drop(runtime)).join().unwrap();
        assert_eq!(Arc::strong_count(&held), 1);
        for task in [started, unstarted, handle.spawn(async {}), handle.spawn_blocking(|| {})] {
            assert!(futures::executor::block_on(task).unwrap_err().is_cancelled());
        }
    }
}

#[apply(on_both_loops!)]
fn drop_waits_for_a_blocking_job_and_a_timeout_does_not() {
    let start = |runtime: &Runtime| {
        let ((started, has_started), (release, released)) =
            (mpsc::channel(), mpsc::channel::<()>());
        let job = runtime.spawn_blocking(move || (started.send(()), released.recv()));
        has_started.recv().unwrap();
        (job, release)
    };
    for runtime in both_flavors() {
        let (job, _release) = start(&runtime);
        runtime.shutdown_timeout(ms(5));
        assert!(!job.is_finished());
    }
    for runtime in both_flavors() {
        let (job, release) = start(&runtime);
        thread::spawn(move || (thread::sleep(ms(20)), drop(release)));
        drop(runtime);
        assert!(job.is_finished());
    }
}

#[cfg(target_os = "linux")]
#[apply(on_both_loops!)]
fn a_dropped_runtime_leaves_no_descriptor() {
    let open = || std::fs::read_dir("/proc/self/fd").unwrap().count();
    let exercise = || {
        for runtime in both_flavors() {
            runtime.block_on(runtime.spawn(async { sleep(ms(1)).await })).unwrap();
        }
    };
    exercise();
    let before = open();
    exercise();
    assert_eq!(open(), before);
}

#[apply(on_both_loops!)]
fn thread_hooks_run_and_a_park_hook_can_wake_a_task() {
    static STARTS: AtomicUsize = AtomicUsize::new(0);
    static STOPS: AtomicUsize = AtomicUsize::new(0);
    static PARKED: tokio::sync::Notify = tokio::sync::Notify::const_new();
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let runtime = builder
            .worker_threads(1)
            .on_thread_start(|| _ = STARTS.fetch_add(1, SeqCst))
            .on_thread_stop(|| _ = STOPS.fetch_add(1, SeqCst))
            .on_thread_park(|| PARKED.notify_waiters())
            .build()
            .unwrap();
        runtime.block_on(runtime.spawn(async { PARKED.notified().await })).unwrap();
        assert!(runtime.metrics().worker_park_count(0) > 0);
        assert!(!runtime.metrics().worker_total_busy_duration(0).is_zero());
    }
    assert!(STARTS.load(SeqCst) > 0);
    assert_eq!(STARTS.load(SeqCst), STOPS.load(SeqCst));
}

#[apply(on_both_loops!)]
fn a_local_runtime_takes_local_tasks_from_its_own_thread_only() {
    let runtime = LocalRuntime::new().unwrap();
    let nested = runtime.handle().spawn(async { tokio::task::spawn_local(async { 1 }).await });
    assert_eq!(runtime.block_on(nested).unwrap().unwrap(), 1);
    let elsewhere = runtime.spawn_blocking(|| drop(tokio::task::spawn_local(async {})));
    assert!(runtime.block_on(elsewhere).unwrap_err().is_panic());
}
