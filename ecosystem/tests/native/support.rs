//! The behaviour tests' harness, and what several of these tests need.

#[macro_use]
#[path = "../../../tests/behaviour/support/every_loop.rs"]
mod every_loop;

#[allow(dead_code, reason = "only the behaviour tests use all of it")]
#[path = "../../../tests/behaviour/support/harness.rs"]
pub mod harness;
#[allow(dead_code, reason = "only the behaviour tests use all of it")]
#[path = "../../../tests/behaviour/support/leaks.rs"]
pub mod leaks;
#[allow(dead_code, reason = "only the behaviour tests use all of it")]
#[path = "../../../tests/behaviour/support/probes.rs"]
pub mod probes;
#[path = "../../../tests/behaviour/support/variant.rs"]
mod variant;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::routing::{get, post};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{Response, Uri};
use hyper_util::client::legacy::Client;
use uvio::compat::http::Connector;
use uvio::compat::hyper::{Executor, Timer};
use uvio::tls::provider;
use uvio::tls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use uvio::tls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use uvio::{Server, TcpListener, TcpStream};

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Longer than any shutdown that goes well.
pub const GRACE: Duration = Duration::from_secs(30);

pub const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// More than a socket or a flow-control window holds, in a pattern that shows a misplaced piece.
pub fn payload() -> Vec<u8> {
    (0..251).collect::<Vec<u8>>().repeat(16 << 10)
}

pub async fn listen() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

pub async fn tcp_pair() -> Outcome<(TcpStream, TcpStream)> {
    let listener = listen().await;
    Ok((TcpStream::connect(listener.local_addr()?).await?, listener.accept().await?.0))
}

/// A new certificate for `localhost`: a server that has it, and a client that trusts it.
pub fn tls_configs() -> (Arc<ServerConfig>, Arc<ClientConfig>) {
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let certificate = CertificateDer::from(made.cert);
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone()).unwrap();
    let server = ServerConfig::builder_with_provider(provider());
    let server = server.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let client = ClientConfig::builder_with_provider(provider());
    let client = client.with_safe_default_protocol_versions().unwrap();
    let client = client.with_root_certificates(roots).with_no_client_auth();
    (server.with_single_cert(vec![certificate], key).unwrap().into(), client.into())
}

pub fn app() -> Router {
    Router::new()
        .route("/version", get(async |request: Request| format!("{:?}", request.version())))
        .route("/echo", post(async |body: Body| body))
}

pub fn url(server: &Server, path: &str) -> Uri {
    format!("http://{}{path}", server.local_addr().unwrap()).parse().unwrap()
}

/// A client for each version of HTTP, with that version's name.
pub fn clients() -> [(Client<Connector, Body>, &'static str); 2] {
    [(false, "HTTP/1.1"), (true, "HTTP/2.0")].map(|(is_http2, name)| {
        (Client::builder(Executor).timer(Timer).http2_only(is_http2).build(Connector::new()), name)
    })
}

pub async fn text(response: Response<Incoming>) -> Outcome<String> {
    Ok(String::from_utf8(response.collect().await?.to_bytes().into())?)
}
