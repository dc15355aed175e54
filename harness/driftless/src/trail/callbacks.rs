//! The functions that SanitizerCoverage calls on entry to a function and before a load or a store.
//!
//! Each needs its caller's position and frame, which stable Rust cannot ask for. A few instructions
//! fetch them on the common CPUs, and the far slower unwinder does elsewhere.

use super::{note, ENTRY, STORE};

macro_rules! for_each_callback {
    ($define:ident) => {
        $define!(__sanitizer_cov_trace_pc, ENTRY);
        $define!(__sanitizer_cov_load1, 1);
        $define!(__sanitizer_cov_load2, 2);
        $define!(__sanitizer_cov_load4, 4);
        $define!(__sanitizer_cov_load8, 8);
        $define!(__sanitizer_cov_load16, 16);
        $define!(__sanitizer_cov_store1, STORE | 1);
        $define!(__sanitizer_cov_store2, STORE | 2);
        $define!(__sanitizer_cov_store4, STORE | 4);
        $define!(__sanitizer_cov_store8, STORE | 8);
        $define!(__sanitizer_cov_store16, STORE | 16);
    };
}

#[cfg(any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64"))]
mod by_frame_pointer {
    use super::*;

    #[cfg(target_arch = "x86_64")]
    macro_rules! forward {
        () => {
            "mov rsi, [rsp]; mov rdx, rbp; jmp {}"
        };
    }

    #[cfg(target_arch = "x86")]
    macro_rules! forward {
        () => {
            "push ebp; push dword ptr [esp + 4]; push dword ptr [esp + 12]; call {}; add esp, 12; ret"
        };
    }

    #[cfg(target_arch = "aarch64")]
    macro_rules! forward {
        () => {
            "mov x1, x30; mov x2, x29; b {}"
        };
    }

    macro_rules! define {
        ($name:ident, $kind:expr) => {
            std::arch::global_asm!(
                // A section of its own, which the linker can drop.
                concat!(".pushsection .text.", stringify!($name), ", \"ax\"; .balign 4"),
                concat!(".globl ", stringify!($name)),
                concat!(stringify!($name), ":"),
                forward!(),
                ".popsection",
                sym receive::<{ $kind }>,
            );
        };
    }

    for_each_callback!(define);

    unsafe extern "C" fn receive<const KIND: u8>(address: usize, code: usize, frame: *const usize) {
        if super::super::is_listening() {
            // SAFETY: instrumented code keeps a frame pointer, and its return address lies one word
            // above. `address` is what that code is about to access.
            unsafe { note(KIND, address, code, frame as usize, *frame.add(1)) }
        }
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64")))]
mod by_unwinder {
    use std::ffi::{c_int, c_void};

    use super::*;

    /// The position and the stack pointer of `receive`, the callback, its caller and that one's.
    type Frames = ([(usize, usize); 4], usize);

    #[allow(improper_ctypes)] // The unwinder only hands `frames` back to `visit`.
    extern "C" {
        fn _Unwind_Backtrace(
            visit: extern "C" fn(*mut c_void, &mut Frames) -> c_int,
            frames: &mut Frames,
        ) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
        fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
    }

    #[allow(improper_ctypes_definitions)]
    extern "C" fn visit(frame: *mut c_void, (frames, count): &mut Frames) -> c_int {
        // SAFETY: the unwinder passes a frame that is valid during this call.
        frames[*count] = unsafe { (_Unwind_GetIP(frame), _Unwind_GetCFA(frame)) };
        *count += 1;
        c_int::from(*count == frames.len())
    }

    #[inline(never)]
    unsafe fn receive(kind: u8, address: usize) {
        let mut found = Frames::default();
        // SAFETY: std links the unwinder, and `address` is what the caller is about to access.
        unsafe {
            _Unwind_Backtrace(visit, &mut found);
            let [_, _, (code, _), (returns_to, frame)] = found.0;
            note(kind, address, code, frame, returns_to);
        }
    }

    macro_rules! define {
        ($name:ident, $kind:expr) => {
            #[no_mangle]
            unsafe extern "C" fn $name(address: usize) {
                if super::super::is_listening() {
                    // SAFETY: the caller's own argument.
                    unsafe { receive($kind, address) };
                    // A tail call would take this frame off the stack.
                    std::hint::black_box(());
                }
            }
        };
    }

    for_each_callback!(define);
}
