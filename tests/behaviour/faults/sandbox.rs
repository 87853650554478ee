//! The kernel refuses system calls, by a seccomp filter that a test puts on its own thread.

#![allow(unsafe_code)]

use std::io;
use std::mem::offset_of;

use libc::{ENOMEM, ENOSPC, ENOSYS, EPERM, c_long};
use uvio::io::AsyncReadExt;
use uvio::process::Command;
use uvio::sleep;

use super::{assert_loop_works, echo};
use crate::net::pair;
use crate::support::{ms, skip_on};

/// Makes `call` fail with `errno` on this thread and those that it starts. With an `operation`, only
/// when that is its second argument.
fn deny(call: c_long, operation: Option<i32>, errno: i32) {
    let step = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset: usize| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0);
    let skip_unless = |value: u32, steps| step(libc::BPF_JMP | libc::BPF_JEQ, value, steps);
    let low_half = if cfg!(target_endian = "big") { 4 } else { 0 };
    let mut steps = [
        load(offset_of!(libc::seccomp_data, nr)),
        skip_unless(call as u32, 3),
        load(offset_of!(libc::seccomp_data, args) + 8 + low_half),
        skip_unless(operation.unwrap_or(0) as u32, operation.is_some().into()),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the kernel copies the program. The last call has invalid arguments, and so does
    // nothing even if it is let through.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize), 0);
        let mode = libc::SECCOMP_MODE_FILTER as usize;
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program), 0);
        assert_eq!(libc::syscall(call, -1_isize, operation.unwrap_or(0) as isize, 0_usize), -1);
    }
    assert_eq!(io::Error::last_os_error().raw_os_error(), Some(errno));
}

/// As when the user is past `fs.epoll.max_user_watches`.
fn deny_watches(errno: i32) {
    skip_on("poll", "poll asks the kernel to keep nothing");
    skip_on("select", "select asks the kernel to keep nothing");
    deny(libc::SYS_epoll_ctl, Some(libc::EPOLL_CTL_ADD), errno);
    // The filter cannot see what goes through the ring, so libuv must not use it.
    deny(libc::SYS_io_uring_enter, None, EPERM);
}

#[apply(on_every_loop!)]
fn a_loop_works_without_io_uring() {
    // The latest filter decides the error.
    for errno in [EPERM, ENOSYS] {
        for call in [libc::SYS_io_uring_enter, libc::SYS_io_uring_setup] {
            deny(call, None, errno);
        }
        uvio::run(assert_loop_works());
    }
}

#[apply(on_every_loop!)]
async fn a_loop_works_when_io_uring_is_denied_after_it_is_made() {
    deny(libc::SYS_io_uring_enter, None, EPERM);
    assert_loop_works().await;
}

#[apply(on_every_loop!)]
fn a_loop_works_without_the_calls_of_its_fast_paths() -> io::Result<()> {
    for call in [libc::SYS_timerfd_create, libc::SYS_pidfd_open, libc::SYS_openat2] {
        deny(call, None, EPERM);
    }
    uvio::run(async {
        assert_loop_works().await;
        assert!(Command::new("sleep").arg("0.05").status().await?.success());
        assert!(uvio::fs::read_to_string(file!()).await?.contains("seccomp"));
        Ok(())
    })
}

#[apply(on_every_loop!)]
fn making_a_loop_fails_when_the_kernel_refuses_watches() {
    deny_watches(ENOSPC);
    let error = io::Error::from(uvio::new_event_loop().unwrap_err());
    assert_eq!(error.raw_os_error(), Some(ENOSPC));
}

#[apply(on_every_loop!)]
async fn a_refused_watch_is_the_error_of_the_call_that_had_to_wait() -> io::Result<()> {
    // The accepted end, since a connect may already have had to wait.
    let (watched, (_peer, mut stream)) = (pair().await?, pair().await?);
    let datagrams = uvio::net::UdpSocket::bind(crate::net::ANY_PORT).await?;
    for mut stream in [&watched.0, &watched.1] {
        uvio::wait_for(stream.read(&mut [0]), ms(1)).await.unwrap_err();
    }
    for errno in [ENOSPC, ENOMEM] {
        deny_watches(errno);
        assert_eq!(stream.read(&mut [0]).await.unwrap_err().raw_os_error(), Some(errno));
        assert_eq!(datagrams.recv(&mut [0]).await.unwrap_err().raw_os_error(), Some(errno));
    }
    // Timers and the watches that it had go on.
    sleep(ms(2)).await;
    echo(&watched, 1).await
}

#[cfg(uv_loop)]
#[test]
fn the_wrapper_returns_a_refused_watch() {
    use std::cell::RefCell;
    use std::net::{TcpListener, TcpStream};
    use std::os::fd::OwnedFd;
    use std::rc::Rc;

    use uvio::uv::{Loop, Poll, PollEvents, RunMode, Tcp};

    const TEST: &str = "behaviour::faults::sandbox::the_wrapper_returns_a_refused_watch";
    crate::support::harness::isolate(TEST, "uv", || {
        let (event_loop, errors) = (Loop::new().unwrap(), Rc::new(RefCell::new(Vec::new())));
        let listener = TcpListener::bind(crate::net::ANY_PORT).unwrap();
        let address = listener.local_addr().unwrap();
        let connect = || TcpStream::connect(address).unwrap();
        let poll = Poll::new(&event_loop, OwnedFd::from(connect()), |_, _| {}).unwrap();
        let stream = Tcp::open(&event_loop, connect()).unwrap();
        let record = || {
            let errors = errors.clone();
            move |_: &Tcp, result: io::Result<()>| errors.borrow_mut().push(result.unwrap_err())
        };

        deny_watches(ENOSPC);
        errors.borrow_mut().push(poll.start(PollEvents::READABLE).unwrap_err());
        errors.borrow_mut().push(stream.read_start(|_, _| {}).unwrap_err());
        assert!(!poll.is_active() && !stream.is_active());
        stream.write(vec![0; super::LARGE], record()).unwrap();
        Tcp::connect(&event_loop, address, record()).unwrap();
        event_loop.run(RunMode::Default).unwrap();

        let errors: Vec<_> = errors.take().iter().map(io::Error::raw_os_error).collect();
        assert_eq!(errors, [Some(ENOSPC); 4]);
    });
}
