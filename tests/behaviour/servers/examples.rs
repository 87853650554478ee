//! The examples, with our own clients and with curl and Python.

#[allow(dead_code)]
#[path = "../../../examples/chat.rs"]
mod chat;
#[allow(dead_code)]
#[path = "../../../examples/echo_protocol.rs"]
mod echo_protocol;
#[allow(dead_code)]
#[path = "../../../examples/proxy.rs"]
mod proxy;
#[allow(dead_code)]
#[path = "../../../examples/static_files.rs"]
mod static_files;

use std::fs;
#[cfg(unix)]
use std::process::Command;

use uvio::{Server, open_connection};

use super::*;

#[apply(on_every_loop!)]
async fn the_chat_passes_lines_to_the_others() -> io::Result<()> {
    let server = chat::serve(listener().await);
    let join = async |name| {
        let (mut reader, mut writer) = open_connection(server.local_addr()?).await?;
        writer.write(format!("{name}\r\n")).await?;
        assert_eq!(reader.readline().await?, format!("* welcome, {name}\n").as_bytes());
        io::Result::Ok((reader, writer))
    };
    let (ann, mut bob) = (join("ann").await?, join("bob").await?);
    bob.1.write("hello\n").await?;
    bob.1.close().await?;
    assert_eq!(read_all(bob.0).await?, b"");
    let (mut ann, _writer) = ann;
    assert_eq!(ann.readuntil("left\n").await?, b"* bob joined\nbob: hello\n* bob left\n");
    Ok(())
}

#[apply(on_every_loop!)]
async fn the_proxy_relays_both_ways_and_passes_the_end_on() -> io::Result<()> {
    let target = uvio::start_server(ANY_PORT, async |reader, mut writer| {
        writer.write(read_all(reader).await?).await
    })
    .await?;
    let proxy = proxy::serve(listener().await, target.local_addr()?.to_string());
    let (reader, mut writer) = open_connection(proxy.local_addr()?).await?;
    writer.write(pattern(8 * MIB)).await?;
    writer.close().await?;
    assert!(read_all(reader).await? == pattern(8 * MIB));
    proxy.shutdown(LONG).await
}

#[apply(on_every_loop!)]
async fn the_file_server_stays_inside_its_directory() -> io::Result<()> {
    let directory = tempfile::tempdir()?;
    let (root, secret) = (directory.path().join("public"), directory.path().join("public-not"));
    fs::create_dir_all(root.join("sub"))?;
    fs::write(root.join("sub/a b.txt"), "content")?;
    fs::write(&secret, "secret")?;
    #[cfg(unix)]
    std::os::unix::fs::symlink(&secret, root.join("link"))?;

    let server = static_files::serve(Server::builder(), listener().await, &root).await?;
    let ask = async |request: &str| {
        let (reader, mut writer) = open_connection(server.local_addr()?).await?;
        writer.write(format!("{request} HTTP/1.1\r\n\r\n")).await?;
        io::Result::Ok(String::from_utf8(read_all(reader).await?).unwrap())
    };
    let found = ask("GET /sub/a%20b.txt?query").await?;
    assert!(found.starts_with("HTTP/1.1 200") && found.ends_with("\r\n\r\ncontent"), "{found}");
    let large = "0123456789".repeat(MIB);
    fs::write(root.join("large"), &large)?;
    assert!(ask("GET /large").await?.split_once("\r\n\r\n").unwrap().1 == large);
    let absolute = format!("/{}", secret.display());
    let escapes = ["/../public-not", "/sub/../../public-not", "/%2e%2e%2fpublic-not", "/link"];
    for target in escapes.into_iter().chain([&*absolute, "/sub", "/missing", "/%", "/%00"]) {
        assert!(ask(&format!("GET {target}")).await?.starts_with("HTTP/1.1 404"), "{target}");
    }
    assert!(ask("PUT /sub").await?.starts_with("HTTP/1.1 501"));
    assert!(ask(&"x".repeat(100_000)).await?.starts_with("HTTP/1.1 400"));
    Ok(())
}

#[cfg(all(unix, feature = "tls"))]
#[apply(on_every_loop!)]
async fn curl_fetches_a_file_over_tls() -> io::Result<()> {
    let (identity, directory) = (super::tls::Identity::new(), tempfile::tempdir()?);
    let root = directory.path();
    fs::write(root.join("root.pem"), &identity.certificate)?;
    fs::write(root.join("file"), pattern(3 * MIB))?;
    let builder = Server::builder().tls(identity.acceptor());
    let server = static_files::serve(builder, listener().await, root).await?;
    for version in ["1.2", "1.3"] {
        let mut curl = Command::new("curl");
        curl.args(["--disable", "--silent", "--show-error", "--fail", "--noproxy", "*"]);
        curl.args(["--max-time", "30", "--tls-max", version, "--cacert"])
            .arg(root.join("root.pem"));
        curl.arg(format!("https://{}/file", server.local_addr()?));
        let output = run_program(curl).await;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(output.stdout == pattern(3 * MIB));
    }
    server.shutdown(LONG).await
}

#[cfg(unix)]
const ASYNCIO_CLIENT: &str = "
import asyncio, os, sys

async def client(size):
    reader, writer = await asyncio.open_connection('127.0.0.1', int(sys.argv[1]))
    data = os.urandom(size)
    writer.write(data)
    writer.write_eof()
    echoed = await reader.read()
    writer.close()
    return echoed == data

async def main():
    clients = asyncio.gather(*(client(4 ** power) for power in range(12)))
    print(sum(await asyncio.wait_for(clients, 30)))

asyncio.run(main())
";

#[cfg(unix)]
#[apply(on_every_loop!)]
async fn pythons_asyncio_uses_the_echo_server() -> io::Result<()> {
    let server = echo_protocol::serve(listener().await);
    let mut python = Command::new("python3");
    python.args(["-c", ASYNCIO_CLIENT, &server.local_addr()?.port().to_string()]);
    let output = run_program(python).await;
    assert_eq!(output.stdout.trim_ascii(), b"12", "{}", String::from_utf8_lossy(&output.stderr));
    let _idle = net::TcpStream::connect(server.local_addr()?)?;
    server.shutdown(LONG).await
}
