//! Where timers, files and signals follow tokio and not uvio.

use std::panic::catch_unwind;
use std::thread;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::{self, Instant};

use crate::support::{both_flavors, ms, workers};

#[apply(on_both_loops!)]
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn a_paused_clock_moves_by_whole_milliseconds() {
    let start = Instant::now();
    time::sleep(Duration::from_micros(1001)).await;
    assert_eq!(start.elapsed(), ms(2));
    time::sleep_until((start.into_std() + ms(7)).into()).await;
    assert_eq!(start.elapsed(), ms(7));
    time::sleep(Duration::MAX).await;
}

#[apply(on_both_loops!)]
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn a_paused_clock_waits_for_a_blocking_job() {
    let job = tokio::task::spawn_blocking(|| thread::sleep(ms(20)));
    time::timeout(ms(1), job).await.unwrap().unwrap();
}

#[apply(on_both_loops!)]
fn timers_need_a_runtime_and_pause_a_current_thread_one() {
    assert!(catch_unwind(|| time::sleep(ms(1))).is_err());
    assert!(catch_unwind(|| workers(1).block_on(async { time::pause() })).is_err());
}

#[apply(on_both_loops!)]
fn shutdown_finishes_the_writes_of_a_dropped_file() {
    for runtime in both_flavors() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let (copy, (written, has_written)) = (path.to_path_buf(), tokio::sync::oneshot::channel());
        runtime.spawn(async move {
            let mut file = tokio::fs::File::create(copy).await.unwrap();
            file.write_all(&vec![1; 1 << 20]).await.unwrap();
            written.send(()).unwrap();
            std::future::pending::<()>().await;
        });
        runtime.block_on(has_written).unwrap();
        drop(runtime);
        assert_eq!(path.metadata().unwrap().len(), 1 << 20);
    }
}

#[cfg(unix)]
#[apply(on_both_loops!)]
#[tokio::main]
async fn a_signal_handler_stays_installed() {
    use tokio::signal::unix::{SignalKind, signal};

    drop(signal(SignalKind::terminate()).unwrap());
    let kill = format!("kill -TERM {}", std::process::id());
    let status = tokio::process::Command::new("sh").args(["-c", &kill]).status().await;
    assert!(status.unwrap().success());
    time::sleep(ms(10)).await;
}
