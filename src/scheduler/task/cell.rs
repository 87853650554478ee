//! A task's memory.

use std::alloc::Layout;
use std::cell::Cell;
use std::future::Future;
use std::mem::{ManuallyDrop, offset_of};
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, Waker};

use super::pool::{Class, Pool};
use super::ready::Links;
use super::{JoinError, Spawn, TaskId, TaskKey, WakeKey};
use crate::scheduler::sync::AtomicU8;
use crate::scheduler::{Scheduler, Wait};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(super) struct Flags: u8 {
        /// In the ready queue or, while running, to be put there afterwards.
        const WOKEN = 1;
        const RUNNING = 1 << 1;
        const CANCELLED = 1 << 2;
        /// The output is written, and only done callbacks still run.
        const FINISHED = 1 << 3;
        const DETACHED = 1 << 4;
        /// The handle was last polled for the output, so a timeout that drops it cancels the task.
        const AWAITED = 1 << 5;
        const HAS_DONE_CALLBACKS = 1 << 6;
        /// Made by `call_soon` or its kin, and so hidden from the task API.
        const CALLBACK = 1 << 7;
    }
}

/// Values of `progress` from here up; those below are a [`Wait`].
const DONE: u8 = 0x80;
const TAKEN: u8 = 0x81;

#[repr(C, align(8))]
pub(super) struct Header {
    vtable: &'static VTable,
    pub(super) links: Links,
    pub(super) site: &'static Location<'static>,
    pub(super) joiner: Cell<Option<Waker>>,
    pub(super) id: TaskId,
    pub(super) slot: u32,
    pub(super) home: u16,
    flags: Cell<Flags>,
    progress: AtomicU8,
}

impl Header {
    #[inline]
    pub(super) fn key(&self) -> TaskKey {
        TaskKey { id: self.id, slot: self.slot, home: self.home }
    }

    #[inline]
    pub(super) fn flags(&self) -> Flags {
        self.flags.get()
    }

    #[inline]
    pub(super) fn set_flags(&self, flags: Flags) {
        self.flags.set(flags);
    }

    #[inline]
    pub(super) fn add_flags(&self, flags: Flags) {
        self.flags.set(self.flags.get() | flags);
    }

    /// Returns the waker that it displaces.
    #[inline]
    pub(super) fn set_joiner(&self, waker: Waker, for_output: bool) -> Option<Waker> {
        let mut flags = self.flags();
        flags.set(Flags::AWAITED, for_output);
        self.set_flags(flags);
        self.joiner.replace(Some(waker))
    }

    /// Writes nothing unless there is one.
    #[inline]
    pub(super) fn take_joiner(&self) -> Option<Waker> {
        // SAFETY: rule 2, and no reference into a `Cell` is live.
        unsafe { &mut *self.joiner.as_ptr() }.take_if(|_| true)
    }

    #[inline]
    pub(super) fn is_done(&self) -> bool {
        self.progress.load(Ordering::Acquire) >= DONE
    }

    #[inline]
    pub(super) fn has_output(&self) -> bool {
        self.progress.load(Ordering::Acquire) == DONE
    }

    /// Only the handle takes the output, so only it may ask.
    #[inline]
    pub(super) fn is_taken(&self) -> bool {
        self.progress.load(Ordering::Relaxed) == TAKEN
    }

    #[inline]
    pub(super) fn set_taken(&self) {
        self.progress.store(TAKEN, Ordering::Relaxed);
    }

    pub(super) fn wait(&self) -> Wait {
        let progress = self.progress.load(Ordering::Relaxed);
        if progress < DONE { Wait::from_bits_retain(progress) } else { Wait::empty() }
    }

    #[inline]
    pub(super) fn set_wait(&self, wait: Wait) {
        self.progress.store(wait.bits() & !DONE, Ordering::Relaxed);
    }
}

/// What the untyped parts of the scheduler need to know of a cell's types.
struct VTable {
    run: unsafe fn(RawTask, Flags, &Scheduler) -> bool,
    drop_output: unsafe fn(RawTask) -> Option<JoinError>,
    layout: Layout,
    /// The pool's list for it, if it has one and no name to drop.
    plain_class: Option<Class>,
    name_offset: Option<usize>,
}

