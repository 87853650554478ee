//! A chat room. A client's first line is its name, and each later one goes to the others.
//!
//!     cargo run --example chat -- 127.0.0.1:8000

use std::cell::RefCell;
use std::pin::pin;
use std::rc::Rc;
use std::{env, io};

use futures::future::select;
use slab::Slab;
use uvio::server::Listener;
use uvio::sync::Queue;
use uvio::{Server, StreamReader, StreamWriter};

/// The inbox of each member.
type Room = Rc<RefCell<Slab<Queue<String>>>>;

pub(crate) fn serve(listener: Listener) -> Server {
    let room = Room::default();
    Server::builder()
        .serve_streams(listener, move |reader, writer| take_part(room.clone(), reader, writer))
}

async fn take_part(
    room: Room,
    mut reader: StreamReader,
    mut writer: StreamWriter,
) -> io::Result<()> {
    reader.set_limit(1024);
    let Some(name) = next_line(&mut reader).await? else { return Ok(()) };
    let inbox = Queue::bounded(1024);
    let me = room.borrow_mut().insert(inbox.clone());
    let say = |text: String| {
        for (_, inbox) in room.borrow().iter().filter(|&(member, _)| member != me) {
            // A member who has fallen this far behind misses the line, and holds nobody up.
            let _ = inbox.put_nowait(text.clone());
        }
    };
    say(format!("* {name} joined\n"));

    let talk = pin!(async {
        while let Some(line) = next_line(&mut reader).await? {
            say(format!("{name}: {line}\n"));
        }
        Ok(())
    });
    let listen = pin!(async {
        writer.write(format!("* welcome, {name}\n")).await?;
        while let Some(text) = inbox.get().await {
            writer.write(text).await?;
        }
        Ok(())
    });
    let (result, _) = select(talk, listen).await.factor_first();
    room.borrow_mut().remove(me);
    say(format!("* {name} left\n"));
    result
}

async fn next_line(reader: &mut StreamReader) -> io::Result<Option<String>> {
    let line = reader.readline().await?;
    Ok((!line.is_empty()).then(|| String::from_utf8_lossy(&line).trim_end().to_owned()))
}

#[uvio::main]
async fn main() -> io::Result<()> {
    let address = env::args().nth(1).unwrap_or_else(|| "127.0.0.1:8000".into());
    let server = serve(Listener::bind(address).await?);
    println!("chatting on {}", server.local_addr()?);
    server.serve_forever().await;
    Ok(())
}
