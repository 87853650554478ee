//! The handles that call back in one phase of every iteration. libuv, too, makes them from one
//! template.

use std::io;

use super::handle::{Handle, Kind, handle_type};
use super::{Loop, check, ffi};

macro_rules! phase_handle {
    (
        $(#[$docs:meta])*
        $name:ident($kind:ident): $raw:ident, $type:ident, $init:ident, $start:ident, $stop:ident
    ) => {
        handle_type!($(#[$docs])* $name($kind), callback());

        struct $kind;

        impl Kind for $kind {
            type Raw = ffi::$raw;
            type Callback = dyn FnMut(&$name);
            const TYPE: ffi::uv_handle_type = ffi::$type;
        }

        impl $name {
            /// Creates a stopped handle.
            ///
            /// # Errors
            ///
            /// The bindings do not match the libuv that is linked in.
            pub fn new(
                event_loop: &Loop,
                callback: impl FnMut(&Self) + 'static,
            ) -> io::Result<Self> {
                // SAFETY: this is the init function of the kind (rules 1 and 2).
                let handle = Self(unsafe {
                    Handle::new(&event_loop.core, $kind, |uv, raw| ffi::$init(uv, raw))?
                });
                handle.set_callback(callback);
                Ok(handle)
            }

            /// Starts the handle, unless it is started.
            ///
            /// # Errors
            ///
            /// The handle is closed.
            pub fn start(&self) -> io::Result<()> {
                unsafe extern "C" fn on_phase(raw: *mut ffi::$raw) {
                    let call = |handle| {
                        let handle = $name(handle);
                        handle.0.call(|callback| callback(&handle));
                    };
                    // SAFETY: rule 2.
                    unsafe { Handle::enter(raw, call) }
                }
                // SAFETY: rule 3.
                check(unsafe { ffi::$start(self.0.raw()?, Some(on_phase)) })
            }

            /// Stops the handle.
            pub fn stop(&self) {
                if let Ok(raw) = self.0.raw() {
                    // SAFETY: rule 3.
                    unsafe { ffi::$stop(raw) };
                }
            }
        }
    };
}

phase_handle! {
    /// Calls back before every poll for I/O, and keeps that poll from waiting.
    ///
    /// ```
    /// use uvio::uv::{Idle, Loop, RunMode};
    ///
    /// let event_loop = Loop::new()?;
    /// let idle = Idle::new(&event_loop, Idle::stop)?;
    /// idle.start()?;
    /// event_loop.run(RunMode::Default)?;
    /// assert!(!idle.is_active());
    /// # std::io::Result::Ok(())
    /// ```
    Idle(IdleKind): uv_idle_t, uv_handle_type_UV_IDLE, uv_idle_init, uv_idle_start, uv_idle_stop
}

phase_handle! {
    /// Calls back after every poll for I/O. The poll may still wait.
    ///
    /// ```
    /// use uvio::uv::{Check, Loop, RunMode};
    ///
    /// let event_loop = Loop::new()?;
    /// let check = Check::new(&event_loop, Check::close)?;
    /// check.start()?;
    /// event_loop.run(RunMode::NoWait)?;
    /// assert!(check.is_closed());
    /// # std::io::Result::Ok(())
    /// ```
    Check(CheckKind):
        uv_check_t, uv_handle_type_UV_CHECK, uv_check_init, uv_check_start, uv_check_stop
}
