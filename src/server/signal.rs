use std::fmt;
use std::sync::Arc;

use super::latch::Latch;

/// Tells a connection that its server has begun a [graceful shutdown](super::Server::shutdown), so
/// that it can finish the request in hand and take no more.
///
/// ```
/// # use uvio::server::{Listener, Server};
/// # uvio::run(async {
/// let server = Server::builder()
///     .serve(Listener::bind("127.0.0.1:0").await?, async |connection, shutdown| {
///         shutdown.requested().await;
///         connection.into_streams().1.write("goodbye\n").await
///     });
/// let (mut reader, _writer) = uvio::open_connection(server.local_addr()?).await?;
/// # uvio::sleep(std::time::Duration::from_millis(20)).await;
/// server.shutdown(std::time::Duration::from_secs(5)).await?;
/// assert_eq!(reader.readline().await?, b"goodbye\n");
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct ShutdownSignal(Option<Arc<Latch>>);

impl ShutdownSignal {
    /// For a connection that has no server.
    pub(crate) const NEVER: Self = Self(None);

    pub(super) fn new(event: Arc<Latch>) -> Self {
        Self(Some(event))
    }

    /// Whether the shutdown has begun.
    #[inline]
    pub fn is_requested(&self) -> bool {
        self.0.as_ref().is_some_and(|event| event.is_set())
    }

    /// Waits until the shutdown has begun. It is safe to cancel.
    pub async fn requested(&self) {
        match &self.0 {
            Some(event) => event.wait().await,
            None => std::future::pending().await,
        }
    }
}

impl fmt::Debug for ShutdownSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShutdownSignal").field("requested", &self.is_requested()).finish()
    }
}
