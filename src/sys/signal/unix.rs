//! Catches signals, and counts them.
//!
//! The handler only counts, rings a bell and calls the handler that it replaced. One thread answers
//! the bell, so no loop has to run, or even exist, for the others to hear of a signal.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::{io, mem, process, ptr, thread};

use super::semaphore::Semaphore;
use crate::lock::Mutex;

/// The signal that Ctrl-C sends.
pub(crate) const CTRL_C: c_int = libc::SIGINT;

/// These cannot be caught, or would only happen again when the handler returned.
const FORBIDDEN: [c_int; 5] =
    [libc::SIGKILL, libc::SIGSTOP, libc::SIGILL, libc::SIGFPE, libc::SIGSEGV];

/// One for each signal number. No system has more than 128.
static SLOTS: [Slot; 129] = [const { Slot::new() }; 129];
/// Null, or a semaphore that is never freed.
static BELL: AtomicPtr<Semaphore> = AtomicPtr::new(ptr::null_mut());
/// Keeps a storm from overflowing the semaphore.
static IS_RINGING: AtomicBool = AtomicBool::new(false);

struct Slot {
    deliveries: AtomicUsize,
    /// The address of the earlier handler, or zero. Each signature has a place of its own, so that
    /// no race can call a function with the wrong one.
    earlier_plain: AtomicUsize,
    earlier_with_info: AtomicUsize,
    /// What our handler replaced, for as long as it may be called.
    replaced: Mutex<Option<libc::sigaction>>,
}

impl Slot {
    const fn new() -> Self {
        Self {
            deliveries: AtomicUsize::new(0),
            earlier_plain: AtomicUsize::new(0),
            earlier_with_info: AtomicUsize::new(0),
            replaced: Mutex::new(None),
        }
    }
}

/// Starts to count the signal `number`, and to call `notify` on another thread after it has come.
pub(crate) fn catch(number: c_int, notify: fn()) -> io::Result<()> {
    let refuse = |why: &str| {
        io::Error::new(
            io::ErrorKind::InvalidInput,
            format!("cannot listen for signal {number}: {why}"),
        )
    };
    if FORBIDDEN.contains(&number) {
        return Err(refuse("no program can carry on after it"));
    }
    let slot = usize::try_from(number).ok().and_then(|index| SLOTS.get(index));
    let (Some(slot), Ok(current)) = (slot, swap_action(number, None)) else {
        return Err(refuse("there is no such signal"));
    };
    start_thread(notify)?;
    let mut replaced = slot.replaced.lock();
    let is_function = ![libc::SIG_DFL, libc::SIG_IGN].contains(&current.sa_sigaction);
    // A handler that was put on top of ours calls ours, so chaining it would make a circle.
    if is_ours(&current) || (is_function && replaced.is_some()) {
        return Ok(());
    }
    let earlier = if is_function { current.sa_sigaction } else { 0 };
    let takes_info = current.sa_flags & libc::SA_SIGINFO != 0;
    slot.earlier_plain.store(if takes_info { 0 } else { earlier }, SeqCst);
    slot.earlier_with_info.store(if takes_info { earlier } else { 0 }, SeqCst);
    let mut ours = current;
    ours.sa_sigaction = handle as *const () as usize;
    // Hosts such as Go need handlers on the alternate stack. That is small, so none may interrupt
    // another there, and an earlier handler that did not run on it must not now.
    let stack = if is_function { current.sa_flags & libc::SA_ONSTACK } else { libc::SA_ONSTACK };
    ours.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | stack;
    ours.sa_mask = all_but_faults();
    *replaced = Some(swap_action(number, Some(&ours))?);
    Ok(())
}

/// Brings back what [`catch`] replaced, unless someone has replaced our handler in turn.
pub(crate) fn release(number: c_int) {
    let mut replaced = SLOTS[number as usize].replaced.lock();
    if swap_action(number, None).is_ok_and(|current| is_ours(&current)) {
        // It cannot fail, since the same number was accepted before.
        let _ = swap_action(number, replaced.take().as_ref());
    }
}

