//! smol: one `LocalExecutor` under `block_on`, with `Async` sockets.

use std::io;
use std::net::TcpListener;
use std::time::Duration;

use smol::{Async, LocalExecutor, Task, Timer, channel};
use uvio_compare::echo::{FuturesIo, Message, echo};
use uvio_compare::runtime::Runtime;

use crate::contender::{Api, Contender};

pub const API: Api = Api::Other(Contender::Smol);

thread_local! {
    /// Leaked, so that exit does not drop tasks while the thread's storage is going away.
    static EXECUTOR: &'static LocalExecutor<'static> = Box::leak(Box::default());
}

pub fn block_on<T: 'static>(main: impl Future<Output = io::Result<T>> + 'static) -> io::Result<T> {
    EXECUTOR.with(|executor| smol::block_on(executor.run(executor.spawn(main))))
}

pub struct Tasks;

impl Runtime for Tasks {
    type Task<T: 'static> = Task<T>;

    fn spawn<F: Future + 'static>(future: F) -> Task<F::Output> {
        EXECUTOR.with(|executor| executor.spawn(future))
    }

    fn output<T: 'static>(joined: T) -> Option<T> {
        Some(joined)
    }

    fn detach<T: 'static>(task: Task<T>) {
        task.detach();
    }

    fn sleep(duration: Duration) -> impl Future + 'static {
        Timer::after(duration)
    }
}

super::own_channel!(channel::Sender<usize>, channel::Receiver<usize>, channel::bounded(1));

pub async fn serve_echo(listener: TcpListener, message: Message) -> io::Result<()> {
    let listener = Async::new(listener)?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.get_ref().set_nodelay(true)?;
        Tasks::spawn(echo(FuturesIo::new(stream, message), message)).detach();
    }
}
