//! The life cycle of every handle: init, open, closing, freed.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::event_loop::Core;
use super::{check, check_size, closed, ffi};

static LIVE: AtomicUsize = AtomicUsize::new(0);

/// How many libuv handles made through this module are not yet freed, in the whole process.
///
/// A handle is freed once it is closed, its loop has run again or is gone, and no clone is left.
pub fn live_handles() -> usize {
    LIVE.load(Ordering::Relaxed)
}

/// What one kind of handle adds to the life cycle.
pub(super) trait Kind: Sized + 'static {
    /// libuv's struct, which begins with a `uv_handle_t`.
    type Raw;
    type Callback: ?Sized;
    const TYPE: ffi::uv_handle_type;

    /// Runs just before `uv_close`, which it must be safe to call afterwards. Runs no user code.
    fn before_close(_slot: &Slot<Self>) {}

    /// Runs just after `uv_close`, when libuv no longer uses the handle's descriptor.
    fn after_close(&self) {}
}

#[repr(C)]
pub(super) struct Slot<K: Kind> {
    raw: UnsafeCell<MaybeUninit<K::Raw>>,
    pub(super) core: Rc<Core>,
    /// Shared, so that a running callback survives being replaced or closed.
    callback: Cell<Option<Rc<RefCell<K::Callback>>>>,
    /// The place in [`Core::handles`].
    key: Cell<u32>,
    open: Cell<bool>,
    pub(super) state: K,
}

/// A user's reference to a slot. The last one closes the handle.
pub(super) struct Handle<K: Kind>(Rc<Slot<K>>);

/// Lets a loop close handles of any kind.
pub(super) trait Close {
    fn close(&self);
}

impl<K: Kind> Handle<K> {
    /// Makes a handle. `init` gets a valid loop (rule 1) and memory that stays in place (rule 2).
    ///
    /// # Safety
    ///
    /// `init` is libuv's init function for `K`, and leaves no trace if it fails.
    pub(super) unsafe fn new(
        core: &Rc<Core>,
        state: K,
        init: impl FnOnce(*mut ffi::uv_loop_t, *mut K::Raw) -> c_int,
    ) -> io::Result<Self> {
        if core.closed.get() {
            return Err(closed());
        }
        // SAFETY: returns a constant.
        check_size::<K::Raw>(unsafe { ffi::uv_handle_size(K::TYPE) })?;
        LIVE.fetch_add(1, Ordering::Relaxed);
        let handle = Self(Rc::new(Slot {
            raw: UnsafeCell::new(MaybeUninit::zeroed()),
            core: core.clone(),
            callback: Cell::new(None),
            key: Cell::new(0),
            open: Cell::new(false),
            state,
        }));
        // This pointer comes back in callbacks, so it must cover the whole allocation.
        check(init(core.raw, Rc::as_ptr(&handle.0).cast_mut().cast()))?;
        let key = core.handles.borrow_mut().insert(handle.0.clone());
        handle.key.set(key.try_into().expect("no process has memory for 2^32 handles"));
        handle.open.set(true);
        Ok(handle)
    }

    /// The pointer to pass to libuv, if the handle is open (rule 3).
    #[inline]
    pub(super) fn raw(&self) -> io::Result<*mut K::Raw> {
        if self.is_open() { Ok(Rc::as_ptr(&self.0).cast_mut().cast()) } else { Err(closed()) }
    }

    /// Runs the body of a C callback, and catches its panic (rule 7).
    ///
    /// # Safety
    ///
    /// libuv passed `raw` to a callback of a handle of this kind.
    #[inline(always)]
    pub(super) unsafe fn enter<T>(raw: *mut T, body: impl FnOnce(Self)) {
        let slot = raw.cast_const().cast::<Slot<K>>();
        // SAFETY: the loop's own reference outlasts this callback (rule 2).
        let (handle, core) = unsafe {
            Rc::increment_strong_count(slot);
            (Self(Rc::from_raw(slot)), &(*slot).core)
        };
        core.catch(move || body(handle));
    }

    pub(super) fn is_active(&self) -> bool {
        // SAFETY: rule 3.
        self.raw().is_ok_and(|raw| unsafe { ffi::uv_is_active(raw.cast()) } != 0)
    }

