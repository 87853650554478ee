//! loom's primitives, in forms that can live in the scheduler's statics.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};

pub(in crate::scheduler) use loom::sync::atomic::{AtomicU8, AtomicU32};

use crate::lock;

static EXECUTION: AtomicUsize = AtomicUsize::new(0);

pub(super) fn begin_execution() {
    EXECUTION.fetch_add(1, Ordering::Relaxed);
}

/// A loom object lasts for one execution, so this makes another at its first use in each.
#[derive(Default)]
struct Renewed<T: 'static>(lock::Mutex<Option<(usize, &'static T)>>);

impl<T: Default> Renewed<T> {
    fn get(&self) -> &'static T {
        let (now, mut made) = (EXECUTION.load(Ordering::Relaxed), self.0.lock());
        made.take_if(|(execution, _)| *execution != now);
        made.get_or_insert_with(|| (now, Box::leak(Box::default()))).1
    }
}

#[derive(Default)]
pub(in crate::scheduler) struct AtomicBool(Renewed<loom::sync::atomic::AtomicBool>);

impl Deref for AtomicBool {
    type Target = loom::sync::atomic::AtomicBool;

    fn deref(&self) -> &Self::Target {
        self.0.get()
    }
}

/// loom decides whose turn it is, so the real lock is never contended.
#[derive(Default)]
pub(in crate::scheduler) struct Mutex<T> {
    value: lock::Mutex<T>,
    turn: Renewed<loom::sync::Mutex<()>>,
}

pub(in crate::scheduler) struct MutexGuard<'a, T> {
    value: std::sync::MutexGuard<'a, T>,
    _turn: loom::sync::MutexGuard<'static, ()>,
}

impl<T> Mutex<T> {
    pub(in crate::scheduler) const fn new(value: T) -> Self {
        Self { value: lock::Mutex::new(value), turn: Renewed(lock::Mutex::new(None)) }
    }

    pub(in crate::scheduler) fn lock(&self) -> MutexGuard<'_, T> {
        let _turn = self.turn.get().lock().unwrap();
        MutexGuard { value: self.value.lock(), _turn }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
