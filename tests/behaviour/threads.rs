//! `to_thread`, executors, `RemoteTask` and `run_coroutine_threadsafe`.

use std::cell::RefCell;
use std::future::pending;
use std::rc::Rc;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use futures::channel::oneshot;
use futures::executor::block_on;
use uvio::thread::{Canceller, DefaultExecutor, Executor, Job};
use uvio::{
    Error, LoopHandle, RemoteTask, get_running_loop, new_event_loop, sleep, time, to_thread,
    wait_for, yield_now,
};

use crate::support::{DropCounter, exceptions, ms, on_drop, panic_text};

/// Keeps its jobs until the test takes them.
#[derive(Clone, Default)]
struct Shelf(Rc<RefCell<Vec<Job>>>);

impl Executor for Shelf {
    fn execute(&self, job: Job) {
        self.0.borrow_mut().push(job);
    }
}

impl Shelf {
    fn install() -> Self {
        let shelf = Self::default();
        get_running_loop().unwrap().set_default_executor(shelf.clone());
        shelf
    }

    fn run_all(&self) {
        let jobs = self.0.take();
        thread::spawn(|| jobs.into_iter().for_each(|job| job())).join().unwrap();
    }
}

fn loop_on_a_thread() -> (LoopHandle, JoinHandle<()>) {
    let (send, handle) = mpsc::channel();
    let thread = thread::spawn(move || {
        let event_loop = new_event_loop().unwrap();
        send.send(event_loop.handle()).unwrap();
        event_loop.run_forever().unwrap();
        event_loop.close().unwrap();
    });
    (handle.recv().unwrap(), thread)
}

#[test]
fn handles_cross_threads() {
    fn shared<T: Send + Sync + Unpin>() {}
    shared::<RemoteTask<std::cell::Cell<u8>>>();
    shared::<Canceller>();
}

#[apply(on_every_loop!)]
async fn a_job_starts_at_once_and_leaves_the_loop_free() {
    let ((started, has_started), (go, may_go)) = (mpsc::channel(), mpsc::channel());
    let job = to_thread(move || {
        started.send(()).unwrap();
        may_go.recv().unwrap()
    });
    has_started.recv().unwrap();
    sleep(ms(1)).await;
    assert!(!job.done() && job.cancel(), "a cancel is accepted, but comes too late");
    go.send(7).unwrap();
    assert_eq!(job.await.unwrap(), 7);
}

#[test]
fn a_job_needs_no_loop() {
    assert_ne!(to_thread(|| thread::current().id()).wait().unwrap(), thread::current().id());
    assert_eq!(block_on(to_thread(|| 7)).unwrap(), 7);
}

#[apply(on_every_loop!)]
async fn a_jobs_panic_goes_to_its_awaiter_or_else_to_the_handler() {
    let (reported, shelf) = (exceptions(), Shelf::install());
    let fail = |text| to_thread(move || panic!("{text}"));
    let (awaited, dropped_late) = (fail("awaited"), fail("dropped late"));
    drop(fail("dropped early"));
    drop(to_thread(|| on_drop(|| panic!("in the output's destructor"))));
    shelf.run_all();
    assert!(awaited.await.unwrap_err().to_string().contains("awaited"));
    sleep(ms(1)).await;
    drop(dropped_late);
    let reported = reported.take();
    assert!(reported.len() == 3 && reported.iter().all(|text| text.contains(file!())));
    for (text, cause) in reported.iter().zip(["early", "destructor", "late"]) {
        assert!(text.contains(cause), "{text}");
    }
}

#[apply(on_every_loop!)]
async fn a_job_that_is_cancelled_or_dropped_before_it_starts_never_runs() {
    let (shelf, drops) = (Shelf::install(), DropCounter::new());
    let job = || {
        let guard = drops.guard();
        to_thread(move || unreachable!("{guard:?}"))
    };
    let cancelled = job();
    cancelled.cancel();
    assert!(wait_for(job(), ms(1)).await.is_err());
    shelf.run_all();
    assert!(cancelled.await.unwrap_err().is_cancelled());

    let refused = job();
    drop(shelf.0.take());
    assert!(refused.await.unwrap_err().is_cancelled());
    assert_eq!(drops.count(), 3);
}

