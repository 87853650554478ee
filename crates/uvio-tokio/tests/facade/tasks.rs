use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;
use std::sync::Arc;

use futures::FutureExt;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::{self, JoinSet, LocalSet, coop};
use tokio::time::{sleep, timeout};

use crate::support::{current_thread, ms, workers};

async fn spin_on_a_ready_channel() {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    while sender.send(()).is_ok() {
        receiver.recv().await;
    }
}

#[apply(on_both_loops!)]
fn a_loop_on_a_ready_channel_starves_nothing() {
    for runtime in [current_thread(), workers(1)] {
        runtime.spawn(spin_on_a_ready_channel());
        runtime.block_on(runtime.spawn(async { sleep(ms(1)).await })).unwrap();
        runtime.block_on(async { timeout(ms(1), spin_on_a_ready_channel()).await }).unwrap_err();
        let local = LocalSet::new();
        local.spawn_local(spin_on_a_ready_channel());
        local.block_on(&runtime, async { sleep(ms(1)).await });
    }
}

#[apply(on_both_loops!)]
#[tokio::main]
async fn the_budget_outlasts_block_in_place() {
    task::block_in_place(|| {});
    assert!(spin_on_a_ready_channel().now_or_never().is_none());
    task::block_in_place(|| {});
    assert!(spin_on_a_ready_channel().now_or_never().is_none());
}

#[apply(on_both_loops!)]
#[tokio::main(flavor = "current_thread")]
async fn each_poll_has_a_budget_of_its_own() {
    fn ready_in_a_row() -> usize {
        let permits = Semaphore::new(1);
        (0..1000).take_while(|_| permits.acquire().now_or_never().is_some()).count()
    }
    let tasks = [(); 3].map(|()| tokio::spawn(async { ready_in_a_row() }));
    let foreign = tokio::uvio::create_task(async { ready_in_a_row() });
    for task in tasks {
        assert_eq!(task.await.unwrap(), 127);
    }
    assert_eq!(foreign.await.unwrap(), 1000);
    assert_eq!(coop::unconstrained(async { ready_in_a_row() }).await, 1000);
}

#[apply(on_both_loops!)]
#[tokio::main]
async fn a_panic_stays_in_its_task_and_is_not_reported_twice() {
    let task = tokio::spawn(async { panic!("lost") });
    let id = task.id();
    let error = task.await.unwrap_err();
    assert_eq!(error.to_string(), format!("task {id} panicked with message \"lost\""));

    // The harness fails a test whose loop prints an exception.
    let unawaited = tokio::spawn(async { panic!("unawaited") }).abort_handle();
    while !unawaited.is_finished() {
        sleep(ms(1)).await;
    }
}

#[apply(on_both_loops!)]
#[tokio::main]
async fn a_task_knows_its_id() {
    assert_eq!(task::try_id(), None);
    let local = LocalSet::new();
    let tasks = [
        tokio::spawn(async { task::id() }),
        task::spawn_blocking(task::id),
        local.spawn_local(async { task::id() }),
    ];
    for task in tasks {
        assert_eq!(task.id(), local.run_until(task).await.unwrap());
    }
}

#[apply(on_both_loops!)]
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn a_join_set_gives_results_as_they_came_and_aborts_on_drop() {
    let after = |delay| async move {
        sleep(ms(delay)).await;
        delay
    };
    let set: JoinSet<_> = [30, 10, 20].map(after).into_iter().collect();
    sleep(ms(40)).await;
    assert_eq!(set.join_all().await, [10, 20, 30]);

    let mut set = JoinSet::new();
    let detached = set.spawn(after(1));
    set.detach_all();
    let aborted = set.spawn(pending());
    assert!(timeout(ms(5), set.join_next()).await.is_err());
    assert!(detached.is_finished() && set.try_join_next().is_none());
    drop(set);
    task::yield_now().await;
    assert!(aborted.is_finished());
}

#[apply(on_both_loops!)]
#[tokio::main]
async fn a_local_set_runs_only_while_it_is_polled() {
    let (local, steps) = (LocalSet::new(), Rc::new(Cell::new(0)));
    let counter = steps.clone();
    local.spawn_local(async move { drop(task::spawn_local(async move { counter.set(1) })) });
    sleep(ms(1)).await;
    assert_eq!(steps.get(), 0);
    local.await;
    assert_eq!(steps.get(), 1);
}

#[apply(on_both_loops!)]
#[tokio::main]
async fn an_aborted_task_is_dropped_before_its_handle_returns() {
    let held = Arc::new(());
    let copy = held.clone();
    let mut task = tokio::spawn(async move {
        pending::<()>().await;
        drop(copy)
    });
    assert!(timeout(ms(1), &mut task).await.is_err());
    task.abort_handle().abort();
    assert!(task.await.unwrap_err().is_cancelled());
    assert_eq!(Arc::strong_count(&held), 1);
}
