//! hyper's servers, which answer every request with the same body.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::io;
use std::net::TcpListener;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::{Request, Response};
use uvio_compare::echo::Message;

use super::api::{hyper_io, spawn};
use super::sockets::serve;
use crate::measure::http::body;

pub async fn serve_http1(listener: TcpListener, message: Message) -> io::Result<()> {
    let site = Site(body(message));
    serve(listener, |stream| http1::Builder::new().serve_connection(hyper_io(stream), site.clone()))
        .await
}

pub async fn serve_http2(listener: TcpListener, message: Message) -> io::Result<()> {
    let (site, builder) = (Site(body(message)), http2::Builder::new(Spawner));
    serve(listener, |stream| builder.serve_connection(hyper_io(stream), site.clone())).await
}

#[derive(Clone)]
struct Site(Bytes);

impl hyper::service::Service<Request<Incoming>> for Site {
    type Response = Response<Full<Bytes>>;
    type Error = Infallible;
    type Future = Ready<Result<Self::Response, Infallible>>;

    fn call(&self, _: Request<Incoming>) -> Self::Future {
        ready(Ok(Response::new(Full::new(self.0.clone()))))
    }
}

#[derive(Clone)]
struct Spawner;

impl<F: Future<Output: Send> + Send + 'static> hyper::rt::Executor<F> for Spawner {
    fn execute(&self, future: F) {
        spawn(future);
    }
}
