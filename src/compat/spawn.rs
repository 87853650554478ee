//! futures' traits for starting tasks.

use futures_util::task::{FutureObj, LocalFutureObj, LocalSpawn, Spawn, SpawnError};

use crate::scheduler::task;
use crate::{Error, Loop, LoopHandle};

impl LoopHandle {
    /// Starts a task that nobody will await, which saves the shared state of a `RemoteTask`.
    #[track_caller]
    pub(super) fn detach(&self, future: impl Future + Send + 'static) -> Result<(), Error> {
        let spawn = task::Spawn::here();
        self.send(move |scheduler| drop(scheduler.spawn(future, spawn)))
    }
}

fn status(is_closed: bool) -> Result<(), SpawnError> {
    if is_closed { Err(SpawnError::shutdown()) } else { Ok(()) }
}

impl LocalSpawn for Loop {
    fn spawn_local_obj(&self, future: LocalFutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.status_local().map(|()| drop(self.create_task(future)))
    }

    fn status_local(&self) -> Result<(), SpawnError> {
        status(self.is_closed())
    }
}

impl Spawn for Loop {
    fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.spawn_local_obj(future.into())
    }

    fn status(&self) -> Result<(), SpawnError> {
        self.status_local()
    }
}

impl Spawn for LoopHandle {
    fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
        status(self.detach(future).is_err())
    }

    fn status(&self) -> Result<(), SpawnError> {
        status(self.is_closed())
    }
}
