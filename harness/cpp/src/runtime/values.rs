//! Setups and inputs in the engine's own types.

use std::alloc::{self, Layout};
use std::ffi::c_void;

use driftless::json::{Dice, Json, Misfit};

use super::reader::Reader;
use super::writer::Writer;

/// `driftless_type`.
#[repr(C)]
pub(super) struct Type {
    pub(super) size: usize,
    alignment: usize,
    read: unsafe extern "C" fn(&mut Reader<'_>, *mut c_void),
    pub(super) write: unsafe extern "C" fn(&mut Writer, *const c_void),
    destroy: Option<unsafe extern "C" fn(*mut c_void)>,
}

/// For a simulation in C that names no type.
pub(super) static NOTHING: Type = {
    extern "C" fn read(reader: &mut Reader<'_>, _: *mut c_void) {
        reader.nothing();
    }
    extern "C" fn write(writer: &mut Writer, _: *const c_void) {
        writer.none();
    }
    Type {
        size: 0,
        alignment: 1,
        read,
        write,
        destroy: None,
    }
};

/// An array of one type.
pub(super) struct Values {
    of: &'static Type,
    start: *mut u8,
    count: usize,
    layout: Layout,
}

impl Values {
    /// `make` gets the index and the place of each, and must leave a value there.
    pub(super) fn made(
        of: &'static Type,
        count: usize,
        mut make: impl FnMut(usize, *mut c_void),
    ) -> Self {
        let layout = Layout::from_size_align((of.size * count).max(1), of.alignment);
        let layout = layout.expect("a type's alignment is a power of two");
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        if start.is_null() {
            alloc::handle_alloc_error(layout);
        }
        let values = Self {
            of,
            start,
            count,
            layout,
        };
        (0..count).for_each(|index| make(index, values.at(index)));
        values
    }

    pub(super) fn read(of: &'static Type, all: Vec<Json>) -> Result<Self, Misfit> {
        let (mut rest, mut misfit) = (all.into_iter(), None);
        let values = Self::made(of, rest.len(), |_, place| {
            let mut reader = Reader::new(rest.next().unwrap_or(Json::Null), None);
            // SAFETY: the place is as the header promises.
            unsafe { (of.read)(&mut reader, place) };
            misfit = misfit.take().or(reader.finish().err());
        });
        misfit.map_or(Ok(values), Err)
    }

    pub(super) fn at(&self, index: usize) -> *mut c_void {
        self.start.wrapping_add(index * self.of.size).cast()
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }
}

impl Drop for Values {
    fn drop(&mut self) {
        // SAFETY: each value has been made once, in memory of this layout.
        unsafe {
            if let Some(destroy) = self.of.destroy {
                (0..self.count).for_each(|index| destroy(self.at(index)));
            }
            alloc::dealloc(self.start, self.layout);
        }
    }
}

impl Type {
    /// A value that a scenario could give.
    pub(super) fn invent(&'static self, dice: &mut Dice) -> Option<Json> {
        let mut reader = Reader::new(Json::Null, Some(dice));
        // SAFETY: the place is as the header promises.
        Values::made(self, 1, |_, place| unsafe {
            (self.read)(&mut reader, place)
        });
        let value = with_sorted_keys(reader.finish().ok()?);
        // A map's key may be of a type that JSON has no spelling for.
        Values::read(self, vec![value.clone()])
            .is_ok()
            .then_some(value)
    }
}

fn with_sorted_keys(value: Json) -> Json {
    match value {
        Json::List(items) => Json::List(items.into_iter().map(with_sorted_keys).collect()),
        Json::Object(entries) => {
            let distinct = std::collections::BTreeMap::from_iter(entries).into_iter();
            Json::Object(
                distinct
                    .map(|(key, it)| (key, with_sorted_keys(it)))
                    .collect(),
            )
        }
        other => other,
    }
}
