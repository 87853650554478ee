//! Keeps the returns that follow a system call from slowing down the next one.
//!
//! On AMD's Zen 1 to 4, Linux's "Safe RET" mitigation leaves the return predictor full of kernel
//! addresses. Once a return in the program has drawn one, the next system call is slower: a small
//! `send` takes half as long again. So [`pad`] lays addresses of our own on top. The returns are
//! mispredicted either way, and the kernel's protection is not touched.

/// Passes on the result of a system call. It only helps if the call was inlined, as rustix's are.
#[inline(always)]
pub(crate) fn pad<T>(result: T) -> T {
    #[cfg(all(linux_fast, target_arch = "x86_64"))]
    safe_ret::pad();
    result
}

/// Finds out, once, whether this machine gains by [`pad`]. Until then that does nothing.
pub(crate) fn detect() {
    #[cfg(all(linux_fast, target_arch = "x86_64"))]
    safe_ret::detect();
}

#[cfg(all(linux_fast, target_arch = "x86_64"))]
mod safe_ret {
    use std::arch::asm;
    use std::arch::x86_64::__cpuid;
    use std::fs;
    use std::sync::Once;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    /// As many returns as lead from a system call back to the scheduler, in most programs.
    const DEPTH: usize = 20;

    /// A virtual machine may have the mitigation on these and later processors too, where padding
    /// only costs.
    const ZEN_5: u32 = 0x1a;

    static IS_IN_USE: AtomicBool = AtomicBool::new(false);

    pub(super) fn detect() {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| {
            let status = "/sys/devices/system/cpu/vulnerabilities/spec_rstack_overflow";
            let is_in_use = fs::read_to_string(status).is_ok_and(|text| text.contains("Safe RET"));
            IS_IN_USE.store(is_in_use && family(__cpuid(1).eax) < ZEN_5, Relaxed);
        });
    }

    /// The base family of a processor's signature, plus the extended one.
    fn family(signature: u32) -> u32 {
        (signature >> 8 & 0xf) + (signature >> 20 & 0xff)
    }

    #[inline(always)]
    pub(super) fn pad() {
        if IS_IN_USE.load(Relaxed) {
            make_unreturned_calls();
        }
    }

    #[inline(always)]
    fn make_unreturned_calls() {
        // SAFETY: each call jumps over one instruction, and the stack, which the block may push to,
        // ends as it began. A thread with a shadow stack, where a call must have its return, skips
        // them all; without one, `rdssp` leaves the zero as it is.
        unsafe {
            asm!(
                "rdsspq {shadow}",
                "test {shadow}, {shadow}",
                "jnz 3f",
                ".rept {depth}",
                "call 2f",
                "int3",
                "2:",
                ".endr",
                "add rsp, 8 * {depth}",
                "3:",
                shadow = inout(reg) 0_u64 => _,
                depth = const DEPTH,
                options(nomem),
            );
        }
    }

    #[test]
    fn zen_4_and_zen_5_are_told_apart() {
        assert_eq!([0x00a1_0f11, 0x00b0_0f21].map(family), [0x19, ZEN_5]);
    }

    /// Runs on every machine, whether or not it would pad.
    #[test]
    fn the_frames_around_it_survive() {
        #[inline(never)]
        fn sum_down(from: u64) -> u64 {
            let locals = std::hint::black_box([from; 8]);
            let below = if from > 0 { sum_down(from - 1) } else { 0 };
            make_unreturned_calls();
            below + std::hint::black_box(&locals).iter().sum::<u64>()
        }
        assert_eq!(sum_down(100), 8 * 5050);
    }
}
