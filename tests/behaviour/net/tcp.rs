use std::cell::Cell;
use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::pin::Pin;
use std::rc::Rc;
use std::thread;
use std::time::Duration;

use futures::{FutureExt, StreamExt, join, try_join};
use uvio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use uvio::net::{TcpListener, TcpSocket, TcpStream};
use uvio::{create_task, sleep, wait_for, yield_now};

use super::*;
use crate::support::{live_bytes, ms};

#[apply(on_every_loop!)]
async fn echoes_more_than_the_buffers_hold_over_both_families() -> io::Result<()> {
    for address in [ANY_PORT].into_iter().chain(has_ipv6().then_some("[::1]:0")) {
        let listener = TcpListener::bind(address).await?;
        let mut client = TcpStream::connect(listener.local_addr()?).await?;
        let (server, peer) = listener.accept().await?;
        assert_eq!((peer, server.local_addr()?), (client.local_addr()?, client.peer_addr()?));
        create_task(async move { uvio::io::copy(&server, &mut &server).await.unwrap() });

        let (sent, mut received) = (numbered(12 << 20), Vec::new());
        let (mut reader, mut writer) = TcpStream::split(&mut client);
        let write = async {
            writer.write_all(&sent).await?;
            writer.close().await
        };
        try_join!(write, reader.read_to_end(&mut received))?;
        assert!(received == sent);
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn vectored_calls_take_any_number_of_slices() -> io::Result<()> {
    let (mut client, mut server) = pair().await?;
    let sent = numbered(3000);
    let mut slices = vec![IoSlice::new(&[]); 2000];
    slices.extend(sent.chunks(1).map(IoSlice::new));
    let mut left = &mut slices[..];
    while !left.is_empty() {
        let written = client.write_vectored(left).await?;
        assert!(written > 1);
        IoSlice::advance_slices(&mut left, written);
    }

    let mut received = vec![0; sent.len()];
    let mut slices: Vec<_> = (0..2000).map(|_| IoSliceMut::new(&mut [])).collect();
    slices.extend(received.chunks_mut(2).map(IoSliceMut::new));
    let mut left = &mut slices[..];
    while !left.is_empty() {
        let read = poll_fn(|cx| Pin::new(&mut server).poll_read_vectored(cx, left)).await?;
        assert!(read > 0);
        IoSliceMut::advance_slices(&mut left, read);
    }
    assert_eq!(received, sent);
    Ok(())
}

#[apply(on_every_loop!)]
async fn an_empty_buffer_does_not_wait() -> io::Result<()> {
    let (mut client, _server) = pair().await?;
    assert_eq!(client.read(&mut []).await?, 0);
    assert_eq!(client.write(&[]).await?, 0);
    assert_eq!(client.write_vectored(&[]).await?, 0);
    Ok(())
}

#[apply(on_every_loop!)]
async fn the_end_is_seen_when_it_arrives_with_the_last_bytes() -> io::Result<()> {
    let (mut stream, mut peer) = pair_with_std()?;
    let mut received = Vec::new();
    let send = async { peer.write_all(b"last").and(peer.shutdown(std::net::Shutdown::Write)) };
    try_join!(stream.read_to_end(&mut received), send)?;
    assert_eq!(received, b"last");
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn bytes_behind_an_urgent_mark_are_read() -> io::Result<()> {
    let (mut stream, mut peer) = pair_with_std()?;
    peer.set_nodelay(true)?;
    let mut reader = uvio::io::BufReader::new(&mut stream);
    let mut received = [0; 4];
    let send = async {
        peer.write_all(b"ab")?;
        socket2::SockRef::from(&peer).send_out_of_band(b"!")?;
        peer.write_all(b"cd")
    };
    try_join!(reader.read_exact(&mut received), send)?;
    assert_eq!(&received, b"abcd");
    Ok(())
}

#[apply(on_every_loop!)]
async fn owned_halves_end_and_reunite() -> io::Result<()> {
    let (client, server) = pair().await?;
    let (client_reader, client_writer) = client.into_split();
    let (mut server_reader, server_writer) = server.into_split();
    let mismatch = client_reader.reunite(server_writer).unwrap_err();
    let (mut client_reader, mut server_writer) = (mismatch.0, mismatch.1);

    drop(client_writer);
    assert_eq!(server_reader.read(&mut [0]).await?, 0);
    server_writer.write_all(b"a").await?;
    server_writer.reunite(server_reader).unwrap().write_all(b"b").await?;
    let mut received = [0; 2];
    assert!(client_reader.peek(&mut received).await? > 0);
    client_reader.read_exact(&mut received).await?;
    assert_eq!(&received, b"ab");
    Ok(())
}

#[apply(on_every_loop!)]
async fn each_of_several_accepting_tasks_gets_a_connection() -> io::Result<()> {
    let listener = Rc::new(TcpListener::bind(ANY_PORT).await?);
    let accept = |listener: Rc<TcpListener>| async move { listener.incoming().next().await };
    let tasks: Vec<_> = (0..5).map(|_| create_task(accept(listener.clone()))).collect();
    yield_now().await;
    for _ in &tasks {
        TcpStream::connect(listener.local_addr()?).await?;
        yield_now().await;
    }
    for task in tasks {
        task.await?.expect("the stream never ends")?;
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn options_reach_the_socket() -> io::Result<()> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    assert_eq!(socket2::SockRef::from(&listener).reuse_address()?, cfg!(unix));
    let socket = TcpSocket::new_v4()?;
    socket.set_keepalive(true)?;
    socket.set_nodelay(true)?;
    socket.set_recv_buffer_size(20_000)?;
    assert!(socket.keepalive()? && (20_000..=40_000).contains(&socket.recv_buffer_size()?));
    let stream = socket.connect(listener.local_addr()?).await?;
    stream.set_ttl(7)?;
    assert_eq!((stream.nodelay()?, stream.ttl()?), (true, 7));
    #[expect(deprecated)]
    #[cfg(target_os = "linux")]
    {
        stream.set_linger(Some(Duration::from_secs(1 << 32)))?;
        assert_ne!(stream.linger()?, Some(Duration::ZERO));
    }
    stream.set_zero_linger()?;
    assert_eq!(stream.linger()?, Some(Duration::ZERO));
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_watched_stream_goes_to_std_and_back() -> io::Result<()> {
    let (mut stream, mut peer) = pair_with_std()?;
    assert!(stream.read(&mut [0]).now_or_never().is_none());
    let mut blocking = stream.into_std()?;
    blocking.set_nonblocking(false)?;
    peer.write_all(b"a")?;
    blocking.read_exact(&mut [0])?;

    let (mut stream, mut received) = (TcpStream::from_std(blocking)?, [0]);
    try_join!(stream.read_exact(&mut received), async { peer.write_all(b"b") })?;
    assert_eq!(&received, b"b");
    Ok(())
}

#[apply(on_every_loop!)]
async fn bad_addresses_name_their_cause() -> io::Result<()> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    let in_use = TcpListener::bind(listener.local_addr()?).await.unwrap_err();
    assert_eq!((in_use.kind(), in_use.raw_os_error().is_some()), (ErrorKind::AddrInUse, true));
    let (_socket, address) = refusing()?;
    assert_fails(TcpStream::connect(address).await, ErrorKind::ConnectionRefused, "refused");

    let malformed = [
        ("127.0.0.1", "expected host:port"),
        ("[::1]", "expected host:port"),
        ("", "expected host:port"),
        ("127.0.0.1:65536", "the port must be"),
        ("localhost:web", "the port must be"),
        (":0", "the host is empty"),
    ];
    for (address, cause) in malformed {
        assert_fails(TcpListener::bind(address).await, ErrorKind::InvalidInput, cause);
    }
    let none: &[SocketAddr] = &[];
    assert_fails(TcpStream::connect(none).await, ErrorKind::InvalidInput, "no address");
    assert_fails(TcpListener::bind(none).await, ErrorKind::InvalidInput, "no address");
    Ok(())
}

#[apply(on_every_loop!)]
async fn cancelled_reads_lose_no_byte() -> io::Result<()> {
    let (mut stream, mut peer) = pair_with_std()?;
    peer.set_nodelay(true)?;
    let writer = thread::spawn(move || {
        for chunk in numbered(30_000).chunks(100) {
            peer.write_all(chunk).unwrap();
            thread::sleep(Duration::from_micros(100));
        }
    });
    let (mut received, mut buf) = (Vec::<u8>::new(), [0; 64]);
    for patience in (0..200).step_by(20).map(Duration::from_micros).cycle() {
        let Ok(count) = wait_for(stream.read(&mut buf), patience).await else { continue };
        match count? {
            0 => break,
            count => received.extend(&buf[..count]),
        }
    }
    writer.join().unwrap();
    assert_eq!(received, numbered(30_000));
    Ok(())
}

#[apply(on_every_loop!)]
async fn cancelled_accepts_lose_no_connection() -> io::Result<()> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    let address = listener.local_addr()?;
    let clients = thread::spawn(move || {
        for number in 0..200 {
            std::net::TcpStream::connect(address).unwrap().write_all(&[number]).unwrap();
            thread::sleep(Duration::from_micros(100));
        }
    });
    let mut numbers = Vec::new();
    while numbers.len() < 200 {
        if let Ok(accepted) = wait_for(listener.accept(), Duration::from_micros(50)).await {
            accepted?.0.read_to_end(&mut numbers).await?;
        }
    }
    clients.join().unwrap();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..200));
    Ok(())
}

#[apply(on_every_loop!)]
async fn an_always_ready_socket_starves_no_timer() -> io::Result<()> {
    let ticks = Rc::new(Cell::new(0));
    let counted = ticks.clone();
    create_task(async move {
        loop {
            sleep(ms(10)).await;
            counted.update(|ticks| ticks + 1);
        }
    });
    // Its first sleep must begin before the timeout does, however long this thread is held up.
    yield_now().await;
    for by_readiness in [false, true] {
        let (mut stream, mut peer) = pair_with_std()?;
        // The reader feeds itself, so that it never finds the socket empty.
        peer.set_nodelay(true)?;
        peer.write_all(&[0; 4096])?;
        let read_for_ever = async {
            loop {
                if by_readiness {
                    stream.readable().await?;
                    match stream.try_read(&mut [0]) {
                        // A busy kernel may deliver late.
                        Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                        read => read?,
                    };
                } else {
                    stream.read_exact(&mut [0]).await?;
                }
                peer.write_all(&[0])?;
            }
        };
        ticks.set(0);
        let ended: Result<io::Result<()>, _> = wait_for(read_for_ever, ms(50)).await;
        assert!(ended.is_err(), "{ended:?}");
        yield_now().await;
        assert!(ticks.get() > 0);
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn written_bytes_outlive_the_run() -> io::Result<()> {
    for closes in [true, false] {
        let (mut stream, mut peer) = pair_with_std()?;
        let slow_reader = thread::spawn(move || {
            let mut received = Vec::new();
            while Read::take(&mut peer, 1 << 20).read_to_end(&mut received).unwrap() > 0 {
                thread::sleep(ms(5));
            }
            received
        });
        uvio::run(async move {
            stream.write_all(&numbered(8 << 20)).await?;
            if closes { stream.close().await } else { Ok(()) }
        })?;
        assert!(slow_reader.join().unwrap() == numbered(8 << 20));
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_write_needs_no_further_turn() -> io::Result<()> {
    let (mut stream, mut peer) = pair_with_std()?;
    stream.write_all(b"a").await?;
    peer.read_exact(&mut [0])
}

#[apply(on_every_loop!)]
async fn a_peer_that_never_reads_makes_the_writer_wait() -> io::Result<()> {
    let chunk = vec![0; 1 << 20];
    for is_vectored in [false, true] {
        let (mut stream, peer) = pair_with_std()?;
        let before = live_bytes();
        let mut offer = std::pin::pin!(async {
            let mut total = 0;
            while total < 256 << 20 {
                total += match is_vectored {
                    true => stream.write_vectored(&[IoSlice::new(&chunk); 4]).await?,
                    false => stream.write(&chunk).await?,
                };
            }
            Ok(total)
        });
        assert!(wait_for(&mut offer, ms(50)).await.is_err());
        assert!(live_bytes() < before + (256 << 10));
        drop(peer);
        assert!(is_disconnect(&offer.await.unwrap_err()));
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_reset_wakes_the_reader_and_the_writer_with_a_real_error() -> io::Result<()> {
    let (client, server) = pair().await?;
    let (mut reader, mut writer) = client.into_split();
    let read = create_task(async move { reader.read(&mut [0]).await });
    let write = create_task(async move { writer.write_all(&vec![0; 64 << 20]).await });
    sleep(ms(20)).await;
    server.set_zero_linger()?;
    drop(server);
    let (read, write) = join!(read, write);
    assert!(read?.map_or_else(|error| is_disconnect(&error), |count| count == 0));
    assert!(is_disconnect(&write?.unwrap_err()));
    Ok(())
}

#[cfg(unix)]
#[apply(on_every_loop!)]
async fn a_write_to_a_closed_peer_raises_no_signal() -> io::Result<()> {
    restore_sigpipe();
    let (mut tcp, _) = pair().await?;
    while tcp.write(b"a").await.is_ok() {}
    let (mut unix, _) = uvio::net::UnixStream::pair()?;
    let slices = [IoSlice::new(b"a"); 2];
    let results = [
        tcp.write(b"a").await,
        tcp.write_vectored(&slices).await,
        unix.write(b"a").await,
        unix.write_vectored(&slices).await,
    ];
    assert!(results.iter().all(|result| result.as_ref().is_err_and(is_disconnect)), "{results:?}");
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_socket_dropped_at_any_wait_closes_once() -> io::Result<()> {
    let (_silent, address) = silent().await?;
    for turns in 0..4 {
        let (adopted, _peer) = pair_with_std()?;
        fill(&adopted)?;
        let waits = create_task(async move {
            let _ = join!(TcpStream::connect(address), adopted.readable(), adopted.writable());
        });
        for _ in 0..turns {
            sleep(ms(1)).await;
        }
        waits.cancel();
        assert!(waits.await.unwrap_err().is_cancelled());

        // These take the numbers that were just freed.
        let sentinels = [(); 4].map(|()| tempfile::tempfile().unwrap());
        sleep(ms(2)).await;
        sentinels.iter().try_for_each(|mut sentinel| sentinel.write_all(b"open"))?;
    }
    Ok(())
}
