//! A semaphore that a signal handler may post to. Unlike a pipe it takes no descriptor, and a child
//! does not share it between `fork` and `exec`.

use std::io;

#[cfg(not(target_vendor = "apple"))]
pub(super) struct Semaphore(std::cell::UnsafeCell<libc::sem_t>);

/// Apple's systems have no unnamed POSIX semaphores.
#[cfg(target_vendor = "apple")]
pub(super) struct Semaphore(*mut std::ffi::c_void);

// SAFETY: both kinds are made to be shared between threads.
unsafe impl Sync for Semaphore {}

#[cfg(not(target_vendor = "apple"))]
impl Semaphore {
    pub(super) fn leaked() -> io::Result<&'static Self> {
        // SAFETY: `sem_t` is plain data, and it is initialised where it will stay.
        unsafe {
            let this = Box::leak(Box::new(Self(std::mem::zeroed())));
            match libc::sem_init(this.0.get(), 0, 0) {
                0 => Ok(this),
                _ => Err(io::Error::last_os_error()),
            }
        }
    }

    pub(super) fn post(&self) {
        // SAFETY: it is initialised, and never destroyed.
        unsafe { libc::sem_post(self.0.get()) };
    }

    /// May return early.
    pub(super) fn wait(&self) {
        // SAFETY: it is initialised, and never destroyed.
        unsafe { libc::sem_wait(self.0.get()) };
    }
}

#[cfg(target_vendor = "apple")]
unsafe extern "C" {
    safe fn dispatch_semaphore_create(value: isize) -> *mut std::ffi::c_void;
    fn dispatch_semaphore_signal(semaphore: *mut std::ffi::c_void) -> isize;
    fn dispatch_semaphore_wait(semaphore: *mut std::ffi::c_void, timeout: u64) -> isize;
}

#[cfg(target_vendor = "apple")]
impl Semaphore {
    pub(super) fn leaked() -> io::Result<&'static Self> {
        let semaphore = dispatch_semaphore_create(0);
        if semaphore.is_null() {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        Ok(Box::leak(Box::new(Self(semaphore))))
    }

    pub(super) fn post(&self) {
        // SAFETY: it is never released.
        unsafe { dispatch_semaphore_signal(self.0) };
    }

    pub(super) fn wait(&self) {
        const FOREVER: u64 = !0;
        // SAFETY: it is never released.
        unsafe { dispatch_semaphore_wait(self.0, FOREVER) };
    }
}
