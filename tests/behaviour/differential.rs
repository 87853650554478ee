//! Random programs leave the same trace on every loop as on the reference, the default loop.
//!
//! The order between descriptors is unspecified, so a program lets its tasks settle around each step
//! that does I/O. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` choose other programs.

use std::cell::{Cell, RefCell};
use std::io::{Read, Write};
use std::net::{self, Shutdown};
use std::rc::Rc;
use std::{env, thread};

use futures::channel::oneshot;
use futures::future::LocalBoxFuture;
use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use uvio::{DefaultPolicy, EventLoopPolicy, Loop, Task, TcpStream, sleep, time, yield_now};

use crate::support::{Trace, ms, on_drop};

/// What a task does. An index picks among the tasks so far.
#[derive(Clone, Debug)]
enum Act {
    Yield,
    Sleep(u64),
    WaitForThread,
    Spawn(Vec<Act>),
    Cancel(usize),
    JoinWithin(usize, u64),
    CallLater(Option<u64>),
    Stop,
    Panic,
}

/// What the program does between runs. A `bool` picks one of two connections.
#[derive(Clone, Debug)]
enum Step {
    Spawn(Vec<Act>),
    Cancel(usize),
    RunFor(u64),
    RunOneBatch,
    WakeFromThread,
    StartReading(bool, usize),
    CancelReading(bool),
    PeerWrites(bool, usize),
    Write(bool, usize),
    PeerCloses(bool),
    Reconnect(bool),
}

fn programs() -> impl Strategy<Value = Vec<Step>> {
    let act = prop_oneof![
        4 => Just(Act::Yield),
        4 => (0..5u64).prop_map(Act::Sleep),
        2 => Just(Act::WaitForThread),
        2 => (0..9usize).prop_map(Act::Cancel),
        2 => (0..9usize, 0..5u64).prop_map(|(task, limit)| Act::JoinWithin(task, limit)),
        2 => prop::option::of(0..5u64).prop_map(Act::CallLater),
        1 => Just(Act::Stop),
        1 => Just(Act::Panic),
    ];
    let act = act.prop_recursive(2, 12, 4, |act| vec(act, 0..4).prop_map(Act::Spawn));
    let size = || prop_oneof![1..64usize, 1..30_000usize];
    let step = prop_oneof![
        4 => vec(act, 0..6).prop_map(Step::Spawn),
        1 => (0..9usize).prop_map(Step::Cancel),
        3 => (0..4u64).prop_map(Step::RunFor),
        2 => Just(Step::RunOneBatch),
        1 => Just(Step::WakeFromThread),
        2 => (any::<bool>(), size()).prop_map(|(at, size)| Step::StartReading(at, size + 16)),
        1 => any::<bool>().prop_map(Step::CancelReading),
        2 => (any::<bool>(), size()).prop_map(|(at, size)| Step::PeerWrites(at, size)),
        1 => (any::<bool>(), size()).prop_map(|(at, size)| Step::Write(at, size * 100)),
        1 => any::<bool>().prop_map(Step::PeerCloses),
        1 => any::<bool>().prop_map(Step::Reconnect),
    ];
    vec(step, 0..40)
}

/// Byte `n` of every stream.
fn byte(n: usize) -> u8 {
    (n % 251) as u8
}

struct World {
    event_loop: Loop,
    trace: Trace<String>,
    tasks: RefCell<Vec<Option<Task<()>>>>,
    gates: RefCell<Vec<oneshot::Sender<()>>>,
}

impl World {
    fn spawn(self: &Rc<Self>, acts: Vec<Act>) {
        let number = self.tasks.borrow().len();
        let task = self.event_loop.create_task(self.clone().perform(number, acts));
        self.tasks.borrow_mut().push(Some(task));
    }

