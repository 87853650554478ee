//! Console events on Windows.
//!
//! While an event has a listener, handlers that were installed earlier do not hear of it. After a
//! close, logoff or shutdown event, Windows gives the process a few seconds to end by itself.
//!
//! ```no_run
//! uvio::run(async { uvio::signal::windows::ctrl_break().unwrap().recv().await });
//! ```

use std::io;
use std::task::{Context, Poll};

use super::Listener;
use crate::sys::signal as sys;

macro_rules! console_event {
    ($listen:ident, $name:ident, $number:ident, $what:literal) => {
        #[doc = concat!("Starts to listen for ", $what, ".")]
        ///
        /// # Errors
        ///
        /// The system refused the handler.
        pub fn $listen() -> io::Result<$name> {
            Listener::new(sys::$number).map($name)
        }

        #[doc = concat!("A listener for ", $what, ".")]
        #[derive(Debug)]
        #[must_use = "the event has its earlier effect again once this is dropped"]
        pub struct $name(Listener);

        impl $name {
            /// Waits until the event has come since the last call. It never returns `None`, and
            /// cancelling it loses no event.
            pub async fn recv(&mut self) -> Option<()> {
                self.0.recv().await;
                Some(())
            }

            /// The polling form of [`recv`](Self::recv). Only the latest waker is woken.
            pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<()>> {
                self.0.poll_count(cx).map(|_| Some(()))
            }
        }
    };
}

console_event!(ctrl_c, CtrlC, CTRL_C, "Ctrl-C");
console_event!(ctrl_break, CtrlBreak, CTRL_BREAK, "Ctrl-Break");
console_event!(ctrl_close, CtrlClose, CTRL_CLOSE, "the closing of the console");
console_event!(ctrl_logoff, CtrlLogoff, CTRL_LOGOFF, "a user's logoff");
console_event!(ctrl_shutdown, CtrlShutdown, CTRL_SHUTDOWN, "the system's shutdown");
