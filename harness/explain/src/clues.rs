//! What the two values of a field say about why they differ.

use driftless::state::{State, Width};
use driftless_core::compare::Difference;
use driftless_core::passes::states::Pair;

use super::generator::{self, Draws};

/// Rounding errors within one tick stay below these distances, and unrelated values rarely do.
const MAX_ULPS_32: u64 = 1 << 8;
const MAX_ULPS_64: u64 = 1 << 20;
/// Only so many generators are stepped, since each may take a while.
const MAX_GENERATORS: usize = 16;

/// How the two values of a field relate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Clue {
    /// Two floats that are this many units in the last place apart.
    Ulps(u64),
    SignedZero,
    NanBits,
    FloatSign,
    Generator(Draws),
    Reordered,
    ByteSwapped,
    /// Equal in the low 32 bits, and the higher bits of one side are zero.
    Wrapped,
    /// One byte, read as signed on one side and as unsigned on the other.
    ByteSign,
    /// Two unrelated numbers of many digits, as hashes and seeds are.
    Scrambled,
    None,
}

/// One clue for each of the pair's differences.
pub(super) fn of(pair: &Pair) -> Vec<Clue> {
    let mut generators = 0;
    let clue = |difference: &Difference| {
        let draws = (generators < MAX_GENERATORS).then(|| {
            generator::draws(
                &difference.path,
                pair.before.as_ref(),
                &pair.expected,
                &pair.actual,
            )
        });
        match (draws.flatten(), &difference.expected, &difference.actual) {
            (Some(draws), ..) => {
                generators += 1;
                Clue::Generator(draws)
            }
            _ if difference.is_reordering() => Clue::Reordered,
            (_, Some(expected), Some(actual)) => of_values(expected, actual),
            _ => Clue::None,
        }
    };
    let mut clues: Vec<_> = pair.differences.iter().map(clue).collect();
    // Among many unexplained differences, a multiple of 256 is likely to be chance.
    if clues.contains(&Clue::None) && clues.len() > 3 {
        clues
            .iter_mut()
            .filter(|clue| **clue == Clue::ByteSign)
            .for_each(|clue| *clue = Clue::None);
    }
    clues
}

fn of_values(expected: &State, actual: &State) -> Clue {
    match (expected, actual) {
        (&State::F32(a), &State::F32(b)) => {
            let values = [a, b].map(|bits| f32::from_bits(bits).into());
            of_floats(values, a.abs_diff(b).into(), MAX_ULPS_32)
        }
        (&State::F64(a), &State::F64(b)) => {
            of_floats([a, b].map(f64::from_bits), a.abs_diff(b), MAX_ULPS_64)
        }
        (&State::Unsigned(width, a), &State::Unsigned(_, b)) => {
            of_integers(width, a as i128, b as i128)
        }
        (&State::Signed(width, a), &State::Signed(_, b)) => of_integers(width, a, b),
        (State::Signed(Width::W8, _), State::Unsigned(Width::W8, _))
        | (State::Unsigned(Width::W8, _), State::Signed(Width::W8, _)) => Clue::ByteSign,
        _ => Clue::None,
    }
}

fn of_floats([a, b]: [f64; 2], ulps: u64, max_ulps: u64) -> Clue {
    if a.is_nan() && b.is_nan() {
        Clue::NanBits
    } else if a == b {
        Clue::SignedZero
    } else if a == -b {
        Clue::FloatSign
    } else if ulps <= max_ulps && !are_whole_steps_apart(a, b, ulps) {
        Clue::Ulps(ulps)
    } else {
        Clue::None
    }
}

/// Rounding errors seldom land on two whole numbers where fractions lie between them. A count that
/// is kept in a float does.
fn are_whole_steps_apart(a: f64, b: f64, ulps: u64) -> bool {
    a.fract() == 0.0 && b.fract() == 0.0 && ulps as f64 >= 4.0 * (a - b).abs()
}

fn of_integers(width: Width, a: i128, b: i128) -> Clue {
    let spare = 128 - width.bits();
    let distance = a.abs_diff(b);
    if width > Width::W8 && (a << spare).swap_bytes() << spare == b << spare {
        Clue::ByteSwapped
    } else if a as u32 == b as u32 && (a >> 32 == 0 || b >> 32 == 0) {
        Clue::Wrapped
    } else if distance.is_multiple_of(256) && distance <= 256 * 64 {
        Clue::ByteSign
    } else if distance >= 1 << 20 {
        Clue::Scrambled
    } else {
        Clue::None
    }
}

impl Clue {
    pub(super) fn is_float(&self) -> bool {
        matches!(self, Self::Ulps(_) | Self::SignedZero | Self::NanBits)
    }

    /// Sorts the likeliest origin first. Errors grow, so the smallest is nearest to its source.
    pub(super) fn rank(&self) -> (u8, u64) {
        match self {
            Self::SignedZero | Self::NanBits => (0, 0),
            Self::Ulps(ulps) => (0, *ulps),
            Self::Generator(_) => (1, 0),
            Self::Reordered | Self::ByteSwapped | Self::Wrapped | Self::FloatSign => (2, 0),
            Self::ByteSign | Self::Scrambled | Self::None => (3, 0),
        }
    }

    /// Completes a sentence that starts with the field's path.
    pub(super) fn remark(&self) -> Option<String> {
        Some(match self {
            Self::Ulps(1) => "differs by 1 unit in the last place".into(),
            Self::Ulps(ulps) => format!("differs by {ulps} units in the last place"),
            Self::SignedZero => "is a zero of the other sign".into(),
            Self::NanBits => "is a NaN with other bits".into(),
            Self::FloatSign => "differs only in its sign".into(),
            Self::Reordered => "has the same elements in another order".into(),
            Self::ByteSwapped => "has the same bytes in reverse".into(),
            Self::Wrapped => "agrees in its low 32 bits".into(),
            Self::Generator(Draws { counts: None, .. }) => {
                "is a generator that was seeded anew".into()
            }
            Self::Generator(_) | Self::ByteSign | Self::Scrambled | Self::None => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clue<T: serde::Serialize>(a: T, b: T) -> Clue {
        of_values(&State::capture(&a).unwrap(), &State::capture(&b).unwrap())
    }

    #[test]
    fn floats_are_told_apart_by_their_bits() {
        assert_eq!(clue(0.1 + 0.2, 0.3), Clue::Ulps(1));
        assert_eq!(clue(0.0_f32, -0.0), Clue::SignedZero);
        assert_eq!(clue(f64::NAN, -f64::NAN), Clue::NanBits);
        assert_eq!(clue(2.5, -2.5), Clue::FloatSign);
        assert_eq!(clue(1.0_f32, 1.01), Clue::None);
    }

    #[test]
    fn a_count_kept_in_a_float_is_no_rounding_error() {
        assert_eq!(clue(1_000_000_f32, 1_000_001.0), Clue::None);
        assert_eq!(clue(1e12, 1e12 + 1.0), Clue::None);
        assert_eq!(clue(1e16, 1e16 + 2.0), Clue::Ulps(1));
    }

    #[test]
    fn integers_show_byte_order_width_and_sign() {
        assert_eq!(clue(0x0102_03f4_u32, 0xf403_0201), Clue::ByteSwapped);
        assert_eq!(clue(0x7_0000_0005_u64, 5), Clue::Wrapped);
        assert_eq!(clue(-56_i32, 200), Clue::ByteSign);
        assert_eq!(clue(40_u32, 41), Clue::None);
    }
}
