//! Marking where an engine draws random numbers.

/// What a generator yields.
pub trait Draw: Copy + Into<u64> {}
impl Draw for u32 {}
impl Draw for u64 {}

/// Returns `value`. Call it where a hand-written generator yields a number, and a finding can name
/// the line of the first draw that differs. It compiles to nothing in a shipped build.
///
/// ```
/// struct Lcg(u32);
///
/// impl Lcg {
///     fn next(&mut self) -> u32 {
///         self.0 = self.0.wrapping_mul(1664525).wrapping_add(1013904223);
///         driftless::drawn(self.0)
///     }
/// }
/// ```
#[inline(always)]
pub fn drawn<T: Draw>(value: T) -> T {
    #[cfg(feature = "trace")]
    crate::guest::trace::note_draw(size_of::<T>() as u32 * 8, value.into());
    value
}

/// Defines a wrapper around a `rand_core` generator whose draws are traced as [`drawn`] does it.
/// It expands against your own `rand_core` (or `rand`), so name its path and version.
///
/// ```text
/// driftless::traced_rng!(rand_core = "0.9", #[derive(Clone, Serialize)] pub struct Rng(pub Pcg32););
/// ```
///
/// The versions are `"0.6"` (rand 0.8), `"0.9"` and `"0.10"`.
#[macro_export]
macro_rules! traced_rng {
    ($core:ident = $version:tt, $(#[$meta:meta])* $vis:vis struct $name:ident($field:vis $inner:ty);) => {
        $(#[$meta])*
        $vis struct $name($field $inner);
        $crate::traced_rng!(@implement $version $core $name);
    };
    (@implement "0.10" $core:ident $name:ident) => {
        impl $core::TryRng for $name {
            type Error = ::core::convert::Infallible;

            #[inline]
            fn try_next_u32(&mut self) -> ::core::result::Result<u32, Self::Error> {
                $core::TryRng::try_next_u32(&mut self.0).map($crate::drawn)
            }

            #[inline]
            fn try_next_u64(&mut self) -> ::core::result::Result<u64, Self::Error> {
                $core::TryRng::try_next_u64(&mut self.0).map($crate::drawn)
            }

            #[inline]
            fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> ::core::result::Result<(), Self::Error> {
                $crate::drawn(bytes.len() as u64);
                $core::TryRng::try_fill_bytes(&mut self.0, bytes)
            }
        }
    };
    (@implement "0.9" $core:ident $name:ident $($more:tt)*) => {
        impl $core::RngCore for $name {
            #[inline]
            fn next_u32(&mut self) -> u32 {
                $crate::drawn($core::RngCore::next_u32(&mut self.0))
            }

            #[inline]
            fn next_u64(&mut self) -> u64 {
                $crate::drawn($core::RngCore::next_u64(&mut self.0))
            }

            #[inline]
            fn fill_bytes(&mut self, bytes: &mut [u8]) {
                $crate::drawn(bytes.len() as u64);
                $core::RngCore::fill_bytes(&mut self.0, bytes)
            }

            $($more)*
        }
    };
    (@implement "0.6" $core:ident $name:ident) => {
        $crate::traced_rng!(@implement "0.9" $core $name
            #[inline]
            fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> ::core::result::Result<(), $core::Error> {
                $crate::drawn(bytes.len() as u64);
                $core::RngCore::try_fill_bytes(&mut self.0, bytes)
            }
        );
    };
}
