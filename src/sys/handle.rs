//! Waiting for a Windows object.

use std::os::windows::io::{AsRawHandle, OwnedHandle};

use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};

/// Blocks until the object is signalled, as a process is when it ends.
pub(crate) fn wait_for(handle: &OwnedHandle) {
    // SAFETY: the borrow keeps the handle open.
    unsafe { WaitForSingleObject(handle.as_raw_handle(), INFINITE) };
}
