//! hyper's own connection API on a uvio stream, and a pooled client that calls it:
//! `cargo run --example hyper --features http`.

use std::cell::Cell;
use std::convert::Infallible;
use std::error::Error;
use std::io;
use std::rc::Rc;

use http_body_util::BodyExt;
use hyper::Response;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use uvio::compat::http::{Connector, client};
use uvio::compat::hyper::Timer;
use uvio::{Server, TcpListener};

#[uvio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    // Every connection is on this thread, so they share state with no lock.
    let visits = Rc::new(Cell::new(0));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let server = Server::builder().serve(listener, move |connection, _shutdown| {
        let visits = visits.clone();
        let count = service_fn(move |_request| {
            visits.update(|count| count + 1);
            let response = Response::new(format!("visit {}", visits.get()));
            async { Ok::<_, Infallible>(response) }
        });
        let serving = http1::Builder::new().timer(Timer).serve_connection(connection, count);
        async { serving.await.map_err(io::Error::other) }
    });

    let client = client::<String>(Connector::new());
    for _ in 0..3 {
        let response = client.get(format!("http://{}/", server.local_addr()?).parse()?).await?;
        println!("{}", str::from_utf8(&response.collect().await?.to_bytes())?);
    }
    Ok(())
}
