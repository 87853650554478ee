use std::cell::Cell;
use std::io::{ErrorKind, Write};

use uvio::io::AsyncWriteExt;
use uvio::{create_connection, create_server};

use super::*;
use crate::support::{allocations, live_bytes};

/// Logs each callback.
struct Recorder {
    log: Log,
    stays_open: bool,
}

impl Recorder {
    async fn attach(stays_open: bool) -> (Transport, TcpStream, Log) {
        let ((ours, theirs), log) = (tcp_pair().await, Log::default());
        (Transport::attach(ours, Self { log: log.clone(), stays_open }).unwrap(), theirs, log)
    }

    fn note(&self, event: impl ToString) -> io::Result<()> {
        self.log.add(event);
        Ok(())
    }
}

impl Protocol for Recorder {
    fn connection_made(&mut self, _: &Transport) -> io::Result<()> {
        self.note("made")
    }

    fn data_received(&mut self, _: &Transport, data: &[u8]) -> io::Result<()> {
        self.note(data.escape_ascii())
    }

    fn eof_received(&mut self, _: &Transport) -> io::Result<bool> {
        self.note("eof").map(|()| self.stays_open)
    }

    fn pause_writing(&mut self, _: &Transport) -> io::Result<()> {
        self.note("pause")
    }

    fn resume_writing(&mut self, _: &Transport) -> io::Result<()> {
        self.note("resume")
    }

    fn shutdown_requested(&mut self, transport: &Transport) -> io::Result<()> {
        transport.close();
        self.note("shutdown")
    }

    fn connection_lost(&mut self, error: Option<io::Error>) {
        self.log.add(format!("lost {:?}", error.map(|error| error.kind())));
    }
}

#[apply(on_every_loop!)]
async fn callbacks_come_in_order() -> io::Result<()> {
    let (transport, mut peer, log) = Recorder::attach(false).await;
    assert_eq!(log.entries(), ["made"]);
    assert_eq!(transport.peer_addr()?, peer.local_addr()?);
    transport.writelines(&["ab"; 20])?;
    peer.write_all(b"hello").await?;
    peer.close().await?;
    transport.wait_closed().await?;
    assert_eq!(log.entries(), ["made", "hello", "eof", "lost None"]);
    assert_eq!(transport.write("late").unwrap_err().kind(), ErrorKind::BrokenPipe);
    assert_eq!(read_all(peer).await?, b"ab".repeat(20));
    Ok(())
}

#[apply(on_every_loop!)]
async fn each_direction_ends_by_itself() -> io::Result<()> {
    let (transport, mut peer, log) = Recorder::attach(true).await;
    peer.close().await?;
    log.wait_for("eof").await;
    transport.write(pattern(16 * MIB))?;
    transport.write_eof();
    assert_eq!(transport.write("late").unwrap_err().kind(), ErrorKind::BrokenPipe);
    assert!(read_all(peer).await? == pattern(16 * MIB));
    transport.wait_closed().await?;

    let (transport, mut peer, log) = Recorder::attach(true).await;
    transport.write_eof();
    assert_eq!(read_all(&mut peer).await?, b"");
    peer.write_all(b"reply").await?;
    drop(peer);
    transport.wait_closed().await?;
    assert_eq!(log.entries(), ["made", "reply", "eof", "lost None"]);
    Ok(())
}

#[apply(on_every_loop!)]
async fn paused_reading_holds_input_back() -> io::Result<()> {
    let (transport, mut peer, log) = Recorder::attach(false).await;
    uvio::yield_now().await;
    transport.pause_reading();
    peer.write_all(b"held").await?;
    uvio::sleep(ms(20)).await;
    assert!(!transport.is_reading());
    assert_eq!(log.entries(), ["made"]);
    transport.resume_reading();
    log.wait_for("held").await;
    Ok(())
}

