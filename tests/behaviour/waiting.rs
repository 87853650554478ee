//! `gather`, `try_gather`, `wait`, `as_completed`, `shield` and `ensure_future`.

use std::future::{pending, ready};
use std::time::Duration;

use futures::StreamExt;
use futures::channel::oneshot;
use uvio::sync::{Event, Lock};
use uvio::time::{self, Instant};
use uvio::{
    Task, TaskError, all_tasks, as_completed, create_task, ensure_future, gather, gather_tasks,
    shield, sleep, try_gather, wait, wait_for, yield_now,
};

use crate::support::{DropCounter, Trace, exceptions, live_bytes, ms};

async fn after<T>(millis: u64, value: T) -> T {
    sleep(ms(millis)).await;
    value
}

async fn panic_after<T>(millis: u64) -> T {
    sleep(ms(millis)).await;
    panic!("no luck")
}

fn ids<T>(tasks: &[Task<T>]) -> Vec<uvio::TaskId> {
    tasks.iter().map(Task::id).collect()
}

#[apply(on_every_loop!)]
async fn gather_collects_every_outcome_in_input_order() {
    time::pause();
    let tasks = [
        create_task(after(30, 'a')),
        create_task(panic_after(10)),
        create_task(pending()),
        create_task(after(20, 'd')),
    ];
    tasks[2].cancel();
    let outcomes = gather_tasks(tasks).await;
    assert!(
        matches!(&outcomes[..], [Ok('a'), Err(b), Err(c), Ok('d')] if b.is_panic() && c.is_cancelled())
    );
}

#[apply(on_every_loop!)]
async fn gather_starts_its_members_at_the_callers_line() {
    let (gathering, line) = (gather([ready(1), ready(2)]), line!());
    let members = all_tasks().split_off(1);
    let sites: Vec<_> = members.iter().map(|task| task.spawn_site()).collect();
    assert_eq!(sites.len(), 2);
    assert!(sites.iter().all(|site| (site.file(), site.line()) == (file!(), line)));
    assert_eq!(gathering.await.len(), 2);
}

#[apply(on_every_loop!)]
fn a_gather_can_be_made_before_its_loop_runs() {
    let outcomes = uvio::run(gather([ready(1), ready(2)]));
    assert!(matches!(outcomes[..], [Ok(1), Ok(2)]));
    assert_eq!(uvio::run(try_gather([ready(Ok::<_, ()>(3))])).unwrap(), [3]);
}

#[apply(on_every_loop!)]
async fn no_members_means_no_wait() {
    assert!(gather(Vec::<Task<()>>::new()).await.is_empty());
    assert!(try_gather(None::<std::future::Ready<Result<(), ()>>>).await.unwrap().is_empty());
    let (done, pending) = wait(Vec::<Task<()>>::new()).first_completed().await;
    assert!(done.is_empty() && pending.is_empty());
    assert!(as_completed(Vec::<Task<()>>::new()).next().await.is_none());
}

#[apply(on_every_loop!)]
async fn dropping_a_gather_cancels_its_members_and_reports_their_panics() {
    time::pause();
    let reported = exceptions();
    let outer = create_task(gather([1, 1000].map(panic_after::<()>)));
    let other = create_task(try_gather([pending::<Result<(), ()>>()]));
    sleep(ms(5)).await;
    assert!(outer.cancel() && other.cancel());
    sleep(ms(5)).await;
    assert_eq!(all_tasks().len(), 1);
    assert_eq!(reported.take().len(), 1);
}

#[apply(on_every_loop!)]
async fn gather_does_not_absorb_a_cancel_that_comes_with_its_last_result() {
    let (trace, go) = (Trace::new(), Event::new());
    let (carried_on, waits) = (trace.later("carried on"), go.clone());
    let outer = create_task(async move {
        gather([async move { waits.wait().await }]).await;
        carried_on();
    });
    sleep(ms(1)).await;
    go.set();
    yield_now().await;
    assert_eq!(all_tasks().len(), 2, "the member has finished, and the gather has yet to see it");
    assert!(outer.cancel());
    assert!(outer.await.unwrap_err().is_cancelled());
    assert!(trace.take().is_empty());
}

