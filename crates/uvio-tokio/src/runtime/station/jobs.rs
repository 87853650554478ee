//! How a station gives jobs a task, and polls them.

use std::cell::RefMut;
use std::future::poll_fn;
use std::mem;
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use super::Station;
use crate::runtime::seats::{Seat, Seats};
use crate::runtime::{budget, threads};
use crate::task::{self, Id, Job, SendJob};

impl Station {
    /// Spawns a job from a task of this station.
    #[inline]
    pub(in crate::runtime) fn spawn(self: &Rc<Self>, mut job: SendJob) {
        // A task that awaits each child before it spawns the next gains nothing from another thread.
        let is_serial = self.joined_by.take().is_some_and(|id| Some(id) == task::running());
        self.last_spawned.set(job.id());
        let wanted = if is_serial { self.index } else { self.next_worker.get() };
        let index = self.runtime.free_worker_from(wanted);
        self.next_worker.set(index + 1);
        let worker = &self.runtime.shared.workers[index];
        if index == self.index {
            self.start(job);
        } else if worker.affinity.borrower() == Some(self.index) {
            job.leave(index);
            self.start(job);
        } else {
            worker.send(job);
        }
    }

    /// Notes that the running task has got the result of task `id`.
    #[inline]
    pub(crate) fn note_join(&self, id: Id) {
        if self.last_spawned.get() == Some(id) {
            self.joined_by.set(task::running());
        }
    }

    /// Spawns a job that must stay on this thread.
    pub(in crate::runtime) fn spawn_local(
        self: &Rc<Self>,
        mut job: Job<impl Future<Output = ()> + 'static>,
    ) {
        let station = self.clone();
        self.event_loop.create_task(poll_fn(move |cx| {
            ready!(station.poll_open(cx));
            budget::with_whole(|| job.poll(cx))
        }));
    }

    #[inline]
    pub(super) fn start(self: &Rc<Self>, job: SendJob) {
        if let Some(mut seats) = self.own_seats() {
            let seat = seats.seat(job);
            self.publish_count(&seats);
            drop(seats);
            return self.create_task(seat);
        }
        let mut state = self.worker().lock();
        if state.is_host(&self.address) && !state.is_closed {
            let seat = state.seats.seat(job);
            drop(state);
            self.create_task(seat);
        } else {
            drop(state);
            self.worker().send(job);
        }
    }

    pub(super) fn seat_arrivals(self: &Rc<Self>) {
        let mut state = self.worker().lock();
        if state.is_host(&self.address) {
            let arrivals = mem::take(&mut state.arrivals);
            let mut own = self.own_seats();
            let seats = own.as_deref_mut().unwrap_or(&mut state.seats);
            let seated: Vec<_> = arrivals.into_iter().map(|job| seats.seat(job)).collect();
            own.into_iter().for_each(|own| self.publish_count(&own));
            drop(state);
            seated.into_iter().for_each(|seat| self.create_task(seat));
        }
    }

    pub(super) fn take_seats(&self) {
        let mut state = self.worker().lock();
        self.publish_count(&state.seats);
        self.own_seats.replace(Some(mem::take(&mut state.seats)));
    }

    pub(super) fn return_seats(&self) {
        if let Some(seats) = self.own_seats.take() {
            let mut state = self.worker().lock();
            self.worker().seats_away.store(0, Ordering::Relaxed);
            state.seats = seats;
        }
    }

    #[inline]
    fn own_seats(&self) -> Option<RefMut<'_, Seats>> {
        RefMut::filter_map(self.own_seats.borrow_mut(), Option::as_mut).ok()
    }

    #[inline]
    fn publish_count(&self, own_seats: &Seats) {
        self.worker().seats_away.store(own_seats.len(), Ordering::Relaxed);
    }

    #[inline]
    fn create_task(self: &Rc<Self>, seat: Seat) {
        let station = self.clone();
        self.event_loop.create_task(poll_fn(move |cx| station.poll_job(seat, cx)));
    }

    #[inline]
    fn poll_open(&self, cx: &Context<'_>) -> Poll<()> {
        if self.is_open() {
            return Poll::Ready(());
        }
        self.held.borrow_mut().push(cx.waker().clone());
        Poll::Pending
    }

    /// Ready once the job has finished or has gone to another loop.
    fn poll_job(&self, seat: Seat, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.poll_open(cx));
        let Some(lent) = self.own_seats().map(|mut seats| seats.lend(seat)) else {
            return self.poll_shared_job(seat, cx);
        };
        let Some(mut job) = lent else { return Poll::Ready(()) };
        let poll = budget::with_whole(|| job.poll(cx));
        let mut seats = self.own_seats().expect("`block_on` outlasts each poll of a job");
        if poll.is_pending() {
            seats.put_back(seat, job, cx.waker());
        } else {
            seats.vacate(seat);
            self.publish_count(&seats);
        }
        poll
    }

    /// Other threads may take the rest of the jobs, or the whole worker, during this poll.
    #[inline(never)]
    fn poll_shared_job(&self, seat: Seat, cx: &mut Context<'_>) -> Poll<()> {
        let (worker, workers) = (self.worker(), &self.runtime.shared.workers);
        let mut state = worker.lock();
        if state.is_closed {
            return Poll::Pending;
        }
        let Some(mut job) = state.seats.lend(seat) else { return Poll::Ready(()) };
        state.polls += 1;
        state.is_polling = true;
        let needs_watch = workers.len() > 1 && !mem::replace(&mut state.is_watched, true);
        drop(state);
        if needs_watch {
            threads::watch(&self.runtime, self.index);
        }

        let (poll, next_worker) = self.poll_and_place(&mut job, cx);

        let mut state = worker.lock();
        // `block_in_place` may have given the worker to another thread meanwhile.
        let is_host = state.is_host(&self.address);
        if is_host {
            state.is_polling = false;
            worker.set_stalled(false);
        }
        let target = next_worker.unwrap_or(self.index);
        if poll.is_pending() && is_host && target == self.index {
            state.seats.put_back(seat, job, cx.waker());
            return Poll::Pending;
        }
        state.seats.vacate(seat);
        drop(state);
        if poll.is_pending() {
            workers[target].send(job);
        }
        Poll::Ready(())
    }

    /// Polls a job unless it is due back home, and says to which worker it goes if it moves.
    #[inline(always)]
    fn poll_and_place(&self, job: &mut SendJob, cx: &mut Context<'_>) -> (Poll<()>, Option<usize>) {
        let workers = &self.runtime.shared.workers;
        let go_home = |job: &mut SendJob| {
            let home = job.home().filter(|&home| workers[home].wants_jobs_back());
            // A stalled worker's jobs are shared out to any other, even their own.
            home.inspect(|_| job.set_home(None)).filter(|&home| home != self.index)
        };
        if let Some(home) = go_home(job) {
            return (Poll::Pending, Some(home));
        }
        let away = job.home().map(|home| (&workers[home].affinity, Instant::now()));
        let poll = budget::with_whole(|| job.poll(cx));
        away.inspect(|(home, start)| home.note_poll_away(*start, Instant::now()));
        (poll, go_home(job).or_else(|| self.borrower.take().inspect(|_| job.leave(self.index))))
    }
}
