//! Descriptors run out.

use std::os::fd::{AsFd, OwnedFd};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{io, iter, net, thread};

use futures::executor::block_on;
use uvio::io::unix::AsyncFd;
use uvio::io::{AsyncReadExt, AsyncWriteExt};
use uvio::net::unix::pipe;
use uvio::net::{TcpSocket, UdpSocket, UnixDatagram, UnixListener, UnixSocket, UnixStream};
use uvio::process::Command;
use uvio::server::Workers;
use uvio::signal::unix::{SignalKind, signal};
use uvio::{Server, TcpListener, TcpStream, fs, get_running_loop, sleep, to_thread};

use super::{LARGE, assert_loop_works, echo, set_descriptor_limit};
use crate::net::{ANY_PORT, fill, pair};
use crate::support::{ms, subprocess, variant};

/// Takes every free descriptor, under a lowered limit.
fn take_all() -> Vec<OwnedFd> {
    set_descriptor_limit(128);
    iter::from_fn(|| io::stderr().as_fd().try_clone_to_owned().ok()).collect()
}

#[track_caller]
fn assert_names_the_shortage(what: &str, error: &io::Error) {
    let cause = io::Error::from_raw_os_error(libc::EMFILE).to_string();
    assert!(error.to_string().contains(&cause), "{what}: {error}");
}

/// Tries `make` with no descriptor free, then one, and so on until it succeeds, so that each one that
/// it needs is in turn the one that is refused.
async fn sweep<T>(what: &str, mut make: impl AsyncFnMut() -> io::Result<T>) -> T {
    let mut taken = take_all();
    for free in 0.. {
        match make().await {
            Ok(_) if free == 0 => panic!("{what} needs no descriptor"),
            Ok(made) => return made,
            Err(error) => assert_names_the_shortage(what, &error),
        }
        // A task or another thread may have yet to close its own.
        let start = Instant::now();
        while take_all().len() != free {
            assert!(start.elapsed() < Duration::from_secs(10), "{what} leaks with {free} free");
            uvio::yield_now().await;
            thread::sleep(ms(1));
        }
        taken.pop().expect("the limit is too low");
    }
    unreachable!()
}

/// Sweeps each call, and drops what it makes.
macro_rules! sweep_each {
    ($($call:expr),+ $(,)?) => {
        $(let _ = sweep(stringify!($call), async || $call).await;)+
    };
}

#[apply(on_every_loop!)]
fn making_a_loop_fails_cleanly_at_each_descriptor() {
    let event_loop = block_on(sweep("a loop", async || Ok(uvio::new_event_loop()?)));
    event_loop.run_until_complete(assert_loop_works()).unwrap();
    if matches!(variant(), "default" | "uv") {
        let mut taken = take_all();
        while let Err(error) = event_loop.backend_fd() {
            assert_names_the_shortage("backend_fd", &error.into());
            taken.pop();
        }
    }
    event_loop.close().unwrap();
    block_on(sweep("a run", async || Ok(uvio::try_run(sleep(ms(1)))?)));
}

/// The first loop also makes what the process keeps for good.
#[apply(on_every_loop!)]
fn the_first_run_of_a_process_fails_cleanly_at_each_descriptor() -> io::Result<()> {
    let output = subprocess(|| {
        let mut taken = take_all();
        while let Err(error) = uvio::try_run(sleep(ms(1))) {
            assert_names_the_shortage("a run", &error.into());
            taken.pop().unwrap();
        }
        drop(taken);
        uvio::run(assert_loop_works());
    })
    .output()?;
    assert!(output.status.success(), "{output:?}");
    Ok(())
}

