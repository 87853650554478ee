//! Running, stopping and closing a loop.

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use uvio::{Error, create_task, get_running_loop, new_event_loop, sleep, yield_now};

use crate::support::{DropCounter, Trace, ms, on_drop, panic_text};

#[apply(on_every_loop!)]
fn a_stop_before_the_run_runs_one_batch() {
    let (event_loop, trace) = (new_event_loop().unwrap(), Trace::new());
    let (inner, next) = (event_loop.clone(), trace.later("next"));
    event_loop.call_soon(move || _ = inner.call_soon(next));
    event_loop.call_soon(trace.later("ready"));
    event_loop.call_later(ms(0), trace.later("due"));
    event_loop.call_later(ms(600_000), trace.later("far off"));
    event_loop.stop();
    event_loop.run_forever().unwrap();
    assert_eq!(trace.take(), ["ready", "due"]);

    event_loop.stop();
    event_loop.run_forever().unwrap();
    assert_eq!(trace.take(), ["next"]);
}

#[apply(on_every_loop!)]
fn a_stop_finishes_the_batch_and_leaves_what_it_scheduled() {
    let (event_loop, trace) = (new_event_loop().unwrap(), Trace::new());
    let (inner, scheduled) = (event_loop.clone(), trace.later("scheduled"));
    event_loop.call_soon(move || {
        inner.stop();
        inner.call_soon(scheduled);
    });
    event_loop.call_soon(trace.later("same batch"));
    event_loop.run_forever().unwrap();
    assert_eq!(trace.take(), ["same batch"]);
    assert!(!event_loop.is_running());

    event_loop.run_until_complete(sleep(ms(2))).unwrap();
    assert_eq!(trace.take(), ["scheduled"]);
}

#[apply(on_every_loop!)]
fn no_stop_outlives_a_run_that_ended_another_way() {
    let event_loop = new_event_loop().unwrap();
    let stop_and_panic = async {
        event_loop.stop();
        panic!("on purpose");
    };
    assert_eq!(panic_text(|| event_loop.run_until_complete(stop_and_panic)), "on purpose");
    event_loop.run_until_complete(sleep(ms(2))).unwrap();

    event_loop.run_until_complete(async { event_loop.stop() }).unwrap();
    event_loop.run_until_complete(sleep(ms(2))).unwrap();
}

#[apply(on_every_loop!)]
fn a_stopped_future_is_dropped_and_tasks_carry_on() {
    let (event_loop, drops) = (new_event_loop().unwrap(), DropCounter::new());
    let (open, gate) = futures::channel::oneshot::channel();
    let task = event_loop.create_task(gate);
    let result = event_loop.run_until_complete(async {
        let _guard = drops.guard();
        let _finds_the_loop = on_drop(|| assert!(get_running_loop().is_ok()));
        event_loop.stop();
        pending::<()>().await;
    });
    assert!(matches!(result, Err(Error::Stopped)));
    assert_eq!((drops.count(), event_loop.all_tasks().len()), (1, 1));
    open.send(7).unwrap();
    assert_eq!(event_loop.run_until_complete(task).unwrap().unwrap(), Ok(7));
}

#[apply(on_every_loop!)]
fn what_the_future_scheduled_last_gets_its_turn() {
    let trace = Trace::new();
    uvio::run(async { get_running_loop().unwrap().call_soon(trace.later("last")) });
    assert_eq!(trace.take(), ["last"]);
}

#[apply(on_every_loop!)]
fn each_misuse_has_its_own_error() {
    assert!(matches!(get_running_loop(), Err(Error::NoRunningLoop)));
    assert_eq!(panic_text(|| create_task(async {})), Error::NoRunningLoop.to_string());

    let (event_loop, other) = (new_event_loop().unwrap(), new_event_loop().unwrap());
    let misuse = async {
        assert!(event_loop.is_running());
        assert!(matches!(event_loop.run_forever(), Err(Error::AlreadyRunning)));
        assert!(matches!(event_loop.run_until_complete(async {}), Err(Error::AlreadyRunning)));
        assert!(matches!(event_loop.step(), Err(Error::AlreadyRunning)));
        assert!(matches!(event_loop.close(), Err(Error::CloseWhileRunning)));
        assert!(matches!(event_loop.shutdown(), Err(Error::CloseWhileRunning)));
        assert!(matches!(other.run_forever(), Err(Error::AnotherLoopRunning)));
        assert!(matches!(uvio::try_run(async {}), Err(Error::AnotherLoopRunning)));
        sleep(ms(1)).await;
    };
    event_loop.run_until_complete(misuse).unwrap();

    event_loop.close().unwrap();
    event_loop.close().unwrap();
    assert!(event_loop.is_closed());
    assert!(matches!(event_loop.run_forever(), Err(Error::Closed)));
    assert!(matches!(event_loop.run_until_complete(async {}), Err(Error::Closed)));
}

