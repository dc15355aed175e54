//! The memory behind a `driftless_writer`. The headers do the writing.

use driftless_guest::tape;

/// As in `writer.h`.
#[repr(C)]
pub(super) struct Writer {
    start: *mut u8,
    at: *mut u8,
    end: *mut u8,
    fields: u32,
    is_named: bool,
    /// It is never shortened, so that a tick allocates nothing.
    memory: *mut Vec<u8>,
}

/// What `fill` writes. It is the start of `memory`.
pub(super) fn written(
    memory: &mut Vec<u8>,
    is_named: bool,
    fill: impl FnOnce(&mut Writer),
) -> &[u8] {
    let range = memory.as_mut_ptr_range();
    let mut writer = Writer {
        start: range.start,
        at: range.start,
        end: range.end,
        fields: 0,
        is_named,
        memory,
    };
    fill(&mut writer);
    &memory[..writer.length()]
}

impl Writer {
    pub(super) fn none(&mut self) {
        self.append(&tape::tag(tape::NULL, 0));
    }

    /// Makes a struct of the fields that `fill` writes.
    pub(super) fn record(&mut self, fill: impl FnOnce(&mut Self)) {
        let offset = self.length();
        self.append(&tape::tag(tape::RECORD, 0));
        fill(self);
        // SAFETY: that tag is still there, and begins with its count.
        unsafe {
            self.start
                .add(offset)
                .cast::<[u8; 4]>()
                .write(self.fields.to_le_bytes())
        };
    }

    fn append(&mut self, bytes: &[u8]) {
        if (self.end as usize - self.at as usize) < bytes.len() {
            driftless_grow(self, bytes.len());
        }
        // SAFETY: there is room for them.
        unsafe {
            self.at
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            self.at = self.at.add(bytes.len());
        }
    }

    fn length(&self) -> usize {
        self.at as usize - self.start as usize
    }
}

#[no_mangle]
extern "C" fn driftless_grow(out: &mut Writer, size: usize) {
    let length = out.length();
    // SAFETY: only `written` makes writers, and it holds the memory until they are gone.
    let memory = unsafe { &mut *out.memory };
    memory.resize((length + size).next_power_of_two(), 0);
    let range = memory.as_mut_ptr_range();
    (out.start, out.at, out.end) = (range.start, range.start.wrapping_add(length), range.end);
}
