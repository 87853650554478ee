//! States of the process in which bare libuv aborts or is killed.

#![expect(unsafe_code, reason = "std cannot close stdio or change a signal's action")]

use std::io::{ErrorKind, Read};
use std::net::TcpStream;
use std::os::fd::{AsRawFd, OwnedFd};
use std::{mem, ptr};

use uvio::uv::{Loop, Poll, PollEvents, RunMode, Tcp};

use crate::support::{
    Log, exhaust_descriptors, in_fresh_process, isolated, reset, tcp_pair, without_leaks,
};

fn close_stdio(number: i32) {
    // SAFETY: nothing in this process of its own uses the stream afterwards.
    unsafe { libc::close(number) };
}

#[test]
fn a_loop_works_with_stdin_and_stdout_closed() {
    in_fresh_process(|| {
        [0, 1].into_iter().for_each(close_stdio);
        let event_loop = Loop::new().unwrap();
        assert!(event_loop.backend_fd().unwrap().as_raw_fd() > 2);
        event_loop.run(RunMode::Default).unwrap();
    });
}

#[test]
fn a_socket_with_the_number_of_stdin_is_closed_like_any_other() {
    isolated(|| {
        for polled in [false, true] {
            let event_loop = Loop::new().unwrap();
            let (ours, mut peer) = tcp_pair();
            close_stdio(0);
            let low = TcpStream::from(rustix::io::dup(OwnedFd::from(ours)).unwrap());
            assert_eq!(low.as_raw_fd(), 0);
            if polled {
                let poll = Poll::new(&event_loop, OwnedFd::from(low), |poll, _| poll.close());
                poll.as_ref().unwrap().start(PollEvents::WRITABLE).unwrap();
                event_loop.run(RunMode::Default).unwrap();
            } else {
                Tcp::open(&event_loop, low).unwrap().close();
            }
            assert_eq!(peer.read(&mut [0]).unwrap(), 0);
        }
        // This puts a descriptor back on 0.
        Loop::new().unwrap();
    });
}

#[test]
fn creating_a_loop_fails_cleanly_at_every_shortage_of_descriptors() {
    let create_when_there_is_room = || {
        let mut taken = exhaust_descriptors();
        let mut failures = 0;
        while let Err(error) = Loop::new() {
            assert_eq!(error.raw_os_error(), Some(libc::EMFILE));
            taken.pop().unwrap();
            failures += 1;
        }
        assert!(failures >= 4);
    };
    in_fresh_process(|| {
        create_when_there_is_room();
        without_leaks(create_when_there_is_room);
    });
}

#[test]
fn writing_to_a_dead_peer_is_an_error_with_sigpipe_at_its_default() {
    isolated(|| {
        // SAFETY: the default action runs none of our code.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let (event_loop, (log, writer)) = (Loop::new().unwrap(), Log::pair());
        let (ours, peer) = tcp_pair();
        let stream = Tcp::open(&event_loop, ours).unwrap();
        let write = |size| {
            let writer = writer.clone();
            stream.write(vec![0; size], move |_, result| writer.push(result.unwrap_err().kind()))
        };
        // The first two fail inside the run, and the third inside the call.
        write(16 << 20).and(write(1)).unwrap();
        reset(peer);
        event_loop.run(RunMode::Default).unwrap();
        write(1).unwrap();
        event_loop.run(RunMode::Default).unwrap();
        assert_eq!(log.take()[1..], [ErrorKind::BrokenPipe; 2]);

        // SAFETY: with no new set, this only reads the mask into a valid one.
        let still_blocked = unsafe {
            let mut mask = mem::zeroed();
            libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
            libc::sigismember(&mask, libc::SIGPIPE)
        };
        assert_eq!(still_blocked, 0);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn loops_that_watch_each_other_get_an_error() {
    isolated(|| {
        let (first, second) = (Loop::new().unwrap(), Loop::new().unwrap());
        let [down, up] = [(&first, &second), (&second, &first)].map(|(watcher, watched)| {
            let descriptor = watched.backend_fd().unwrap().try_clone_to_owned().unwrap();
            Poll::new(watcher, descriptor, |_, _| {}).unwrap()
        });
        down.start(PollEvents::READABLE).unwrap();
        let started = up.start(PollEvents::READABLE);
        for event_loop in [&first, &second] {
            event_loop.run(RunMode::NoWait).unwrap();
        }
        assert_eq!(started.unwrap_err().raw_os_error(), Some(libc::ELOOP));
        assert!(down.is_active() && !up.is_active() && up.interest().is_empty());
    });
}

#[test]
#[cfg(target_os = "linux")]
fn changing_what_the_backend_descriptor_watches_harms_nothing() {
    use rustix::event::epoll::{self, EventData, EventFlags};

    isolated(|| {
        let (event_loop, (ours, peer)) = (Loop::new().unwrap(), tcp_pair());
        let ours = std::sync::Arc::new(OwnedFd::from(ours));
        let poll = Poll::new(&event_loop, ours.clone(), |poll, _| poll.close()).unwrap();
        poll.start(PollEvents::READABLE).unwrap();
        let backend = event_loop.backend_fd().unwrap();
        // libuv aborts on an event for a number that it has never seen.
        epoll::add(backend, &peer, EventData::new_u64(1 << 30), EventFlags::OUT).unwrap();
        assert_eq!(epoll::delete(backend, &ours), Err(rustix::io::Errno::NOENT));
        poll.start(PollEvents::WRITABLE).unwrap();
        event_loop.run(RunMode::Default).unwrap();
        assert!(poll.is_closed());
    });
}
