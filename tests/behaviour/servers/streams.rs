use std::io::{ErrorKind, Write};

use uvio::server::{Connection, LimitOverrun};

use super::*;

async fn reader_and_its_peer() -> (StreamReader, StreamWriter) {
    let (client, server) = tcp_pair().await;
    client.set_nodelay(true).unwrap();
    let (reader, _) = Connection::from(server).into_streams();
    (reader, Connection::from(client).into_streams().1)
}

#[apply(on_every_loop!)]
async fn lines_separators_and_counts_are_read_in_turn() -> io::Result<()> {
    let (mut reader, mut peer) = reader_and_its_peer().await;
    peer.writelines(&["one\n", "", "\ntwo--", "-12345rest"]).await?;
    peer.close().await?;
    assert_eq!(reader.readline().await?, b"one\n");
    assert_eq!(reader.readline().await?, b"\n");
    assert_eq!(reader.readuntil("---").await?, b"two---");
    assert_eq!(reader.readexactly(0).await?, b"");
    assert_eq!(reader.readexactly(3).await?, b"123");
    let mut two = [0; 2];
    assert_eq!((reader.read(&mut two).await?, &two), (2, b"45"));
    assert!(!reader.at_eof());
    assert_eq!(reader.readline().await?, b"rest");
    assert_eq!(reader.readline().await?, b"");
    assert!(reader.at_eof());
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_read_that_meets_the_end_keeps_its_bytes() -> io::Result<()> {
    let (mut reader, mut peer) = reader_and_its_peer().await;
    peer.write("abc").await?;
    drop(peer);
    let error = reader.readexactly(usize::MAX).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
    assert!(error.to_string().contains("after 3 bytes"), "{error}");
    assert_eq!(reader.readuntil("x").await.unwrap_err().kind(), ErrorKind::UnexpectedEof);
    assert_eq!(reader.readuntil("").await.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(read_all(reader).await?, b"abc");
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_line_past_the_limit_is_an_error_that_loses_nothing() -> io::Result<()> {
    let (mut reader, mut peer) = reader_and_its_peer().await;
    peer.write("1234\n12345\nend").await?;
    reader.set_limit(5);
    assert_eq!(reader.readline().await?, b"1234\n");
    let error = reader.readline().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidData);
    assert_eq!(error.downcast::<LimitOverrun>()?.limit, 5);
    reader.set_limit(usize::MAX);
    assert_eq!(reader.readline().await?, b"12345\n");
    assert_eq!(reader.buffer(), b"end");
    Ok(())
}

#[apply(on_every_loop!)]
async fn an_endless_line_takes_bounded_memory() {
    let (mut reader, mut peer) = reader_and_its_peer().await;
    uvio::create_task(async move { peer.write(vec![b'x'; 4 * MIB]).await });
    for _ in 0..3 {
        assert_eq!(reader.readline().await.unwrap_err().kind(), ErrorKind::InvalidData);
        assert!(reader.buffer().len() <= 2 * StreamReader::DEFAULT_LIMIT);
    }
    assert_eq!(read_all(reader).await.unwrap().len(), 4 * MIB);
}

#[apply(on_every_loop!)]
async fn cancelled_reads_lose_nothing() -> io::Result<()> {
    let (mut reader, mut peer) = reader_and_its_peer().await;
    // Each read is cancelled after every byte, so also in the middle of the separator.
    macro_rules! byte_by_byte {
        ($text:literal, $read:expr) => {
            let (last, first) = $text.split_last().unwrap();
            for byte in first {
                peer.write([*byte]).await?;
                assert!(uvio::wait_for($read, ms(2)).await.is_err());
            }
            peer.write([*last]).await?;
            assert_eq!($read.await?, $text);
        };
    }
    byte_by_byte!(b"line\n", reader.readline());
    byte_by_byte!(b"a\r\nb\r\n\r\n", reader.readuntil("\r\n\r\n"));
    byte_by_byte!(b"four", reader.readexactly(4));
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_separator_is_found_across_reads() -> io::Result<()> {
    let (mut reader, mut peer) = reader_and_its_peer().await;
    let read = uvio::create_task(async move { reader.readuntil("aab").await });
    for piece in ["xa", "a", "a", "b!"] {
        peer.write(piece).await?;
        uvio::sleep(ms(2)).await;
    }
    assert_eq!(read.await??, b"xaaab");
    Ok(())
}

#[apply(on_every_loop!)]
async fn the_halves_work_at_once_and_on_other_threads() -> io::Result<()> {
    let server = uvio::start_server(ANY_PORT, echo).await?;
    let (reader, mut writer) = uvio::open_connection(server.local_addr()?).await?;
    assert_eq!(writer.peer_addr()?, server.local_addr()?);
    assert!(writer.with_connection(|it| it.tcp().unwrap().nodelay())?);
    let sender =
        thread::spawn(move || uvio::run(async move { writer.write(pattern(8 * MIB)).await }));
    assert!(read_all(reader).await? == pattern(8 * MIB));
    sender.join().unwrap()
}

#[apply(on_every_loop!)]
fn unread_input_does_not_cost_the_end_of_the_output() -> io::Result<()> {
    let (address, peer) = peer(|mut stream| {
        stream.write_all(b"never read")?;
        thread::sleep(ms(50));
        let all = read_slowly(Chatty(&stream))?;
        io::Result::Ok(all)
    });
    uvio::run(async { uvio::open_connection(address).await?.1.write(pattern(8 * MIB)).await })?;
    assert!(peer.join().unwrap()? == pattern(8 * MIB));
    Ok(())
}

/// Sends a byte after each read, which is what resets a socket that has closed too soon.
struct Chatty<'a>(&'a net::TcpStream);

impl Read for Chatty<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        // It fails once everything has been acknowledged and the other side has closed.
        let _ = self.0.write(b".");
        Ok(count)
    }
}

#[cfg(unix)]
#[apply(on_every_loop!)]
async fn a_unix_server_removes_its_own_file_only() -> io::Result<()> {
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("socket");
    let server = uvio::start_unix_server(&path, echo).await?;
    let mut client = uvio::open_unix_connection(&path).await?;
    assert_echoes(&mut client).await;
    assert!(client.1.with_connection(|it| it.unix().is_some()));
    assert_eq!(server.local_addr().unwrap_err().kind(), ErrorKind::Unsupported);
    let taken = uvio::start_unix_server(&path, echo).await.unwrap_err();
    assert_eq!(taken.kind(), ErrorKind::AddrInUse);

    std::fs::remove_file(&path)?;
    let successor = uvio::start_unix_server(&path, echo).await?;
    server.close();
    assert!(path.exists());
    successor.close();
    assert!(!path.exists());
    Ok(())
}
