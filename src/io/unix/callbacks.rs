//! asyncio's descriptor callbacks.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use super::watch_duplicate;
use crate::io::Interest;
use crate::scheduler::{Trigger, call_contained};
use crate::{Error, Exception, Loop};

impl Loop {
    /// Has the loop call `callback` for as long as `fd` is readable, in place of any earlier reader
    /// for it. The end of a stream is readable too, so remove the reader there.
    ///
    /// The loop watches a [duplicate](crate::io::unix), which keeps the file open until the reader
    /// is removed. A panic goes to the exception handler, and the callback stays.
    ///
    /// ```
    /// let (reader, mut writer) = std::io::pipe()?;
    /// let event_loop = uvio::new_event_loop()?;
    /// let stopper = event_loop.clone();
    /// event_loop.add_reader(&reader, move || stopper.stop())?;
    /// std::io::Write::write_all(&mut writer, b"wake up")?;
    /// event_loop.run_forever()?;
    /// assert!(event_loop.remove_reader(&reader));
    /// # std::io::Result::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`AsyncFd::new`](super::AsyncFd::new), and if the loop is closed.
    #[track_caller]
    pub fn add_reader(&self, fd: &impl AsFd, callback: impl FnMut() + 'static) -> io::Result<()> {
        self.add_watcher(fd, Interest::READABLE, callback)
    }

    /// Like [`add_reader`](Self::add_reader), for as long as `fd` is writable.
    ///
    /// # Errors
    ///
    /// Those of [`add_reader`](Self::add_reader).
    #[track_caller]
    pub fn add_writer(&self, fd: &impl AsFd, callback: impl FnMut() + 'static) -> io::Result<()> {
        self.add_watcher(fd, Interest::WRITABLE, callback)
    }

    /// Drops the reader for `fd`, as closing the loop does. Returns false if there was none.
    pub fn remove_reader(&self, fd: &impl AsFd) -> bool {
        self.0.remove_handler(trigger(fd, Interest::READABLE))
    }

    /// Drops the writer for `fd`, as closing the loop does. Returns false if there was none.
    pub fn remove_writer(&self, fd: &impl AsFd) -> bool {
        self.0.remove_handler(trigger(fd, Interest::WRITABLE))
    }

    #[track_caller]
    fn add_watcher(
        &self,
        fd: &impl AsFd,
        interest: Interest,
        mut callback: impl FnMut() + 'static,
    ) -> io::Result<()> {
        if self.is_closed() {
            return Err(Error::Closed.into());
        }
        let source = self.0.act_inside(|| watch_duplicate(fd.as_fd().as_raw_fd(), interest))?;
        let serve = async move {
            // Each round asks the system afresh, which makes any loop level-triggered.
            let error = loop {
                match source.ready_for(interest).await {
                    Ok(_) => call_contained("a descriptor's callback", &mut callback),
                    Err(error) => break error,
                }
                crate::yield_now().await;
            };
            Exception::new("cannot watch a descriptor any longer").with_error(error).raise();
        };
        Ok(self.0.add_handler(trigger(fd, interest), serve)?)
    }
}

fn trigger(fd: &impl AsFd, interest: Interest) -> Trigger {
    let fd = fd.as_fd().as_raw_fd();
    if interest.is_readable() { Trigger::Readable(fd) } else { Trigger::Writable(fd) }
}
