//! asyncio's signal callbacks.

use std::io;

use super::Listener;
use super::unix::SignalKind;
use crate::Loop;
use crate::scheduler::{Trigger, call_contained};

impl Loop {
    /// Has the loop call `callback` after `signal` has come, in place of any earlier callback for
    /// it. Other listeners and other loops hear of the signal too.
    ///
    /// A panic goes to the exception handler, and the callback stays.
    ///
    /// ```
    /// use uvio::signal::unix::SignalKind;
    ///
    /// let event_loop = uvio::new_event_loop()?;
    /// let stopper = event_loop.clone();
    /// event_loop.add_signal_handler(SignalKind::terminate(), move || stopper.stop())?;
    /// assert!(event_loop.remove_signal_handler(SignalKind::terminate()));
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`signal`](super::unix::signal), and if the loop is closed.
    #[track_caller]
    pub fn add_signal_handler(
        &self,
        signal: impl Into<SignalKind>,
        mut callback: impl FnMut() + 'static,
    ) -> io::Result<()> {
        let number = signal.into().as_raw_value();
        let mut listener = Listener::new(number)?;
        let serve = async move {
            loop {
                listener.recv().await;
                call_contained("a signal handler", &mut callback);
                // A callback that has removed itself ends here.
                crate::yield_now().await;
            }
        };
        Ok(self.0.add_handler(Trigger::Signal(number), serve)?)
    }

    /// Drops the callback for `signal`, as closing the loop does. Returns false if there was none.
    pub fn remove_signal_handler(&self, signal: impl Into<SignalKind>) -> bool {
        self.0.remove_handler(Trigger::Signal(signal.into().as_raw_value()))
    }
}
