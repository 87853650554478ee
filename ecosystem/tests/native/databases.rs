//! Database clients over our streams, against the servers that `with-databases` starts.

use std::{env, process};

use futures::future::try_join_all;
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, AsyncConnectionConfig, ConnectionAddr, IntoConnectionInfo};
use tokio_postgres::config::Host;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Config, NoTls};
use uvio::{TcpStream, create_task};

use crate::support::{Outcome, payload};

fn url_in(variable: &str) -> String {
    env::var(variable).expect("run this through ecosystem/with-databases")
}

#[apply(on_every_loop!)]
async fn tokio_postgres_pipelines_queries() -> Outcome {
    let config: Config = url_in("UVIO_TEST_POSTGRES").parse()?;
    let [Host::Tcp(host)] = config.get_hosts() else { panic!("the URL has no TCP host") };
    let stream = TcpStream::connect((host.as_str(), config.get_ports()[0])).await?;
    let (client, driver) = config.connect_raw(stream, NoTls).await?;
    let driver = create_task(driver);

    client.batch_execute("CREATE TEMPORARY TABLE numbers (n int4 PRIMARY KEY)").await?;
    let insert = async |n: i32| client.execute("INSERT INTO numbers VALUES ($1)", &[&n]).await;
    try_join_all((1..=100).map(insert)).await?;
    assert_eq!(insert(1).await.unwrap_err().code(), Some(&SqlState::UNIQUE_VIOLATION));
    let row = client.query_one("SELECT sum(n), $1::bytea FROM numbers", &[&payload()]).await?;
    assert!(row.get::<_, i64>(0) == 5050 && row.get::<_, &[u8]>(1) == payload());

    drop(client);
    Ok(driver.await??)
}

#[apply(on_every_loop!)]
async fn redis_multiplexes_commands() -> Outcome {
    let info = url_in("UVIO_TEST_REDIS").into_connection_info()?;
    let ConnectionAddr::Tcp(host, port) = info.addr() else { panic!("the URL has no TCP host") };
    let stream = TcpStream::connect((host.as_str(), *port)).await?;
    // Its own timeouts would use tokio's timer.
    let config = AsyncConnectionConfig::new().set_response_timeout(None);
    let (mut client, driver) =
        MultiplexedConnection::new_with_config(info.redis_settings(), stream, config).await?;
    create_task(driver);

    let key = format!("key of {}", process::id());
    let add = async |n: u32| client.clone().incr::<_, _, u32>(&key, n).await;
    try_join_all((1..=100).map(add)).await?;
    assert_eq!(client.getset::<_, _, u32>(&key, payload()).await?, 5050);
    assert!(client.get_del::<_, Vec<u8>>(&key).await? == payload());
    Ok(())
}
