use std::collections::HashSet;
use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use uvio::Server;
use uvio::server::Workers;

use super::*;

async fn tell_thread(listener: Listener) -> io::Result<Server> {
    Ok(Server::builder().serve_streams(listener, async |_, mut writer| {
        writer.write(thread::current().name().unwrap_or_default()).await
    }))
}

#[apply(on_every_loop!)]
fn workers_share_one_port_and_give_it_back() -> io::Result<()> {
    let workers = Workers::start(3, ANY_PORT, tell_thread)?;
    let address = workers.local_addr();
    let ask = |_| io::read_to_string(net::TcpStream::connect(address)?);
    let names = (0..100).map(ask).collect::<io::Result<HashSet<_>>>()?;
    assert!(names.iter().all(|name| name.starts_with("uvio-")));
    assert!(names.len() == 3 || cfg!(not(linux_fast)), "{names:?}");
    assert_eq!(Workers::start(2, address, tell_thread).unwrap_err().kind(), ErrorKind::AddrInUse);
    workers.shutdown(LONG)?;
    drop(Workers::start(2, address, tell_thread)?);
    net::TcpListener::bind(address).map(drop)
}

#[apply(on_every_loop!)]
fn one_worker_that_cannot_start_fails_them_all() {
    assert_eq!(
        Workers::start(0, ANY_PORT, tell_thread).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    // The harness finds any listener or loop that is left.
    for panics in [false, true] {
        let calls = AtomicUsize::new(0);
        let error = Workers::start(3, ANY_PORT, async move |listener| {
            if calls.fetch_add(1, SeqCst) != 1 {
                return tell_thread(listener).await;
            }
            assert!(!panics, "no database");
            Err(io::Error::other("no database"))
        });
        assert!(error.unwrap_err().to_string().contains("no database"));
    }
}

#[apply(on_every_loop!)]
fn clients_in_a_backlog_are_served_at_shutdown() -> io::Result<()> {
    let blocked = Arc::new(AtomicUsize::new(0));
    let count = blocked.clone();
    let workers = Workers::start(2, ANY_PORT, async move |listener| {
        let count = count.clone();
        uvio::create_task(async move {
            count.fetch_add(1, SeqCst);
            thread::sleep(ms(200));
        });
        tell_thread(listener).await
    })?;
    while blocked.load(SeqCst) < 2 {
        thread::sleep(ms(1));
    }
    let connect = |_| net::TcpStream::connect(workers.local_addr());
    let clients = (0..20).map(connect).collect::<io::Result<Vec<_>>>()?;
    workers.shutdown(LONG)?;
    for client in clients {
        assert!(io::read_to_string(client)?.starts_with("uvio-"));
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn a_connection_that_outlasts_the_grace_is_an_error() -> io::Result<()> {
    let workers = uvio::serve_on_every_core(ANY_PORT, async |listener| {
        Ok(Server::builder().serve_streams(listener, echo))
    })?;
    let _idle = net::TcpStream::connect(workers.local_addr())?;
    assert_eq!(workers.shutdown(ms(20)).unwrap_err().kind(), ErrorKind::TimedOut);
    Ok(())
}
