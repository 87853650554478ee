//! The encrypted side of a session.

use std::fmt;
use std::io::{self, Read};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::AsyncRead;

use crate::io::traits::ByteReader;
use crate::server::Connection;
use crate::server::connection::link::impl_write_through_link;
use crate::server::connection::{Link, ReadAhead};

/// rustls asks for about 4 KiB at a time, which would be four system calls for each full record.
/// This reads ahead instead.
pub(crate) struct Wire {
    pub(super) link: Link,
    pub(super) ahead: ReadAhead,
}

impl Wire {
    /// `ahead` is what has been read from `connection` already.
    pub(super) fn new(connection: Connection, ahead: ReadAhead) -> Self {
        Self { link: connection.into_link(), ahead }
    }
}

impl AsyncRead for Wire {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let Self { link, ahead } = self.get_mut();
        if ahead.unread().is_empty() {
            ready!(ahead.poll_fill(|shared| link.poll_read_slice(cx, shared)))?;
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
