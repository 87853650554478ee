//! The crates that call tokio themselves, under `uvio::run` with the `tokio-context` feature.

mod dependents;

mod runtime {
    pub use uvio::time::{sleep, timeout};
    pub use uvio::{TcpListener, test};
    // `axum::serve` runs its handlers on tokio's threads, where no loop is running.
    pub use tokio::spawn;
}
