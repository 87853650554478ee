//! The connector, and hyper's executor and timer.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::Instant;

use axum::body::Body;
use futures::FutureExt;
use hyper::rt::Timer as _;
use hyper_util::client::legacy::Client;
use uvio::compat::http::{self, Builder, Connector};
use uvio::compat::hyper::Timer;
use uvio::sleep;

use crate::support::probes::exceptions;
use crate::support::{Outcome, app, listen, ms, text, tls_configs, url};

async fn failure(connector: Connector, url: String) -> (ErrorKind, String) {
    let error = http::client::<Body>(connector).get(url.parse().unwrap()).await.unwrap_err();
    let cause: &io::Error = error.source().unwrap().downcast_ref().unwrap();
    (cause.kind(), cause.to_string())
}

#[apply(on_every_loop!)]
async fn a_client_looks_up_a_name_and_reuses_its_connection() -> Outcome {
    let server = http::serve(listen().await, app());
    let url = format!("http://localhost:{}/version", server.local_addr()?.port());
    let client = http::client::<Body>(Connector::new());
    for _ in 0..3 {
        assert_eq!(text(client.get(url.parse()?).await?).await?, "HTTP/1.1");
        sleep(ms(1)).await;
    }
    assert_eq!(server.connections(), 1);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_scheme_that_it_does_not_speak_opens_no_connection() -> Outcome {
    let listener = listen().await;
    for (scheme, words) in [("https", "Connector::tls"), ("ftp", "\"ftp\"")] {
        let url = format!("{scheme}://{}", listener.local_addr()?);
        let (kind, message) = failure(Connector::new(), url).await;
        assert!(kind == ErrorKind::Unsupported && message.contains(words), "{message}");
    }
    assert!(listener.accept().now_or_never().is_none());
    Ok(())
}

#[apply(on_every_loop!)]
async fn https_refuses_a_server_that_it_does_not_trust() -> Outcome {
    let _failed_handshakes = exceptions();
    let server = Builder::new().tls(tls_configs().0.into()).serve(listen().await, app());
    let url = format!("https://localhost:{}", server.local_addr()?.port());
    let (kind, message) = failure(Connector::new().tls(tls_configs().1.into()), url).await;
    assert!(kind == ErrorKind::InvalidData && message.contains("certificate"), "{message}");
    Ok(())
}

#[apply(on_every_loop!)]
async fn the_connect_timeout_covers_the_handshake() -> Outcome {
    let silent = listen().await;
    let connector = Connector::new().tls(tls_configs().1.into()).connect_timeout(ms(20));
    let (kind, message) = failure(connector, format!("https://{}", silent.local_addr()?)).await;
    assert!(kind == ErrorKind::TimedOut && message.contains("20ms"), "{message}");
    Ok(())
}

#[apply(on_every_loop!)]
async fn another_loop_can_run_the_tasks_of_a_client() -> Outcome {
    let server = http::serve(listen().await, app());
    let here = uvio::get_running_loop()?.handle();
    let client = Client::builder(here).build::<_, Body>(Connector::new());
    let url = url(&server, "/version");
    let response = uvio::to_thread(move || uvio::run(client.get(url))).await??;
    assert_eq!(text(response).await?, "HTTP/1.1");
    Ok(())
}

#[apply(on_every_loop!)]
async fn the_timer_resets_a_sleep_in_place() {
    let mut sleep = Timer.sleep(ms(3_600_000));
    assert!(sleep.as_mut().now_or_never().is_none());
    let (place, deadline) = (&raw const *sleep, Timer.now() + ms(10));
    Timer.reset(&mut sleep, deadline);
    assert!(std::ptr::addr_eq(place, &raw const *sleep));
    sleep.await;
    assert!(Instant::now() >= deadline);
}
