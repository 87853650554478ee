//! Signals, signal callbacks and Ctrl-C.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Barrier};
use std::{io, mem, ptr, thread};

use futures::FutureExt;
use libc::{SIGINT, SIGUSR1, SIGUSR2};
use uvio::signal::unix::{SignalKind, signal};

use crate::support::{ms, subprocess};

/// The handler has run by the time that this returns.
fn raise(number: c_int) {
    // SAFETY: it only sends a signal to this thread.
    assert_eq!(unsafe { libc::raise(number) }, 0);
}

pub fn disposition(number: c_int) -> usize {
    // SAFETY: zeroes are a valid action, and without a new one the call only reads.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(number, ptr::null(), &mut action);
        action.sa_sigaction
    }
}

/// Returns the disposition that it replaces.
pub fn set_disposition(number: c_int, handler: usize) -> usize {
    // SAFETY: the handlers of these tests only add to a counter.
    unsafe { libc::signal(number, handler) }
}

static CALLS: AtomicUsize = AtomicUsize::new(0);

extern "C" fn count(_: c_int) {
    CALLS.fetch_add(1, SeqCst);
}

#[apply(on_every_loop!)]
async fn every_listener_hears_each_signal_once() -> io::Result<()> {
    let (mut first, mut other) = (signal(SIGUSR1.into())?, signal(SIGUSR2.into())?);
    let mut second = signal(SIGUSR1.into())?;
    let waiting = uvio::create_task(async move { second.recv().await });
    uvio::yield_now().await;
    raise(SIGUSR1);
    raise(SIGUSR1);
    assert_eq!((waiting.await?, first.recv().await), (Some(()), Some(())));
    assert_eq!((first.recv().now_or_never(), other.recv().now_or_never()), (None, None));
    assert_eq!(signal(SIGUSR1.into())?.recv().now_or_never(), None);
    Ok(())
}

#[apply(on_every_loop!)]
fn loops_on_several_threads_hear_it_after_another_has_closed() {
    let mut survivor = signal(SIGUSR1.into()).unwrap();
    assert!(uvio::run(async { uvio::wait_for(survivor.recv(), ms(1)).await }).is_err());
    let listening = Barrier::new(4);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let mut listener = signal(SIGUSR1.into()).unwrap();
                listening.wait();
                uvio::run(listener.recv());
            });
        }
        listening.wait();
        thread::sleep(ms(20));
        raise(SIGUSR1);
    });
    assert_eq!(uvio::run(survivor.recv()), Some(()));
}

#[apply(on_every_loop!)]
async fn a_storm_hides_no_other_signal() -> io::Result<()> {
    let (mut stormy, mut quiet) = (signal(SIGUSR1.into())?, signal(SIGUSR2.into())?);
    let is_over = Arc::new(AtomicBool::new(false));
    let flag = is_over.clone();
    let storm = thread::spawn(move || {
        (0..100_000).for_each(|_| raise(SIGUSR1));
        raise(SIGUSR2);
        while !flag.load(SeqCst) {
            raise(SIGUSR1);
        }
    });
    stormy.recv().await;
    uvio::create_task(async move { while stormy.recv().await.is_some() {} });
    quiet.recv().await;
    uvio::sleep(ms(1)).await;
    is_over.store(true, SeqCst);
    storm.join().unwrap();
    Ok(())
}

#[apply(on_every_loop!)]
async fn an_earlier_handler_is_chained_and_comes_back() -> io::Result<()> {
    set_disposition(SIGUSR1, count as *const () as usize);
    let mut listener = signal(SIGUSR1.into())?;
    drop(signal(SIGUSR1.into())?);
    raise(SIGUSR1);
    listener.recv().await;
    assert_eq!(CALLS.load(SeqCst), 1);
    drop(listener);
    assert_eq!(disposition(SIGUSR1), count as *const () as usize);
    Ok(())
}

