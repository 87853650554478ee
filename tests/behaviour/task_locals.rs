//! `task_local!`.

use std::future::pending;

use uvio::{create_task, gather, yield_now};

use crate::support::{Trace, on_drop, panic_text};

uvio::task_local! {
    static NUMBER: u32;
    /// Attributes and visibility are kept.
    pub(crate) static NAME: String;
}

#[apply(on_every_loop!)]
async fn each_task_sees_only_its_own_value() {
    let read = async || {
        yield_now().await;
        assert!(create_task(async { NUMBER.try_get() }).await.unwrap().is_err());
        NUMBER.get()
    };
    let outcomes = gather([1, 2].map(|number| NUMBER.scope(number, read()))).await;
    assert!(matches!(outcomes[..], [Ok(1), Ok(2)]));
    assert!(panic_text(|| NUMBER.get()).contains("scope"));
}

#[apply(on_every_loop!)]
async fn scopes_nest_and_unwind() {
    let inner = async {
        assert_eq!(NAME.scope("inner".into(), async { NAME.get() }).await, "inner");
        let panicked = panic_text(|| NAME.sync_scope("sync".into(), || panic!("{}", NAME.get())));
        (panicked, NAME.get())
    };
    assert_eq!(NAME.scope("outer".into(), inner).await, ("sync".into(), "outer".into()));
}

#[apply(on_every_loop!)]
async fn the_destructors_of_a_cancelled_task_see_the_value() {
    let trace = Trace::new();
    let seen = trace.clone();
    let task = create_task(NUMBER.scope(7, async move {
        let _last_words = on_drop(move || seen.push(NUMBER.get()));
        pending::<()>().await;
    }));
    yield_now().await;
    task.cancel();
    assert!(task.await.unwrap_err().is_cancelled());
    assert_eq!(trace.take(), [7]);
}
