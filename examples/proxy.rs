//! A TCP proxy. Each direction ends by itself, and runs only as fast as its receiver.
//!
//!     cargo run --example proxy -- 127.0.0.1:8000 127.0.0.1:9000

use std::{env, io};

use futures::future::try_join;
use uvio::server::Listener;
use uvio::{Server, StreamReader, StreamWriter};

pub(crate) fn serve(listener: Listener, target: String) -> Server {
    Server::builder().serve_streams(listener, move |from_client, to_client| {
        let connect = uvio::open_connection(target.clone());
        async move {
            let (from_target, to_target) = connect.await?;
            try_join(relay(from_client, to_target), relay(from_target, to_client)).await.map(drop)
        }
    })
}

async fn relay(from: StreamReader, mut to: StreamWriter) -> io::Result<()> {
    uvio::io::copy_buf(from, &mut to).await?;
    to.close().await
}

#[uvio::main]
async fn main() -> io::Result<()> {
    let (Some(address), Some(target)) = (env::args().nth(1), env::args().nth(2)) else {
        return Err(io::Error::other("usage: proxy ADDRESS TARGET"));
    };
    let server = serve(Listener::bind(address).await?, target);
    println!("proxying on {}", server.local_addr()?);
    server.serve_forever().await;
    Ok(())
}
