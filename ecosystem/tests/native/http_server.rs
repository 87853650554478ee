//! `compat::http::serve`.

use std::cell::Cell;
use std::convert::Infallible;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use axum::body::Body;
use futures::future::try_join_all;
use http_body_util::BodyExt;
use hyper::{Request, Response};
use tower::service_fn;
use uvio::TcpStream;
use uvio::compat::http::{self, Builder, Connector};
use uvio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::probes::exceptions;
use crate::support::{Outcome, app, clients, listen, ms, payload, text, tls_configs, url};

#[apply(on_every_loop!)]
async fn a_router_answers_http1_and_http2_on_one_port() -> Outcome {
    let server = http::serve(listen().await, app());
    for (client, version) in clients() {
        let ask = async |_| text(client.get(url(&server, "/version")).await?).await;
        assert_eq!(try_join_all((0..20).map(ask)).await?, [version; 20]);
        assert_eq!(client.get(url(&server, "/missing")).await?.status(), 404);
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn large_bodies_stream_both_ways() -> Outcome {
    let server = http::serve(listen().await, app());
    for (client, _) in clients() {
        let request = Request::post(url(&server, "/echo")).body(Body::from(payload()))?;
        assert!(client.request(request).await?.collect().await?.to_bytes() == payload());
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_service_need_not_be_send() -> Outcome {
    let visits = Rc::new(Cell::new(0));
    let count = service_fn(move |_| {
        let visits = visits.clone();
        async move {
            uvio::sleep(ms(1)).await;
            visits.update(|count| count + 1);
            Ok::<_, Infallible>(Response::new(visits.get().to_string()))
        }
    });
    let server = http::serve(listen().await, count);
    for ((client, _), count) in clients().into_iter().zip(["1", "2"]) {
        assert_eq!(text(client.get(url(&server, "/")).await?).await?, count);
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_service_can_know_its_connection_which_has_nodelay() -> Outcome {
    let server = Builder::new().serve_with(listen().await, |connection, _| {
        let nodelay = connection.tcp().unwrap().nodelay().unwrap();
        let facts = format!("{} {nodelay}", connection.peer_addr().unwrap());
        axum::routing::get::<_, _, ()>(async || facts)
    });
    let mut stream = TcpStream::connect(server.local_addr()?).await?;
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").await?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await?;
    assert!(reply.ends_with(&format!("{} true", stream.local_addr()?)), "{reply}");
    Ok(())
}

#[cfg(unix)]
#[apply(on_every_loop!)]
async fn hyper_connections_run_over_a_unix_socket() -> Outcome {
    use hyper::client::conn::{http1, http2};
    use uvio::compat::hyper::Executor;
    use uvio::net::{UnixListener, UnixStream};

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("http");
    let _server = http::serve(UnixListener::bind(&path)?, app());
    let request = || Request::get("http://localhost/version").body(Body::empty());

    let (mut sender, driver) = http1::handshake(UnixStream::connect(&path).await?).await?;
    uvio::create_task(driver);
    assert_eq!(text(sender.send_request(request()?).await?).await?, "HTTP/1.1");

    let (mut sender, driver) =
        http2::handshake(Executor, UnixStream::connect(&path).await?).await?;
    uvio::create_task(driver);
    assert_eq!(text(sender.send_request(request()?).await?).await?, "HTTP/2.0");
    Ok(())
}

#[apply(on_every_loop!)]
async fn https_negotiates_the_version() -> Outcome {
    let (server, client) = tls_configs();
    let server = Builder::new().tls(server.into()).serve(listen().await, app());
    let url = format!("https://localhost:{}/version", server.local_addr()?.port());
    let tls = uvio::tls::TlsConnector::from(client);
    for (tls, version) in [(tls.clone(), "HTTP/2.0"), (tls.alpn(&["http/1.1"]), "HTTP/1.1")] {
        let client = http::client::<Body>(Connector::new().tls(tls));
        assert_eq!(text(client.get(url.parse()?).await?).await?, version);
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_silent_client_is_dropped_after_the_header_timeout() -> Outcome {
    let server = Builder::new().header_timeout(ms(50)).serve(listen().await, app());
    for last_words in [
        "",
        "GET /version HTTP/1.1\r\nHost: loc",
        "GET /version HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "PRI * HT",
        "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    ] {
        let start = Instant::now();
        let mut stream = TcpStream::connect(server.local_addr()?).await?;
        stream.write_all(last_words.as_bytes()).await?;
        stream.read_to_end(&mut Vec::new()).await?;
        assert!(start.elapsed() >= ms(50), "{last_words:?}");
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_huge_header_timeout_does_not_overflow() -> Outcome {
    let server = Builder::new().header_timeout(Duration::MAX).serve(listen().await, app());
    for (client, version) in clients() {
        assert_eq!(text(client.get(url(&server, "/version")).await?).await?, version);
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn hypers_own_settings_apply() -> Outcome {
    let builder = Builder::new().configure(|hyper| _ = hyper.http1().max_headers(1));
    let server = builder.serve(listen().await, app());
    let request = Request::get(url(&server, "/version")).header("second", "header");
    let response = http::client(Connector::new()).request(request.body(Body::empty())?).await?;
    assert_eq!(response.status(), 431);
    Ok(())
}

#[apply(on_every_loop!)]
async fn the_errors_of_a_service_are_reported_and_those_of_a_client_are_not() -> Outcome {
    let reported = exceptions();
    let fail = service_fn(async |_| Err::<Response<String>, _>(io::Error::other("out of tea")));
    let server = http::serve(listen().await, fail);
    for (client, _) in clients() {
        client.get(url(&server, "/")).await.unwrap_err();
        let reported = reported.take();
        assert!(matches!(&reported[..], [only] if only.contains("out of tea")), "{reported:?}");
    }
    let (mut stream, mut reply) = (TcpStream::connect(server.local_addr()?).await?, String::new());
    stream.write_all(b"not a request\r\n\r\n").await?;
    stream.read_to_string(&mut reply).await?;
    assert!(reply.starts_with("HTTP/1.1 400"), "{reply}");
    assert_eq!(reported.take(), [""; 0]);
    Ok(())
}