/// `NAMES` is 0 or 1, so that a task without a name spends no memory on one.
#[repr(C)]
struct TaskCell<F: Future, const NAMES: usize> {
    header: Header,
    stage: Stage<F>,
    name: [Arc<str>; NAMES],
}

/// How a cell starts once its future is gone. The output lies within the stage or the padding
/// before it, at a place that a handle knows from its own type.
#[repr(C)]
struct Finished<T> {
    header: Header,
    output: Result<T, JoinError>,
}

#[repr(C)]
union Stage<F: Future> {
    future: ManuallyDrop<F>,
    output: ManuallyDrop<Result<F::Output, JoinError>>,
}

impl<F: Future, const NAMES: usize> TaskCell<F, NAMES> {
    const VTABLE: VTable = VTable {
        run: run::<F, NAMES>,
        drop_output: drop_output::<F::Output>,
        layout: Layout::new::<Self>(),
        plain_class: if NAMES == 0 { Class::of(Layout::new::<Self>()) } else { None },
        name_offset: if NAMES == 0 { None } else { Some(offset_of!(Self, name)) },
    };
}

/// A pointer to a cell. Every method needs the cell to be alive, by rule 1 or rule 4.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RawTask(NonNull<Header>);

impl RawTask {
    #[inline]
    pub(super) fn new<F: Future + 'static, const NAMES: usize>(
        pool: &Pool,
        future: F,
        name: [Arc<str>; NAMES],
        spawn: Spawn,
        (home, slot): (u16, u32),
        flags: Flags,
    ) -> Self {
        let header = Header {
            vtable: &TaskCell::<F, NAMES>::VTABLE,
            links: Links::default(),
            site: spawn.site,
            joiner: Cell::new(None),
            id: spawn.id,
            slot,
            home,
            flags: Cell::new(flags),
            progress: AtomicU8::new(0),
        };
        let cell = pool.allocate::<TaskCell<F, NAMES>>();
        // SAFETY: the block is new, and laid out for this type.
        unsafe {
            let cell = cell.as_ptr();
            (&raw mut (*cell).header).write(header);
            (&raw mut (*cell).name).write(name);
            (&raw mut (*cell).stage).cast::<F>().write(future);
        }
        Self(cell.cast())
    }

    /// # Safety
    ///
    /// The cell outlives the reference, and the caller keeps rule 2.
    #[inline]
    pub(super) unsafe fn header<'a>(self) -> &'a Header {
        // SAFETY: a cell starts with its header, which is only ever shared.
        unsafe { self.0.as_ref() }
    }

    /// # Safety
    ///
    /// The cell outlives the reference.
    pub(super) unsafe fn name<'a>(self) -> Option<&'a Arc<str>> {
        // SAFETY: the offset is this cell's, and a name never changes.
        unsafe { self.header().vtable.name_offset.map(|at| self.0.byte_add(at).cast().as_ref()) }
    }

    /// Where the output goes.
    ///
    /// # Safety
    ///
    /// The cell is alive, and its future returns a `T`.
    #[inline]
    pub(super) unsafe fn output<T>(self) -> NonNull<Result<T, JoinError>> {
        // SAFETY: such a cell is at least as large and as aligned as a `Finished<T>`.
        unsafe { self.0.byte_add(offset_of!(Finished<T>, output)).cast() }
    }

    /// Polls the future, or drops it if `flags` say that it is cancelled. Returns whether the output
    /// has replaced it. Never unwinds.
    ///
    /// # Safety
    ///
    /// The caller set `RUNNING` (rule 3), and the future is still there.
    #[inline]
    pub(super) unsafe fn run(self, flags: Flags, scheduler: &Scheduler) -> bool {
        // SAFETY: the function is this cell's, and the caller vouches for the rest.
        unsafe { (self.header().vtable.run)(self, flags, scheduler) }
    }

    /// Hands the cell to its handle.
    ///
    /// # Safety
    ///
    /// The output is written, and the caller does not touch the cell again (rule 5).
    #[inline]
    pub(super) unsafe fn set_done(self) {
        // SAFETY: the cell is alive until this store. Only the atomic is borrowed across it, since
        // another thread may free the cell at once.
        unsafe { &(*self.0.as_ptr()).progress }.store(DONE, Ordering::Release);
    }

    /// Frees the cell and drops an output that is still there. A panic in it is reported.
    ///
    /// # Safety
    ///
    /// The caller owns the cell alone (rule 4 or 5), its future is gone, and `has_output` is true
    /// only if the output is there and may be dropped on this thread.
    #[inline]
    pub(super) unsafe fn destroy(self, has_output: bool, pool: Option<&Pool>) {
        // SAFETY: the caller owns the cell.
        let vtable = unsafe { self.header() }.vtable;
        // SAFETY: as for this function. The joiner was taken when the task finished.
        unsafe {
            if !has_output
                && let (Some(pool), Some(class)) = (pool, vtable.plain_class)
                && pool.keep(self.0.cast(), class)
            {
                return;
            }
            self.drop_and_free(vtable, has_output, pool);
        }
    }

    /// [`Self::destroy`], for a cell that still holds something or that the pool does not take.
    #[inline(never)]
    unsafe fn drop_and_free(self, vtable: &VTable, has_output: bool, pool: Option<&Pool>) {
        // The guard frees the cell even if the output's destructor panics.
        let _free = scopeguard::guard((), |()| {
            // SAFETY: the caller owns the cell, and only the name is left to drop.
            unsafe {
                if let Some(at) = vtable.name_offset {
                    self.0.byte_add(at).cast::<Arc<str>>().drop_in_place();
                }
                Pool::free(pool, self.0.cast(), vtable.layout);
            }
        });
        // SAFETY: the caller says that the output is there.
        if has_output && let Some(error) = unsafe { (vtable.drop_output)(self) } {
            error.report_unawaited();
        }
    }
}

