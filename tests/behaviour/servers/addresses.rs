//! Servers with several addresses.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr};

use uvio::net::set_resolver;
use uvio::server::Workers;
use uvio::{Server, create_server, open_connection, start_server};

use super::*;
use crate::net::has_ipv6;

fn both_families(port: u16) -> Vec<SocketAddr> {
    let mut all = vec![(Ipv4Addr::LOCALHOST, port).into()];
    all.extend(has_ipv6().then(|| SocketAddr::from((Ipv6Addr::LOCALHOST, port))));
    all
}

/// Two ports, both in use by one listener.
async fn two_ports() -> io::Result<Listener> {
    let free = [listener().await, listener().await].map(|it| it.local_addr().unwrap().to_string());
    Listener::bind_all(&free).await
}

#[apply(on_every_loop!)]
async fn a_server_listens_on_every_address_of_its_name_with_one_port() -> io::Result<()> {
    set_resolver(|_: &str| Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]));
    let listed = Listener::bind_all([ANY_PORT, "both.test:0"]).await?;
    for server in [
        start_server("both.test:0", echo).await?,
        create_server("both.test:0", echoing).await?,
        Server::builder().serve_streams(listed, echo),
    ] {
        assert_eq!(server.local_addrs(), both_families(server.local_addr()?.port()));
        for address in server.local_addrs().repeat(2) {
            assert_echoes(&mut open_connection(address).await?).await;
        }
        server.shutdown(LONG).await?;
        drop(Listener::bind(server.local_addrs()).await?);
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_port_in_use_is_named_and_leaves_nothing_bound() -> io::Result<()> {
    let taken = listener().await;
    let (free, address) = (listener().await.local_addr()?, taken.local_addr()?);
    let error = start_server(&[free, address][..], echo).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AddrInUse);
    assert!(error.to_string().contains(&address.to_string()), "{error}");
    drop(net::TcpListener::bind(free)?);
    let none = Listener::bind_all(Vec::<SocketAddr>::new()).await;
    assert_eq!(none.unwrap_err().kind(), ErrorKind::InvalidInput);
    Ok(())
}

#[apply(on_every_loop!)]
async fn addresses_take_turns_and_a_shutdown_takes_in_every_backlog() -> io::Result<()> {
    for shuts_down_at_once in [false, true] {
        let (listener, log) = (two_ports().await?, Log::default());
        let [busy, quiet] = listener.local_addrs()?[..] else { panic!("{listener:?}") };
        let _clients = [busy, busy, busy, quiet].map(|it| net::TcpStream::connect(it).unwrap());
        let accepted = log.clone();
        let server = Server::builder().serve(listener, move |connection, _| {
            accepted.add(connection.local_addr().unwrap());
            async { Ok(()) }
        });
        until(|| shuts_down_at_once || log.entries().len() == 4).await;
        server.shutdown(LONG).await?;
        assert_eq!(log.entries(), [busy, quiet, busy, busy].map(|it| it.to_string()));
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn workers_listen_on_every_address() -> io::Result<()> {
    let workers = Workers::start(2, &both_families(0)[..], async |listener| {
        Ok(Server::builder().serve_streams(listener, async |_, mut it| it.write("hi").await))
    })?;
    assert_eq!(workers.local_addrs(), both_families(workers.local_addr().port()));
    for address in workers.local_addrs().repeat(10) {
        assert_eq!(io::read_to_string(net::TcpStream::connect(address)?)?, "hi");
    }
    workers.shutdown(LONG)
}
