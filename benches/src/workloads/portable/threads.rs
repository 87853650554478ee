//! Work that leaves the loop's thread, `job.size` pieces at a time.

use std::sync::mpsc;
use std::{io, thread};

use futures::channel::oneshot;
use uvio_compare::job::{Job, Tally, check};

use super::api::process::Command;
use super::api::{self, spawn, spawn_blocking};

/// Each task asks a thread for a number, and sleeps until the thread wakes it.
pub async fn wake_from_thread(job: Job) -> io::Result<Tally> {
    const QUESTIONS: usize = 100;
    let (asker, questions) = mpsc::channel::<(usize, oneshot::Sender<usize>)>();
    thread::spawn(move || {
        questions.into_iter().try_for_each(|(number, reply)| reply.send(number + 1))
    });
    job.repeat(async || {
        let ask = |_| {
            let asker = asker.clone();
            spawn(async move {
                for number in 0..QUESTIONS {
                    let (reply, answer) = oneshot::channel();
                    asker.send((number, reply)).map_err(io::Error::other)?;
                    check(answer.await == Ok(number + 1), "the thread's answer is wrong")?;
                }
                io::Result::Ok(())
            })
        };
        for task in Vec::from_iter((0..job.size).map(ask)) {
            task.await??;
        }
        Ok(job.size * QUESTIONS)
    })
    .await
}

pub async fn to_thread(job: Job) -> io::Result<Tally> {
    job.repeat(async || {
        let calls = Vec::from_iter((0..job.size).map(|number| spawn_blocking(move || number)));
        for (number, call) in calls.into_iter().enumerate() {
            check(call.await? == number, "a blocking call returned the wrong value")?;
        }
        Ok(job.size)
    })
    .await
}

/// Runs `echo`, and reads what it prints.
pub async fn child_processes(job: Job) -> io::Result<Tally> {
    let run = async |number: usize| {
        let output = api::output(Command::new("/bin/echo").arg(number.to_string())).await?;
        let is_right = output.status.success() && output.stdout == format!("{number}\n").as_bytes();
        check(is_right, "a child printed the wrong text")
    };
    job.repeat(async || {
        for child in Vec::from_iter((0..job.size).map(|number| spawn(run(number)))) {
            child.await??;
        }
        Ok(job.size)
    })
    .await
}
