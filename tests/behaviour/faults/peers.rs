//! Peers that reset, go half-open, or hardly read.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{self, Shutdown};
use std::thread;
use std::time::Duration;

use uvio::io::{AsyncReadExt, AsyncWriteExt};
use uvio::{TcpListener, create_task, get_running_loop, sleep, to_thread, wait_for};

use super::{LARGE, echo};
use crate::net::{ANY_PORT, is_disconnect, pair, pair_with_std};
use crate::support::{exceptions, live_bytes, ms, numbered_bytes};

fn reset(stream: net::TcpStream) {
    socket2::SockRef::from(&stream).set_linger(Some(Duration::ZERO)).unwrap();
}

#[apply(on_every_loop!)]
async fn a_reset_is_never_read_as_the_end() -> io::Result<()> {
    // Before the first wait, during one, and after the loop has stopped watching an unread stream.
    for turns in 0..4 {
        let (mut stream, mut peer) = pair_with_std()?;
        if turns > 0 {
            wait_for(stream.readable(), ms(1)).await.unwrap_err();
        }
        peer.write_all(b"part")?;
        for _ in 1..turns {
            sleep(ms(1)).await;
        }
        reset(peer);
        let mut received = Vec::new();
        let error = stream.read_to_end(&mut received).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
        assert!(b"part".starts_with(&received));
        assert!(is_disconnect(&stream.write_all(b"late").await.unwrap_err()));
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_server_outlives_resets_at_every_stage() -> io::Result<()> {
    let reported = exceptions();
    let server = uvio::start_server(ANY_PORT, async |reader, mut writer| {
        uvio::io::copy_buf(reader, &mut writer).await.map(drop)
    })
    .await?;
    let address = server.local_addr()?;
    for round in 0..40 {
        let mut client = net::TcpStream::connect(address)?;
        client.set_nonblocking(true)?;
        // In the backlog, accepted, with an echo unread, and with the server's write blocked.
        for stage in 0..round % 4 {
            while stage > 0 && client.write(&[0; 1 << 16]).is_ok() && stage > 1 {
                uvio::yield_now().await;
            }
            sleep(ms(1)).await;
        }
        reset(client);
    }
    let (mut reader, mut writer) = uvio::open_connection(address).await?;
    writer.write("still here\n").await?;
    assert_eq!(reader.readline().await?, b"still here\n");
    while server.connections() > 1 {
        sleep(ms(1)).await;
    }
    let is_the_peers_fault = |text: &String| text.contains("reset") || text.contains("Broken pipe");
    let reported = reported.take();
    assert!(reported.iter().all(is_the_peers_fault), "{reported:#?}");
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_reset_in_the_backlog_hides_no_later_client() -> io::Result<()> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    reset(net::TcpStream::connect(listener.local_addr()?)?);
    let client = net::TcpStream::connect(listener.local_addr()?)?;
    while listener.accept().await?.1 != client.local_addr()? {}
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_peer_that_has_finished_writing_still_gets_everything() -> io::Result<()> {
    let (mut stream, mut peer) = pair_with_std()?;
    let mut byte = [0];
    wait_for(stream.read(&mut byte), ms(1)).await.unwrap_err();
    peer.shutdown(Shutdown::Write)?;
    assert_eq!(stream.read(&mut byte).await?, 0);
    let received = to_thread(move || {
        thread::sleep(ms(50));
        let mut received = Vec::new();
        peer.read_to_end(&mut received).map(|_| received)
    });
    stream.write_all(&numbered_bytes(LARGE)).await?;
    assert_eq!(stream.read(&mut byte).await?, 0);
    stream.close().await?;
    assert!(received.await?? == numbered_bytes(LARGE));
    Ok(())
}

/// A peer that has closed looks like one that has finished writing, until a write finds out.
#[apply(on_every_loop!)]
async fn a_peer_that_has_gone_is_found_out_by_writing() -> io::Result<()> {
    let (mut stream, peer) = pair_with_std()?;
    drop(peer);
    assert_eq!(stream.read(&mut [0]).await?, 0);
    assert!(is_disconnect(&stream.write_all(&vec![0; LARGE]).await.unwrap_err()));
    Ok(())
}

#[apply(on_every_loop!)]
fn a_silent_peer_holds_up_neither_a_timeout_nor_the_end_of_the_run() -> io::Result<()> {
    let (stream, _silent) = pair_with_std()?;
    uvio::run(async {
        let (mut reader, mut writer) = stream.into_split();
        wait_for(reader.read(&mut [0]), ms(10)).await.unwrap_err();
        wait_for(writer.write_all(&vec![0; LARGE]), ms(10)).await.unwrap_err();
        create_task(async move { reader.read(&mut [0]).await });
        create_task(async move { writer.write_all(&vec![0; LARGE]).await });
        sleep(ms(1)).await;
    });
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_reader_of_one_byte_a_second_costs_nothing_and_loses_nothing() -> io::Result<()> {
    let ((mut stream, mut peer), others) = (pair_with_std()?, pair().await?);
    let (sent, mut received) = (numbered_bytes(LARGE), Vec::with_capacity(LARGE));
    let writer = create_task(async move { stream.write_all(&sent).await });
    sleep(ms(100)).await;

    let turns = || get_running_loop().unwrap().metrics().turns;
    let (memory, turns_before) = (live_bytes(), turns());
    for _ in 0..2 {
        sleep(ms(1000)).await;
        Read::take(&peer, 1).read_to_end(&mut received)?;
    }
    assert!(turns() - turns_before < 100, "the loop spins");
    assert!(live_bytes() < memory + (64 << 10), "the writer buffers");
    assert!(!writer.done());
    echo(&others, 1).await?;

    let received = to_thread(move || peer.read_to_end(&mut received).map(|_| received));
    writer.await??;
    assert!(received.await?? == numbered_bytes(LARGE));
    Ok(())
}
