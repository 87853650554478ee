//! How each contender is used. The modules share names, so that one line of `families/` can name a
//! workload for all of them:
//!
//! - `API`: whose programs these are.
//! - `block_on`: makes the runtime and runs a future on it, as an ordinary task.
//! - `Tasks` and `OwnChannel`: for the scheduler's workloads.
//! - `serve_echo`: the echo server.
//! - `portable`: the workloads of the features group, compiled against the runtime's `api`.
//!
//! Every server sets `TCP_NODELAY` and reads into a buffer of the same size.

pub mod compio;
pub mod epoll;
pub mod facade;
pub mod libuv;
pub mod monoio;
pub mod native;
pub mod python;
pub mod smol;
pub mod tokio;

pub use self::facade::workers as facade_workers;
pub use self::tokio::workers as tokio_workers;

/// A channel whose halves have async `send` and `recv` methods, with room for one number.
macro_rules! own_channel {
    ($sender:ty, $receiver:ty, $open:expr) => {
        pub struct OwnChannel;

        impl uvio_compare::runtime::Channel for OwnChannel {
            type Sender = $sender;
            type Receiver = $receiver;

            fn open() -> (Self::Sender, Self::Receiver) {
                $open
            }

            async fn send(sender: &mut Self::Sender, number: usize) -> bool {
                sender.send(number).await.is_ok()
            }

            async fn receive(receiver: &mut Self::Receiver) -> Option<usize> {
                receiver.recv().await.into_iter().next()
            }
        }
    };
}
use own_channel;
