//! A TCP echo server: `cargo run --example echo [ADDRESS]`. `UVIO_LOOP=uv` chooses the libuv loop.

use std::io;
use std::time::Duration;

use uvio::io::{AsyncReadExt, AsyncWriteExt};
use uvio::{TcpListener, TcpStream};

#[uvio::main]
async fn main() -> io::Result<()> {
    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:7878".into());
    let listener = TcpListener::bind(address).await?;
    println!("listening on {}", listener.local_addr()?);
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => drop(uvio::create_task(async move {
                if let Err(error) = echo(stream).await {
                    eprintln!("{peer}: {error}");
                }
            })),
            // Out of descriptors, most likely: give the open connections time to end.
            Err(error) => {
                eprintln!("cannot accept: {error}");
                uvio::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn echo(mut stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut buf = vec![0; 64 * 1024];
    loop {
        match stream.read(&mut buf).await? {
            0 => return Ok(()),
            count => stream.write_all(&buf[..count]).await?,
        }
    }
}
