//! Running, stopping and closing.

use std::cell::Cell;
use std::future::Future;
use std::pin::pin;

use super::task::{self, JoinError, Spawn, TaskId};
use super::{LoopId, Scheduler, inbox, on_loop, route, with_current};
use crate::Error;
use crate::event_loop::Driver;

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Stopped,
    Running,
    /// Destructors are running, and may still spawn.
    Closing,
    Closed,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stop {
    #[default]
    No,
    AfterNextBatch,
    AfterThisBatch,
}

#[derive(Default)]
pub(super) struct LifeCycle {
    phase: Cell<Phase>,
    stop: Cell<Stop>,
    /// Whether the loop runs only for its lingering tasks.
    draining: Cell<bool>,
}

impl LifeCycle {
    #[inline]
    pub(super) fn is_stopping(&self) -> bool {
        self.stop.get() == Stop::AfterThisBatch && self.phase.get() == Phase::Running
    }

    /// Whether the run ends within one more batch, so that the loop must not wait.
    #[inline]
    pub(super) fn will_stop(&self) -> bool {
        self.stop.get() != Stop::No && self.phase.get() == Phase::Running
    }

    pub(super) fn is_draining(&self) -> bool {
        self.draining.get()
    }

    #[inline]
    pub(super) fn begin_batch(&self) {
        if self.stop.get() == Stop::AfterNextBatch {
            self.stop.set(Stop::AfterThisBatch);
        }
    }

    fn request(&self, stop: Stop) {
        self.stop.set(self.stop.get().max(stop));
    }
}

impl Scheduler {
    /// Also true while a host's loop runs our tasks.
    pub(crate) fn is_running(&self) -> bool {
        self.life.phase.get() == Phase::Running || self.pace.in_turn.get()
    }

    pub(crate) fn is_closed(&self) -> bool {
        matches!(self.life.phase.get(), Phase::Closing | Phase::Closed)
    }

    #[inline]
    pub(super) fn takes_tasks(&self) -> bool {
        self.life.phase.get() != Phase::Closed
    }

    pub(crate) fn stop(&self) {
        self.life.request(Stop::AfterThisBatch);
    }

    pub(crate) fn check_can_run(&self) -> Result<(), Error> {
        if self.is_closed() {
            Err(Error::Closed)
        } else if self.is_running() || self.tasks.current_poll().is_some() {
            Err(Error::AlreadyRunning)
        } else if with_current(|current| current.is_some()) {
            Err(Error::AnotherLoopRunning)
        } else {
            Ok(())
        }
    }

    /// Runs `drive` as one run of the loop. No stop outlives the run, however it ends.
    ///
    /// Only calls to the driver make the scheduler current. A callback of the loop's own thus
    /// reaches it as from outside, and the loop is told of the work that it adds.
    fn running(&self, drive: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        self.check_can_run()?;
        self.life.phase.set(Phase::Running);
        self.id().inbox().set_stopped(false);
        let _stopped = scopeguard::guard((), |()| {
            self.life.stop.set(Stop::No);
            self.enter(|| self.stop_serving_others());
            self.life.phase.set(Phase::Stopped);
            self.announce_work();
        });
        drive()?;
        self.exceptions.take_failure()
    }

    fn stop_serving_others(&self) {
        let inbox = self.id().inbox();
        inbox.set_stopped(true);
        self.take_mail(inbox);
        self.send_guests_away();
    }

    /// Undoes a mark that others took for a stop.
    pub(crate) fn serve_others_again(&self) {
        if !self.is_closed() {
            self.id().inbox().set_stopped(!self.is_running());
        }
    }

    /// Runs `blocking` from inside a poll, with this loop counting as stopped.
    pub(crate) fn step_outside<T>(&self, blocking: impl FnOnce() -> T) -> T {
        self.end_poll();
        self.stop_serving_others();
        let _back = scopeguard::guard((), |()| self.serve_others_again());
        task::without_current(blocking)
    }

    #[inline(always)]
    fn turn(&self) -> Result<(), Error> {
        Ok(self.event_loop().ok_or(Error::Closed)?.turn()?)
    }

    pub(crate) fn run_forever(&self) -> Result<(), Error> {
        self.running(|| {
            self.announce_work();
            if self.life.is_stopping() {
                // The driver runs nothing while it is stopping, so this turn only polls.
                self.turn()?;
                self.life.stop.set(Stop::AfterNextBatch);
                self.run_ready();
            }
            while !self.life.is_stopping() {
                self.turn()?;
            }
            Ok(())
        })
    }

    pub(crate) fn step(&self) -> Result<(), Error> {
        self.running(|| {
            self.life.stop.set(Stop::No);
            self.set_busy(true);
            self.turn()
        })
    }

