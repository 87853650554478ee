//! A Node.js addon whose functions return promises that Rust futures settle, on Node's own thread.

mod node_uv;
mod runtime;

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::{AsyncReadExt, AsyncWriteExt};
use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;
use uvio::net::{TcpListener, TcpStream};

use runtime::promise;

/// Resolves after `millis`.
#[napi]
pub fn sleep(env: &Env, millis: u32) -> Result<Object<'_>> {
    promise(env, async move {
        uvio::sleep(Duration::from_millis(millis.into())).await;
        Ok(())
    })
}

/// Stays busy for `millis`, yielding all the while, and resolves to how often it did.
#[napi]
pub fn spin(env: &Env, millis: u32) -> Result<Object<'_>> {
    promise(env, async move {
        let (start, mut yields) = (std::time::Instant::now(), 0.0);
        while start.elapsed() < Duration::from_millis(millis.into()) {
            uvio::yield_now().await;
            yields += 1.0;
        }
        Ok(yields)
    })
}

/// Starts an echo server on loopback, and resolves to its port. It does not keep Node running.
#[napi]
pub fn serve_echo(env: &Env) -> Result<Object<'_>> {
    promise(env, async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        uvio::create_task(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (reader, mut writer) = AsyncReadExt::split(stream);
                uvio::create_task(async move { futures_util::io::copy(reader, &mut writer).await });
            }
        });
        Ok(port)
    })
}

/// Sends `message` to a port on loopback, and resolves to the whole reply.
#[napi]
pub fn request(env: &Env, port: u16, message: String) -> Result<Object<'_>> {
    promise(env, async move {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        stream.write_all(message.as_bytes()).await?;
        stream.close().await?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await?;
        io::Result::Ok(reply)
    })
}