#[apply(on_every_loop!)]
async fn a_result_that_is_there_beats_the_deadline_even_with_no_budget_left() {
    time::pause();
    let shelf = Shelf::install();
    let job = to_thread(|| 7);
    shelf.run_all();
    while futures::poll!(std::pin::pin!(uvio::task::consume_budget())).is_ready() {}
    assert_eq!(wait_for(job, Duration::ZERO).await.unwrap().unwrap(), 7);
}

#[apply(on_every_loop!)]
async fn other_timeouts_leave_a_job_alone() {
    let (shelf, (ran, runs)) = (Shelf::install(), mpsc::channel());
    let job = || {
        let ran = ran.clone();
        to_thread(move || ran.send(()).unwrap())
    };
    assert!(time::timeout(ms(1), job()).await.is_err());
    let mut watched = job();
    assert!(wait_for(std::future::poll_fn(move |cx| watched.poll_done(cx)), ms(1)).await.is_err());
    shelf.run_all();
    assert_eq!(runs.try_iter().count(), 2);
}

#[apply(on_every_loop!)]
fn run_waits_for_a_detached_job_and_serves_it_meanwhile() {
    let (answer, answers) = mpsc::channel();
    uvio::run(async {
        let (handle, (ending, ended)) = (get_running_loop().unwrap().handle(), mpsc::channel());
        let ending = on_drop(move || ending.send(()).unwrap());
        uvio::create_task(async move {
            let _ending = ending;
            pending::<()>().await;
        });
        to_thread(move || {
            ended.recv().unwrap();
            let task = handle.run_coroutine_threadsafe(sleep(ms(5))).unwrap();
            answer.send(task.wait()).unwrap();
        });
    });
    answers.try_recv().unwrap().unwrap();
}

#[apply(on_every_loop!)]
fn run_waits_for_a_job_that_a_destructor_starts_as_it_ends() {
    let (sender, receiver) = std::sync::mpsc::channel();
    uvio::run(async {
        uvio::to_thread(|| {}).await.unwrap();
        let guard = crate::support::on_drop(|| {
            uvio::to_thread(move || {
                std::thread::sleep(ms(30));
                sender.send(())
            });
        });
        uvio::create_task(async {
            let _guard = guard;
            std::future::pending::<()>().await;
        });
    });
    assert_eq!(receiver.try_recv(), Ok(()));
}

#[apply(on_every_loop!)]
fn close_does_not_wait_for_a_job_and_refuses_new_ones() {
    let (event_loop, (go, may_go)) = (new_event_loop().unwrap(), mpsc::channel());
    let job = event_loop.run_in_executor(&DefaultExecutor, move || may_go.recv().unwrap());
    event_loop.close().unwrap();
    go.send(7).unwrap();
    assert_eq!(job.wait().unwrap(), 7);
    let late = event_loop.run_in_executor(&DefaultExecutor, || unreachable!());
    assert!(late.wait().unwrap_err().is_cancelled());
}

#[apply(on_every_loop!)]
async fn a_job_holds_a_paused_clock_until_its_result_has_arrived() {
    time::pause();
    let start = time::Instant::now();
    for millis in [10, 0, 0, 0, 1] {
        let job = to_thread(move || thread::sleep(ms(millis)));
        wait_for(job, ms(1)).await.unwrap().unwrap();
    }
    assert_eq!(start.elapsed(), Duration::ZERO);
    sleep(Duration::from_secs(3600)).await;
}

#[apply(on_every_loop!)]
async fn a_coroutine_runs_on_the_other_loop_under_its_handles_id() {
    let (handle, thread) = loop_on_a_thread();
    let whoami = || (uvio::current_task().unwrap(), thread::current().id());
    let sent = handle.run_coroutine_threadsafe(async move { whoami() });
    let made = handle.run_coroutine_threadsafe_with(move || {
        let not_send = Rc::new(whoami());
        async move {
            yield_now().await;
            Rc::unwrap_or_clone(not_send)
        }
    });
    for task in [sent.unwrap(), made.unwrap()] {
        let id = task.id();
        let (info, ran_on) = task.await.unwrap();
        assert_eq!((info.id(), info.spawn_site().file()), (id, file!()));
        assert_eq!(ran_on, thread.thread().id());
    }
    handle.stop().unwrap();
    thread.join().unwrap();
}

