use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, RwLock};
use std::time::{Duration, Instant};

use futures::future::join_all;
use uvio::io::AsyncReadExt;
use uvio::net::{
    AddrInfoHints, Family, NameInfoFlags, UdpSocket, getaddrinfo, getnameinfo, lookup_host,
    set_resolver,
};
use uvio::wait_for;

use super::*;
use crate::support::{DropCounter, ms};

const V4: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const V6: IpAddr = IpAddr::V6(Ipv6Addr::LOCALHOST);

#[apply(on_every_loop!)]
async fn the_system_knows_localhost() -> io::Result<()> {
    let found: Vec<_> = lookup_host("localhost:80").await?.collect();
    assert!(found.contains(&(V4, 80).into()), "{found:?}");
    let hints = AddrInfoHints { family: Some(Family::V4), passive: true, ..Default::default() };
    assert_eq!(getaddrinfo(None, Some("80"), hints).await?[0].addr, ([0; 4], 80).into());
    let flags = NameInfoFlags { numeric_service: true, ..Default::default() };
    let (host, service) = getnameinfo((V4, 80).into(), flags).await?;
    assert!(host.parse::<IpAddr>().is_err() && service == "80", "{host}:{service}");
    Ok(())
}

#[apply(on_every_loop!)]
async fn numbers_never_reach_the_resolver() -> io::Result<()> {
    set_resolver(|host: &str| panic!("{host} was looked up"));
    assert!(lookup_host("[::1]:1").await?.eq([(V6, 1).into()]));
    assert!(lookup_host(("::1", 1)).await?.eq([(V6, 1).into()]));
    assert!(lookup_host(&("127.0.0.1".to_owned(), 1)).await?.eq([(V4, 1).into()]));
    let hints = AddrInfoHints::default();
    assert_eq!(getaddrinfo(Some("::1"), Some("1"), hints).await?[0].addr, (V6, 1).into());
    let flags = NameInfoFlags { numeric_host: true, numeric_service: true, ..Default::default() };
    assert_eq!(getnameinfo((V6, 1).into(), flags).await?, ("::1".into(), "1".into()));
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_failed_look_up_names_the_host_and_the_cause() {
    set_resolver(|host: &str| match host {
        "empty.test" => Ok(Vec::new()),
        _ => Err(io::Error::new(ErrorKind::TimedOut, "no answer")),
    });
    let failed = TcpStream::connect("slow.test:1").await;
    assert_fails(failed, ErrorKind::TimedOut, "\"slow.test\": no answer");
    assert_fails(TcpStream::connect("empty.test:1").await, ErrorKind::NotFound, "no address");
    let hints = AddrInfoHints { family: Some(Family::V6), ..Default::default() };
    assert_fails(
        getaddrinfo(Some("127.0.0.1"), None, hints).await,
        ErrorKind::NotFound,
        "no address",
    );
    assert_fails(
        getaddrinfo(None, None, hints).await,
        ErrorKind::InvalidInput,
        "host or a service",
    );
    assert_fails(getaddrinfo(None, Some("65536"), hints).await, ErrorKind::InvalidInput, "65536");
}

#[apply(on_every_loop!)]
async fn a_connect_falls_through_to_the_family_that_listens() -> io::Result<()> {
    set_resolver(|_: &str| Ok(vec![V6, V4]));
    assert!(lookup_host("both.test:1").await?.map(|address| address.ip()).eq([V6, V4]));

    // The port is ours in both families, and only IPv4 listens on it.
    let mut listeners = TcpListener::bind_all("both.test:0").await?;
    let address = listeners.last().unwrap().local_addr()?;
    let _refusing = match listeners.len() {
        2 => {
            drop(listeners.remove(0));
            let socket = TcpSocket::new_v6()?;
            socket.bind((V6, address.port()).into()).map(|()| Some(socket))?
        }
        _ => None,
    };
    let stream = TcpStream::connect_staggered(("both.test", address.port()), Duration::MAX).await?;
    assert_eq!(stream.peer_addr()?, address);

    let socket = UdpSocket::bind(ANY_PORT).await?;
    socket.send_to(b"a", ("both.test", socket.local_addr()?.port())).await?;
    socket.recv(&mut [0]).await.map(drop)
}

#[apply(on_every_loop!)]
async fn a_dual_stack_bind_gets_one_port() -> io::Result<()> {
    set_resolver(|_: &str| Ok(vec![V6, V4, V4]));
    let listeners = TcpListener::bind_all("both.test:0").await?;
    assert_eq!(listeners.len(), if has_ipv6() { 2 } else { 1 });
    let port = listeners[0].local_addr()?.port();
    assert!(listeners.iter().all(|listener| listener.local_addr().unwrap().port() == port));
    let again = TcpListener::bind_all(("both.test", port)).await;
    assert_eq!(again.unwrap_err().kind(), ErrorKind::AddrInUse);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_silent_address_costs_only_the_stagger() -> io::Result<()> {
    let (_silent, silent) = silent().await?;
    let healthy = TcpListener::bind(ANY_PORT).await?;
    let start = Instant::now();
    let stream = TcpStream::connect(&[silent, healthy.local_addr()?][..]).await?;
    assert!(start.elapsed() >= ms(250));
    assert_eq!(stream.peer_addr()?, healthy.local_addr()?);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_race_leaves_one_socket_open() -> io::Result<()> {
    let listeners = [TcpListener::bind(ANY_PORT).await?, TcpListener::bind(ANY_PORT).await?];
    let (_silent, silent) = silent().await?;
    let addresses = [silent, listeners[0].local_addr()?, listeners[1].local_addr()?];
    let watched = || uvio::get_running_loop().unwrap().metrics().descriptors;
    let before = watched();
    let stream = TcpStream::connect_staggered(&addresses[..], Duration::ZERO).await?;
    assert!(addresses[1..].contains(&stream.peer_addr()?));

    // With the winner closed, nothing may be left: no attempt under way, and no second connection.
    drop(stream);
    assert_eq!(watched(), before);
    for listener in &listeners {
        if let Ok(accepted) = wait_for(listener.accept(), ms(20)).await {
            assert_eq!(accepted?.0.read(&mut [0]).await?, 0);
        }
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn stalled_look_ups_delay_neither_jobs_nor_the_end_of_the_run() {
    let (gate, answers) = (Arc::new(RwLock::new(())), DropCounter::new());
    let closed = gate.write().unwrap();
    let (started, starts) = futures::channel::mpsc::unbounded();
    let (resolver_gate, resolver_answers) = (gate.clone(), answers.clone());
    set_resolver(move |_: &str| {
        let _answer = resolver_answers.guard();
        started.unbounded_send(()).unwrap();
        drop(resolver_gate.read());
        Ok(vec![V4])
    });
    uvio::run(async {
        use futures::StreamExt;

        let mut look_ups = join_all((0..16).map(|_| lookup_host("stalled.test:1")));
        futures::future::select(&mut look_ups, starts.take(16).count()).await;
        assert!(wait_for(look_ups, ms(5)).await.is_err());
        assert_eq!(uvio::to_thread(|| 1).await.unwrap(), 1);
    });
    assert_eq!(answers.count(), 0);
    drop(closed);
    while answers.count() < 16 {
        std::thread::sleep(ms(1));
    }
}
