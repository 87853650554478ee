//! Reports for failures that may come in floods.

use std::cell::Cell;
use std::io;
use std::time::Duration;

use crate::Exception;
use crate::time::Instant;

const INTERVAL: Duration = Duration::from_secs(10);

/// Raises one failure an interval, and counts the others into the next report.
#[derive(Default)]
pub(crate) struct Throttle {
    last: Cell<Option<Instant>>,
    skipped: Cell<u64>,
}

impl Throttle {
    pub(crate) fn raise(&self, message: &str, error: io::Error) {
        if self.last.get().is_some_and(|last| last.elapsed() < INTERVAL) {
            return self.skipped.set(self.skipped.get() + 1);
        }
        self.last.set(Some(Instant::now()));
        let message = match self.skipped.take() {
            0 => message.to_owned(),
            skipped => format!("{message} ({skipped} more since the last report)"),
        };
        Exception::new(message).with_error(error).raise();
    }
}
