//! Code that is not ours panics, at the worst moment.

use std::future::pending;
use std::io;
use std::panic::panic_any;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use futures::FutureExt;
use uvio::io::{AsyncReadExt, AsyncWriteExt};
use uvio::{create_task, get_running_loop, sleep, to_thread};

use super::assert_loop_works;
use crate::net::pair;
use crate::support::{DropCounter, Trace, exceptions, ms, on_drop, panic_text};

async fn wait_for_reports(reported: &Trace<String>, causes: &[&str]) {
    let mut texts = Vec::new();
    while texts.len() < causes.len() {
        sleep(ms(1)).await;
        texts.extend(reported.take());
    }
    assert_loop_works().await;
    texts.extend(reported.take());
    assert_eq!(texts.len(), causes.len(), "{texts:#?}");
    for cause in causes {
        assert!(texts.iter().any(|text| text.contains(cause)), "no {cause:?} in {texts:#?}");
    }
}

#[apply(on_every_loop!)]
async fn a_task_that_panics_closes_its_sockets_and_spares_its_neighbours() -> io::Result<()> {
    let reported = exceptions();
    let (mut peers, mut spared) = (Vec::new(), Vec::new());
    for number in 0..6 {
        let (mut stream, peer) = pair().await?;
        peers.push(peer);
        let task = create_task(async move {
            stream.read_exact(&mut [0]).await?;
            assert!(number % 2 == 0, "task {number} gives up");
            stream.write_all(b"reply").await
        });
        spared.extend((number % 2 == 0).then_some(task));
    }
    // All wait, and are then woken in one turn.
    sleep(ms(1)).await;
    peers.iter().try_for_each(|peer| peer.try_write(b"a").map(drop))?;
    for (number, peer) in peers.iter_mut().enumerate() {
        let mut reply = String::new();
        peer.read_to_string(&mut reply).await?;
        assert_eq!(reply, if number % 2 == 0 { "reply" } else { "" });
    }
    for task in spared {
        task.await??;
    }
    wait_for_reports(&reported, &["task 1 gives", "task 3 gives", "task 5 gives"]).await;
    Ok(())
}

#[apply(on_every_loop!)]
async fn every_kind_of_callback_may_panic() -> io::Result<()> {
    let (reported, event_loop) = (exceptions(), get_running_loop()?);
    event_loop.call_soon(|| panic!("soon"));
    event_loop.call_later(ms(1), || panic!("later"));
    let handle = event_loop.handle();
    to_thread(move || handle.call_soon_threadsafe(|| panic!("from afar")).map(drop)).await??;
    drop(to_thread(|| panic!("job")));
    create_task(async {}).add_done_callback(|_| panic!("done"));

    let (socket, _peer) = pair().await?;
    let socket = Arc::new(socket);
    let watched = socket.clone();
    event_loop.add_writer(&socket, move || {
        get_running_loop().unwrap().remove_writer(&watched);
        panic!("writer");
    })?;

    let unused = on_drop(|| panic!("cancelled"));
    event_loop.call_later(ms(60_000), move || drop(unused)).cancel();
    let causes = ["soon", "later", "from afar", "job", "done", "writer", "cancelled"];
    wait_for_reports(&reported, &causes).await;
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_waker_that_panics_for_a_socket_or_a_timer_is_reported() -> io::Result<()> {
    struct Panics(&'static str);
    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            panic!("{}", self.0);
        }
    }
    let waker = |name| Waker::from(Arc::new(Panics(name)));

    let (reported, (mut stream, peer), mut byte) = (exceptions(), pair().await?, [0]);
    let (mut read, mut timer) = (stream.read_exact(&mut byte), Box::pin(sleep(ms(200))));
    assert!(read.poll_unpin(&mut Context::from_waker(&waker("socket's"))).is_pending());
    let is_timing = timer.poll_unpin(&mut Context::from_waker(&waker("timer's"))).is_pending();
    peer.try_write(b"a")?;
    wait_for_reports(&reported, &["socket's", "timer's"][..=is_timing.into()]).await;
    read.await
}

#[apply(on_every_loop!)]
async fn an_exception_handler_that_panics_hears_the_next_exception() -> io::Result<()> {
    let reported = Trace::new();
    let heard = reported.clone();
    get_running_loop()?.set_exception_handler(move |exception| {
        heard.push(exception.to_string());
        panic_any(on_drop(|| panic!("and so does its payload")));
    });
    create_task(async { panic!("first") });
    create_task(async { panic!("second") });
    wait_for_reports(&reported, &["first", "second"]).await;
    Ok(())
}

#[apply(on_every_loop!)]
fn destructors_that_panic_while_a_panicking_run_ends_leak_nothing() {
    let (drops, reported) = (DropCounter::new(), Trace::new());
    let text = panic_text(|| {
        uvio::run(async {
            let heard = reported.clone();
            get_running_loop().unwrap().set_exception_handler(move |exception| {
                heard.push(exception.to_string());
                panic!("handler");
            });
            for _ in 0..3 {
                let (streams, counted) = (pair().await.unwrap(), drops.guard());
                create_task(async move {
                    let _held = (on_drop(|| panic!("destructor")), counted);
                    let (streams, timer) = (streams, sleep(ms(60_000)));
                    let _ = futures::join!(streams.0.readable(), timer, pending::<()>());
                });
            }
            sleep(ms(1)).await;
            panic!("main");
        })
    });
    assert_eq!((text.as_str(), drops.count()), ("main", 3));
    assert_eq!(reported.take().iter().filter(|text| text.contains("destructor")).count(), 3);
    uvio::run(assert_loop_works());
}
