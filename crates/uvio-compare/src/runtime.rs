//! The little that the task workloads need of a runtime. All of it is static and inlined, and hands
//! back the runtime's own types, so it costs nothing.

use std::time::Duration;

/// A single-thread runtime that is running on this thread.
pub trait Runtime: 'static {
    /// Its join handle.
    type Task<T: 'static>: Future;

    /// Starts a task.
    fn spawn<F: Future + 'static>(future: F) -> Self::Task<F::Output>;

    /// The value of a joined task, or `None` if it failed.
    fn output<T: 'static>(joined: <Self::Task<T> as Future>::Output) -> Option<T>;

    /// Lets a task run on without its handle.
    #[inline]
    fn detach<T: 'static>(task: Self::Task<T>) {
        drop(task);
    }

    /// Its timer.
    fn sleep(duration: Duration) -> impl Future + 'static;
}

/// uvio, on whichever loop is running.
#[derive(Debug)]
pub struct Uvio;

impl Runtime for Uvio {
    type Task<T: 'static> = uvio::Task<T>;

    #[inline]
    fn spawn<F: Future + 'static>(future: F) -> Self::Task<F::Output> {
        uvio::create_task(future)
    }

    #[inline]
    fn output<T: 'static>(joined: Result<T, uvio::JoinError>) -> Option<T> {
        joined.ok()
    }

    #[inline]
    fn sleep(duration: Duration) -> impl Future + 'static {
        uvio::sleep(duration)
    }
}

/// A kind of channel for numbers.
pub trait Channel: 'static {
    /// The sending half.
    type Sender: 'static;
    /// The receiving half.
    type Receiver: 'static;

    /// Makes a channel with room for at least one number.
    fn open() -> (Self::Sender, Self::Receiver);

    /// Sends `number`, and says whether that worked.
    fn send(sender: &mut Self::Sender, number: usize) -> impl Future<Output = bool>;

    /// The next number, or `None` if the sender has gone.
    fn receive(receiver: &mut Self::Receiver) -> impl Future<Output = Option<usize>>;
}

/// The unbounded channel of the `futures` crate, which belongs to no runtime.
#[derive(Debug)]
pub struct FuturesChannel;

impl Channel for FuturesChannel {
    type Sender = futures_channel::mpsc::UnboundedSender<usize>;
    type Receiver = futures_channel::mpsc::UnboundedReceiver<usize>;

    fn open() -> (Self::Sender, Self::Receiver) {
        futures_channel::mpsc::unbounded()
    }

    #[inline]
    async fn send(sender: &mut Self::Sender, number: usize) -> bool {
        sender.unbounded_send(number).is_ok()
    }

    #[inline]
    fn receive(receiver: &mut Self::Receiver) -> impl Future<Output = Option<usize>> {
        futures_util::StreamExt::next(receiver)
    }
}
