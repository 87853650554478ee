//! Tasks that fail together, and end before their owner does.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::future::{Future, pending, poll_fn};
use std::panic::{AssertUnwindSafe, Location};
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use slab::Slab;

use crate::scheduler::task::TaskKey;
use crate::scheduler::{Wait, with_running};
use crate::{Exception, Task, TaskError, create_task};

/// Tasks that fail together: the first error or panic cancels the others, and comes out of
/// [`join`](Self::join). No member outlives the group, since dropping it drops them there and then.
///
/// A finished member costs no memory, so a server can keep one group for all its connections.
///
/// ```
/// use uvio::{TaskError, TaskGroup};
///
/// uvio::run(async {
///     let group = TaskGroup::new();
///     let sibling = group.create_task(std::future::pending::<Result<u8, _>>());
///     group.create_task(async { Err::<(), _>("no luck") });
///     assert!(matches!(group.join().await, Err(TaskError::Returned("no luck"))));
///     assert!(sibling.await.unwrap_err().is_cancelled());
/// });
/// ```
#[must_use = "dropping a group cancels its tasks"]
pub struct TaskGroup<E>(GroupHandle<E>);

/// Lets a member, or anyone else, add tasks to a [`TaskGroup`]. It does not keep the group alive.
pub struct GroupHandle<E>(Rc<Group<E>>);

struct Group<E> {
    /// A key is missing only while its task is being spawned.
    members: RefCell<Slab<Option<TaskKey>>>,
    /// Set by a failure, a cancel or the end of the group. New members are then cancelled.
    is_closed: Cell<bool>,
    failure: RefCell<Option<Failure<E>>>,
    owner: Cell<Option<Waker>>,
}

struct Failure<E> {
    error: TaskError<E>,
    site: &'static Location<'static>,
}

impl<E> Failure<E> {
    fn report_unseen(self) {
        match self.error {
            TaskError::Join(error) => error.report_unawaited(),
            TaskError::Returned(_) => {
                let site = self.site;
                Exception::new(format!(
                    "a task (spawned at {site}) failed, but its group was not joined"
                ))
                .raise();
            }
        }
    }
}

impl<E> Group<E> {
    /// Closes the group, and returns its members.
    fn close(&self) -> Vec<TaskKey> {
        self.is_closed.set(true);
        self.members.borrow().iter().filter_map(|(_, &key)| key).collect()
    }

    fn cancel(&self) {
        self.close().into_iter().for_each(|key| _ = key.cancel());
    }

    fn fail(&self, failure: Failure<E>) {
        if self.failure.borrow().is_some() {
            return failure.report_unseen();
        }
        self.failure.replace(Some(failure));
        self.cancel();
        self.wake_owner();
    }

    fn wake_owner(&self) {
        self.owner.take().into_iter().for_each(Waker::wake);
    }

    fn poll_empty(&self, cx: &Context<'_>) -> Poll<()> {
        if self.members.borrow().is_empty() {
            return Poll::Ready(());
        }
        self.owner.set(Some(cx.waker().clone()));
        Wait::TASK.note();
        Poll::Pending
    }
}

impl<E> Drop for Group<E> {
    /// A member that dropped its own group can still fail.
    fn drop(&mut self) {
        self.failure.take().into_iter().for_each(Failure::report_unseen);
    }
}

/// A task's place in its group, which it gives up when its future is dropped.
struct Membership<E> {
    group: Rc<Group<E>>,
    index: usize,
}

impl<E> Drop for Membership<E> {
    fn drop(&mut self) {
        self.group.members.borrow_mut().remove(self.index);
        if self.group.members.borrow().is_empty() {
            self.group.wake_owner();
        }
    }
}

