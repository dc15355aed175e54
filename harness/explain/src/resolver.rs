//! Turning addresses in an adapter's binary into functions, files and lines.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::fs::File;
use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use object::{Object, ObjectSegment, ReadCache};
use pdb_addr2line::pdb::PDB;
use pdb_addr2line::{ContextPdbData, TypeFormatterFlags};

type Fallible<T> = std::result::Result<T, Box<dyn StdError>>;

/// One function on the stack, which may have been inlined into the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Frame {
    /// Its demangled path, such as `game::loot::roll_drop`.
    pub(super) function: String,
    /// The file and the line. None where the optimiser has merged the code of two lines.
    pub(super) location: Option<(PathBuf, u32)>,
}

/// The frames at each address, innermost first. One with no debug information has none.
pub(super) type Resolved = HashMap<u64, Vec<Frame>>;

/// Looks up return addresses, given as offsets from the binary's header.
/// Reading the debug information is the slow part, so pass them all at once.
pub(super) fn resolve(binary: &Path, addresses: impl IntoIterator<Item = u64>) -> Result<Resolved> {
    let mut resolved: Resolved = addresses.into_iter().map(|at| (at, Vec::new())).collect();
    if !resolved.is_empty() {
        fill(binary, &mut resolved).map_err(|error| {
            let binary = binary.display();
            Error::Unable(format!(
                "cannot read the debug information of {binary}: {error}"
            ))
        })?;
    }
    Ok(resolved)
}

fn fill(binary: &Path, resolved: &mut Resolved) -> Fallible<()> {
    let bytes = ReadCache::new(File::open(binary)?);
    let file = object::File::parse(&bytes)?;
    // A return address follows its call, and may belong to the next line. One that is 4 GiB or more
    // from the header lies in a system library, or is the null that ends the stack.
    let calls = resolved.iter_mut().filter_map(|(address, frames)| {
        Some((u32::try_from(address.checked_sub(1)?).ok()?, frames))
    });
    match pdb_beside(binary, &file) {
        Some(pdb) => {
            let data = ContextPdbData::try_from_pdb(PDB::open(File::open(pdb)?)?)?;
            let names = TypeFormatterFlags::default() | TypeFormatterFlags::NO_ARGUMENTS;
            let context = data.make_context_with_formatter_flags(names)?;
            for (offset, frames) in calls {
                *frames = pdb_frames(&context, offset)?;
            }
        }
        None => {
            let (loader, header) = (addr2line::Loader::new(binary)?, header_address(&file));
            for (offset, frames) in calls {
                *frames = dwarf_frames(&loader, header + u64::from(offset))?;
            }
        }
    }
    Ok(())
}

/// Where the linker placed the header, which debug information counts from.
pub(super) fn header_address<'a>(file: &impl Object<'a>) -> u64 {
    // ELF and Mach-O map it with the segment that starts the file. PE states the address.
    let first = file
        .segments()
        .find(|segment| matches!(segment.file_range(), (0, 1..)));
    first.map_or(file.relative_address_base(), |segment| segment.address())
}

/// MSVC keeps debug information in a file of its own, which the binary names.
fn pdb_beside<'a>(binary: &Path, file: &impl Object<'a>) -> Option<PathBuf> {
    let path = str::from_utf8(file.pdb_info().ok()??.path()).ok()?;
    let pdb = binary.with_file_name(path.rsplit(['/', '\\']).next()?);
    pdb.is_file().then_some(pdb)
}

fn dwarf_frames(loader: &addr2line::Loader, address: u64) -> Fallible<Vec<Frame>> {
    let (mut found, mut frames) = (loader.find_frames(address)?, Vec::new());
    while let Some(frame) = found.next()? {
        let Some(function) = frame.function else {
            continue;
        };
        frames.push(Frame {
            function: super::names::without_signature(&function.demangle()?),
            location: frame.location.and_then(|at| location(at.file, at.line)),
        });
    }
    Ok(frames)
}

fn pdb_frames(context: &pdb_addr2line::Context<'_, '_>, offset: u32) -> Fallible<Vec<Frame>> {
    let frames = context
        .find_frames(offset)?
        .into_iter()
        .flat_map(|found| found.frames);
    let named = |frame: pdb_addr2line::Frame<'_>| {
        Some(Frame {
            location: location(frame.file.as_deref(), frame.line),
            function: frame.function?,
        })
    };
    Ok(frames.filter_map(named).collect())
}

/// Compilers give line 0 to code that belongs to no one line.
fn location(file: Option<&str>, line: Option<u32>) -> Option<(PathBuf, u32)> {
    Some((file?.into(), line.filter(|line| *line > 0)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_outside_the_binary_have_no_frames() {
        let outside = [0, 1 << 40, u64::MAX];
        let resolved = resolve(&std::env::current_exe().unwrap(), outside).unwrap();
        assert_eq!(
            resolved,
            outside.map(|address| (address, Vec::new())).into()
        );
    }
}