    fn perform(self: Rc<Self>, number: usize, acts: Vec<Act>) -> LocalBoxFuture<'static, ()> {
        let dropped = on_drop(self.trace.later(format!("{number} is dropped")));
        async move {
            let (_dropped, start) = (dropped, time::Instant::now());
            for act in acts {
                self.trace.push(format!("{number} after {:?}: {act:?}", start.elapsed()));
                self.act(act).await;
            }
        }
        .boxed_local()
    }

    async fn act(self: &Rc<Self>, act: Act) {
        let callback = self.trace.later(format!("{act:?} is called"));
        match act {
            Act::Yield => yield_now().await,
            Act::Sleep(length) => sleep(ms(length)).await,
            Act::WaitForThread => {
                let (open, gate) = oneshot::channel();
                self.gates.borrow_mut().push(open);
                gate.await.unwrap();
            }
            Act::Spawn(acts) => self.spawn(acts),
            Act::Cancel(task) => self.cancel(task),
            Act::JoinWithin(task, limit) => {
                let Some(task) = self.tasks.borrow_mut().get_mut(task).and_then(Option::take)
                else {
                    return;
                };
                let joined = uvio::wait_for(task, ms(limit)).await;
                let joined = joined.map(|result| result.map_err(|error| error.is_panic()));
                self.trace.push(format!("joined: {joined:?}"));
            }
            Act::CallLater(None) => _ = self.event_loop.call_soon(callback),
            // Never due at once: how soon the loop looks at its timers depends on real time.
            Act::CallLater(Some(delay)) => {
                self.event_loop.call_later(ms(delay + 1), callback);
            }
            Act::Stop => self.event_loop.stop(),
            Act::Panic => std::panic::resume_unwind(Box::new("on purpose")),
        }
    }

    fn cancel(&self, task: usize) {
        let accepted = self.tasks.borrow().get(task).and_then(|task| Some(task.as_ref()?.cancel()));
        self.trace.push(format!("cancelled {task}: {accepted:?}"));
    }

    /// Runs the loop, and again each time that a task stops it, until `is_done`.
    fn run_until(&self, is_done: impl Fn() -> bool) {
        let wait = || async {
            while !is_done() {
                yield_now().await;
            }
        };
        while let Err(error) = self.event_loop.run_until_complete(wait()) {
            self.trace.push(error.to_string());
        }
    }

    fn settle(&self) {
        self.run_until(|| self.event_loop.metrics().ready_tasks == 0);
    }
}

struct Connection {
    ours: Rc<TcpStream>,
    peer: net::TcpStream,
    reader: Option<Task<()>>,
    sent: usize,
    received: Rc<Cell<usize>>,
    is_closed: bool,
}

impl Connection {
    fn new() -> Self {
        let listener = net::TcpListener::bind("127.0.0.1:0").unwrap();
        let peer = net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        peer.set_nodelay(true).unwrap();
        let ours = listener.accept().unwrap().0;
        ours.set_nonblocking(true).unwrap();
        let ours = Rc::new(TcpStream::from_std(ours).unwrap());
        Self { ours, peer, reader: None, sent: 0, received: Rc::default(), is_closed: false }
    }

    fn start_reading(&mut self, world: &World, size: usize) {
        let (stream, received) = (self.ours.clone(), self.received.clone());
        self.cancel_reading(world);
        self.reader = Some(world.event_loop.create_task(async move {
            let mut buffer = vec![0; size];
            while let count @ 1.. = (&*stream).read(&mut buffer).await.unwrap() {
                let start = received.replace(received.get() + count);
                assert!(buffer[..count].iter().copied().eq((start..start + count).map(byte)));
            }
        }));
    }

    fn cancel_reading(&mut self, world: &World) {
        if let Some(mut reader) = self.reader.take() {
            reader.cancel();
            world.run_until(|| reader.done());
            assert!(!reader.result().unwrap().is_err_and(|error| error.is_panic()));
        }
    }

    fn peer_writes(&mut self, size: usize) {
        // With no reader, more than this could block the peer.
        if !self.is_closed && self.sent + size - self.received.get() <= 60_000 {
            let bytes: Vec<_> = (self.sent..self.sent + size).map(byte).collect();
            self.peer.write_all(&bytes).unwrap();
            self.sent += size;
        }
    }