#[apply(on_every_loop!)]
async fn every_socket_call_fails_cleanly_and_recovers() -> io::Result<()> {
    assert_loop_works().await;
    let folder = tempfile::tempdir()?;
    let path = |name| folder.path().join(name);
    let (tcp, unix) = (TcpListener::bind(ANY_PORT).await?, UnixListener::bind(path("server"))?);
    let address = tcp.local_addr()?;
    let both: [net::SocketAddr; 2] = ["127.0.0.1:0"; 2].map(|it| it.parse().unwrap());

    // The client that waited through the failures is the one that is accepted.
    let client = sweep("connect", async || TcpStream::connect(address).await).await;
    let (server, _) = sweep("accept", async || tcp.accept().await).await;
    echo(&(client, server), 1).await?;
    sweep_each! {
        TcpStream::connect(&[address; 2][..]).await,
        uvio::net::lookup_host("localhost:80").await.map(drop),
        TcpListener::bind(ANY_PORT).await,
        TcpListener::bind_all(&both[..]).await,
        TcpSocket::new_v4(),
        UdpSocket::bind(ANY_PORT).await,
        UnixStream::connect(path("server")).await,
        unix.accept().await,
        UnixStream::pair(),
        UnixListener::bind(path("listener")),
        UnixSocket::new_stream(),
        UnixDatagram::bind(path("datagram")),
        UnixDatagram::unbound(),
        UnixDatagram::pair(),
        uvio::open_connection(address).await,
        uvio::open_unix_connection(path("server")).await,
        uvio::start_server(ANY_PORT, async |_, _| Ok(())).await,
        uvio::start_unix_server(path("streams"), async |_, _| Ok(())).await,
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn workers_fail_cleanly_at_each_descriptor() -> io::Result<()> {
    let serve = async |listener| {
        Ok(Server::builder().serve_streams(listener, async |_, mut out| out.write("hi").await))
    };
    let workers = block_on(sweep("workers", async || Workers::start(2, ANY_PORT, serve)));
    assert_eq!(io::read_to_string(net::TcpStream::connect(workers.local_addr())?)?, "hi");
    workers.shutdown(Duration::from_secs(30))
}

#[apply(on_every_loop!)]
async fn every_file_pipe_and_process_call_fails_cleanly_and_recovers() -> io::Result<()> {
    assert_loop_works().await;
    let folder = tempfile::tempdir()?;
    let path = |name| folder.path().join(name);
    let (file, (socket, _peer)) = (fs::File::create(path("a")).await?, pair().await?);
    let event_loop = get_running_loop()?;
    sweep_each! {
        pipe::pipe(),
        AsyncFd::new(socket.as_fd()),
        fs::File::open(path("a")).await,
        fs::File::create_new(path("b")).await,
        file.try_clone().await,
        fs::write(path("b"), "text").await,
        fs::read(path("b")).await,
        fs::copy(path("b"), path("c")).await,
        fs::read_dir(folder.path()).await,
    }
    sweep("add_reader", async || event_loop.add_reader(&socket, || {})).await;
    assert!(event_loop.remove_reader(&socket));
    let echo = async || Command::new("echo").arg("hi").stdin(Stdio::piped()).output().await;
    assert_eq!(sweep("a child", echo).await.stdout, b"hi\n");
    Ok(())
}

#[apply(on_every_loop!)]
async fn timers_jobs_and_signals_need_no_descriptor() -> io::Result<()> {
    let taken = take_all();
    for delay in [Duration::from_micros(100), Duration::from_micros(1500), ms(20)] {
        let start = Instant::now();
        sleep(delay).await;
        assert!(start.elapsed() >= delay);
    }
    to_thread(|| thread::sleep(ms(2))).await?;
    let mut signals = signal(SignalKind::user_defined1())?;
    rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::USR1)?;
    signals.recv().await;
    drop(taken);
    assert_loop_works().await;
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_blocked_write_needs_no_descriptor() -> io::Result<()> {
    let (streams, (client, server)) = (pair().await?, pair().await?);
    let _taken = take_all();
    echo(&streams, LARGE).await?;

    // It also hears of a reset.
    fill(&client)?;
    let (mut reader, mut writer, mut byte, bytes) = (&client, &client, [0], vec![0; LARGE]);
    let reset = async {
        sleep(ms(20)).await;
        drop(server);
    };
    let (_, written, ()) = futures::join!(reader.read(&mut byte), writer.write_all(&bytes), reset);
    assert!(crate::net::is_disconnect(&written.unwrap_err()));
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_child_can_be_awaited_with_no_descriptor_left() -> io::Result<()> {
    let mut child = Command::new("sleep").arg("0.05").spawn()?;
    let _taken = take_all();
    assert!(child.wait().await?.success());
    Ok(())
}
