//! Catches console events, and counts them. Windows runs each handler on a new thread.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Console as console;
use windows_sys::Win32::System::Threading::ExitProcess;

use crate::lock::Mutex;

pub(crate) const CTRL_C: i32 = console::CTRL_C_EVENT.cast_signed();
pub(crate) const CTRL_BREAK: i32 = console::CTRL_BREAK_EVENT.cast_signed();
pub(crate) const CTRL_CLOSE: i32 = console::CTRL_CLOSE_EVENT.cast_signed();
pub(crate) const CTRL_LOGOFF: i32 = console::CTRL_LOGOFF_EVENT.cast_signed();
pub(crate) const CTRL_SHUTDOWN: i32 = console::CTRL_SHUTDOWN_EVENT.cast_signed();

const EVENTS: usize = CTRL_SHUTDOWN as usize + 1;

static IS_CAUGHT: [AtomicBool; EVENTS] = [const { AtomicBool::new(false) }; EVENTS];
static DELIVERIES: [AtomicUsize; EVENTS] = [const { AtomicUsize::new(0) }; EVENTS];
static NOTIFY: OnceLock<fn()> = OnceLock::new();

/// Starts to count the event `number`, and to call `notify` on another thread after it has come.
pub(crate) fn catch(number: i32, notify: fn()) -> io::Result<()> {
    static IS_INSTALLED: Mutex<bool> = Mutex::new(false);
    let mut is_installed = IS_INSTALLED.lock();
    NOTIFY.get_or_init(|| notify);
    // SAFETY: `handle` may run on any thread, at any time.
    if !*is_installed && unsafe { console::SetConsoleCtrlHandler(Some(handle), 1) } == 0 {
        return Err(io::Error::last_os_error());
    }
    *is_installed = true;
    IS_CAUGHT[number as usize].store(true, SeqCst);
    Ok(())
}

/// Passes the event on to the earlier handlers again.
pub(crate) fn release(number: i32) {
    IS_CAUGHT[number as usize].store(false, SeqCst);
}

/// How often the event has come while it was caught. The count wraps.
pub(crate) fn deliveries(number: i32) -> usize {
    DELIVERIES[number as usize].load(SeqCst)
}

/// Ends the process as Ctrl-C does when nothing catches it.
pub(crate) fn die_of_ctrl_c() -> ! {
    // SAFETY: the system's own handler makes the same call.
    unsafe { ExitProcess(STATUS_CONTROL_C_EXIT.cast_unsigned()) }
}

extern "system" fn handle(number: u32) -> i32 {
    if !IS_CAUGHT.get(number as usize).is_some_and(|is_caught| is_caught.load(SeqCst)) {
        return 0;
    }
    DELIVERIES[number as usize].fetch_add(1, SeqCst);
    NOTIFY.get().inspect(|notify| notify());
    if [CTRL_C, CTRL_BREAK].contains(&number.cast_signed()) {
        return 1;
    }
    // After the other events, returning would end the process before it had cleaned up.
    loop {
        std::thread::park();
    }
}
