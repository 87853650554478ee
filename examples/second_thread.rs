//! Synchronous code gives work to a loop that runs on a second thread.

use std::error::Error;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

pub(crate) fn ask_the_loop() -> Result<String, Box<dyn Error>> {
    let (send_handle, handle) = mpsc::channel();
    let worker = thread::Builder::new().name("worker".into()).spawn(move || {
        let event_loop = uvio::new_event_loop()?;
        send_handle.send(event_loop.handle()).expect("the first thread waits for it");
        event_loop.run_forever()?;
        event_loop.shutdown()
    })?;
    let handle = handle.recv()?;

    let task = handle.run_coroutine_threadsafe(async {
        uvio::sleep(Duration::from_millis(10)).await;
        format!("hello from the {} thread", thread::current().name().unwrap_or("unnamed"))
    })?;
    let answer = task.wait()?;

    handle.stop()?;
    worker.join().expect("the worker does not panic")?;
    Ok(answer)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{}", ask_the_loop()?);
    Ok(())
}
