//! An echo server and a client on the libuv wrapper alone: callbacks, and no futures.

#[cfg(uv_loop)]
fn main() -> std::io::Result<()> {
    use uvio::uv::{Loop, RunMode, Tcp, TcpListener};

    fn echo(stream: Tcp) -> std::io::Result<()> {
        // The callback owns the stream, which therefore stays open until the client leaves.
        let mut owner = Some(stream.clone());
        stream.read_start(move |stream, read| match read {
            Ok([]) | Err(_) => drop(owner.take()),
            Ok(bytes) => {
                if stream.write(bytes, |_, _| {}).is_err() {
                    stream.close();
                }
            }
        })
    }

    fn greet(stream: &Tcp) -> std::io::Result<()> {
        stream.write("hello from libuv\n", |_, written| written.expect("write"))?;
        stream.shutdown(|_, shut| shut.expect("shutdown"))?;
        stream.read_start(|_, read| print!("{}", String::from_utf8_lossy(read.expect("read"))))
    }

    let event_loop = Loop::new()?;
    let listener = TcpListener::bind(&event_loop, ([127, 0, 0, 1], 0).into())?;
    listener.listen(128, |listener| {
        if let Err(error) = listener.accept().and_then(echo) {
            eprintln!("accept failed: {error}");
        }
    })?;
    // The run ends with the conversation, though the listener is still open.
    listener.set_keeps_alive(false);

    let _client = Tcp::connect(&event_loop, listener.local_addr()?, |stream, connected| {
        connected.and_then(|()| greet(stream)).expect("connect");
    })?;
    event_loop.run(RunMode::Default)?;
    Ok(())
}

#[cfg(not(uv_loop))]
fn main() {
    eprintln!("this example needs a Unix system and the `uv` feature");
}