#[apply(on_every_loop!)]
async fn a_gather_that_times_out_has_dropped_every_member() {
    time::pause();
    let locks = [Lock::new(()), Lock::new(())];
    let hold = |lock: Lock| async move {
        let _held = lock.lock().await;
        pending::<Result<(), ()>>().await
    };
    assert!(wait_for(gather(locks.clone().map(hold)), ms(1)).await.is_err());
    assert!(!locks.iter().any(Lock::locked));
    assert!(wait_for(try_gather(locks.clone().map(hold)), ms(1)).await.is_err());
    assert!(!locks.iter().any(Lock::locked));
}

#[apply(on_every_loop!)]
async fn try_gather_returns_the_first_error_and_leaves_the_rest_running() {
    time::pause();
    let (trace, start) = (Trace::new(), Instant::now());
    let member = |(millis, result)| {
        let finished = trace.later(millis);
        async move {
            sleep(ms(millis)).await;
            finished();
            result
        }
    };
    let members = [(30, Ok(())), (20, Err("second")), (10, Err("first"))].map(member);
    let outcome = wait_for(try_gather(members), ms(15)).await.unwrap();
    assert!(matches!(outcome, Err(TaskError::Returned("first"))));
    assert_eq!(start.elapsed(), ms(10));
    sleep(ms(100)).await;
    assert_eq!(trace.take(), [10, 20, 30]);
}

#[apply(on_every_loop!)]
async fn try_gather_gives_values_in_input_order_or_a_panic() {
    time::pause();
    let values = try_gather([3, 1, 2].map(|n| after(n, Ok::<_, ()>(n)))).await;
    assert_eq!(values.unwrap(), [3, 1, 2]);
    let outcome = try_gather([panic_after::<Result<(), ()>>(1)]).await;
    assert!(matches!(outcome, Err(TaskError::Join(error)) if error.is_panic()));
}

#[apply(on_every_loop!)]
async fn wait_ends_at_the_first_or_the_last_task() {
    time::pause();
    let start = Instant::now();
    let tasks = [30, 10, 20, 10].map(|millis| create_task(after(millis, ())));
    let id = ids(&tasks);
    let (done, pending) = wait(tasks).first_completed().await;
    assert_eq!((ids(&done), ids(&pending)), (vec![id[1], id[3]], vec![id[0], id[2]]));
    assert_eq!(start.elapsed(), ms(10));
    let (done, pending) = wait(pending).await;
    assert_eq!((ids(&done), pending.len()), (vec![id[0], id[2]], 0));
    assert_eq!(start.elapsed(), ms(30));
}

#[apply(on_every_loop!)]
async fn wait_for_the_first_error_passes_over_values_and_cancels() {
    time::pause();
    let start = Instant::now();
    let mut tasks = [
        create_task(pending()),
        create_task(after(10, Ok(()))),
        create_task(after(20, Err(()))),
        create_task(panic_after(30)),
        create_task(pending()),
    ];
    tasks[0].cancel();
    assert_eq!(wait(&mut tasks).first_error().await.0.len(), 3);
    assert_eq!(start.elapsed(), ms(20));
    assert_eq!(wait(&mut tasks[3..]).first_error().await.0.len(), 1);
    assert_eq!(wait(&mut tasks).first_panic().await.0.len(), 4);
    assert_eq!(start.elapsed(), ms(30));
    assert!((&mut tasks[3]).await.unwrap_err().is_panic());
}

#[apply(on_every_loop!)]
async fn no_timeout_around_wait_or_as_completed_cancels_a_task() {
    time::pause();
    let (done, pending) = wait([create_task(after(50, 7))]).timeout(ms(10)).await;
    assert!(done.is_empty());
    assert!(wait_for(wait(pending), ms(10)).await.is_err());
    let results = as_completed([create_task(after(50, 7))]).collect::<Vec<_>>();
    assert!(wait_for(results, ms(10)).await.is_err());
    assert_eq!(all_tasks().len(), 3);
}

#[apply(on_every_loop!)]
async fn wait_takes_any_timeout() {
    for limit in [Duration::MAX, ms(u64::MAX), ms(1 << 31)] {
        let (done, _) = wait([create_task(sleep(ms(10)))]).timeout(limit).await;
        assert_eq!(done.len(), 1);
    }
}

#[apply(on_every_loop!)]
async fn waiting_again_on_a_finished_task_starves_nobody() {
    let (mut finished, slow) = (create_task(async {}), create_task(sleep(ms(2))));
    while !slow.done() {
        wait([&mut finished]).await;
    }
    assert!(finished.done());
}

