//! The threads of a multi-thread runtime, and what happens when one of them blocks.

use std::rc::Rc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use super::station::{self, Station};
use super::{Handle, budget};

/// A poll that spans this long has its worker's other tasks moved away.
const PATIENCE: Duration = Duration::from_millis(10);
/// `block_in_place` keeps its worker for this long, since moving every task costs more than that.
const GRACE: Duration = Duration::from_millis(1);

/// Says whether a worker's loop could be made, and is dropped when its thread is done.
pub(super) type Report = Sender<Result<(), uvio::Error>>;

pub(super) fn start(runtime: &Handle, index: usize, report: Report) {
    let handle = runtime.clone();
    runtime.real().spawn_blocking(move || match Station::new(&handle, index) {
        Ok(station) => serve(&station, || drop(report.send(Ok(())))),
        Err(error) => drop(report.send(Err(error))),
    });
}

/// Hosts a worker until the runtime shuts down or another thread takes over.
fn serve(station: &Rc<Station>, on_hosting: impl FnOnce()) {
    let _context = station.runtime.enter();
    budget::inside(station.runtime.real(), || {
        station::as_current(Some(station.clone()), || {
            station.host();
            // One turn, so that a worker that never gets a task still parks.
            station.event_loop.call_soon(|| {});
            on_hosting();
            while station.is_host() && !station.runtime.is_closed() {
                if let Err(error) = station.event_loop.run_forever() {
                    let exception = uvio::Exception::new("a worker failed").with_error(error);
                    uvio::default_exception_handler(&exception);
                    break;
                }
            }
            station.close();
        });
    });
}

/// Runs `blocking` off the loop. If it takes long, a new thread takes this one's worker over.
#[track_caller]
pub(crate) fn block_in_place<T>(blocking: impl FnOnce() -> T) -> T {
    let Some(station) = station::with_current(|station| station.cloned()) else {
        return real::task::block_in_place(blocking);
    };
    assert!(
        station.runtime.is_multi_thread() || !station.is_open(),
        "cannot call `block_in_place` from a `current_thread` runtime or from within a `LocalSet`"
    );
    let off_loop = || {
        let _until_return = station.is_host().then(|| call_relief(&station));
        uvio::task::outside_loop(|| station::as_current(None, blocking))
    };
    budget::preserved(|| real::task::block_in_place(off_loop))
}

/// The relief stays away if the returned sender is dropped in time.
fn call_relief(station: &Station) -> Option<Sender<()>> {
    let runtime = Some(station.runtime.clone()).filter(Handle::is_multi_thread)?;
    let (index, blocked) = (station.index, station.event_loop.handle());
    let (sender, returned) = mpsc::channel();
    station.runtime.real().spawn_blocking(move || {
        // Without a loop for the relief, the tasks wait for the blocked thread.
        if returned.recv_timeout(GRACE) == Err(RecvTimeoutError::Timeout)
            && let Ok(relief) = Station::new(&runtime, index)
        {
            let host = runtime.shared.workers[index].lock().host.clone();
            if host.as_ref() == Some(&blocked) {
                blocked.mark_blocked();
                serve(&relief, || drop(blocked.stop()));
            }
        }
    });
    Some(sender)
}

/// Watches a worker for as long as it is busy, and shares out its tasks while one poll holds it.
pub(super) fn watch(runtime: &Handle, index: usize) {
    let handle = runtime.clone();
    runtime.real().spawn(async move {
        let worker = &handle.shared.workers[index];
        let mut seen = worker.lock().polls;
        loop {
            real::time::sleep(PATIENCE).await;
            let (host, len) = {
                let mut state = worker.lock();
                if std::mem::replace(&mut seen, state.polls) != state.polls {
                    continue;
                }
                if !state.is_polling {
                    state.is_watched = false;
                    return;
                }
                if worker.is_stalled() {
                    (None, state.len())
                } else {
                    worker.set_stalled(true);
                    (state.host.clone(), state.len())
                }
            };
            host.inspect(|host| host.mark_blocked());
            // Half at a time, so that the worker is not left idle if the poll ends soon.
            share_out(&handle, index, len / 2);
        }
    });
}

fn share_out(runtime: &Handle, from: usize, count: usize) {
    let workers = &runtime.shared.workers;
    let takers: Vec<_> = workers.iter().filter(|worker| !worker.lock().is_polling).collect();
    if count > 0 && !takers.is_empty() {
        let jobs = workers[from].take(count, Some(from));
        jobs.into_iter().zip(takers.iter().cycle()).for_each(|(job, taker)| taker.send(job));
    }
}
