//! Trying something in a copy of the process: the checkpoint of an engine that has none of its own.

use std::ffi::{c_int, c_uint, c_ulong};
use std::time::Duration;

use super::vigil;

/// The explorer and its vigil. A copy would lack any thread of the engine's.
const OWN_THREADS: u64 = 2;
const RLIMIT_DATA: c_int = 2;

extern "C" {
    fn fork() -> c_int;
    fn waitpid(process: c_int, status: *mut c_int, options: c_int) -> c_int;
    fn alarm(seconds: c_uint) -> c_uint;
    fn setrlimit(resource: c_int, limits: *const [c_ulong; 2]) -> c_int;
}

/// What `trial` returns, or true if the copy does not live to say. None if no copy can be made, as on
/// a system that does not tell how many threads there are.
pub(super) fn in_a_copy(
    patience: Duration,
    memory_mib: u64,
    trial: &mut dyn FnMut() -> bool,
) -> Option<bool> {
    if vigil::status("Threads:")? != OWN_THREADS {
        return None;
    }
    // SAFETY: the only other thread is the vigil, and the copy takes none of the locks that it does,
    // except the allocator's, which `fork` looks after.
    let copy = unsafe { fork() };
    if copy == 0 {
        vigil::leave();
        let bytes = c_ulong::try_from(memory_mib << 20).unwrap_or(c_ulong::MAX);
        // SAFETY: both only set limits on this process.
        unsafe {
            alarm(patience.as_secs() as c_uint + 1);
            setrlimit(RLIMIT_DATA, &[bytes; 2]);
        }
        vigil::exit(trial().into());
    }
    let mut status = 1;
    // SAFETY: it writes only to `status`.
    (copy > 0 && unsafe { waitpid(copy, &mut status, 0) } == copy).then_some(status != 0)
}