    /// Runs `future` as the main task. The inner error is its panic.
    #[track_caller]
    pub(crate) fn run_until_complete<T>(
        &self,
        future: impl Future<Output = T>,
    ) -> Result<Result<T, JoinError>, Error> {
        self.check_can_run()?;
        let spawn = Spawn::here();
        let mut output = None;
        let mut main = {
            let future = pin!(Some(async { output = Some(future.await) }));
            // An unfinished future is dropped like a task's, where its destructors find the loop.
            let mut future = scopeguard::guard(future, |mut future| {
                self.enter(|| self.contain("a destructor", || future.set(None)));
                self.announce_work();
            });
            let lent = future.as_mut().as_pin_mut().expect("the future was just set");
            let (main, run) = task::lend(lent, |lent| {
                let mut main = self.spawn_named(lent, spawn, "main".into());
                // One more batch, so that what the future scheduled last gets its turn.
                let this = self.this.clone();
                let stop_soon = move || {
                    if let Some(this) = this.upgrade().filter(|this| this.is_running()) {
                        this.life.request(Stop::AfterNextBatch);
                    }
                };
                // On a thread that is exiting, the handle can find only the current loop.
                self.enter(|| main.add_done_callback(move |_| stop_soon()));
                let _unfinished = scopeguard::guard(main.key(), |key| self.cancel_now(key));
                let run = self.run_forever();
                let finished = main.done();
                (main, run.and(if finished { Ok(()) } else { Err(Error::Stopped) }))
            });
            run?;
            main
        };
        match (output, main.try_take()) {
            (Some(output), _) => Ok(Ok(output)),
            (None, Some(Err(error))) if error.is_panic() => Ok(Err(error)),
            (None, _) => Err(Error::Cancelled),
        }
    }

    /// Spawns work that the end of `run` waits for, such as delivering buffered bytes. The future
    /// must end by itself. [`Self::close`] still cancels it.
    #[track_caller]
    pub(crate) fn spawn_lingering(&self, future: impl Future<Output = ()> + 'static) {
        let spawn = Spawn::here();
        self.lingering.borrow_mut().insert(spawn.id);
        let listed = scopeguard::guard((self.id(), spawn.id), |(home, id)| {
            on_loop(home.into(), move |scheduler| scheduler.end_lingering(id));
        });
        self.spawn(
            async move {
                let _listed = listed;
                future.await;
            },
            spawn,
        );
    }

    fn end_lingering(&self, id: TaskId) {
        self.lingering.borrow_mut().remove(&id);
        self.stop_if_drained();
    }

    fn is_drained(&self) -> bool {
        self.lingering.borrow().is_empty() && self.jobs.holds.get() == 0
    }

    pub(super) fn stop_if_drained(&self) {
        if self.life.draining.get() && self.is_drained() {
            self.stop();
        }
    }

    /// A task's destructor may run outside a run, and closing would then wait for that very task.
    fn check_can_close(&self) -> Result<(), Error> {
        let is_busy = self.is_running() || self.tasks.current_poll().is_some();
        if is_busy && !self.is_closed() { Err(Error::CloseWhileRunning) } else { Ok(()) }
    }

    /// Cancels the tasks, waits for the lingering ones and for jobs, and closes.
    pub(crate) fn shut_down(&self) -> Result<(), Error> {
        self.check_can_close()?;
        let mut result = Ok(());
        drop(self.jobs.shared_hold.take());
        self.life.draining.set(true);
        while !self.is_closed() {
            self.enter(|| self.cancel_all(|id| self.lingering.borrow().contains(&id)));
            if self.is_drained() {
                break;
            }
            match self.run_forever() {
                Err(error @ Error::Unhandled(_)) => result = result.and(Err(error)),
                Err(error) => return self.close().and(Err(error)),
                Ok(()) => {}
            }
        }
        result.and(self.close()).and(self.exceptions.take_failure())
    }

    pub(crate) fn close(&self) -> Result<(), Error> {
        self.check_can_close()?;
        if self.is_closed() {
            return Ok(());
        }
        self.life.phase.set(Phase::Closing);
        let id = self.id();
        self.enter(|| {
            self.cancel_all(|_| false);
            // From here on every task is done, which a thread that finds the inbox closed relies on.
            self.life.phase.set(Phase::Closed);
            if let Some(mail) = id.inbox().close() {
                self.deliver(mail);
            }
        });
        route::remove_local(self);
        self.id.set(LoopId::NONE);
        self.release_sources(id);
        self.release_timers();
        inbox::vacate(id);
        // These may hold the loop itself, in a cycle that only closing can break.
        drop((self.event_loop.take(), self.exceptions.handler.take(), self.inspector.hook.take()));
        drop(self.jobs.executor.take());
        drop(self.inspector.idle_hook.take());
        self.tasks.release();
        Ok(())
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        // Never refused: whoever runs a loop holds a reference to it.
        let _ = self.close();
    }
}
