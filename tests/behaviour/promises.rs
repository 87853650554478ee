//! `Promise`.

use uvio::task::Cancelled;
use uvio::{Promise, gather, time, wait_for, yield_now};

use crate::support::{Trace, exceptions, ms};

#[apply(on_every_loop!)]
async fn every_waiter_gets_the_first_result() {
    let promise = Promise::new();
    let waiters = gather([promise.clone(), promise.clone()]);
    yield_now().await;
    assert_eq!((promise.set_result(1), promise.set_result(2)), (Ok(()), Err(2)));
    assert!(!promise.cancel());
    assert!(matches!(waiters.await[..], [Ok(Ok(1)), Ok(Ok(1))]));
    assert_eq!(promise.await, Ok(1));
}

#[apply(on_every_loop!)]
async fn a_cancel_or_the_loss_of_the_last_setter_ends_the_wait() {
    let (cancelled, dropped) = (Promise::<()>::new(), Promise::new());
    let waiters = gather([cancelled.clone(), dropped.clone()]);
    yield_now().await;
    assert!(cancelled.cancel() && !dropped.done());
    drop(dropped);
    assert!(matches!(waiters.await[..], [Ok(Err(Cancelled)), Ok(Err(Cancelled))]));
    assert_eq!(cancelled.set_result(()), Err(()));
}

#[apply(on_every_loop!)]
async fn a_timeout_leaves_the_promise_open() {
    time::pause();
    let promise = Promise::new();
    assert!(wait_for(promise.clone(), ms(1)).await.is_err());
    promise.set_result(7).unwrap();
    assert_eq!(promise.result(), Some(Ok(&7)));
}

#[apply(on_every_loop!)]
async fn callbacks_run_in_order_even_after_one_panics() {
    let (promise, trace, reported) = (Promise::<u8>::new(), Trace::new(), exceptions());
    let record = |name| {
        let trace = trace.clone();
        promise.add_done_callback(move |result| trace.push((name, *result.unwrap())));
    };
    record("first");
    promise.add_done_callback(|_| panic!("no luck"));
    record("second");
    promise.set_result(7).unwrap();
    record("late");
    assert_eq!(trace.take(), [("first", 7), ("second", 7), ("late", 7)]);
    assert_eq!(reported.take().len(), 1);
}