#[apply(on_every_loop!)]
async fn an_earlier_handler_keeps_the_stack_that_it_had() -> io::Result<()> {
    extern "C" fn count_on_a_deep_stack(number: c_int) {
        std::hint::black_box(&mut [1_u8; 128 << 10]);
        count(number);
    }
    set_disposition(SIGUSR1, count_on_a_deep_stack as *const () as usize);
    let mut listener = signal(SIGUSR1.into())?;
    raise(SIGUSR1);
    listener.recv().await;
    assert_eq!(CALLS.load(SeqCst), 1);
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn many_different_signals_may_come_at_once() -> io::Result<()> {
    let numbers = libc::SIGRTMIN()..libc::SIGRTMIN() + 24;
    let listeners: io::Result<Vec<_>> = numbers.clone().map(|it| signal(it.into())).collect();
    // SAFETY: zeroes are a valid set, and each is filled in before it is read.
    unsafe {
        let (mut all, mut before) = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        numbers.for_each(raise);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
    }
    for mut listener in listeners? {
        assert_eq!(listener.recv().now_or_never(), Some(Some(())));
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_later_handler_is_left_in_place() -> io::Result<()> {
    let listener = signal(SIGUSR1.into())?;
    set_disposition(SIGUSR1, count as *const () as usize);
    drop(listener);
    assert_eq!(disposition(SIGUSR1), count as *const () as usize);

    set_disposition(SIGUSR1, libc::SIG_IGN);
    let mut listener = signal(SIGUSR1.into())?;
    raise(SIGUSR1);
    listener.recv().await;
    drop(listener);
    assert_eq!(disposition(SIGUSR1), libc::SIG_IGN);
    Ok(())
}

#[apply(on_every_loop!)]
fn a_second_ctrl_c_ends_the_process_once_the_listener_is_gone() {
    let output = subprocess(|| {
        set_disposition(SIGINT, libc::SIG_DFL);
        uvio::run(async {
            uvio::create_task(async { raise(SIGINT) });
            uvio::signal::ctrl_c().await.unwrap();
            println!("handled");
            raise(SIGINT);
        });
    })
    .output()
    .unwrap();
    assert_eq!((output.status.signal(), &*output.stdout), (Some(SIGINT), &b"handled\n"[..]));
}

#[apply(on_every_loop!)]
async fn kept_handlers_outlive_their_listeners() -> io::Result<()> {
    uvio::signal::keep_handlers();
    drop(signal(SIGUSR1.into())?);
    raise(SIGUSR1);
    assert!(signal(SIGUSR1.into())?.recv().now_or_never().is_some(), "lost within one poll");
    raise(SIGUSR1);
    uvio::yield_now().await;
    assert!(signal(SIGUSR1.into())?.recv().now_or_never().is_none(), "an old signal came");
    Ok(())
}

#[test]
fn signals_that_cannot_be_caught_are_refused_by_number() {
    for number in [libc::SIGKILL, libc::SIGSTOP, libc::SIGSEGV, 0, -1, 128_000, c_int::MAX] {
        let error = signal(SignalKind::from_raw(number)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(&format!("signal {number}:")), "{error}");
    }
}

#[apply(on_every_loop!)]
fn a_signal_callback_is_replaced_removed_and_survives_a_panic() -> io::Result<()> {
    let event_loop = uvio::new_event_loop()?;
    let reports = Rc::new(RefCell::new(Vec::new()));
    let sink = reports.clone();
    event_loop.set_exception_handler(move |it| sink.borrow_mut().push(it.to_string()));
    event_loop.add_signal_handler(SIGUSR1, || unreachable!("replaced"))?;
    let (calls, stopper) = (Rc::new(Cell::new(0)), event_loop.clone());
    let counter = calls.clone();
    event_loop.add_signal_handler(SIGUSR1, move || {
        stopper.stop();
        assert!(uvio::all_tasks().is_empty());
        assert!(counter.replace(counter.get() + 1) > 0, "the first call");
    })?;
    for expected in 1..=2 {
        raise(SIGUSR1);
        event_loop.run_forever()?;
        assert_eq!(calls.get(), expected);
    }
    assert!(matches!(&reports.borrow()[..], [only] if only.contains("the first call")));
    assert!(event_loop.remove_signal_handler(SIGUSR1));
    assert!(!event_loop.remove_signal_handler(SIGUSR1));
    assert_eq!(disposition(SIGUSR1), libc::SIG_DFL);

    event_loop.add_signal_handler(SIGUSR2, || {})?;
    event_loop.close()?;
    assert!(!event_loop.remove_signal_handler(SIGUSR2));
    assert!(event_loop.add_signal_handler(SIGUSR2, || {}).is_err());
    assert_eq!(disposition(SIGUSR2), libc::SIG_DFL);
    Ok(())
}

/// Starts `command`, and waits for its first line.
fn start(mut command: Command) -> (Child, BufReader<ChildStdout>) {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    stdout.read_line(&mut String::new()).unwrap();
    (child, stdout)
}

fn interrupt(child: &Child) {
    use rustix::process::{Pid, Signal, kill_process};
    kill_process(Pid::from_child(child), Signal::INT).unwrap();
}

#[path = "../../examples/ctrl_c.rs"]
mod example;

#[apply(on_every_loop!)]
fn ctrl_c_runs_the_destructors_of_the_example() -> io::Result<()> {
    let (child, mut stdout) = start(subprocess(|| assert_eq!(example::main(), 130.into())));
    interrupt(&child);
    let mut rest = String::new();
    stdout.read_to_string(&mut rest)?;
    assert_eq!(rest, "main cleaned up\nworker cleaned up\n");
    let output = child.wait_with_output()?;
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b"interrupted by Ctrl-C\n"[..]));
    Ok(())
}

#[apply(on_every_loop!)]
fn a_second_ctrl_c_kills_a_stuck_loop() -> io::Result<()> {
    let (mut child, _stdout) = start(subprocess(|| {
        uvio::Runner::new().handle_ctrl_c(true).run(async {
            // Another listener must not keep the process alive.
            let mut listener = signal(SignalKind::interrupt()).unwrap();
            raise(SIGINT);
            assert!(listener.recv().now_or_never().is_some());
            thread::sleep(ms(50));
            println!("alive after the first");
            thread::sleep(ms(60_000));
        });
    }));
    assert!(child.try_wait()?.is_none());
    interrupt(&child);
    assert_eq!(child.wait()?.signal(), Some(SIGINT));
    Ok(())
}

#[apply(on_every_loop!)]
fn a_runner_gives_ctrl_c_back() {
    let before = disposition(SIGINT);
    let during = uvio::Runner::new().handle_ctrl_c(true).run(async { disposition(SIGINT) });
    assert_ne!(during, before);
    assert_eq!(disposition(SIGINT), before);
}
