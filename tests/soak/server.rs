//! Echoes until its stdin ends. It prints its addresses, and at the end its counts.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use uvio::io::AsyncReadExt;
use uvio::{TcpListener, TcpStream, create_task};

use crate::baseline::run_checked;
use crate::chance::{CANCELLED_CALLS, impatiently, write_all};
use crate::client::CONNECTIONS;

/// A client's port can be used once for each listener, so that churn does not run out of them.
const LISTENERS: usize = 16;

#[derive(Default)]
struct Census {
    open: Cell<usize>,
    peak: Cell<usize>,
}

pub fn main() {
    let (peak, left) = run_checked(async || {
        let (census, mut acceptors) = (Rc::new(Census::default()), Vec::new());
        for _ in 0..LISTENERS {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            print!("{} ", listener.local_addr().unwrap());
            acceptors.push(create_task(accept(listener, census.clone())));
        }
        println!();
        uvio::to_thread(|| io::copy(&mut io::stdin(), &mut io::sink())).await.unwrap().unwrap();
        acceptors.iter().for_each(|acceptor| _ = acceptor.cancel());
        while census.open.get() > 0 {
            uvio::sleep(Duration::from_millis(10)).await;
        }
        census.peak.get()
    });
    assert!(peak >= CONNECTIONS, "only {peak} connections were open at once");
    println!("{} calls cancelled, {left}", CANCELLED_CALLS.load(Relaxed));
}

async fn accept(listener: TcpListener, census: Rc<Census>) {
    loop {
        let (stream, _) = impatiently(async || listener.accept().await).await.unwrap();
        let census = census.clone();
        census.open.update(|open| open + 1);
        census.peak.update(|peak| peak.max(census.open.get()));
        create_task(async move {
            // A client that is cancelled resets. Any other notices that its echo has ended.
            if let Err(error) = echo(&stream).await {
                let kind = error.kind();
                assert!(
                    matches!(kind, ErrorKind::ConnectionReset | ErrorKind::BrokenPipe),
                    "{error}"
                );
            }
            census.open.update(|open| open - 1);
        });
    }
}

async fn echo(mut stream: &TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut buffer = vec![0; 8192];
    loop {
        match impatiently(async || stream.read(&mut buffer).await).await? {
            0 => return Ok(()),
            length => write_all(stream, &buffer[..length]).await?,
        }
    }
}
