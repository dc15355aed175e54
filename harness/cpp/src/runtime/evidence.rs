//! Noting the stack where the process dies, a sanitizer complains, or `rand` is called. All this does
//! something only in the runs that the CLI makes after a finding.

use std::ffi::{c_char, c_int, c_uint, c_void, CStr};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::Once;

use driftless::hosting;
use driftless::protocol::{Ambient, Callee};

use super::text;

const FATAL_SIGNALS: [c_int; 6] = [
    libc::SIGABRT,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGSEGV,
    libc::SIGTRAP,
];
const SPARE_STACK_BYTES: usize = 1 << 20;

/// Gives handlers a stack to run on when the game's has overflowed. The search's handlers use it too.
pub(super) fn prepare() {
    // SAFETY: the memory is never freed, and all zeros is a valid `stack_t`.
    unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        (stack.ss_sp, stack.ss_size) = (libc::malloc(SPARE_STACK_BYTES), SPARE_STACK_BYTES);
        libc::sigaltstack(&stack, std::ptr::null_mut());
    }
    handle(libc::SIGSEGV, None);
}

pub(super) fn note_the_end() {
    extern "C" fn on_signal(signal: c_int) {
        hosting::send_last_calls();
        handle(signal, None);
        // SAFETY: it only ends the process, as the signal would have.
        unsafe { libc::raise(signal) };
    }
    extern "C" fn on_exit() {
        hosting::send_last_calls();
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        FATAL_SIGNALS
            .into_iter()
            .for_each(|it| handle(it, Some(on_signal)));
        // SAFETY: the function lives as long as the process.
        unsafe { libc::atexit(on_exit) };
    });
}

/// With no handler, it only asks for the spare stack, unless the game has one of its own.
fn handle(signal: c_int, handler: Option<extern "C" fn(c_int)>) {
    // SAFETY: all zeros is the default action, and the handler has the signature for these flags.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        if let Some(handler) = handler {
            (action.sa_sigaction, action.sa_flags) = (handler as usize, libc::SA_RESETHAND);
        }
        action.sa_flags |= libc::SA_ONSTACK;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

/// A function that only a build with sanitizers has.
///
/// # Safety
/// `F` must be a pointer to a function with its signature.
unsafe fn of_sanitizer<F>(name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise.
    unsafe {
        let found: *mut c_void = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        (!found.is_null()).then(|| std::mem::transmute_copy(&found))
    }
}

#[no_mangle]
extern "C" fn __ubsan_on_report() {
    type Text = *const c_char;
    type Report =
        unsafe extern "C" fn(&mut Text, &mut Text, &mut Text, &mut c_uint, &mut c_uint, &mut Text);
    let [mut kind, mut message, mut file, mut address] = [std::ptr::null(); 4];
    // SAFETY: that is its signature, and it gives C strings.
    let (kind, message) = unsafe {
        let Some(report) = of_sanitizer::<Report>(c"__ubsan_get_current_report_data") else {
            return;
        };
        report(
            &mut kind,
            &mut message,
            &mut file,
            &mut 0,
            &mut 0,
            &mut address,
        );
        (text(kind), text(message))
    };
    hosting::note(Callee::Undefined(kind, message, hosting::is_listening()));
}

#[no_mangle]
extern "C" fn __asan_on_error() {
    // SAFETY: that is its signature, and it gives a C string.
    let kind = unsafe {
        of_sanitizer::<unsafe extern "C" fn() -> *const c_char>(c"__asan_get_report_description")
            .map(|it| text(it()))
    };
    hosting::note(Callee::Undefined(
        kind.unwrap_or_default(),
        String::new(),
        hosting::is_listening(),
    ));
}

// The linker puts these in place of `rand` and `srand`, in a build that shows whether the state follows them.

static SEED: AtomicU32 = AtomicU32::new(1);

#[no_mangle]
extern "C" fn __wrap_srand(seed: c_uint) {
    SEED.store(seed, Relaxed);
}

#[no_mangle]
extern "C" fn __wrap_rand() -> c_int {
    if hosting::is_listening() {
        hosting::note(Callee::Ambient(Ambient::Entropy));
    }
    SEED.store(
        SEED.load(Relaxed)
            .wrapping_mul(747_796_405)
            .wrapping_add(2_891_336_453),
        Relaxed,
    );
    (SEED.load(Relaxed) >> 1) as c_int
}
