//! Serves the files under a directory over HTTP, or over HTTPS if given a certificate and its key.
//!
//!     cargo run --example static_files -- 127.0.0.1:8000 DIRECTORY
//!     cargo run --example static_files --features tls -- 127.0.0.1:8443 DIRECTORY CERT.pem KEY.pem

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;
use std::{env, io};

use uvio::Server;
use uvio::fs::{self, File};
use uvio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use uvio::server::{Connection, Listener, ServerBuilder};

pub(crate) async fn serve(
    builder: ServerBuilder,
    listener: Listener,
    root: &Path,
) -> io::Result<Server> {
    let root: Rc<Path> = fs::canonicalize(root).await?.into();
    Ok(builder.serve(listener, move |client, _| respond(root.clone(), client)))
}

async fn respond(root: Rc<Path>, mut client: Connection) -> io::Result<()> {
    let Ok(Some(request)) = uvio::wait_for(read_head(&mut client), Duration::from_secs(10)).await
    else {
        return write_head(&mut client, "400 Bad Request", 0).await;
    };
    let mut words = request.split(|&byte| byte == b' ');
    let (Some(b"GET"), Some(target)) = (words.next(), words.next()) else {
        return write_head(&mut client, "501 Not Implemented", 0).await;
    };
    let Some((file, length)) = open(&root, target).await else {
        return write_head(&mut client, "404 Not Found", 0).await;
    };
    write_head(&mut client, "200 OK", length).await?;

    // Unless it must be encrypted, the file goes to the socket without passing through here.
    #[cfg(unix)]
    if let Some(socket) = client.tcp()
        && cfg_select! { feature = "tls" => { client.tls().is_none() } _ => { true } }
    {
        return socket.sendfile(&file, 0, length).await.map(drop);
    }
    uvio::io::copy_buf(BufReader::with_capacity(256 << 10, file.take(length)), &mut client).await?;
    client.close().await
}

/// Reads up to the empty line, which must come within 8 KiB.
async fn read_head(client: &mut Connection) -> Option<Vec<u8>> {
    let (mut input, mut head) = (BufReader::new(client.take(8 << 10)), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        input.read_until(b'\n', &mut head).await.ok().filter(|&count| count > 0)?;
    }
    Some(head)
}

async fn write_head(client: &mut Connection, status: &str, length: u64) -> io::Result<()> {
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    client.write_all(head.as_bytes()).await
}

/// The path is checked once it is resolved, so neither `..` nor a link leads out of `root`.
async fn open(root: &Path, target: &[u8]) -> Option<(File, u64)> {
    let path = fs::canonicalize(root.join(decode(target)?)).await.ok()?;
    if !path.starts_with(root) {
        return None;
    }
    let metadata = fs::metadata(&path).await.ok().filter(|metadata| metadata.is_file())?;
    Some((File::open(path).await.ok()?, metadata.len()))
}

/// Turns `/a%20b?query` into `a b`.
fn decode(target: &[u8]) -> Option<PathBuf> {
    let path = target.strip_prefix(b"/")?.split(|&byte| byte == b'?').next()?;
    let mut pieces = path.split(|&byte| byte == b'%');
    let mut bytes = pieces.next()?.to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?);
        bytes.extend(rest);
    }
    String::from_utf8(bytes).ok().map(PathBuf::from)
}

#[uvio::main]
async fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let builder = Server::builder().max_connections(256);
    let (builder, address, root) = match &arguments[..] {
        [address, root] => (builder, address, root),
        #[cfg(feature = "tls")]
        [address, root, chain, key] => {
            (builder.tls(uvio::tls::TlsAcceptor::from_pem_files(chain, key)?), address, root)
        }
        _ => return Err(io::Error::other("usage: ADDRESS DIRECTORY [CERT KEY, with feature tls]")),
    };
    let server = serve(builder, Listener::bind(address).await?, root.as_ref()).await?;
    println!("serving {root} on {}; Ctrl-C stops", server.local_addr()?);
    uvio::signal::ctrl_c().await?;
    server.shutdown(Duration::from_secs(10)).await
}
