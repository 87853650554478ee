//! Random choices, and the cancellation that they drive.

use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures::future::{Either, select};

/// How many calls were dropped while they waited.
pub static CANCELLED_CALLS: AtomicU64 = AtomicU64::new(0);

/// Turns numbers that are alike into ones that are not.
pub fn scramble(number: u64) -> u64 {
    let product = u128::from(number ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    (product ^ product >> 64) as u64
}

pub fn below(bound: usize) -> usize {
    static DRAWS: AtomicU64 = AtomicU64::new(0);
    (scramble(scramble(DRAWS.fetch_add(1, Relaxed))) % bound as u64) as usize
}

pub fn one_in(odds: usize) -> bool {
    below(odds) == 0
}

pub fn millis_below(bound: usize) -> Duration {
    Duration::from_micros(below(bound * 1000) as u64)
}

/// Makes a call, after cancelling it any number of times: a turn later, or at a short timeout.
pub async fn impatiently<T>(mut call: impl AsyncFnMut() -> T) -> T {
    while one_in(3) {
        let patience = async {
            if one_in(2) { uvio::yield_now().await } else { uvio::sleep(millis_below(20)).await }
        };
        // Patience is asked first, so a call is also dropped when it has just become ready.
        match select(pin!(patience), pin!(call())).await {
            Either::Left(_) => CANCELLED_CALLS.fetch_add(1, Relaxed),
            Either::Right((output, _)) => return output,
        };
    }
    call().await
}

/// `write_all`, with each write made [`impatiently`].
pub async fn write_all(mut stream: &uvio::TcpStream, mut bytes: &[u8]) -> std::io::Result<()> {
    use uvio::io::AsyncWriteExt;

    while !bytes.is_empty() {
        // Pieces, so that small writes in a row get held and pushed.
        let piece = if one_in(2) { &bytes[..=below(bytes.len())] } else { bytes };
        bytes = &bytes[impatiently(async || stream.write(piece).await).await?..];
    }
    Ok(())
}