/// How often a signal that [`catch`] accepted has come. The count wraps.
pub(crate) fn deliveries(number: c_int) -> usize {
    SLOTS[number as usize].deliveries.load(SeqCst)
}

/// Ends the process as Ctrl-C does when nothing catches it.
pub(crate) fn die_of_ctrl_c() -> ! {
    // SAFETY: the default action runs no code of ours, and the sets are initialised before use.
    unsafe {
        libc::signal(CTRL_C, libc::SIG_DFL);
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, CTRL_C);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
        libc::raise(CTRL_C);
        // The first process of a container is immune to default actions.
        libc::_exit(128 + CTRL_C)
    }
}

/// A fault that is blocked ends the process, even if it has a handler.
fn all_but_faults() -> libc::sigset_t {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

    // SAFETY: zeroes are a valid set, which `sigfillset` then initialises.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigfillset(&mut set);
        for fault in [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP] {
            libc::sigdelset(&mut set, fault);
        }
        set
    }
}

fn is_ours(action: &libc::sigaction) -> bool {
    action.sa_sigaction == handle as *const () as usize
}

/// Returns the action for a signal, having replaced it if there is a `new` one.
fn swap_action(number: c_int, new: Option<&libc::sigaction>) -> io::Result<libc::sigaction> {
    // SAFETY: zeroes are a valid action. `new` holds our handler, or one that the system gave us.
    unsafe {
        let mut old = mem::zeroed();
        match libc::sigaction(number, new.map_or(ptr::null(), ptr::from_ref), &mut old) {
            0 => Ok(old),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// Never inlined or copied, because its address identifies it.
#[inline(never)]
extern "C" fn handle(number: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(slot) = SLOTS.get(number as usize) else { return };
    let errno = errno::errno();
    slot.deliveries.fetch_add(1, SeqCst);
    // SAFETY: a bell is never freed.
    if let Some(bell) = unsafe { BELL.load(SeqCst).as_ref() }
        && !IS_RINGING.swap(true, SeqCst)
    {
        bell.post();
    }
    type Plain = Option<extern "C" fn(c_int)>;
    type WithInfo = Option<extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void)>;
    // SAFETY: each is zero, or a handler that was installed with this signature.
    let (plain, with_info) = unsafe {
        (
            mem::transmute::<usize, Plain>(slot.earlier_plain.load(SeqCst)),
            mem::transmute::<usize, WithInfo>(slot.earlier_with_info.load(SeqCst)),
        )
    };
    plain.inspect(|earlier| earlier(number));
    with_info.inspect(|earlier| earlier(number, info, context));
    errno::set_errno(errno);
}

/// Starts the thread that answers the bell, once in each process: a fork keeps no threads.
fn start_thread(notify: fn()) -> io::Result<()> {
    static STARTED_IN: Mutex<Option<u32>> = Mutex::new(None);
    let mut started_in = STARTED_IN.lock();
    if *started_in == Some(process::id()) {
        return Ok(());
    }
    let bell = Semaphore::leaked()?;
    with_signals_blocked(|| {
        thread::Builder::new().name("uvio-signals".into()).spawn(move || {
            loop {
                bell.wait();
                IS_RINGING.store(false, SeqCst);
                notify();
            }
        })
    })?;
    BELL.store(ptr::from_ref(bell).cast_mut(), SeqCst);
    IS_RINGING.store(false, SeqCst);
    *started_in = Some(process::id());
    Ok(())
}

/// A thread started in here takes no signal, so a storm cannot keep it from its work.
fn with_signals_blocked<T>(act: impl FnOnce() -> T) -> T {
    // SAFETY: zeroes are a valid set, and each is initialised before it is read.
    let before = unsafe {
        let (mut all, mut before) = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        before
    };
    scopeguard::defer! {
        // SAFETY: the set came from the system.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    }
    act()
}
