//! HTTP/1 and HTTP/2 through hyper: a server for any tower service, and a pooled client.
//!
//! All of their I/O, timers and tasks are on our loop, and no tokio runtime is needed. axum's
//! `WebSocketUpgrade` and its SSE keep-alive call tokio themselves, so those two also need the
//! `tokio-context` feature.
//!
//! ```
//! use axum::Router;
//! use axum::routing::get;
//! use http_body_util::BodyExt;
//! use uvio::compat::http::{self, Connector};
//!
//! # uvio::run(async {
//! let app = Router::new().route("/", get(async || "hello"));
//! let server = http::serve(uvio::TcpListener::bind("127.0.0.1:0").await?, app);
//!
//! let client = http::client::<String>(Connector::new());
//! let response = client.get(format!("http://{}/", server.local_addr()?).parse()?).await?;
//! assert_eq!(response.collect().await?.to_bytes(), "hello");
//!
//! server.shutdown(std::time::Duration::from_secs(5)).await?;
//! # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
//! ```

mod client;
mod lease;
mod server;
mod target;

pub use client::{Connector, client};
pub use server::{Builder, HttpService, serve};

/// What TLS offers unless its configuration has a list of its own.
#[cfg(feature = "tls")]
const ALPN: [&str; 2] = ["h2", "http/1.1"];