#[apply(on_every_loop!)]
fn cancelling_the_main_task_is_an_error() {
    let result = uvio::try_run(async {
        uvio::current_task().unwrap().cancel();
        pending::<()>().await;
    });
    assert!(matches!(result, Err(Error::Cancelled)));
}

#[apply(on_every_loop!)]
fn closing_discards_callbacks_and_refuses_new_work() {
    let (event_loop, trace) = (new_event_loop().unwrap(), Trace::new());
    let pending_call = event_loop.call_soon(trace.later("soon"));
    event_loop.call_later(ms(0), trace.later("later"));
    event_loop.close().unwrap();
    assert!(!pending_call.cancel());

    let drops = DropCounter::new();
    let guard = drops.guard();
    let mut task = event_loop.create_task(async move { drop(guard) });
    assert!(task.result().unwrap().unwrap_err().is_cancelled());
    assert!(!event_loop.call_soon(trace.later("closed")).cancel());
    assert!(!event_loop.call_later(ms(0), trace.later("closed")).cancel());
    assert_eq!((trace.take(), drops.count()), (vec![], 1));
}

#[apply(on_every_loop!)]
fn run_drops_leftover_tasks_oldest_first_even_after_a_panic() {
    let trace = Trace::new();
    let program = async {
        for name in ["first", "second"] {
            let guard = on_drop(trace.later(name));
            create_task(async move {
                let _guard = guard;
                sleep(ms(600_000)).await;
            });
        }
        yield_now().await;
        panic!("on purpose");
    };
    assert!(catch_unwind(AssertUnwindSafe(|| uvio::run(program))).is_err());
    assert_eq!(trace.take(), ["first", "second"]);
}

#[apply(on_every_loop!)]
fn destructors_may_wake_spawn_and_cancel_while_the_loop_closes() {
    let (event_loop, drops) = (new_event_loop().unwrap(), DropCounter::new());
    event_loop.set_fail_fast(true);
    let (sender, receiver) = futures::channel::oneshot::channel::<()>();
    let timer = event_loop.call_later(ms(600_000), || unreachable!());
    let (spawned, sibling) = (drops.guard(), drops.guard());
    let (seen, closing) = (drops.clone(), event_loop.clone());
    let destructor = on_drop(move || {
        sender.send(()).unwrap();
        assert_eq!(seen.count(), 0, "the sibling was dropped inside `wake`");
        create_task(async move { drop(spawned) });
        timer.cancel();
        assert!(matches!(closing.close(), Err(Error::CloseWhileRunning)));
    });
    event_loop.create_task(async move {
        let _destructor = destructor;
        sleep(ms(600_000)).await;
    });
    event_loop.create_task(async move {
        let _sibling = sibling;
        receiver.await.unwrap();
        unreachable!("a closing loop polls nothing");
    });
    event_loop.run_until_complete(yield_now()).unwrap();
    event_loop.shutdown().unwrap();
    assert_eq!(drops.count(), 2);
}

#[apply(on_every_loop!)]
fn a_loop_closes_with_its_last_handle_or_its_thread() {
    let task = new_event_loop().unwrap().create_task(pending::<()>());
    assert!(futures::executor::block_on(task).unwrap_err().is_cancelled());

    let thread = std::thread::spawn(|| {
        let event_loop = new_event_loop().unwrap();
        let cycle = event_loop.clone();
        event_loop.create_task(async move { cycle.stop() })
    });
    assert!(futures::executor::block_on(thread.join().unwrap()).unwrap_err().is_cancelled());
}

#[apply(on_every_loop!)]
fn a_host_can_step_by_the_timeout() {
    let event_loop = new_event_loop().unwrap();
    event_loop.step().unwrap();
    event_loop.step().unwrap();
    assert_eq!(event_loop.next_timeout(), None);

    let start = Instant::now();
    let task = event_loop.create_task(sleep(ms(20)));
    assert_eq!(event_loop.next_timeout(), Some(ms(0)));
    let mut steps = 0;
    while !task.done() {
        std::thread::sleep(event_loop.next_timeout().unwrap());
        event_loop.step().unwrap();
        steps += 1;
    }
    assert!(start.elapsed() >= ms(20));
    assert!(steps < 10, "{steps} steps for one sleep");
}