#[apply(on_every_loop!)]
async fn writing_pauses_and_resumes_at_the_marks() -> io::Result<()> {
    let (transport, peer, log) = Recorder::attach(false).await;
    assert_eq!(transport.get_write_buffer_limits(), (16 << 10, 64 << 10));
    assert_eq!(
        transport.set_write_buffer_limits(2, 1).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    transport.set_write_buffer_limits(MIB, 32 * MIB)?;
    transport.write(pattern(32 * MIB))?;
    assert!(!transport.is_writing_paused() && transport.get_write_buffer_size() > 2 * MIB);
    transport.drain().await?;

    transport.set_write_buffer_limits(MIB, 2 * MIB)?;
    assert!(uvio::wait_for(transport.drain(), ms(20)).await.is_err());
    assert_eq!(log.entries(), ["made", "pause"]);
    let reading = uvio::create_task(read_all(peer));
    transport.drain().await?;
    assert!(transport.get_write_buffer_size() <= MIB);
    transport.flush().await?;
    assert_eq!(transport.get_write_buffer_size(), 0);
    transport.close();
    assert!(reading.await?? == pattern(32 * MIB));
    transport.wait_closed().await?;
    assert_eq!(log.entries(), ["made", "pause", "resume", "lost None"]);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_write_leaves_before_the_loop_turns() -> io::Result<()> {
    let (address, peer) = peer(|mut stream| stream.read_exact(&mut [0]));
    create_connection(address, ignoring()).await?.write("x")?;
    peer.join().unwrap()
}

#[apply(on_every_loop!)]
fn the_end_of_run_delivers_what_is_queued() -> io::Result<()> {
    for (closes, yields) in [(true, false), (true, true), (false, false), (false, true)] {
        let (address, peer) = peer(read_slowly);
        uvio::Runner::new().fail_fast(true).run(async {
            let transport = create_connection(address, ignoring()).await?;
            transport.write(pattern(8 * MIB))?;
            assert!(transport.get_write_buffer_size() > 0);
            if closes {
                transport.close();
            }
            if yields {
                uvio::sleep(ms(1)).await;
            }
            io::Result::Ok(())
        })?;
        assert!(peer.join().unwrap()? == pattern(8 * MIB));
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn output_that_cannot_be_delivered_is_reported() -> io::Result<()> {
    for (waits, reason) in [(true, "took nothing for 50ms"), (false, "no loop is left")] {
        let (address, peer) = peer(|stream| stream);
        let event_loop = uvio::new_event_loop()?;
        let exceptions = event_loop.run_until_complete(async {
            let transport = create_connection(address, ignoring()).await?;
            transport.set_close_timeout(ms(50));
            transport.write(vec![0; 32 * MIB]).map(|()| Log::of_exceptions())
        })??;
        if waits { event_loop.shutdown() } else { event_loop.close() }?;
        exceptions.assert_only(reason);
        wine::skip(wine::RESET);
        assert!(read_slowly(peer.join().unwrap()).is_err(), "a part passed for the whole");
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn closing_outlasts_its_timeout_while_the_peer_makes_progress() -> io::Result<()> {
    let (transport, mut peer, _) = Recorder::attach(false).await;
    transport.set_close_timeout(ms(1000));
    transport.write(vec![0; 24 * MIB])?;
    transport.close();
    let mut piece = vec![0; MIB];
    for _ in 0..24 {
        uvio::sleep(ms(60)).await;
        peer.read_exact(&mut piece).await?;
    }
    transport.wait_closed().await
}

#[apply(on_every_loop!)]
async fn abort_discards_the_queue_even_while_closing() -> io::Result<()> {
    let (transport, peer, log) = Recorder::attach(false).await;
    transport.write(vec![0; 32 * MIB])?;
    transport.close();
    uvio::sleep(ms(5)).await;
    transport.abort();
    assert!(transport.flush().await.is_err());
    transport.wait_closed().await?;
    assert_eq!(log.entries(), ["made", "lost None"]);
    wine::skip(wine::RESET);
    assert_eq!(read_all(peer).await.unwrap_err().kind(), ErrorKind::ConnectionReset);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_peer_that_never_reads_makes_a_draining_writer_wait_then_fail() -> io::Result<()> {
    for is_vectored in [false, true] {
        let (transport, peer, log) = Recorder::attach(false).await;
        let (piece, before) = (vec![0; 64 << 10], live_bytes());
        let writer = transport.clone();
        let mut offer = uvio::create_task(async move {
            for _ in 0..2048 {
                if is_vectored {
                    writer.writelines(&[&piece, &piece])?;
                } else {
                    writer.write(piece.repeat(2))?;
                }
                writer.drain().await?;
            }
            io::Result::Ok(())
        });
        log.wait_for("pause").await;
        assert!(uvio::wait_for(&mut offer, ms(50)).await.is_err());
        assert!(live_bytes() < before + 2 * MIB);
        drop(peer);
        assert!(offer.await?.is_err());
        assert!(transport.wait_closed().await.is_err());
        assert!(log.entries().last().unwrap().starts_with("lost Some"));
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_writer_that_heeds_nothing_is_stopped_at_the_maximum() {
    let (transport, _peer, log) = Recorder::attach(false).await;
    let (piece, before) = (vec![0; MIB], live_bytes());
    let error = (0..256).try_for_each(|_| transport.write(&piece)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::QuotaExceeded);
    log.wait_for("lost Some(QuotaExceeded)").await;
    assert!(live_bytes() < before + MIB, "the queue stayed");
}

#[apply(on_every_loop!)]
async fn an_echo_stops_reading_from_a_peer_that_does_not_read() -> io::Result<()> {
    let (ours, theirs) = tcp_pair().await;
    let transport = Transport::attach(ours, echoing())?;
    let (reader, mut writer) = uvio::server::Connection::from(theirs).into_streams();
    let sending = uvio::create_task(async move { writer.write(pattern(48 * MIB)).await });
    until(|| !transport.is_reading()).await;
    uvio::sleep(ms(30)).await;
    assert!(!sending.done() && transport.get_write_buffer_size() < MIB);
    assert!(read_all(reader).await? == pattern(48 * MIB));
    sending.await?
}

#[apply(on_every_loop!)]
async fn one_large_write_to_an_echo_does_not_deadlock() -> io::Result<()> {
    let server = create_server(ANY_PORT, echoing).await?;
    let mut received = 0;
    // The large write is itself an answer, to the first byte.
    let client = on_data(move |transport, data| {
        received += data.len();
        if received == 1 {
            transport.write(vec![0; 48 * MIB])?;
        } else if received > 48 * MIB {
            transport.close();
        }
        Ok(())
    });
    let transport = create_connection(server.local_addr()?, client).await?;
    transport.write("x")?;
    transport.wait_closed().await
}

#[apply(on_every_loop!)]
async fn a_callbacks_error_or_panic_ends_only_its_connection() -> io::Result<()> {
    let exceptions = Log::of_exceptions();
    let server = create_server(ANY_PORT, || {
        on_data(|transport, data| {
            transport.write(data)?;
            assert!(data != b"panic", "asked to panic");
            if data == b"error" { Err(io::Error::other("asked to error")) } else { Ok(()) }
        })
    })
    .await?;
    for request in ["error", "panic"] {
        let (reader, mut writer) = uvio::open_connection(server.local_addr()?).await?;
        writer.write(request).await?;
        assert_eq!(read_all(reader).await?, request.as_bytes());
        exceptions.wait_for(&format!("asked to {request}")).await;
    }
    assert_echoes(&mut uvio::open_connection(server.local_addr()?).await?).await;
    assert_eq!(exceptions.entries().len(), 2);
    Ok(())
}

#[apply(on_every_loop!)]
async fn an_error_of_connection_made_goes_to_the_caller() {
    struct Refuse;
    impl Protocol for Refuse {
        fn connection_made(&mut self, _: &Transport) -> io::Result<()> {
            Err(io::Error::other("refused"))
        }
        fn data_received(&mut self, _: &Transport, _: &[u8]) -> io::Result<()> {
            panic!("it is closed")
        }
    }
    let (ours, theirs) = tcp_pair().await;
    assert_eq!(Transport::attach(ours, Refuse).unwrap_err().to_string(), "refused");
    assert_eq!(read_all(theirs).await.unwrap(), b"");
}

#[apply(on_every_loop!)]
async fn a_protocol_hears_of_a_graceful_shutdown() -> io::Result<()> {
    let log = Log::default();
    let factory = log.clone();
    let server =
        create_server(ANY_PORT, move || Recorder { log: factory.clone(), stays_open: false })
            .await?;
    let _idle = TcpStream::connect(server.local_addr()?).await?;
    log.wait_for("made").await;
    server.shutdown(LONG).await?;
    assert_eq!(log.entries(), ["made", "shutdown", "lost None"]);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_message_allocates_nothing() -> io::Result<()> {
    for selector in ["poll", "select"] {
        crate::support::skip_on(selector, "this selector builds its lists for each wait");
    }
    let server = create_server(ANY_PORT, echoing).await?;
    let (mut rounds, mut before) = (0, 0);
    let client = on_data(move |transport, data| {
        rounds += 1;
        match rounds {
            100 => before = allocations(),
            1100 => {
                let count = allocations() - before;
                assert!(count < 10, "{count} allocations in 1000 round trips");
                transport.close();
                return Ok(());
            }
            _ => {}
        }
        transport.write(data)
    });
    let transport = create_connection(server.local_addr()?, client).await?;
    transport.write([0; 1024])?;
    transport.wait_closed().await
}

#[apply(on_every_loop!)]
async fn an_idle_connection_keeps_no_buffer() -> io::Result<()> {
    let received = Rc::new(Cell::new(0));
    let total = received.clone();
    let server = create_server(ANY_PORT, move || {
        let total = total.clone();
        on_data(move |_, data| {
            total.set(total.get() + data.len());
            Ok(())
        })
    })
    .await?;
    let (mut clients, mut before) = (Vec::new(), 0);
    for count in 1..=101 {
        let mut client = net::TcpStream::connect(server.local_addr()?)?;
        client.write_all(&[0; 16_000])?;
        clients.push(client);
        until(|| received.get() == count * 16_000).await;
        if count == 1 {
            before = live_bytes();
        }
    }
    let each = (live_bytes() - before) / 100;
    assert!(each < 2000, "{each} bytes a connection");
    Ok(())
}

#[cfg(unix)]
#[apply(on_every_loop!)]
async fn protocols_talk_over_unix_sockets() -> io::Result<()> {
    let directory = tempfile::tempdir()?;
    let (path, log) = (directory.path().join("socket"), Log::default());
    let _server = uvio::create_unix_server(&path, echoing).await?;
    let recorder = Recorder { log: log.clone(), stays_open: false };
    let transport = uvio::create_unix_connection(&path, recorder).await?;
    transport.write("hello")?;
    transport.write_eof();
    transport.wait_closed().await?;
    assert_eq!(log.entries(), ["made", "hello", "eof", "lost None"]);
    Ok(())
}
