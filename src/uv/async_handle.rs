use std::io;
use std::sync::{Arc, PoisonError, RwLock};
use std::task::{Wake, Waker};

use super::handle::{Handle, Kind, Slot, handle_type};
use super::{Loop, ffi};

handle_type! {
    /// Calls back on the loop's thread when any thread asks for it. It is active until closed.
    ///
    /// ```
    /// use uvio::uv::{Async, Loop, RunMode};
    ///
    /// let event_loop = Loop::new()?;
    /// let done = Async::new(&event_loop, Async::close)?;
    /// let sender = done.sender();
    /// std::thread::spawn(move || sender.send());
    /// event_loop.run(RunMode::Default)?;
    /// # std::io::Result::Ok(())
    /// ```
    Async(AsyncSender), callback()
}

/// Triggers an [`Async`] from any thread. It may outlive the handle and the loop.
#[derive(Clone, Debug)]
pub struct AsyncSender(Arc<Gate>);

/// Holds the handle while it is open. libuv cannot itself stop a send that begins after close.
#[derive(Debug, Default)]
struct Gate(RwLock<Option<Target>>);

#[derive(Debug)]
struct Target(*mut ffi::uv_async_t);

// SAFETY: the pointer is only given to `uv_async_send`, under the gate's lock (rule 6).
unsafe impl Send for Target {}
// SAFETY: as for `Send`; several threads may send at once (rule 6).
unsafe impl Sync for Target {}

impl Kind for AsyncSender {
    type Raw = ffi::uv_async_t;
    type Callback = dyn FnMut(&Async);
    const TYPE: ffi::uv_handle_type = ffi::uv_handle_type_UV_ASYNC;

    fn before_close(slot: &Slot<Self>) {
        slot.state.0.set(None);
    }
}

impl Async {
    /// Creates an active handle.
    ///
    /// # Errors
    ///
    /// The bindings do not match the libuv that is linked in.
    pub fn new(event_loop: &Loop, callback: impl FnMut(&Self) + 'static) -> io::Result<Self> {
        // SAFETY: this is the init function of an async handle (rules 1 and 2).
        let handle = Self(unsafe {
            let init = |uv, raw| ffi::uv_async_init(uv, raw, Some(on_async));
            Handle::new(&event_loop.core, AsyncSender(Arc::default()), init)?
        });
        handle.0.state.0.set(Some(Target(handle.0.raw()?)));
        handle.set_callback(callback);
        Ok(handle)
    }

    /// Returns a sender for other threads. It does not keep the handle open.
    pub fn sender(&self) -> AsyncSender {
        self.0.state.clone()
    }
}

impl AsyncSender {
    /// Asks for a callback, and returns false if the handle is closed. Sends made before a callback
    /// begins may all be answered by that one.
    pub fn send(&self) -> bool {
        self.0.send()
    }
}

impl From<AsyncSender> for Waker {
    fn from(sender: AsyncSender) -> Self {
        sender.0.into()
    }
}

impl Gate {
    fn set(&self, target: Option<Target>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = target;
    }

    fn send(&self) -> bool {
        let target = self.0.read().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: close waits for this lock, so the handle is open (rules 3 and 6).
        target.as_ref().is_some_and(|target| unsafe { ffi::uv_async_send(target.0) } == 0)
    }
}

impl Wake for Gate {
    fn wake(self: Arc<Self>) {
        self.send();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.send();
    }
}

unsafe extern "C" fn on_async(raw: *mut ffi::uv_async_t) {
    let call = |handle| {
        let handle = Async(handle);
        handle.0.call(|callback| callback(&handle));
    };
    // SAFETY: rule 2.
    unsafe { Handle::enter(raw, call) }
}
