//! Upgrades, and graceful shutdown.

use std::io::{self, ErrorKind};

use axum::Router;
use axum::extract::Request;
use axum::routing::get;
use futures::future::join3;
use hyper::StatusCode;
use hyper_util::rt::TokioIo;
use uvio::compat::http;
use uvio::io::{AsyncReadExt, AsyncWriteExt};
use uvio::{Server, TcpStream, create_task, sleep};

use crate::support::{GRACE, Outcome, app, clients, listen, ms, text, url};

#[apply(on_every_loop!)]
async fn a_shutdown_finishes_the_requests_in_hand() -> Outcome {
    for (client, _) in clients() {
        let (started, has_started) = async_channel::bounded(1);
        let slow = async move || {
            started.send(()).await.unwrap();
            sleep(ms(50)).await;
            "finished"
        };
        let server = http::serve(listen().await, Router::new().route("/", get(slow)));
        let response = create_task(client.get(url(&server, "/")));
        has_started.recv().await?;
        server.shutdown(GRACE).await?;
        assert_eq!(text(response.await??).await?, "finished");
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_shutdown_does_not_wait_for_idle_connections() -> Outcome {
    let server = http::serve(listen().await, app());
    let _silent = TcpStream::connect(server.local_addr()?).await?;
    let clients = clients();
    for (client, _) in &clients {
        text(client.get(url(&server, "/version")).await?).await?;
    }
    assert_eq!(server.connections(), 3);
    // Less than the header timeout, which would close them too.
    Ok(server.shutdown(GRACE / 2).await?)
}

#[apply(on_every_loop!)]
async fn a_shutdown_cancels_the_requests_that_outlast_it() -> Outcome {
    for (client, _) in clients() {
        let (started, has_started) = async_channel::bounded(1);
        let stuck = async move || {
            let (_until_dropped, dropped) = async_channel::bounded::<()>(1);
            started.send(dropped).await.unwrap();
            std::future::pending::<()>().await;
        };
        let server = http::serve(listen().await, Router::new().route("/", get(stuck)));
        let response = create_task(client.get(url(&server, "/")));
        let dropped = has_started.recv().await?;
        let (shutdown, response, _) =
            join3(server.shutdown(ms(20)), response, dropped.recv()).await;
        assert_eq!(shutdown.unwrap_err().kind(), ErrorKind::TimedOut);
        response?.unwrap_err();
    }
    Ok(())
}

/// A server, and a client whose connection to it has been upgraded to an echo.
async fn upgraded_to_echo() -> Outcome<(Server, TcpStream)> {
    let upgrade = async |request: Request| {
        create_task(async {
            let stream = TokioIo::new(hyper::upgrade::on(request).await.unwrap());
            let (mut reader, mut writer) = tokio::io::split(stream);
            tokio::io::copy(&mut reader, &mut writer).await
        });
        (StatusCode::SWITCHING_PROTOCOLS, [("connection", "upgrade"), ("upgrade", "echo")])
    };
    let server = http::serve(listen().await, Router::new().route("/", get(upgrade)));
    let request = Request::get(url(&server, "/")).header("connection", "upgrade");
    let request = request.header("upgrade", "echo").body(String::new())?;
    let stream = TcpStream::connect(server.local_addr()?).await?;
    let (mut sender, driver) = hyper::client::conn::http1::handshake(stream).await?;
    create_task(driver.with_upgrades());
    let upgraded = hyper::upgrade::on(sender.send_request(request).await?).await?;
    Ok((server, upgraded.downcast().expect("it is our stream").io))
}

async fn assert_echoes(mut stream: &TcpStream) -> io::Result<()> {
    let mut reply = [0; 4];
    stream.write_all(b"ping").await?;
    stream.read_exact(&mut reply).await.map(|()| assert_eq!(&reply, b"ping"))
}

#[apply(on_every_loop!)]
async fn a_shutdown_waits_for_an_upgraded_connection() -> Outcome {
    let (server, stream) = upgraded_to_echo().await?;
    assert_echoes(&stream).await?;
    let shutdown = create_task(async move { server.shutdown(GRACE).await });
    sleep(ms(20)).await;
    assert_echoes(&stream).await?;
    assert!(!shutdown.done());
    drop(stream);
    Ok(shutdown.await??)
}

#[apply(on_every_loop!)]
async fn a_shutdown_ends_an_upgraded_connection_that_outlasts_it() -> Outcome {
    let (server, mut stream) = upgraded_to_echo().await?;
    assert_echoes(&stream).await?;
    assert_eq!(server.shutdown(ms(20)).await.unwrap_err().kind(), ErrorKind::TimedOut);
    assert_eq!(stream.read(&mut [0]).await?, 0);
    Ok(())
}