    pub(super) fn set_keeps_alive(&self, keeps_alive: bool) {
        if let Ok(raw) = self.raw() {
            let set = if keeps_alive { ffi::uv_ref } else { ffi::uv_unref };
            // SAFETY: rule 3.
            unsafe { set(raw.cast()) };
        }
    }
}

impl<K: Kind> Slot<K> {
    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.open.get()
    }

    /// The libuv struct, whether or not the handle is open. The pointer covers the whole slot,
    /// since the close callback gets it back.
    pub(super) fn as_ptr(&self) -> *mut K::Raw {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    /// Drops the previous callback, which is user code (rule 3). A closed handle keeps none, or one
    /// that holds its own handle would leak.
    pub(super) fn set_callback(&self, callback: Option<Rc<RefCell<K::Callback>>>) {
        let callback = callback.filter(|_| self.is_open());
        drop(self.callback.replace(callback));
    }

    #[inline]
    pub(super) fn call(&self, call: impl FnOnce(&mut K::Callback)) {
        let callback = self.callback.take();
        self.callback.set(callback.clone());
        if let Some(callback) = callback {
            call(&mut callback.borrow_mut());
        }
    }
}

impl<K: Kind> Close for Slot<K> {
    fn close(&self) {
        if !self.open.replace(false) {
            return;
        }
        K::before_close(self);
        // SAFETY: the handle was open until just now (rule 3).
        unsafe { ffi::uv_close(self.as_ptr().cast(), Some(on_close::<K>)) };
        self.state.after_close();
        self.set_callback(None);
    }
}

unsafe extern "C" fn on_close<K: Kind>(raw: *mut ffi::uv_handle_t) {
    // SAFETY: the loop's reference is still there; it ends below, after the last use (rule 2).
    let (core, key) = unsafe {
        let slot = &*raw.cast::<Slot<K>>();
        (slot.core.clone(), slot.key.get())
    };
    // The callback went at close, so freeing the slot runs no user code.
    let _slot = core.handles.borrow_mut().remove(key as usize);
}

impl<K: Kind> Drop for Slot<K> {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, Ordering::Relaxed);
    }
}

impl<K: Kind> Clone for Handle<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Kind> std::ops::Deref for Handle<K> {
    type Target = Slot<K>;

    #[inline]
    fn deref(&self) -> &Slot<K> {
        &self.0
    }
}

impl<K: Kind> Drop for Handle<K> {
    #[inline]
    fn drop(&mut self) {
        // The other reference is the loop's.
        if Rc::strong_count(&self.0) == 2 {
            self.close();
        }
    }
}

/// Declares a public handle type, with the methods that all of them have.
macro_rules! handle_type {
    ($(#[$docs:meta])* $name:ident($kind:ty)) => {
        $(#[$docs])*
        #[derive(Clone)]
        pub struct $name($crate::uv::handle::Handle<$kind>);

        impl $name {
            /// Closes the handle for every clone, and drops its callback.
            pub fn close(&self) {
                $crate::uv::handle::Close::close(&*self.0);
            }

            /// Whether the handle, or its loop, has been closed.
            #[inline]
            pub fn is_closed(&self) -> bool {
                !self.0.is_open()
            }

            /// Whether the handle is started.
            pub fn is_active(&self) -> bool {
                self.0.is_active()
            }

            /// Sets whether the loop keeps running while this handle is active. At first it does.
            pub fn set_keeps_alive(&self, keeps_alive: bool) {
                self.0.set_keeps_alive(keeps_alive);
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("active", &self.is_active())
                    .field("closed", &self.is_closed())
                    .finish()
            }
        }
    };
    ($(#[$docs:meta])* $name:ident($kind:ty), callback($($argument:ty),*)) => {
        handle_type!($(#[$docs])* $name($kind));

        impl $name {
            /// Replaces the callback. One that is running finishes first.
            pub fn set_callback(&self, callback: impl FnMut(&Self $(, $argument)*) + 'static) {
                self.0.set_callback(Some(std::rc::Rc::new(std::cell::RefCell::new(callback))));
            }
        }
    };
}
pub(super) use handle_type;
