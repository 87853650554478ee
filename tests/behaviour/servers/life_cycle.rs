use std::io::{ErrorKind, Write};
use std::time::Instant;

use uvio::{Server, open_connection, start_server};

use super::*;

#[apply(on_every_loop!)]
async fn an_idle_client_holds_up_neither_serve_forever_nor_the_port() -> io::Result<()> {
    for by_cancelling in [false, true] {
        let server = start_server(ANY_PORT, echo).await?;
        let address = server.local_addr()?;
        let serving = uvio::create_task(server.serve_forever());
        let mut idle = open_connection(address).await?;
        assert_echoes(&mut idle).await;
        assert!(server.is_serving() && !serving.done());

        if by_cancelling {
            serving.cancel();
        } else {
            server.close();
        }
        assert_eq!(serving.await.is_err(), by_cancelling);
        assert!(!server.is_serving());
        drop(net::TcpListener::bind(address)?);

        assert!(uvio::wait_for(server.wait_closed(), ms(10)).await.is_err());
        assert_echoes(&mut idle).await;
        drop(idle);
        server.wait_closed().await;
        assert_eq!(server.connections(), 0);
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn dropping_the_last_handle_frees_the_port_at_once() -> io::Result<()> {
    let server = start_server(ANY_PORT, echo).await?;
    let address = server.local_addr()?;
    drop(server.clone());
    assert_echoes(&mut open_connection(address).await?).await;
    assert_eq!(start_server(address, echo).await.unwrap_err().kind(), ErrorKind::AddrInUse);
    drop(server);
    net::TcpListener::bind(address).map(drop)
}

#[apply(on_every_loop!)]
async fn a_handlers_error_or_panic_is_reported_and_the_server_goes_on() -> io::Result<()> {
    let exceptions = Log::of_exceptions();
    let mut count = 0;
    let server = Server::builder().max_connections(1).serve_streams(
        listener().await,
        move |reader, writer| {
            count += 1;
            assert!(count != 1, "before the future");
            async move {
                assert!(count != 2, "in the future");
                if count == 3 {
                    Err(io::Error::other("no luck"))
                } else {
                    echo(reader, writer).await
                }
            }
        },
    );
    for text in ["before the future", "in the future", "no luck"] {
        assert_eq!(read_all(TcpStream::connect(server.local_addr()?).await?).await?, b"");
        exceptions.wait_for(text).await;
    }
    assert_echoes(&mut open_connection(server.local_addr()?).await?).await;
    assert_eq!(exceptions.entries().len(), 3);
    assert!(exceptions.entries()[2].contains("from 127.0.0.1:"));
    Ok(())
}

#[apply(on_every_loop!)]
async fn clients_past_the_limit_wait_their_turn() -> io::Result<()> {
    let server = Server::builder().max_connections(2).serve_streams(listener().await, echo);
    let connect = async || open_connection(server.local_addr()?).await;
    let (mut first, mut second, mut third) = (connect().await?, connect().await?, connect().await?);
    third.1.write("third\n").await?;
    assert_echoes(&mut first).await;
    assert_echoes(&mut second).await;
    assert!(uvio::wait_for(third.0.readline(), ms(30)).await.is_err());
    assert_eq!(server.connections(), 2);
    drop(first);
    assert_eq!(third.0.readline().await?, b"third\n");
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_graceful_shutdown_tells_each_connection_and_serves_the_backlog() -> io::Result<()> {
    let server = start_server(ANY_PORT, async |reader, mut writer| {
        assert!(writer.with_connection(|it| it.tcp().unwrap().nodelay())?);
        reader.shutdown_signal().requested().await;
        uvio::sleep(ms(10)).await;
        writer.write("goodbye").await
    })
    .await?;
    let mut clients = vec![net::TcpStream::connect(server.local_addr()?)?];
    until(|| server.connections() == 1).await;
    // The loop does not run between these and the shutdown, so it has not heard of them.
    for _ in 0..5 {
        clients.push(net::TcpStream::connect(server.local_addr()?)?);
    }
    server.shutdown(Duration::MAX).await?;
    for client in clients {
        assert_eq!(io::read_to_string(client)?, "goodbye");
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn the_deadline_of_a_shutdown_also_bounds_the_end_of_run() -> io::Result<()> {
    let start = Instant::now();
    let (mut stalled, exceptions) = uvio::run(async {
        let exceptions = Log::of_exceptions();
        let flood = || on_data(|transport, _| transport.write(vec![0; 32 * MIB]));
        let server = uvio::create_server(ANY_PORT, flood).await?;
        let mut stalled = net::TcpStream::connect(server.local_addr()?)?;
        stalled.write_all(b"go")?;
        let error = server.shutdown(ms(50)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimedOut);
        assert!(error.to_string().contains("cancelled 1 "), "{error}");
        assert_eq!(server.connections(), 0);
        io::Result::Ok((stalled, exceptions))
    })?;
    assert!((ms(50)..Duration::from_secs(25)).contains(&start.elapsed()));
    exceptions.assert_only("not delivered");
    wine::skip(wine::RESET);
    let cut_short = io::copy(&mut stalled, &mut io::sink()).unwrap_err();
    assert_eq!(cut_short.kind(), ErrorKind::ConnectionReset);
    Ok(())
}

#[cfg(unix)]
#[apply(on_every_loop!)]
async fn out_of_descriptors_the_server_backs_off_and_recovers() -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let exceptions = Log::of_exceptions();
    let server = start_server(ANY_PORT, echo).await?;
    let address = server.local_addr()?;
    let mut early = open_connection(address).await?;
    assert_echoes(&mut early).await;
    uvio::sleep(ms(1)).await;

    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: Some(64), ..limit })?;
    let mut waiting: Vec<_> =
        std::iter::from_fn(|| net::TcpStream::connect(address).ok()).collect();
    assert!(waiting.len() > 20);
    exceptions.wait_for("Too many open files").await;

    let polls = || uvio::get_running_loop().unwrap().metrics().polls;
    let (before, start) = (polls(), Instant::now());
    uvio::sleep(ms(200)).await;
    assert!(u128::from(polls() - before) < 20 + start.elapsed().as_millis() / 100, "it spins");
    assert_echoes(&mut early).await;

    let mut last = waiting.pop().unwrap();
    drop(waiting);
    last.write_all(b"last")?;
    last.shutdown(net::Shutdown::Write)?;
    last.set_nonblocking(true)?;
    assert_eq!(read_all(TcpStream::from_std(last)?).await?, b"last");
    assert_echoes(&mut open_connection(address).await?).await;
    exceptions.assert_only("cannot accept");
    Ok(setrlimit(Resource::Nofile, limit)?)
}