/// [`RawTask::run`], for a cell that holds an `F`. The waker is made here, where the compiler can
/// see what the future does with it, and turn its wakes and clones into direct calls.
unsafe fn run<F: Future, const NAMES: usize>(
    task: RawTask,
    flags: Flags,
    scheduler: &Scheduler,
) -> bool {
    // SAFETY: rule 1; the cell is in the table.
    let (header, stage) =
        unsafe { (task.header(), task.0.byte_add(offset_of!(TaskCell<F, NAMES>, stage))) };
    let mut future = stage.cast::<F>();
    let output = if flags.contains(Flags::CANCELLED) {
        Err(JoinError::cancelled(header.id))
    } else {
        let waker = ManuallyDrop::new(WakeKey::new(header.key()).waker());
        // SAFETY: rule 3 makes the borrow unique, and the future stays in place until it is dropped.
        let future = unsafe { Pin::new_unchecked(future.as_mut()) };
        match catch_unwind(AssertUnwindSafe(|| future.poll(&mut Context::from_waker(&waker)))) {
            Ok(Poll::Pending) => return false,
            Ok(Poll::Ready(value)) => Ok(value),
            Err(payload) => Err(scheduler.running_task_panicked(payload)),
        }
    };
    // SAFETY: rule 3. The future counts as dropped even if its destructor panics.
    let dropped = catch_unwind(AssertUnwindSafe(|| unsafe { future.drop_in_place() }));
    let output = match (dropped, output) {
        (Ok(()), output) => output,
        (Err(payload), Err(error)) if error.is_cancelled() => {
            Err(scheduler.running_task_panicked(payload))
        }
        // The task has a result of its own, which the destructor's panic must not displace.
        (Err(payload), output) => {
            scheduler.raise_panic("a destructor", payload);
            output
        }
    };
    // SAFETY: rule 3, and the future is gone.
    unsafe { task.output().write(output) };
    true
}

/// Drops a value and returns an error. The output must be there.
unsafe fn drop_output<T>(task: RawTask) -> Option<JoinError> {
    // SAFETY: `destroy` owns the cell and reads the output once.
    unsafe { task.output::<T>().read() }.err()
}
