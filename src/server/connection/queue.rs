//! Output that the kernel had no room for.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::task::{Context, Poll, ready};

use super::Link;

/// It owns memory only while it holds bytes.
#[derive(Default)]
pub(crate) struct WriteQueue(VecDeque<u8>);

impl WriteQueue {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Adds to it without trying to send.
    pub(crate) fn hold(&mut self, parts: &[IoSlice<'_>]) {
        parts.iter().for_each(|part| self.0.extend(&**part));
    }

    /// Writes what the link takes now, and queues the rest. If anything is left over, the task of
    /// `cx` is woken to [send](Self::poll_send) it.
    #[inline]
    pub(crate) fn write(
        &mut self,
        link: &mut Link,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> io::Result<()> {
        let is_first = self.0.is_empty();
        let mut written = match is_first.then(|| link.poll_write(cx, parts)) {
            Some(Poll::Ready(written)) => written?,
            _ => 0,
        };
        for part in parts {
            match part.get(written..) {
                Some([]) | None => {}
                Some(rest) => self.0.extend(rest),
            }
            written = written.saturating_sub(part.len());
        }
        if is_first && (!self.0.is_empty() || link.holds_output()) {
            cx.waker().wake_by_ref();
        }
        Ok(())
    }

    /// Is ready once the kernel has everything.
    #[inline]
    pub(crate) fn poll_send(
        &mut self,
        link: &mut Link,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        while !self.0.is_empty() {
            let (front, back) = self.0.as_slices();
            match ready!(link.poll_write(cx, &[IoSlice::new(front), IoSlice::new(back)]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                all if all == self.0.len() => self.0 = VecDeque::new(),
                some => drop(self.0.drain(..some)),
            }
        }
        link.poll_send_held(cx)
    }
}
