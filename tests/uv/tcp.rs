use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::thread;

use uvio::uv::{Loop, Poll, PollEvents, RunMode, Tcp, TcpListener};

use crate::support::{Log, exhaust_descriptors, fill, isolated, reset, tcp_pair};

fn bind(event_loop: &Loop) -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind(event_loop, ([127, 0, 0, 1], 0).into()).unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// More than the kernel buffers, so that writing it must wait.
fn large_message() -> Vec<u8> {
    (0..=250).collect::<Vec<u8>>().repeat(64 * 1024)
}

#[test]
fn echoes_a_large_message_across_a_half_close() {
    isolated(|| {
        let (event_loop, (log, writer)) = (Loop::new().unwrap(), Log::pair());
        let (listener, address) = bind(&event_loop);
        let serve = |listener: &TcpListener| {
            let stream = listener.accept().unwrap();
            assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
            listener.close();
            let mut open = Some(stream.clone());
            let echo = move |stream: &Tcp, read: io::Result<&[u8]>| match read.unwrap() {
                [] => drop(open.take()),
                bytes => stream.write(bytes, |_, written| written.unwrap()).unwrap(),
            };
            stream.read_start(echo).unwrap();
        };
        listener.listen(8, serve).unwrap();
        let client = Tcp::connect(&event_loop, address, move |client, connected| {
            connected.unwrap();
            assert_eq!(client.peer_addr().unwrap(), address);
            client.write(large_message(), |_, written| written.unwrap()).unwrap();
            client.shutdown(|_, shut| shut.unwrap()).unwrap();
            assert_eq!(client.write("late", |_, _| {}).unwrap_err().kind(), ErrorKind::BrokenPipe);
            client.read_start(move |_, read| writer.push(read.unwrap().to_vec())).unwrap();
        })
        .unwrap();
        assert_eq!(client.shutdown(|_, _| {}).unwrap_err().kind(), ErrorKind::NotConnected);
        event_loop.run(RunMode::Default).unwrap();
        assert!(log.take().concat() == large_message());
    });
}

#[test]
fn dropping_a_stream_delivers_its_writes_and_closing_cancels_them() {
    isolated(|| {
        let (event_loop, (log, writer)) = (Loop::new().unwrap(), Log::pair());
        let write = |ours| {
            let (stream, writer) = (Tcp::open(&event_loop, ours).unwrap(), writer.clone());
            let done = move |_: &Tcp, result: io::Result<()>| {
                writer.push(result.map_err(|error| error.raw_os_error()));
            };
            stream.write(large_message(), done).unwrap();
            stream
        };
        let [(closed, _idle), (dropped, mut peer), (outlived, _also_idle)] =
            [(); 3].map(|()| tcp_pair());
        write(closed).close();
        write(dropped);
        let reader = thread::spawn(move || io::copy(&mut peer, &mut io::sink()).unwrap());
        event_loop.run(RunMode::Default).unwrap();
        assert_eq!(reader.join().unwrap(), large_message().len() as u64);
        write(outlived);
        drop(event_loop);
        assert_eq!(log.take(), [Err(Some(libc::ECANCELED)), Ok(()), Err(Some(libc::ECANCELED))]);
    });
}

#[test]
fn errors_name_their_cause() {
    isolated(|| {
        let (event_loop, (log, writer)) = (Loop::new().unwrap(), Log::pair());
        let (listener, address) = bind(&event_loop);
        listener.listen(1, |_| {}).unwrap();
        assert_eq!(
            TcpListener::bind(&event_loop, address).unwrap_err().kind(),
            ErrorKind::AddrInUse
        );
        listener.close();

        let file = TcpStream::from(OwnedFd::from(tempfile::tempfile().unwrap()));
        assert_eq!(Tcp::open(&event_loop, file).unwrap_err().raw_os_error(), Some(libc::ENOTSOCK));

        let second = writer.clone();
        Tcp::connect(&event_loop, address, move |_, result| {
            second.push(result.unwrap_err().kind())
        })
        .unwrap();
        event_loop.run(RunMode::Default).unwrap();

        let (ours, peer) = tcp_pair();
        let stream = Tcp::open(&event_loop, ours).unwrap();
        stream.read_start(move |_, read| writer.push(read.unwrap_err().kind())).unwrap();
        reset(peer);
        event_loop.run(RunMode::Default).unwrap();
        assert_eq!(log.take(), [ErrorKind::ConnectionRefused, ErrorKind::ConnectionReset]);
    });
}

#[test]
fn a_hang_up_polled_before_reading_began_hides_no_bytes() {
    isolated(|| {
        let (event_loop, (log, writer)) = (Loop::new().unwrap(), Log::pair());
        let (ours, mut peer) = tcp_pair();
        fill(&ours);
        let stream = Tcp::open(&event_loop, ours.try_clone().unwrap()).unwrap();
        stream.write(large_message(), |_, _| {}).unwrap();
        let (trigger, mut pipe) = io::pipe().unwrap();
        let poll = Poll::new(&event_loop, OwnedFd::from(trigger), move |poll, _| {
            let writer = writer.clone();
            stream.read_start(move |_, read| writer.push(read.unwrap().to_vec())).unwrap();
            poll.stop();
        })
        .unwrap();
        poll.start(PollEvents::READABLE).unwrap();
        event_loop.run(RunMode::NoWait).unwrap();

        // One batch then holds the pipe, followed by a hang-up on a stream polled only for space.
        pipe.write_all(b"x").unwrap();
        peer.write_all(b"unread").unwrap();
        while ours.peek(&mut [0]).is_err() {}
        ours.shutdown(Shutdown::Both).unwrap();
        event_loop.run(RunMode::Default).unwrap();
        assert_eq!(log.take().concat(), b"unread");
    });
}

#[test]
fn a_listener_out_of_descriptors_says_so_rests_and_loses_no_client() {
    isolated(|| {
        let (event_loop, (log, writer)) = (Loop::new().unwrap(), Log::pair());
        let (listener, address) = bind(&event_loop);
        let serve = move |listener: &TcpListener| match listener.accept() {
            Ok(stream) => {
                stream.write("hi", |_, written| written.unwrap()).unwrap();
                listener.close();
            }
            Err(error) => writer.push(error.raw_os_error()),
        };
        listener.listen(8, serve).unwrap();
        let mut client = TcpStream::connect(address).unwrap();
        let taken = exhaust_descriptors();
        event_loop.run(RunMode::Once).unwrap();
        event_loop.run(RunMode::NoWait).unwrap();
        assert_eq!(log.take(), [Some(libc::EMFILE)]);
        drop(taken);
        event_loop.run(RunMode::Default).unwrap();
        client.read_exact(&mut [0; 2]).unwrap();
    });
}
