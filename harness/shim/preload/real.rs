//! Calling the C library's own function, behind the one that the shim defines.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

const RTLD_NEXT: *mut c_void = usize::MAX as *mut c_void;
const ENOSYS: c_int = 38;

extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn __errno_location() -> *mut c_int;
}

/// Calls the function with this name and type. If the C library is too old to have it, as may be with
/// `statx`, the call fails with `ENOSYS`.
///
/// It is looked up as the shim is loaded, since `dlsym` locks and may allocate. Only a call from an
/// earlier initialiser has to do that itself.
macro_rules! real {
    ($name:ident($($argument:expr),*) as $kind:ty) => {{
        static REAL: $crate::real::Real = $crate::real::Real::new(concat!(stringify!($name), "\0"));
        #[used]
        #[link_section = ".init_array"]
        static LOOK_UP: extern "C" fn() = {
            extern "C" fn look_up() {
                REAL.address();
            }
            look_up
        };
        match std::mem::transmute::<*mut std::ffi::c_void, Option<$kind>>(REAL.address()) {
            Some(function) => function($($argument),*),
            None => $crate::real::lacking(),
        }
    }};
}

pub(crate) struct Real {
    /// Ends in a zero.
    name: &'static str,
    /// [`RTLD_NEXT`] until it has been looked up.
    address: AtomicPtr<c_void>,
}

impl Real {
    pub(crate) const fn new(name: &'static str) -> Self {
        let address = AtomicPtr::new(RTLD_NEXT);
        Self { name, address }
    }

    pub(crate) fn is_known(&self) -> bool {
        self.address.load(Relaxed) != RTLD_NEXT
    }

    /// Null if there is no such function.
    pub(crate) fn address(&self) -> *mut c_void {
        if !self.is_known() {
            // SAFETY: the name is a C string.
            let found = unsafe { dlsym(RTLD_NEXT, self.name.as_ptr().cast()) };
            self.address.store(found, Relaxed);
        }
        self.address.load(Relaxed)
    }
}

/// What a C function of this type returns when it fails.
pub(crate) trait Failure {
    const VALUE: Self;
}

macro_rules! failures {
    ($($kind:ty = $value:expr),+) => {$(
        impl Failure for $kind {
            const VALUE: Self = $value;
        }
    )+};
}

failures!(
    i32 = -1,
    i64 = -1,
    isize = -1,
    f32 = f32::NAN,
    f64 = f64::NAN,
    () = ()
);

impl<T> Failure for *mut T {
    const VALUE: Self = null_mut();
}

pub(crate) fn lacking<T: Failure>() -> T {
    errno().set(ENOSYS);
    T::VALUE
}

pub(crate) fn errno() -> &'static Cell<c_int> {
    // SAFETY: it is this thread's own, and a `Cell` cannot leave the thread.
    unsafe { &*__errno_location().cast() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_the_c_library_lacks_fails_as_its_type_does() {
        // SAFETY: there is no such function to call.
        let (pointer, number) = unsafe {
            (
                real!(driftless_has_none() as extern "C" fn() -> *mut c_void),
                real!(driftless_has_none() as extern "C" fn() -> c_int),
            )
        };
        assert_eq!((pointer, number, errno().get()), (null_mut(), -1, ENOSYS));
    }
}
