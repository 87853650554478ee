//! The command's workloads, and one round of each.

use std::io;
use std::net::TcpListener;
use std::panic::resume_unwind;
use std::thread;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::future::{Either, select};
use uvio::{EventLoopPolicy, Runner};
use uvio_compare::client::Client;
use uvio_compare::echo::{self, Message};
use uvio_compare::job::{Job, Tally};
use uvio_compare::runtime::{FuturesChannel, Uvio};
use uvio_compare::system::{Cores, Place};
use uvio_compare::tasks;
use uvio_compare::units::show_size;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// A TCP echo server on streams, at each size
    Echo,
    /// A TCP echo server on protocols and transports, at each size
    Protocol,
    /// A TCP server that answers 16 pipelined lines with one write each
    Pipelined,
    /// Spawn 1,000 tasks and join them
    Spawn,
    /// 100 tasks that wake themselves
    Wake,
    /// Set and cancel a timer, with 10,000 live
    Timers,
    /// Two tasks pass a number back and forth over channels
    PingPong,
}

impl Kind {
    pub fn workloads(self, sizes: &[usize], connections: usize) -> Vec<Workload> {
        let network = |name, server, message| {
            let work = Work::Network { server, message, connections };
            Workload { name, unit: "round trips/s", work }
        };
        let each_size = |name, server: Server| {
            let one = |&size| {
                network(format!("{name} {}", show_size(size)), server, Message::whole(size))
            };
            sizes.iter().map(one).collect()
        };
        let tasks = |name: &str, unit, size, program: Program| {
            vec![Workload { name: name.into(), unit, work: Work::Tasks { program, size } }]
        };
        let streams: Server = |listener, message| Box::pin(echo::serve_streams(listener, message));
        match self {
            Self::Echo => each_size("echo", streams),
            Self::Protocol => each_size("protocol", |listener, message| {
                Box::pin(echo::serve_protocol(listener, message))
            }),
            Self::Pipelined => vec![network("pipelined".into(), streams, Message::PIPELINED)],
            Self::Spawn => {
                tasks("spawn", "tasks/s", 1000, |job| Box::pin(tasks::spawn_and_join::<Uvio>(job)))
            }
            Self::Wake => {
                tasks("wake", "wakes/s", 100, |job| Box::pin(tasks::self_wake::<Uvio>(job)))
            }
            Self::Timers => tasks("timers", "timers/s", 10_000, |job| {
                Box::pin(tasks::set_and_cancel_timers::<Uvio>(job))
            }),
            Self::PingPong => tasks("ping-pong", "round trips/s", 1, |job| {
                Box::pin(tasks::ping_pong::<Uvio, FuturesChannel>(job))
            }),
        }
    }
}

type Main<T> = futures_util::future::LocalBoxFuture<'static, io::Result<T>>;
type Program = fn(Job) -> Main<Tally>;
type Server = fn(TcpListener, Message) -> Main<()>;

pub struct Workload {
    pub name: String,
    pub unit: &'static str,
    work: Work,
}

enum Work {
    Tasks { program: Program, size: usize },
    Network { server: Server, message: Message, connections: usize },
}

impl Workload {
    pub fn uses_network(&self) -> bool {
        matches!(self.work, Work::Network { .. })
    }

    /// Runs one round on a new loop, and returns the operations a second.
    pub fn rate(
        &self,
        policy: &dyn EventLoopPolicy,
        duration: Duration,
        cores: &Cores,
    ) -> io::Result<f64> {
        let runner = || Runner::new().loop_factory(|| policy.new_event_loop());
        cores.pin(Place::Server)?;
        let (server, message, connections) = match self.work {
            Work::Tasks { program, size } => {
                return Ok(runner().try_run(program(Job { size, duration }))??.rate());
            }
            Work::Network { server, message, connections } => (server, message, connections),
        };
        let listener = echo::listen()?;
        let address = listener.local_addr()?.into();
        let (running, finished) = oneshot::channel::<()>();
        thread::scope(|scope| {
            let client = scope.spawn(move || {
                let _running = running;
                cores.pin(Place::Client)?;
                let mut client = Client::connect(&address, connections, message)?;
                client.run(duration / 10)?;
                Ok(client.run(duration)?.round_trips.rate())
            });
            // The server's error comes first, since it would also be the cause of the client's.
            runner().try_run(async {
                match select(server(listener, message), finished).await {
                    Either::Left((served, _)) => served,
                    Either::Right(_) => Ok(()),
                }
            })??;
            client.join().unwrap_or_else(|panic| resume_unwind(panic))
        })
    }
}