#[apply(on_every_loop!)]
fn a_cancel_from_another_thread_is_never_lost() {
    let ((handle, thread), drops) = (loop_on_a_thread(), DropCounter::new());
    for round in 1..=500 {
        let guard = drops.guard();
        let task = handle.run_coroutine_threadsafe(async move {
            let _guard = guard;
            pending::<()>().await;
        });
        let task = task.unwrap();
        (0..round * 4).for_each(|_| std::hint::spin_loop());
        let canceller = task.canceller();
        assert!(canceller.cancel());
        assert!(task.wait().unwrap_err().is_cancelled());
        assert!(canceller.done() && !canceller.cancel());
        assert_eq!(drops.count(), round, "the destructors run before the handle is done");
    }
    handle.stop().unwrap();
    thread.join().unwrap();
}

#[apply(on_every_loop!)]
fn a_loop_that_closes_first_cancels_the_coroutine() {
    let event_loop = new_event_loop().unwrap();
    let handle = event_loop.handle();
    let send =
        || thread::scope(|s| s.spawn(|| handle.run_coroutine_threadsafe(pending::<()>())).join());
    let started = send().unwrap().unwrap();
    event_loop.run_until_complete(yield_now()).unwrap();
    let in_the_inbox = send().unwrap().unwrap();
    event_loop.close().unwrap();
    assert!(started.wait().unwrap_err().is_cancelled());
    assert!(in_the_inbox.wait().unwrap_err().is_cancelled());
    assert!(matches!(send().unwrap(), Err(Error::Closed)));
    assert!(matches!(handle.run_coroutine_threadsafe_with(pending::<()>), Err(Error::Closed)));
}

#[apply(on_every_loop!)]
fn a_blocking_wait_can_time_out_and_refuses_to_block_a_loop() {
    let (handle, thread) = loop_on_a_thread();
    for limit in [Duration::MAX, ms(u64::MAX), ms(1 << 31)] {
        let (go, may_go) = oneshot::channel();
        let mut task = handle.run_coroutine_threadsafe(may_go).unwrap();
        assert!(task.wait_timeout(ms(2)).is_none());
        go.send(7).unwrap();
        assert_eq!(task.wait_timeout(limit).unwrap().unwrap(), Ok(7));
    }
    handle.stop().unwrap();
    thread.join().unwrap();
    let text = uvio::run(async { panic_text(|| RemoteTask::spawn(async {}).wait()) });
    assert!(text.contains("await the task"), "{text}");
}

#[apply(on_every_loop!)]
async fn an_output_that_is_not_send_never_reaches_a_cancellers_thread() {
    let output = Rc::new(());
    let spawn = || RemoteTask::spawn(std::future::ready(Rc::clone(&output)));
    let (dropped_early, dropped_late) = (spawn(), spawn());
    let cancellers = [dropped_early.canceller(), dropped_late.canceller()];
    drop(dropped_early);
    yield_now().await;
    drop(dropped_late);
    assert_eq!(Rc::strong_count(&output), 1);
    assert!(thread::spawn(move || cancellers.iter().all(Canceller::done)).join().unwrap());
}

#[apply(on_every_loop!)]
async fn a_pair_does_nothing_until_it_is_started_polled_or_dropped() {
    let (future, mut task) = RemoteTask::pair(async { 7 });
    yield_now().await;
    assert!(task.try_take().is_none());
    future.await;
    assert!(matches!((task.try_take(), task.try_take()), (Some(Ok(7)), None)));

    let (future, task) = RemoteTask::pair(async {});
    drop(future);
    assert!(task.await.unwrap_err().is_cancelled());
}

#[apply(on_every_loop!)]
async fn a_destructors_panic_replaces_a_cancel_and_an_unawaited_panic_is_reported() {
    let reported = exceptions();
    let bomb = on_drop(|| panic!("in a destructor"));
    let task = RemoteTask::spawn(async move { drop(bomb) });
    task.cancel();
    assert!(task.await.unwrap_err().is_panic());

    RemoteTask::<()>::spawn(async { panic!("no luck") });
    yield_now().await;
    assert!(matches!(&reported.take()[..], [text] if text.contains(file!())));
}