    fn write(&self, world: &World, size: usize) {
        let bytes: Vec<_> = (0..251).map(byte).collect::<Vec<_>>().repeat(size / 251 + 1);
        let (mut peer, mut arrived) = (&self.peer, vec![0; bytes.len()]);
        thread::scope(|scope| {
            scope.spawn(|| peer.read_exact(&mut arrived).unwrap());
            world.event_loop.run_until_complete((&*self.ours).write_all(&bytes)).unwrap().unwrap();
        });
        assert!(arrived == bytes);
    }

    /// Runs the loop until the reader has had all that the peer sent.
    fn catch_up(&self, world: &World) {
        if let Some(reader) = &self.reader {
            let has_all = || !self.is_closed && self.received.get() == self.sent;
            world.run_until(|| has_all() || reader.done());
            assert_eq!(self.received.get(), self.sent);
            world.trace.push(format!("received {}, ended: {}", self.sent, reader.done()));
        }
        world.settle();
    }
}

fn trace_of(program: &[Step], event_loop: Loop) -> Vec<String> {
    let (tasks, gates) = Default::default();
    let world =
        Rc::new(World { event_loop: event_loop.clone(), trace: Trace::new(), tasks, gates });
    let trace = world.trace.clone();
    event_loop.set_exception_handler(move |exception| trace.push(exception.message().into()));
    event_loop
        .run_until_complete(async { (time::pause(), time::set_auto_advance(false)) })
        .unwrap();
    let mut connections = [Connection::new(), Connection::new()];
    let mut with_io = |at: bool, act: &dyn Fn(&mut Connection)| {
        let connection = &mut connections[usize::from(at)];
        world.settle();
        act(connection);
        connection.catch_up(&world);
    };
    for step in program.iter().cloned() {
        match step {
            Step::Spawn(acts) => world.spawn(acts),
            Step::Cancel(task) => world.cancel(task),
            Step::RunFor(length) => {
                let result = event_loop.run_until_complete(time::advance(ms(length)));
                world.trace.push(format!("{result:?}"));
            }
            Step::RunOneBatch => {
                event_loop.stop();
                event_loop.run_forever().unwrap();
            }
            Step::WakeFromThread => {
                let gates = world.gates.take().into_iter();
                let woken = thread::spawn(|| gates.filter_map(|gate| gate.send(()).ok()).count());
                world.trace.push(format!("woke {}", woken.join().unwrap()));
            }
            Step::StartReading(at, size) => with_io(at, &|it| it.start_reading(&world, size)),
            Step::CancelReading(at) => with_io(at, &|it| it.cancel_reading(&world)),
            Step::PeerWrites(at, size) => with_io(at, &|it| it.peer_writes(size)),
            Step::Write(at, size) => with_io(at, &|it| it.write(&world, size)),
            Step::PeerCloses(at) => with_io(at, &|it| {
                it.is_closed = it.is_closed || it.peer.shutdown(Shutdown::Write).is_ok();
            }),
            Step::Reconnect(at) => with_io(at, &|it| {
                it.cancel_reading(&world);
                *it = Connection::new();
            }),
        }
    }
    event_loop.close().unwrap();
    world.trace.take()
}

#[apply(on_every_loop!)]
fn random_programs_leave_the_same_trace() {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if env::var_os("PROPTEST_CASES").is_none() {
        // Windows has one loop, which is only compared with itself.
        let cases = if cfg!(windows) { 4 } else { 64 };
        (config.cases, config.rng_seed) = (cases, RngSeed::Fixed(1));
    }
    let events = Cell::new(0);
    let result = TestRunner::new(config).run(&programs(), |program| {
        let expected = trace_of(&program, DefaultPolicy.new_event_loop().unwrap());
        events.update(|events| events + expected.len());
        prop_assert_eq!(trace_of(&program, uvio::new_event_loop().unwrap()), expected);
        Ok(())
    });
    result.unwrap();
    assert!(events.get() > 0);
}
