//! An event loop and a policy from outside uvio, in safe code. The loop waits with `poll`.

#![forbid(unsafe_code)]

/// Checks the loop, then runs a program on it.
#[cfg(unix)]
pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    uvio::event_loop::conformance::check(tiny::TinyLoop::new)?;
    println!("the loop conforms");

    uvio::set_event_loop_policy(tiny::TinyPolicy);
    uvio::run(async {
        let task = uvio::create_task(async {
            uvio::sleep(std::time::Duration::from_millis(10)).await;
            1 + 1
        });
        println!("{} on the {} loop", task.await?, uvio::get_running_loop()?.name());
        Ok(())
    })
}

#[cfg(not(unix))]
fn main() {
    eprintln!("this example needs poll(2)");
}

#[cfg(unix)]
mod tiny {
    use std::cell::{Cell, OnceCell, RefCell};
    use std::collections::BTreeMap;
    use std::io::{self, PipeReader, PipeWriter, Read, Write};
    use std::rc::Weak;
    use std::sync::Arc;
    use std::task::{Wake, Waker};
    use std::time::{Duration, Instant};

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::{FileType, fstat};
    use rustix::io::{Errno, ioctl_fionbio};
    use uvio::event_loop::{Descriptor, Driver, Events, Kind, Token};
    use uvio::{EventLoop, EventLoopPolicy, Loop};

    pub struct TinyPolicy;

    impl EventLoopPolicy for TinyPolicy {
        fn new_event_loop(&self) -> Result<Loop, uvio::Error> {
            Loop::new(TinyLoop::new()?)
        }
    }

    pub struct TinyLoop {
        driver: OnceCell<Weak<dyn Driver>>,
        watches: RefCell<BTreeMap<Token, (Descriptor, Events)>>,
        deadline: Cell<Option<Instant>>,
        busy: Cell<bool>,
        bell: Arc<Bell>,
    }

    impl TinyLoop {
        pub fn new() -> io::Result<Self> {
            let (reader, writer) = io::pipe()?;
            ioctl_fionbio(&writer, true)?;
            Ok(Self {
                driver: OnceCell::new(),
                watches: RefCell::default(),
                deadline: Cell::new(None),
                busy: Cell::new(false),
                bell: Arc::new(Bell { reader, writer }),
            })
        }

        fn timeout(&self) -> Timespec {
            // Waking early is allowed, so an hour may stand for any longer wait.
            let hour = Duration::from_secs(3600);
            let timeout = match self.deadline.get() {
                _ if self.busy.get() => Duration::ZERO,
                Some(deadline) => deadline.saturating_duration_since(Instant::now()).min(hour),
                None => hour,
            };
            timeout.try_into().expect("an hour fits")
        }

        fn wait(&self) -> io::Result<Vec<(Token, Events)>> {
            let watches = self.watches.borrow();
            let active = || watches.iter().filter(|(_, (_, interest))| !interest.is_empty());
            let mut fds = vec![PollFd::new(&self.bell.reader, PollFlags::IN)];
            fds.extend(active().map(|(_, (fd, interest))| PollFd::new(fd, to_flags(*interest))));
            match poll(&mut fds, Some(&self.timeout())) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            if !fds[0].revents().is_empty() {
                let _rings = (&self.bell.reader).read(&mut [0; 256])?;
            }
            let ready = active().zip(&fds[1..]).filter(|(_, fd)| !fd.revents().is_empty());
            Ok(ready.map(|((&token, _), fd)| (token, to_events(fd.revents()))).collect())
        }
    }

    impl EventLoop for TinyLoop {
        fn name(&self) -> &'static str {
            "tiny"
        }

        fn attach(&self, driver: Weak<dyn Driver>) {
            self.driver.get_or_init(|| driver);
        }

        fn turn(&self) -> io::Result<()> {
            let Some(driver) = self.driver.get().and_then(Weak::upgrade) else { return Ok(()) };
            for (token, events) in self.wait()? {
                // `poll` would repeat what nobody uses for ever, so stop watching for that.
                let unused = driver.ready(token, events);
                if let Some((_, interest)) = self.watches.borrow_mut().get_mut(&token) {
                    *interest -= unused;
                }
            }
            driver.run_ready();
            Ok(())
        }

        fn watch(&self, token: Token, fd: &Descriptor, _: Kind, more: Events) -> io::Result<()> {
            let mut watches = self.watches.borrow_mut();
            if let Some((_, interest)) = watches.get_mut(&token) {
                *interest |= more;
            } else if FileType::from_raw_mode(fstat(fd)?.st_mode).is_file() {
                return Err(Errno::PERM.into());
            } else {
                watches.insert(token, (fd.clone(), more));
            }
            Ok(())
        }

        fn unwatch(&self, token: Token) {
            self.watches.borrow_mut().remove(&token);
        }

        fn set_deadline(&self, deadline: Option<Instant>) {
            self.deadline.set(deadline);
        }

        fn set_busy(&self, busy: bool) {
            self.busy.set(busy);
        }

        fn waker(&self) -> Waker {
            self.bell.clone().into()
        }
    }

    /// A pipe that other threads write to, to end the wait.
    struct Bell {
        reader: PipeReader,
        writer: PipeWriter,
    }

    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            // A full pipe ends the wait just as well.
            let _ = (&self.writer).write(&[0]);
        }
    }

    fn to_flags(interest: Events) -> PollFlags {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, interest.contains(Events::READ));
        flags.set(PollFlags::OUT, interest.contains(Events::WRITE));
        flags.set(PollFlags::PRI, interest.contains(Events::PRIORITY));
        flags
    }

    fn to_events(flags: PollFlags) -> Events {
        if flags.intersects(PollFlags::ERR | PollFlags::HUP) {
            return Events::all();
        }
        let mut events = Events::empty();
        events.set(Events::READ, flags.contains(PollFlags::IN));
        events.set(Events::WRITE, flags.contains(PollFlags::OUT));
        events.set(Events::PRIORITY, flags.contains(PollFlags::PRI));
        events
    }
}
