//! A runtime's loop on one thread.

mod jobs;

use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::Waker;

#[cfg(not(unix))]
use uvio::DefaultPolicy as PreferredPolicy;
#[cfg(unix)]
use uvio::UvPolicy as PreferredPolicy;
use uvio::{Loop, LoopHandle};

use super::seats::Seats;
use super::worker::Worker;
use super::{Handle, affinity, budget};
use crate::lock;
use crate::task::Id;

/// A current-thread runtime with more keeps watching them between calls of `block_on`, since each
/// call would otherwise pay for them all.
const FEW_DESCRIPTORS: usize = 16;

thread_local! {
    static CURRENT: RefCell<Option<Rc<Station>>> = const { RefCell::new(None) };
    /// The stations that `block_on` has made on this thread, for its next call.
    static KEPT: RefCell<Vec<Rc<Station>>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Station {
    pub(super) runtime: Handle,
    /// The worker that it hosts, if it hosts one.
    pub(super) index: usize,
    pub(super) event_loop: Loop,
    address: LoopHandle,
    /// Spawned tasks run only while it is open, and otherwise wait in `held`.
    is_open: Cell<bool>,
    held: RefCell<Vec<Waker>>,
    /// The worker's seats, while no other thread could take a job: they then need no lock.
    own_seats: RefCell<Option<Seats>>,
    is_new: Cell<bool>,
    next_worker: Cell<usize>,
    /// The worker that is to [borrow](affinity) the next job that is polled here.
    borrower: Cell<Option<usize>>,
    /// The last task spawned here, and the task that has since awaited it.
    last_spawned: Cell<Option<Id>>,
    joined_by: Cell<Option<Id>>,
}

/// Calls `act` with the station that runs on this thread, if any.
#[inline]
pub(crate) fn with_current<T>(act: impl FnOnce(Option<&Rc<Station>>) -> T) -> T {
    act(CURRENT.try_with(|current| current.borrow().clone()).ok().flatten().as_ref())
}

/// Makes `station` the current one while `act` runs.
pub(super) fn as_current<T>(station: Option<Rc<Station>>, act: impl FnOnce() -> T) -> T {
    let replace = |station| CURRENT.try_with(|current| current.replace(station)).ok().flatten();
    let _restore = scopeguard::guard(replace(station), |outer| drop(replace(outer)));
    act()
}

/// Called on a host's loop when jobs have come from elsewhere.
pub(super) fn seat_arrivals() {
    with_current(|station| station.map(Station::seat_arrivals));
}

/// Takes this thread's stations of runtimes that have shut down.
pub(super) fn take_finished() -> Vec<Rc<Station>> {
    let take = |kept: &mut Vec<Rc<Station>>| {
        kept.extract_if(.., |it| it.runtime.is_closed() && !it.event_loop.is_running()).collect()
    };
    KEPT.try_with(|kept| take(&mut kept.borrow_mut())).unwrap_or_default()
}

impl Station {
    pub(super) fn new(runtime: &Handle, index: usize) -> Result<Rc<Self>, uvio::Error> {
        let event_loop = uvio::new_event_loop_or(&PreferredPolicy)?;
        event_loop.set_idle_hook(|is_idle| {
            with_current(|station| station.filter(|it| it.is_open()).map(|it| it.rest(is_idle)));
        });
        Ok(Rc::new(Self {
            runtime: runtime.clone(),
            index,
            address: event_loop.handle(),
            event_loop,
            is_open: Cell::new(false),
            held: RefCell::default(),
            own_seats: RefCell::default(),
            is_new: Cell::new(true),
            next_worker: Cell::new(index + 1),
            borrower: Cell::new(None),
            last_spawned: Cell::new(None),
            joined_by: Cell::new(None),
        }))
    }

    /// A station of `runtime` that this thread has kept and that `is_fit`, or else a new one.
    pub(super) fn kept(
        runtime: &Handle,
        is_fit: impl Fn(&Loop) -> bool,
    ) -> Result<Rc<Self>, uvio::Error> {
        let is_match = |it: &&Rc<Self>| it.runtime.is(runtime) && is_fit(&it.event_loop);
        if let Ok(Some(found)) = KEPT.try_with(|kept| kept.borrow().iter().find(is_match).cloned())
        {
            return Ok(found);
        }
        take_finished().iter().for_each(|station| station.close());
        let station = Self::new(runtime, 0)?;
        // A thread that is ending keeps nothing.
        let _ = KEPT.try_with(|kept| kept.borrow_mut().push(station.clone()));
        Ok(station)
    }

    #[inline]
    pub(super) fn worker(&self) -> &Worker {
        &self.runtime.shared.workers[self.index]
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open.get()
    }

    pub(super) fn is_host(&self) -> bool {
        self.worker().lock().is_host(&self.address)
    }

    /// Runs `future` on the loop. If `hosts`, the worker's tasks run too, except while another thread
    /// is running them.
    pub(super) fn block_on<F: Future>(
        self: &Rc<Self>,
        mut future: Pin<&mut F>,
        hosts: bool,
    ) -> Result<F::Output, uvio::Error> {
        let main = async {
            if self.is_new.replace(false) && self.runtime.shared.starts_paused {
                crate::time::pause();
            }
            let mut hosting = pin!(async {
                let _turn = self.runtime.shared.turn.lock().await;
                let _leave = scopeguard::guard((), |()| self.leave());
                self.host();
                pending::<()>().await;
            });
            let output = poll_fn(|cx| {
                if hosts {
                    _ = hosting.as_mut().poll(cx);
                }
                budget::with_whole(|| future.as_mut().poll(cx))
            })
            .await;
            self.event_loop.stop();
            output
        };
        // This loop may never run again, while other threads go on to use and drop its sockets.
        let _release = scopeguard::guard(&self.event_loop, |event_loop| {
            let count = event_loop.metrics().descriptors;
            if count > 0 && (!hosts || count <= FEW_DESCRIPTORS) {
                event_loop.release_descriptors();
            }
        });
        as_current(Some(self.clone()), || self.event_loop.run_until_complete(main))
    }

    /// Starts to run the worker's jobs, taking them from the loop that ran them last.
    pub(super) fn host(self: &Rc<Self>) {
        let worker = self.worker();
        let mut state = worker.lock();
        let is_change = !state.is_closed && !state.is_host(&self.address);
        if is_change {
            state.host = Some(self.address.clone());
            state.is_polling = false;
            worker.set_stalled(false);
            // Its timer is on the earlier host's loop, which may be blocked.
            worker.affinity.end_loan();
        }
        drop(state);
        self.is_open.set(true);
        lock(&worker.activity).set_parked(false);
        self.held.take().into_iter().for_each(Waker::wake);
        if is_change {
            worker.take_all().into_iter().for_each(|job| self.start(job));
        } else {
            self.seat_arrivals();
        }
        if !self.runtime.is_multi_thread() {
            self.take_seats();
        }
    }

    pub(super) fn leave(&self) {
        self.is_open.set(false);
        self.return_seats();
        lock(&self.worker().activity).end_work();
    }

    /// Drops the worker's jobs if the runtime has shut down, and closes the loop.
    pub(super) fn close(&self) {
        self.is_open.set(false);
        if self.runtime.is_closed() && (self.is_host() || !self.runtime.is_multi_thread()) {
            let jobs = self.worker().take_all();
            // On the loop, which then waits for what the destructors flush. If it cannot run,
            // they are dropped all the same.
            let _ = self.event_loop.run_until_complete(async move { drop(jobs) });
        }
        // It closes even if it cannot wait, and a runtime's drop has no caller to tell.
        let _ = self.event_loop.shutdown();
    }

    fn rest(&self, is_idle: bool) {
        lock(&self.worker().activity).set_parked(is_idle);
        let shared = &self.runtime.shared;
        if shared.workers.len() > 1 {
            self.borrower.set(affinity::note_rest(self, is_idle));
        }
        if let Some(hook) = if is_idle { &shared.on_park } else { &shared.on_unpark } {
            hook();
        }
    }
}
