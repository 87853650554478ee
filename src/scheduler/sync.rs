//! What the scheduler shares between threads with. The loom models put their own in its place.

pub(super) use std::sync::MutexGuard;
pub(super) use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

pub(super) use crate::lock::Mutex;
