//! The accept loop, and the tasks that it starts.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use futures_util::future::select;
use slab::Slab;

use super::connection::linger::cut_off;
use super::latch::Latch;
use super::listener::Accepted;
use super::throttle::Throttle;
use super::{Connection, Listener, ShutdownSignal};
use crate::scheduler::task::TaskKey;
use crate::{Exception, create_task, sleep};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LAST_PAUSE: Duration = Duration::from_millis(250);
/// More than a backlog holds by default, and still an end while clients keep coming.
const BACKLOG_BOUND: usize = 8192;

/// Starts the task of one connection.
type Start = Box<dyn Fn(&Rc<Acceptor>, Accepted)>;

/// What a server's handle, its accept loop and its connections share.
pub(super) struct Acceptor {
    /// `None` once closed.
    listener: RefCell<Option<Listener>>,
    start: RefCell<Option<Start>>,
    max_connections: usize,
    /// A task has no key until it has been created, and it needs its place for that.
    connections: RefCell<Slab<Option<TaskKey>>>,
    /// The accept loop, while it waits for a connection to end.
    waiting_for_room: Cell<Option<Waker>>,
    pub(super) closed: Latch,
    /// Set once it is closed and the last connection has ended.
    pub(super) finished: Latch,
    pub(super) shutdown: Arc<Latch>,
    is_overdue: Cell<bool>,
}

impl Acceptor {
    /// Runs `serve` in a task for each connection.
    #[track_caller]
    pub(super) fn spawn<F: Future<Output = io::Result<()>> + 'static>(
        listener: Listener,
        max_connections: usize,
        serve: impl Fn(Connection, ShutdownSignal) -> F + 'static,
    ) -> Rc<Self> {
        let start: Start = Box::new(move |this, (connection, peer)| {
            this.supervise(serve(connection, ShutdownSignal::new(this.shutdown.clone())), peer);
        });
        let this = Rc::new(Self {
            listener: RefCell::new(Some(listener)),
            start: RefCell::new(Some(start)),
            max_connections,
            connections: RefCell::default(),
            waiting_for_room: Cell::default(),
            closed: Latch::default(),
            finished: Latch::default(),
            shutdown: Arc::default(),
            is_overdue: Cell::new(false),
        });
        let running = scopeguard::guard(this.clone(), |this| this.close());
        crate::task::Builder::new().name("accept loop").spawn(async move {
            select(pin!(running.closed.wait()), pin!(running.accept_forever())).await;
        });
        this
    }

    async fn accept_forever(self: &Rc<Self>) {
        let failures = Throttle::default();
        let mut pause = FIRST_PAUSE;
        loop {
            let accepted = poll_fn(|cx| match &mut *self.listener.borrow_mut() {
                Some(listener) if self.has_room() => listener.poll_accept(cx),
                _ => {
                    self.waiting_for_room.set(Some(cx.waker().clone()));
                    Poll::Pending
                }
            });
            match accepted.await {
                Ok(accepted) => {
                    pause = FIRST_PAUSE;
                    self.start(accepted);
                }
                Err(error) if concerns_one_client(&error) => {}
                Err(error) => {
                    failures.raise("the server cannot accept, and will keep trying", error);
                    sleep(pause).await;
                    pause = LAST_PAUSE.min(pause * 2);
                }
            }
        }
    }

    /// Takes in the clients that are connected already, which closing the listener would reset.
    pub(super) fn accept_backlog(self: &Rc<Self>) {
        for _ in (0..BACKLOG_BOUND).take_while(|_| self.has_room()) {
            let accepted = self.listener.borrow_mut().as_mut().map(Listener::accept_now);
            match accepted {
                Some(Poll::Ready(Ok(accepted))) => self.start(accepted),
                Some(Poll::Ready(Err(error))) if concerns_one_client(&error) => {}
                _ => break,
            }
        }
    }

    fn start(self: &Rc<Self>, accepted: Accepted) {
        // Taken out, because a task hook may close the server meanwhile.
        if let Some(start) = self.start.take() {
            start(self, accepted);
            self.start.replace(Some(start).filter(|_| !self.closed.is_set()));
        }
    }

    fn supervise(
        self: &Rc<Self>,
        serve: impl Future<Output = io::Result<()>> + 'static,
        peer: Option<SocketAddr>,
    ) {
        let place = self.connections.borrow_mut().insert(None);
        let seat = scopeguard::guard(self.clone(), move |this| this.end(place));
        // Boxed, so that it can be dropped by our rules even if the task never runs.
        let mut serve = scopeguard::guard((Box::pin(serve), seat), |(serve, seat)| {
            if seat.is_overdue.get() { cut_off(|| drop(serve)) } else { drop(serve) }
        });
        let task = create_task(async move {
            if let Err(error) = serve.0.as_mut().await {
                let from = peer.map(|peer| format!(" from {peer}")).unwrap_or_default();
                let message = format!("the handler of a connection{from} failed");
                Exception::new(message).with_error(error).raise();
            }
        });
        if let Some(key) = self.connections.borrow_mut().get_mut(place) {
            *key = Some(task.key());
        }
    }

    fn end(&self, place: usize) {
        self.connections.borrow_mut().remove(place);
        self.waiting_for_room.take().into_iter().for_each(Waker::wake);
        self.check_finished();
    }

    fn check_finished(&self) {
        if self.connections() == 0 && self.closed.is_set() {
            self.finished.set();
        }
    }

    fn has_room(&self) -> bool {
        self.connections() < self.max_connections
    }

    pub(super) fn connections(&self) -> usize {
        self.connections.borrow().len()
    }

    pub(super) fn close(&self) {
        self.closed.set();
        drop((self.listener.take(), self.start.take()));
        self.check_finished();
    }

    pub(super) fn cut_off_connections(&self) {
        self.is_overdue.set(true);
        for key in self.connections.borrow().iter().filter_map(|(_, key)| *key) {
            key.cancel();
        }
    }
}

/// Whether `accept` only passed on the failure of a client that has gone again.
fn concerns_one_client(error: &io::Error) -> bool {
    use io::ErrorKind::*;
    matches!(
        error.kind(),
        ConnectionAborted | ConnectionReset | HostUnreachable | NetworkUnreachable | Interrupted
    )
}
