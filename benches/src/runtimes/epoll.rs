//! The least that an echo server on epoll can do: one read and one write, and one buffer for all.
//! Where each line gets a write, all but the last are sent with `MSG_MORE`.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;

use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use rustix::net::{SendFlags, send};
use slab::Slab;
use uvio_compare::echo::{Message, next_write};

const LISTENER: Token = Token(usize::MAX);

pub fn serve_echo(listener: OwnedFd, message: Message) -> io::Result<()> {
    let mut listener = TcpListener::from_std(listener.into());
    let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(1024));
    let (mut connections, mut buffer) = (Slab::new(), vec![0; message.buffer_size()]);
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    loop {
        match poll.poll(&mut events, None) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            polled => polled?,
        }
        for Token(key) in events.iter().map(|event| event.token()) {
            if Token(key) == LISTENER {
                while let Some((mut stream, _)) = unless_blocked(listener.accept())? {
                    stream.set_nodelay(true)?;
                    let interest = Interest::READABLE | Interest::WRITABLE;
                    poll.registry().register(
                        &mut stream,
                        Token(connections.vacant_key()),
                        interest,
                    )?;
                    connections.insert(Connection { stream, unsent: Vec::new() });
                }
            } else if connections
                .get_mut(key)
                .is_some_and(|one| one.echo(&mut buffer, message).is_err())
            {
                connections.remove(key);
            }
        }
    }
}

struct Connection {
    stream: TcpStream,
    unsent: Vec<u8>,
}

impl Connection {
    fn echo(&mut self, buffer: &mut [u8], message: Message) -> io::Result<()> {
        if !self.unsent.is_empty() {
            let written = unless_blocked(self.stream.write(&self.unsent))?;
            self.unsent.drain(..written.unwrap_or(0));
        }
        while self.unsent.is_empty()
            && let Some(length) = unless_blocked(self.stream.read(buffer))?
        {
            if length == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            self.reply(&buffer[..length], message)?;
            if length < buffer.len() {
                break;
            }
        }
        Ok(())
    }

    fn reply(&mut self, mut rest: &[u8], message: Message) -> io::Result<()> {
        while !rest.is_empty() {
            let length = next_write(rest, message);
            let flags = if length < rest.len() { SendFlags::MORE } else { SendFlags::empty() };
            let sent = send(&self.stream, &rest[..length], flags).map_err(io::Error::from);
            let count = unless_blocked(sent)?.unwrap_or(0);
            rest = &rest[count..];
            if count < length {
                break;
            }
        }
        self.unsent.extend_from_slice(rest);
        Ok(())
    }
}

fn unless_blocked<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        result => result.map(Some),
    }
}
