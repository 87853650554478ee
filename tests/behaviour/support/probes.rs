//! Small ways for a test to see what happened.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

/// A shared list of what happened, in order.
pub struct Trace<T>(Rc<RefCell<Vec<T>>>);

impl<T: 'static> Trace<T> {
    pub fn new() -> Self {
        Self(Rc::default())
    }

    pub fn push(&self, event: T) {
        self.0.borrow_mut().push(event);
    }

    /// A callback that records `event`.
    pub fn later(&self, event: T) -> impl FnOnce() + use<T> {
        let trace = self.clone();
        move || trace.push(event)
    }

    pub fn take(&self) -> Vec<T> {
        self.0.take()
    }
}

impl<T> Clone for Trace<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Collects the text of the running loop's exceptions, which then no longer fail the test.
pub fn exceptions() -> Trace<String> {
    let trace = Trace::new();
    let reported = trace.clone();
    uvio::get_running_loop().unwrap().set_exception_handler(move |it| trace.push(it.to_string()));
    reported
}

/// A value whose destructor calls `destructor`.
pub fn on_drop<F: FnOnce()>(destructor: F) -> scopeguard::ScopeGuard<F, fn(F)> {
    scopeguard::guard(destructor, |destructor| destructor())
}

/// The message that `run` panics with.
pub fn panic_text<T>(run: impl FnOnce() -> T) -> String {
    let payload = catch_unwind(AssertUnwindSafe(run)).err().expect("it should have panicked");
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap().to_owned()
}
