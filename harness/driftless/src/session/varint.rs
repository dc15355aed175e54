//! Numbers in as few bytes as they need: seven bits to a byte, the lowest first.

pub(super) fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    put(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

#[inline]
pub(super) fn take(from: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = take_bytes(from, 1)?[0];
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// A number of at most `most`.
pub(super) fn take_count(from: &mut &[u8], most: usize) -> Option<usize> {
    usize::try_from(take(from)?)
        .ok()
        .filter(|count| *count <= most)
}

#[inline]
pub(super) fn take_bytes<'a>(from: &mut &'a [u8], count: u64) -> Option<&'a [u8]> {
    let (taken, rest) = from.split_at_checked(count.try_into().ok()?)?;
    *from = rest;
    Some(taken)
}

#[inline]
pub(super) fn take_sized<'a>(from: &mut &'a [u8]) -> Option<&'a [u8]> {
    take(from).and_then(|count| take_bytes(from, count))
}
