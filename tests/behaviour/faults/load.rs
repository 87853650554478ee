//! More work than one turn takes.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use uvio::io::{AsyncReadExt, AsyncWriteExt};
use uvio::{Loop, create_task, gather_tasks, sleep};

use super::{echo, set_descriptor_limit};
use crate::net::pair;
use crate::support::{ms, skip_on};

/// Both loops take 1,024 events from the kernel at a time.
#[apply(on_every_loop!)]
async fn thousands_of_sockets_that_are_ready_at_once_are_all_served() -> io::Result<()> {
    const SOCKETS: u16 = 2100;
    skip_on("select", "select cannot watch this many descriptors");
    set_descriptor_limit(8192);
    let (mut clients, mut servers) = (Vec::new(), Vec::new());
    for _ in 0..SOCKETS {
        let (client, server) = pair().await?;
        clients.push(client);
        servers.push(create_task(async move { uvio::io::copy(&server, &mut &server).await }));
    }
    for round in 0..3 {
        // Every server waits by now, and the loop does not turn until all have their message.
        sleep(ms(5)).await;
        for (number, client) in (round..).zip(&clients) {
            assert_eq!(client.try_write(&u16::to_le_bytes(number))?, 2);
        }
        for (number, client) in (round..).zip(&mut clients) {
            let mut reply = [0; 2];
            client.read_exact(&mut reply).await?;
            assert_eq!(u16::from_le_bytes(reply), number);
        }
    }
    // So do all the ends arrive together.
    for client in &mut clients {
        client.close().await?;
    }
    for copied in gather_tasks(servers).await {
        assert_eq!(copied??, 6);
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn a_callback_that_reschedules_itself_holds_up_neither_an_echo_nor_a_stop() -> io::Result<()> {
    fn again(is_timer: bool, calls: Rc<Cell<u32>>) {
        calls.update(|calls| calls + 1);
        let event_loop = uvio::get_running_loop().unwrap();
        match is_timer {
            true => event_loop.call_later(ms(0), move || again(is_timer, calls)),
            false => event_loop.call_soon(move || again(is_timer, calls)),
        };
    }
    for is_timer in [true, false] {
        let (event_loop, calls): (Loop, _) = (uvio::new_event_loop()?, Rc::new(Cell::new(0)));
        let counted = calls.clone();
        let echoed = event_loop.create_task(async move {
            again(is_timer, counted);
            let echoed = async { echo(&pair().await?, 1 << 20).await }.await;
            uvio::get_running_loop()?.stop();
            echoed
        });
        event_loop.run_forever()?;
        let at_stop = calls.get();
        assert!(at_stop > 1);
        // What it had queued waits for the next run.
        event_loop.run_until_complete(sleep(ms(1)))?;
        assert!(calls.get() > at_stop);
        event_loop.run_until_complete(echoed)???;
        event_loop.close()?;
    }
    Ok(())
}
