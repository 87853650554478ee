//! Crates that call the real tokio themselves. `crate::runtime` is the API of the program around
//! them: uvio's own, or the facade's.

use std::env;
use std::error::Error;
use std::time::{Duration, Instant};

use async_tungstenite::tungstenite::Message;
use axum::Router;
use axum::extract::{Path, WebSocketUpgrade};
use axum::routing::{any, get};
use futures::channel::oneshot;
use futures::future::{try_join, try_join_all};
use futures::{FutureExt, StreamExt, TryFutureExt, stream};
use tonic::transport::{Endpoint, Server};
use tonic_health::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus as Reported};

use crate::runtime::{self, TcpListener, sleep, spawn, timeout};

pub type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

const PAUSE: Duration = Duration::from_millis(10);

pub async fn bounded(test: impl Future<Output = Outcome>) -> Outcome {
    timeout(Duration::from_secs(60), test).await?
}

fn app() -> Router {
    let double = async |Path(number): Path<u32>| {
        sleep(PAUSE).await;
        let doubling = spawn(sleep(PAUSE).map(move |()| number * 2));
        doubling.await.unwrap().to_string()
    };
    let echo = async |upgrade: WebSocketUpgrade| {
        upgrade.on_upgrade(async |mut socket| {
            let message = socket.recv().await.unwrap().unwrap();
            sleep(PAUSE).await;
            socket.send(message).await.unwrap();
        })
    };
    Router::new()
        .route("/double/{number}", get(double))
        .route("/never", get(std::future::pending::<()>))
        .route("/echo", any(echo))
}

/// Runs `client` with the address of `axum::serve`, then shuts that down.
async fn with_axum_serve<F: Future<Output = Outcome>>(client: impl FnOnce(String) -> F) -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let client = client(listener.local_addr()?.to_string());
    let (stop, stopped) = oneshot::channel::<()>();
    let server = axum::serve(listener, app()).with_graceful_shutdown(stopped.map(drop));
    try_join(server.into_future().err_into(), client.inspect(|_| drop(stop))).await.map(drop)
}

fn reqwest() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy()
}

async fn double_with_reqwest(address: String) -> Outcome {
    for builder in [reqwest(), reqwest().http2_prior_knowledge()] {
        let (client, start) = (builder.build()?, Instant::now());
        let ask = |number| client.get(format!("http://{address}/double/{number}")).send();
        let answers = try_join_all((1..4).map(|number| ask(number).and_then(|it| it.text())));
        assert_eq!(answers.await?, ["2", "4", "6"]);
        assert!(start.elapsed() >= 2 * PAUSE);
    }
    Ok(())
}

async fn echo_over_websocket(address: String) -> Outcome {
    let stream = uvio::TcpStream::connect(&address).await?;
    let url = format!("ws://{address}/echo");
    let (mut socket, _) = async_tungstenite::client_async(url, stream).await?;
    socket.send(Message::text("hello")).await?;
    assert_eq!(socket.next().await.unwrap()?, Message::text("hello"));
    Ok(())
}

pub async fn call_axum_with_reqwest() -> Outcome {
    with_axum_serve(double_with_reqwest).await
}

#[runtime::test]
async fn axum_serve_runs_handlers_that_sleep_and_spawn() -> Outcome {
    bounded(call_axum_with_reqwest()).await
}

#[runtime::test]
async fn axum_serve_upgrades_to_a_websocket() -> Outcome {
    bounded(with_axum_serve(echo_over_websocket)).await
}

#[runtime::test]
async fn our_server_upgrades_to_an_axum_websocket() -> Outcome {
    let server = uvio::compat::http::serve(TcpListener::bind("127.0.0.1:0").await?, app());
    bounded(echo_over_websocket(server.local_addr()?.to_string())).await?;
    Ok(server.shutdown(Duration::from_secs(30)).await?)
}

#[runtime::test]
async fn reqwest_fetches_and_times_out() -> Outcome {
    let server = uvio::compat::http::serve(TcpListener::bind("127.0.0.1:0").await?, app());
    let address = server.local_addr()?;
    bounded(async {
        double_with_reqwest(address.to_string()).await?;
        let never = reqwest().timeout(PAUSE).build()?.get(format!("http://{address}/never"));
        assert!(never.send().await.unwrap_err().is_timeout());
        Ok(())
    })
    .await
}

#[runtime::test]
async fn tonic_serves_unary_and_streaming_calls() -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let endpoint = Endpoint::from_shared(format!("http://{}", listener.local_addr()?))?;
    // tonic takes tokio's own streams, as `axum::serve` does.
    let incoming = stream::unfold(listener, async |mut listener| {
        let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
        Some((Ok::<_, std::io::Error>(stream), listener))
    });
    let (reporter, service) = tonic_health::server::health_reporter();
    let (stop, stopped) = oneshot::channel::<()>();
    let server = Server::builder().add_service(service);
    let server = server.serve_with_incoming_shutdown(incoming, stopped.map(drop));
    let client = async move {
        let mut client = HealthClient::new(endpoint.connect().await?);
        let request = HealthCheckRequest::default;
        assert_eq!(client.check(request()).await?.get_ref().status(), Reported::Serving);
        let mut changes = client.watch(request()).await?.into_inner();
        assert_eq!(changes.message().await?.unwrap().status(), Reported::Serving);
        reporter.set_service_status("", ServingStatus::NotServing).await;
        assert_eq!(changes.message().await?.unwrap().status(), Reported::NotServing);
        drop(stop);
        Outcome::Ok(())
    };
    bounded(try_join(server.err_into(), client).map_ok(drop)).await
}

#[runtime::test]
async fn sqlx_pools_connections_to_postgres() -> Outcome {
    let url = env::var("UVIO_TEST_POSTGRES").expect("run this through ecosystem/with-databases");
    bounded(async {
        let pool = sqlx::postgres::PgPoolOptions::new().max_connections(2).connect(&url).await?;
        let square = |n: i32| sqlx::query_scalar::<_, i32>("SELECT $1 * $1").bind(n);
        assert_eq!(try_join_all((1..5).map(|n| square(n).fetch_one(&pool))).await?, [1, 4, 9, 16]);
        pool.close().await;
        Ok(())
    })
    .await
}
