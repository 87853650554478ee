//! The encrypted side of a session.

use std::io::{self, Read};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use futures_io::AsyncRead;

use crate::io::traits::ByteReader;
use crate::server::Connection;
use crate::server::connection::link::impl_write_through_link;
use crate::server::connection::{Link, ReadAhead};

/// Room for one full record.
const READ_AHEAD: usize = 20 << 10;

/// rustls starts with reads of 4 KiB, which would be five system calls for a full record, so this
/// reads ahead. In a longer burst rustls's buffer grows, and the copies would cost more than they save.
pub(crate) struct Wire {
    pub(super) link: Link,
    pub(super) ahead: ReadAhead,
    /// Whether the last read was given all that it had room for.
    is_in_burst: bool,
}

impl Wire {
    /// `ahead` is what has been read from `connection` already.
    pub(super) fn new(connection: Connection, ahead: ReadAhead) -> Self {
        Self { link: connection.into_link(), ahead, is_in_burst: false }
    }
}

impl AsyncRead for Wire {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let Self { link, ahead, is_in_burst } = self.get_mut();
        if ahead.unread().is_empty() {
            let skips_ahead = mem::take(is_in_burst);
            let mut read = |room: &mut [u8]| {
                let count = ready!(link.poll_read_slice(cx, room))?;
                *is_in_burst = count == room.len();
                Poll::Ready(Ok(count))
            };
            if skips_ahead {
                return read(buffer);
            }
            ready!(ahead.poll_fill(|shared| read(&mut shared[..READ_AHEAD])))?;
        }
        Poll::Ready(ahead.unread().read(buffer).inspect(|&count| ahead.consume(count)))
    }
}

impl_write_through_link!(Wire, |wire| wire.link);

impl fmt::Debug for Wire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.link.fmt(f)
    }
}
