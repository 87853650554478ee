//! loom's threads share one real thread, so each needs thread-locals of its own.

use std::cell::Cell;

use loom::thread::{AccessError, LocalKey};

/// Hides std's macro from the rest of the scheduler.
macro_rules! thread_local {
    (static $name:ident: $type:ty = const $value:block;) => {
        static $name: $crate::scheduler::model::local::Local<$type> = {
    loom::thread_local!(static KEY: $type = $value);
            $crate::scheduler::model::local::Local(&KEY)
        };
    };
}

pub(in crate::scheduler) struct Local<T: 'static>(pub(in crate::scheduler) &'static LocalKey<T>);

impl<T> Local<T> {
    pub(in crate::scheduler) fn try_with<R>(
        &self,
        act: impl FnOnce(&T) -> R,
    ) -> Result<R, AccessError> {
        self.0.try_with(act)
    }
}

impl<T: Copy> Local<Cell<T>> {
    pub(in crate::scheduler) fn get(&self) -> T {
        self.0.with(Cell::get)
    }

    pub(in crate::scheduler) fn set(&self, value: T) {
        self.replace(value);
    }

    pub(in crate::scheduler) fn replace(&self, value: T) -> T {
        self.0.with(|cell| cell.replace(value))
    }
}
