//! Ctrl-C cancels the tasks and runs their destructors. A second one ends the process at once.

use std::process::ExitCode;
use std::time::Duration;

struct Cleanup(&'static str);

impl Drop for Cleanup {
    fn drop(&mut self) {
        println!("{} cleaned up", self.0);
    }
}

pub(crate) fn main() -> ExitCode {
    let result = uvio::Runner::new().handle_ctrl_c(true).try_run(async {
        let _cleanup = Cleanup("main");
        let worker = uvio::create_task(async {
            let _cleanup = Cleanup("worker");
            println!("working for a minute: press Ctrl-C to stop");
            uvio::sleep(Duration::from_secs(60)).await;
        });
        worker.await.expect("the worker does not panic");
    });
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    // Shells report a process that SIGINT ended as 130.
    ExitCode::from(if matches!(error, uvio::Error::Interrupted) { 130 } else { 1 })
}
