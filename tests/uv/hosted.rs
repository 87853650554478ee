//! Tasks on a loop that its host runs. `hosts/c` does the same from real C.

#![expect(unsafe_code, reason = "the test plays the host")]

use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

use libuv_sys2 as ffi;
use uvio::{Loop, Task, UvLoop, uv};

use crate::support::{Log, isolated};

struct Host(*mut ffi::uv_loop_t);

impl Host {
    fn new() -> Self {
        // SAFETY: takes no arguments.
        Self(unsafe { ffi::uv_default_loop() })
    }

    fn lend(&self) -> uv::Loop {
        // SAFETY: each test drops what it borrows before the host, which then runs once more.
        unsafe { uv::Loop::from_host(NonNull::new(self.0.cast()).unwrap()) }.unwrap()
    }

    fn attach(&self) -> Loop {
        Loop::new(UvLoop::with_loop(self.lend()).unwrap()).unwrap()
    }

    fn run(&self) {
        // SAFETY: the loop is valid, and no callback has the host to run it with.
        unsafe { ffi::uv_run(self.0, ffi::uv_run_mode_UV_RUN_DEFAULT) };
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.run();
        // SAFETY: this is the loop's last use.
        assert_eq!(unsafe { ffi::uv_loop_close(self.0) }, 0, "a handle was left behind");
    }
}

#[test]
fn the_host_runs_for_as_long_as_a_task_waits_for_another_thread() {
    isolated(|| {
        let (host, (log, writer)) = (Host::new(), Log::pair());
        let guest = host.attach();
        host.run();
        let (sender, receiver) = futures::channel::oneshot::channel();
        guest.create_task(async move { writer.push(receiver.await.unwrap()) });
        let thread = thread::spawn(|| {
            thread::sleep(Duration::from_millis(20));
            sender.send(7).unwrap();
        });
        host.run();
        assert_eq!(log.take(), [7]);
        thread.join().unwrap();
    });
}

#[test]
fn a_delayed_callback_keeps_the_host_running_until_it_is_cancelled() {
    isolated(|| {
        let (host, (log, writer)) = (Host::new(), Log::pair());
        let guest = host.attach();
        let distant = guest.call_later(Duration::from_secs(3600), || {});
        guest.call_later(Duration::from_millis(5), move || {
            distant.cancel();
            writer.push("called");
        });
        host.run();
        assert_eq!(log.take(), ["called"]);
    });
}

#[test]
fn no_panic_reaches_or_stops_the_host() {
    isolated(|| {
        let (host, (log, writer)) = (Host::new(), Log::pair());
        let (guest, borrowed) = (host.attach(), host.lend());
        let timer = uv::Timer::new(&borrowed, |_| panic!("in a callback")).unwrap();
        timer.start(Duration::ZERO).unwrap();
        guest.create_task(async move {
            let failed = uvio::create_task(async { panic!("in a task") }).await;
            uvio::sleep(Duration::from_millis(10)).await;
            writer.push(failed.unwrap_err().is_panic());
        });
        host.run();
        assert_eq!(log.take(), [true]);
    });
}

#[test]
fn only_the_host_may_run_its_loop() {
    isolated(|| {
        let host = Host::new();
        let error = host.attach().run_until_complete(async {}).unwrap_err();
        assert!(format!("{error} {error:?}").contains("belongs to a host"), "{error:?}");
    });
}

#[test]
fn a_task_may_drop_the_last_handle_to_its_own_loop() {
    isolated(|| {
        let host = Host::new();
        let guest = host.attach();
        guest.create_task(uvio::sleep(Duration::MAX));
        guest.clone().create_task(async move { drop(guest) });
        host.run();
        assert_eq!(uv::live_handles(), 0);
    });
}

#[test]
fn a_thread_that_awaits_the_last_task_is_woken_before_the_host_returns() {
    struct Flag(AtomicBool);

    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    isolated(|| {
        let (host, woken) = (Host::new(), Arc::new(Flag(AtomicBool::new(false))));
        let (guest, waker) = (host.attach(), Waker::from(woken.clone()));
        let own_handle = Arc::new(Mutex::new(None::<Task<()>>));
        let shared = own_handle.clone();
        let poll_from_afar = move || {
            let mut task = shared.lock().unwrap();
            let poll = Pin::new(task.as_mut().unwrap()).poll(&mut Context::from_waker(&waker));
            assert!(poll.is_pending());
        };
        let task = guest.create_task(async { thread::spawn(poll_from_afar).join().unwrap() });
        *own_handle.lock().unwrap() = Some(task);
        host.run();
        assert!(woken.0.load(Ordering::Relaxed));
    });
}