impl<E: 'static> TaskGroup<E> {
    /// An empty group.
    pub fn new() -> Self {
        Self(GroupHandle(Rc::new(Group {
            members: RefCell::default(),
            is_closed: Cell::new(false),
            failure: RefCell::new(None),
            owner: Cell::new(None),
        })))
    }

    /// Runs `body` with a new group, then joins it. As in asyncio's `async with`, a member's failure
    /// also cancels `body`, and an error from `body` cancels the members.
    ///
    /// ```
    /// let sum = uvio::run(uvio::TaskGroup::scope(async |group| {
    ///     let half = group.create_task(async { "21".parse::<u8>() });
    ///     Ok(2 * half.await.unwrap())
    /// }));
    /// assert_eq!(sum.unwrap(), 42);
    /// ```
    ///
    /// # Errors
    ///
    /// The first failure of `body` or of a member.
    pub async fn scope<T>(
        body: impl AsyncFnOnce(&Self) -> Result<T, E>,
    ) -> Result<T, TaskError<E>> {
        let this = Self::new();
        let group = &this.0.0;
        let output = {
            let mut body = pin!(body(&this));
            poll_fn(|cx| {
                group.owner.set(Some(cx.waker().clone()));
                if group.failure.borrow().is_some() {
                    return Poll::Ready(None);
                }
                body.as_mut().poll(cx).map(Some)
            })
            .await
        };
        if let Some(Err(_)) = output {
            this.cancel();
        }
        this.join().await?;
        output.expect("only a failure ends the body early").map_err(TaskError::Returned)
    }

    /// Starts `future` as a member. The task gives its `Ok` value; if it fails, the failure goes to
    /// the group and the task counts as cancelled. Cancelling one member is no failure.
    ///
    /// Once the group has failed, been cancelled or ended, the new task is cancelled unpolled.
    ///
    /// # Panics
    ///
    /// If no loop is running on this thread.
    #[track_caller]
    pub fn create_task<T: 'static>(
        &self,
        future: impl Future<Output = Result<T, E>> + 'static,
    ) -> Task<T> {
        self.0.create_task(future)
    }

    /// A handle that members can take along to add more members.
    pub fn handle(&self) -> GroupHandle<E> {
        self.0.clone()
    }

    /// Cancels every member, and any that is added later.
    pub fn cancel(&self) {
        self.0.0.cancel();
    }

    /// The number of unfinished members.
    pub fn len(&self) -> usize {
        self.0.0.members.borrow().len()
    }

    /// Whether every member has finished.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits until every member has finished.
    ///
    /// # Errors
    ///
    /// The first error or panic of a member. If the group is dropped instead of joined, that goes to
    /// the exception handler.
    pub async fn join(self) -> Result<(), TaskError<E>> {
        let group = &self.0.0;
        poll_fn(|cx| group.poll_empty(cx)).await;
        group.failure.take().map_or(Ok(()), |failure| Err(failure.error))
    }
}

impl<E: 'static> GroupHandle<E> {
    /// As [`TaskGroup::create_task`].
    ///
    /// # Panics
    ///
    /// If no loop is running on this thread.
    #[track_caller]
    pub fn create_task<T: 'static>(
        &self,
        future: impl Future<Output = Result<T, E>> + 'static,
    ) -> Task<T> {
        let (group, site) = (&self.0, Location::caller());
        let index = group.members.borrow_mut().insert(None);
        let member = Membership { group: Rc::clone(group), index };
        let task = create_task(async move {
            let member = member;
            let error = match AssertUnwindSafe(future).catch_unwind().await {
                Ok(Ok(output)) => return output,
                Ok(Err(error)) => TaskError::Returned(error),
                Err(payload) => with_running(|here| here.running_task_panicked(payload)).into(),
            };
            member.group.fail(Failure { error, site });
            // The failure has cancelled this task with the rest.
            pending().await
        });
        // On a closed loop the task has come and gone.
        if let Some(key) = group.members.borrow_mut().get_mut(index) {
            *key = Some(task.key());
        }
        if group.is_closed.get() {
            task.key().cancel_now();
        }
        task
    }
}

impl<E> Drop for TaskGroup<E> {
    fn drop(&mut self) {
        let group = &self.0.0;
        group.close().into_iter().for_each(TaskKey::cancel_now);
        group.failure.take().into_iter().for_each(Failure::report_unseen);
    }
}

impl<E: 'static> Default for TaskGroup<E> {
    fn default() -> Self {
        Self::new()
    }
}

impl<E> Clone for GroupHandle<E> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<E> fmt::Debug for TaskGroup<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskGroup").field("members", &self.0.0.members.borrow().len()).finish()
    }
}

impl<E> fmt::Debug for GroupHandle<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupHandle").field("closed", &self.0.is_closed.get()).finish()
    }
}