#[apply(on_every_loop!)]
async fn as_completed_keeps_the_order_even_when_read_late() {
    time::pause();
    let mut results = as_completed([40, 30, 10, 900, 20].map(|n| create_task(after(n, n))));
    sleep(ms(35)).await;
    let first: Vec<_> = results.by_ref().take(4).map(Result::unwrap).collect().await;
    assert_eq!(first, [10, 20, 30, 40]);
    assert!(matches!(gather_tasks(results.into_remaining()).await[..], [Ok(900)]));
}

#[apply(on_every_loop!)]
async fn tasks_of_another_thread_can_be_waited_for() {
    let (send_tasks, tasks) = oneshot::channel();
    let (finish, finished) = oneshot::channel::<()>();
    let other = std::thread::spawn(|| {
        uvio::run(async {
            let tasks = (0..100).map(|n| create_task(after(n % 7, n)));
            send_tasks.send(tasks.collect::<Vec<_>>()).unwrap();
            finished.await.unwrap();
        });
    });
    let mut tasks = tasks.await.unwrap();
    assert!(!wait(&mut tasks).first_completed().await.0.is_empty());
    let mut results: Vec<_> = as_completed(tasks).map(Result::unwrap).collect().await;
    results.sort_unstable();
    assert!(results.into_iter().eq(0..100));
    finish.send(()).unwrap();
    other.join().unwrap();
}

#[apply(on_every_loop!)]
async fn a_shielded_task_outlives_a_timeout() {
    time::pause();
    let drops = DropCounter::new();
    let mut task = create_task(after(50, drops.guard()));
    assert!(futures::poll!(&mut task).is_pending());
    assert!(wait_for(shield(task), ms(10)).await.is_err());
    assert_eq!(drops.count(), 0);

    let mut task = create_task(after(50, 7));
    assert!(wait_for(shield(&mut task), ms(10)).await.is_err());
    assert_eq!(shield(task).await.unwrap(), 7);
    assert_eq!(drops.count(), 1);
}

#[apply(on_every_loop!)]
async fn rounds_of_wait_and_shield_on_a_long_lived_task_leave_memory_flat() {
    let go = Event::new();
    let waits = go.clone();
    let mut lasting = create_task(async move { waits.wait().await });
    let mut rounds = async |count| {
        for _ in 0..count {
            let mut quick = create_task(async {});
            assert_eq!(wait([&mut lasting, &mut quick]).first_completed().await.1.len(), 1);
            assert!(futures::poll!(shield(&mut lasting)).is_pending());
        }
        live_bytes()
    };
    let (before, after) = (rounds(100).await, rounds(100_000).await);
    assert!(after < before + 4096, "grew from {before} to {after} bytes");
    go.set();
    lasting.await.unwrap();
}

/// One member finishes at each turn, last first. A rescan at each would trip the watchdog.
#[apply(on_every_loop!)]
async fn many_members_that_finish_one_by_one_take_linear_time() {
    const COUNT: usize = 60_000;
    fn chain() -> Vec<impl Future<Output = Result<usize, ()>>> {
        let events: Vec<_> = (0..=COUNT).map(|_| Event::new()).collect();
        events[COUNT].set();
        let link = |index: usize| {
            let (mine, next) = (events[index].clone(), events[index + 1].clone());
            async move {
                next.wait().await;
                mine.set();
                Ok(index)
            }
        };
        (0..COUNT).map(link).collect()
    }
    let tasks = || chain().into_iter().map(create_task);
    assert_eq!(gather(chain().into_iter().rev()).await.len(), COUNT);
    assert!(try_gather(chain()).await.unwrap().into_iter().eq(0..COUNT));
    assert_eq!(wait(tasks()).first_error().await.0.len(), COUNT);
    let order: Vec<_> = as_completed(tasks()).map(|it| it.unwrap().unwrap()).collect().await;
    assert!(order.into_iter().eq((0..COUNT).rev()));
}

#[apply(on_every_loop!)]
async fn ensure_future_starts_a_future_and_keeps_a_task() {
    let (task, line) = (ensure_future(async { 7 }), line!());
    let id = task.id();
    let same: Task<u8> = ensure_future(task);
    assert_eq!((same.id(), same.spawn_site().line(), all_tasks().len()), (id, line, 2));
    assert_eq!(same.await.unwrap(), 7);
}
