//! Driving a loop from inside another program's loop.

use std::time::Duration;

use crate::{Error, Loop};

impl Loop {
    /// Polls I/O once without waiting, and runs ready tasks for a short while.
    ///
    /// A host calls it whenever the loop's descriptor is readable or its
    /// [timeout](Self::next_timeout) has passed.
    ///
    /// ```
    /// let event_loop = uvio::new_event_loop()?;
    /// let task = event_loop.create_task(uvio::sleep(std::time::Duration::from_millis(1)));
    /// while !task.done() {
    ///     std::thread::sleep(event_loop.next_timeout().unwrap());
    ///     event_loop.step()?;
    /// }
    /// # Ok::<(), uvio::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`run_forever`](Self::run_forever).
    pub fn step(&self) -> Result<(), Error> {
        self.0.step()
    }

    /// How long a host may wait before the next [`step`](Self::step), or `None` for as long as the
    /// descriptor stays quiet. Ask again after each step, and after giving the loop work.
    pub fn next_timeout(&self) -> Option<Duration> {
        self.0.next_timeout()
    }

    /// A duplicate of the descriptor that is readable when the loop needs a [`step`](Self::step).
    ///
    /// # Errors
    ///
    /// The loop is closed, it has no such descriptor (the `poll` and `select` selectors have none),
    /// or the process is out of descriptors.
    #[cfg(unix)]
    pub fn backend_fd(&self) -> Result<std::os::fd::OwnedFd, Error> {
        use std::io;

        let event_loop = self.0.event_loop().ok_or(Error::Closed)?;
        let descriptor = event_loop.backend_fd().ok_or_else(|| {
            // A loop that makes its descriptor on demand also has none when they have run out.
            let message = "this loop has no descriptor to watch";
            crate::sys::descriptors::shortage()
                .unwrap_or_else(|| io::Error::new(io::ErrorKind::Unsupported, message))
        })?;
        Ok(descriptor.try_clone_to_owned()?)
    }
}
