//! An axum application: `cargo run --example axum --features http [ADDRESS]`. It speaks HTTP/1 and
//! HTTP/2, and Ctrl-C lets the requests in hand finish. `UVIO_LOOP=uv` chooses the libuv loop.

use std::io;
use std::time::Duration;

use axum::Router;
use axum::extract::Path;
use axum::routing::get;

#[uvio::main]
async fn main() -> io::Result<()> {
    let app = Router::new().route("/", get(async || "hello\n")).route("/sleep/{ms}", get(sleep));

    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:3000".into());
    let server = uvio::compat::http::serve(uvio::TcpListener::bind(address).await?, app);
    println!("listening on http://{}", server.local_addr()?);

    uvio::signal::ctrl_c().await?;
    server.shutdown(Duration::from_secs(10)).await
}

async fn sleep(Path(ms): Path<u64>) -> String {
    uvio::sleep(Duration::from_millis(ms)).await;
    format!("slept for {ms} ms\n")
}
