//! `TaskGroup`.

use std::future::pending;

use uvio::time::{self, Instant};
use uvio::{TaskError, TaskGroup, all_tasks, sleep, yield_now};

use crate::support::{DropCounter, Trace, exceptions, live_bytes, ms};

type Outcome = Result<(), &'static str>;

fn endless(drops: &DropCounter) -> impl Future<Output = Outcome> + use<> {
    let guard = drops.guard();
    async move {
        let _guard = guard;
        pending().await
    }
}

async fn end_after(millis: u64, outcome: Outcome) -> Outcome {
    sleep(ms(millis)).await;
    outcome
}

#[apply(on_every_loop!)]
async fn join_waits_for_members_and_for_those_that_they_add() {
    time::pause();
    let (group, start) = (TaskGroup::new(), Instant::now());
    let handle = group.handle();
    let parent = group.create_task(async move {
        sleep(ms(10)).await;
        handle.create_task(end_after(10, Ok(())));
        Ok(7)
    });
    assert_eq!((group.len(), parent.spawn_site().file()), (1, file!()));
    group.join().await.unwrap();
    assert_eq!(start.elapsed(), ms(20));
    assert_eq!(parent.await.unwrap(), 7);
}

#[apply(on_every_loop!)]
async fn a_failure_cancels_the_siblings_before_anyone_joins() {
    time::pause();
    let (group, drops) = (TaskGroup::new(), DropCounter::new());
    group.create_task(endless(&drops));
    let failed = group.create_task(end_after(10, Err("first")));
    group.create_task(end_after(10, Err("second")));
    sleep(ms(11)).await;
    assert!(group.is_empty() && drops.count() == 1);
    assert!(failed.await.unwrap_err().is_cancelled());

    let late = group.create_task::<()>(async { unreachable!() });
    assert!(late.await.unwrap_err().is_cancelled());
    assert!(matches!(group.join().await, Err(TaskError::Returned("first"))));
}

#[apply(on_every_loop!)]
async fn a_panic_fails_the_group() {
    let (group, drops) = (TaskGroup::new(), DropCounter::new());
    group.create_task(endless(&drops));
    let id = group.create_task::<()>(async { panic!("no luck") }).id();
    let Err(TaskError::Join(error)) = group.join().await else { panic!("it should have failed") };
    assert!(error.is_panic() && error.id() == id);
    assert_eq!(drops.count(), 1);
}

#[apply(on_every_loop!)]
async fn a_cancel_is_no_failure() {
    time::pause();
    let (group, drops) = (TaskGroup::new(), DropCounter::new());
    group.create_task(endless(&drops)).cancel();
    group.create_task(endless(&drops));
    sleep(ms(1)).await;
    assert_eq!(drops.count(), 1);
    group.cancel();
    group.join().await.unwrap();
    assert_eq!(drops.count(), 2);
}

#[apply(on_every_loop!)]
async fn no_member_outlives_its_group() {
    let (group, drops) = (TaskGroup::new(), DropCounter::new());
    let handle = group.handle();
    group.create_task(endless(&drops));
    yield_now().await;
    group.create_task(endless(&drops));
    drop(group);
    assert_eq!((drops.count(), all_tasks().len()), (2, 1));
    handle.create_task(endless(&drops));
    assert_eq!((drops.count(), all_tasks().len()), (3, 1));
}

#[apply(on_every_loop!)]
async fn the_failure_of_a_group_that_nobody_joins_is_reported() {
    let reported = exceptions();
    let (returns, panics) = (TaskGroup::new(), TaskGroup::<()>::new());
    returns.create_task(async { Outcome::Err("lost") });
    panics.create_task::<()>(async { panic!("no luck") });
    yield_now().await;
    drop((returns, panics));
    let reported = reported.take();
    assert!(reported.len() == 2 && reported.iter().all(|text| text.contains(file!())));
    assert!(reported[0].contains("not joined") && reported[1].contains("no luck"));
}

#[apply(on_every_loop!)]
async fn a_scope_and_its_members_cancel_each_other() {
    time::pause();
    let (drops, trace) = (DropCounter::new(), Trace::new());
    let outcome = TaskGroup::scope(async |group| {
        group.create_task(end_after(10, Err("member")));
        endless(&drops).await
    });
    assert!(matches!(outcome.await, Err(TaskError::Returned("member"))));

    let outcome = TaskGroup::scope(async |group| {
        group.create_task(endless(&drops));
        end_after(10, Err("body")).await
    });
    assert!(matches!(outcome.await, Err(TaskError::Returned("body"))));
    assert_eq!(drops.count(), 2);

    let finished = trace.later("member");
    let outcome = TaskGroup::scope(async |group| {
        group.create_task(async { end_after(10, Ok(())).await.map(|()| finished()) });
        Ok(7)
    });
    assert_eq!((outcome.await.unwrap(), trace.take()), (7, vec!["member"]));
}

#[apply(on_every_loop!)]
async fn finished_members_cost_no_memory() {
    let group = TaskGroup::<()>::new();
    let rounds = async |count| {
        for _ in 0..count {
            group.create_task(async { Ok(()) });
            yield_now().await;
        }
        live_bytes()
    };
    let (before, after) = (rounds(100).await, rounds(20_000).await);
    assert!(after < before + 4096, "grew from {before} to {after} bytes");
}
