//! Lets a task run a future that borrows from the stack.

use std::cell::Cell;
use std::future::Future;
use std::mem;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

type Borrowed<'a> = Pin<&'a mut (dyn Future<Output = ()> + 'a)>;

/// Polls a borrowed future while the loan lasts, and is ready afterwards.
pub(in crate::scheduler) struct Lent(Rc<Cell<Option<Borrowed<'static>>>>);

/// Lends `future` for as long as `run` runs.
pub(in crate::scheduler) fn lend<T>(future: Borrowed<'_>, run: impl FnOnce(Lent) -> T) -> T {
    // SAFETY: only the lifetime changes. The guard empties the loan before the borrow ends, even
    // in a panic, and no poll is under way then: `Lent` cannot leave this thread, and any poll of
    // it is a call nested in `run`.
    let future = unsafe { mem::transmute::<Borrowed<'_>, Borrowed<'static>>(future) };
    let loan = scopeguard::guard(Rc::new(Cell::new(Some(future))), |loan| loan.set(None));
    run(Lent(Rc::clone(&loan)))
}

impl Future for Lent {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Some(mut future) = self.0.take() else { return Poll::Ready(()) };
        let poll = future.as_mut().poll(cx);
        self.0.set(Some(future));
        poll
    }
}
