//! Mode `listing`: folders that list their entries in another order.

use std::ffi::{c_char, c_int, c_void, CStr};
use std::ptr::{addr_of, null_mut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::Mutex;

use crate::files::{self, HERE};
use crate::interface::{Ambient, Listing, Report};
use crate::run::{for_engine, is_due, lock};

static WAS_USED: AtomicBool = AtomicBool::new(false);
static LISTINGS: Mutex<Listings> = Mutex::new(Listings {
    order: None,
    open: Vec::new(),
});

struct Listings {
    order: Option<Listing>,
    open: Vec<Open>,
}

/// A folder that is being listed.
struct Open {
    folder: usize,
    entries: Vec<Entry>,
    /// How many it has handed out.
    given: usize,
}

/// C's `dirent64`. The C library's own are only as long as their names.
#[repr(C)]
struct Entry {
    inode: u64,
    offset: i64,
    length: u16,
    kind: u8,
    name: [u8; 256],
}

type Folder = *mut c_void;

pub(crate) fn begin_run(order: Option<Listing>) {
    lock(&LISTINGS).order = order;
}

pub(crate) fn end_run(report: &mut Report) {
    report.listing = WAS_USED.swap(false, Relaxed);
}

unsafe fn next(folder: Folder) -> *mut Entry {
    // SAFETY: C's signature and an open folder.
    unsafe { real!(readdir64(folder) as unsafe extern "C" fn(Folder) -> *mut Entry) }
}

unsafe fn read_all(folder: Folder, order: Listing) -> Vec<Entry> {
    // SAFETY: the folder is open, and each name is a C string of at most 255 bytes.
    let copy = || unsafe {
        let entry = Some(next(folder)).filter(|it| !it.is_null())?;
        let (text, mut name) = (
            CStr::from_ptr(addr_of!((*entry).name).cast()).to_bytes(),
            [0; 256],
        );
        name.iter_mut().zip(text).for_each(|(to, from)| *to = *from);
        Some(Entry {
            inode: (*entry).inode,
            offset: (*entry).offset,
            length: (*entry).length,
            kind: (*entry).kind,
            name,
        })
    };
    let mut entries: Vec<_> = std::iter::from_fn(copy).collect();
    let rank = |seed, entry: &Entry| {
        crate::scramble(
            seed,
            entry
                .name
                .iter()
                .take_while(|it| **it != 0)
                .map(|it| u64::from(*it)),
        )
    };
    entries.sort_unstable_by(|a, b| match order {
        Listing::Descending => b.name.cmp(&a.name),
        Listing::Ascending => a.name.cmp(&b.name),
        Listing::Shuffled(seed) => rank(seed, a).cmp(&rank(seed, b)),
    });
    entries
}

#[no_mangle]
unsafe extern "C" fn opendir(path: *const c_char) -> Folder {
    // SAFETY: C's signature, and the caller passes a C string.
    let folder = unsafe {
        files::read(HERE, path);
        real!(opendir(path) as unsafe extern "C" fn(*const c_char) -> Folder)
    };
    for_engine(|| {
        (!folder.is_null()).then(|| WAS_USED.store(true, Relaxed))?;
        let mut listings = lock(&LISTINGS);
        let order = listings.order.filter(|_| is_due(Ambient::Listing))?;
        listings.open.push(Open {
            folder: folder as usize,
            // SAFETY: it has just been opened.
            entries: unsafe { read_all(folder, order) },
            given: 0,
        });
        Some(())
    });
    folder
}

#[no_mangle]
unsafe extern "C" fn readdir64(folder: Folder) -> *mut Entry {
    let reordered = for_engine(|| {
        let mut listings = lock(&LISTINGS);
        let open = listings
            .open
            .iter_mut()
            .find(|it| it.folder == folder as usize)?;
        open.given += 1;
        let entry = open.entries.get_mut(open.given - 1);
        Some(entry.map_or(null_mut(), std::ptr::from_mut))
    });
    // SAFETY: the caller passes an open folder.
    reordered.unwrap_or_else(|| unsafe { next(folder) })
}

#[no_mangle]
unsafe extern "C" fn readdir(folder: Folder) -> *mut Entry {
    // SAFETY: the two are one function where a `long` has 64 bits.
    unsafe { readdir64(folder) }
}

#[no_mangle]
unsafe extern "C" fn closedir(folder: Folder) -> c_int {
    for_engine(|| {
        lock(&LISTINGS)
            .open
            .retain(|it| it.folder != folder as usize);
        Some(())
    });
    // SAFETY: C's signature, and the caller's own argument.
    unsafe { real!(closedir(folder) as unsafe extern "C" fn(Folder) -> c_int) }
}
