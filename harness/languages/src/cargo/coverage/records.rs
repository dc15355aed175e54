//! Reading what `-Cinstrument-coverage` leaves in a binary, in LLVM's coverage mapping format.
//!
//! `llvm-cov` and the crates like it read a whole profile from a file. The search needs each
//! region's count after every case, so it takes the regions' formulas and evaluates them itself.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::PathBuf;

use md5::{Digest, Md5};
use object::{Object, ObjectSection};

use super::source::Position;

/// Counters by their index in the process, each with a factor that wraps to be negative.
pub(super) type Sum = BTreeMap<u32, u64>;

/// A stretch of source in one compiled function.
pub(super) struct Record {
    pub(super) file: PathBuf,
    pub(super) start: Position,
    pub(super) end: Position,
    /// Empty if it can never run: the linker dropped its function, or the compiler its branch.
    pub(super) sum: Sum,
}

/// `None` if the binary has no such sections, or they are not as expected.
pub(super) fn read(binary: &[u8]) -> Option<Vec<Record>> {
    let file = object::File::parse(binary).ok()?;
    let section = |name| file.section_by_name(name);
    let files = file_tables(section("__llvm_covmap")?.data().ok()?)?;
    let functions = functions(section("__llvm_covfun")?.data().ok()?)?;
    let (data, counters) = (section("__llvm_prf_data")?, section("__llvm_prf_cnts")?);
    let counters = counters.address()..counters.address() + counters.size();
    // A function's entry has grown over LLVM's versions, but always starts with the same fields.
    let first_counters = [64, 72, 80, 48].into_iter().find_map(|size| {
        let entries = (data.address()..)
            .step_by(size)
            .zip(data.data().ok()?.chunks(size));
        let first_counter = |(address, entry): (u64, &[u8])| {
            let mut entry = Bytes(entry);
            let id = (entry.u64()?, entry.u64()?);
            let at = address.wrapping_add(entry.u64()?);
            counters
                .contains(&at)
                .then(|| (id, ((at - counters.start) / 8) as u32))
        };
        entries.map(first_counter).collect::<Option<Vec<_>>>()
    })?;

    // An inlinable function has counters in each unit that has a copy of it.
    let mut copies = HashMap::<_, Vec<_>>::new();
    for (id, first_counter) in first_counters {
        copies.entry(id).or_default().push(Some(first_counter));
    }

    let mut records = Vec::new();
    for function in functions {
        let table = files.get(&function.file_table)?;
        for first_counter in copies.remove(&function.id).unwrap_or(vec![None]) {
            records.extend(regions(Bytes(function.mapping), table, first_counter)?);
        }
    }
    Some(records)
}

struct Function<'a> {
    /// The hashes of its name and of its code.
    id: (u64, u64),
    file_table: u64,
    mapping: &'a [u8],
}

fn functions(section: &[u8]) -> Option<Vec<Function<'_>>> {
    let (mut rest, mut functions) = (Bytes(section), Vec::new());
    while !rest.0.is_empty() {
        let (name, length, code, file_table) = (rest.u64()?, rest.u32()?, rest.u64()?, rest.u64()?);
        functions.push(Function {
            id: (name, code),
            file_table,
            mapping: rest.take(length as usize)?,
        });
        rest.align(section);
    }
    Some(functions)
}

/// Each compilation unit's files, by the hash that its functions know them by.
fn file_tables(section: &[u8]) -> Option<HashMap<u64, Vec<PathBuf>>> {
    let (mut rest, mut tables) = (Bytes(section), HashMap::new());
    while !rest.0.is_empty() {
        let (_, length, _) = (rest.u32()?, rest.u32()?, rest.u64()?);
        let table = rest.take(length as usize)?;
        tables.insert(Bytes(&Md5::digest(table)).u64()?, file_table(Bytes(table))?);
        rest.align(section);
    }
    Some(tables)
}

fn file_table(mut table: Bytes<'_>) -> Option<Vec<PathBuf>> {
    let (count, _, packed_length) = (table.number()?, table.number()?, table.number()?);
    let mut unpacked = Vec::new();
    let mut names = if packed_length > 0 {
        let mut decoder = flate2::read::ZlibDecoder::new(table.0);
        decoder.read_to_end(&mut unpacked).ok()?;
        Bytes(&unpacked)
    } else {
        table
    };
    let name = |_| {
        let length = names.number()?;
        Some(PathBuf::from(str::from_utf8(names.take(length)?).ok()?))
    };
    let names: Vec<_> = (0..count).map(name).collect::<Option<_>>()?;
    // The first is the folder that the compiler ran in.
    Some(names.iter().map(|name| names[0].join(name)).collect())
}

fn regions(
    mut mapping: Bytes<'_>,
    table: &[PathBuf],
    first_counter: Option<u32>,
) -> Option<Vec<Record>> {
    const BRANCH: usize = 4 << 3;
    let files: Vec<_> = (0..mapping.number()?)
        .map(|_| table.get(mapping.number()?))
        .collect::<Option<_>>()?;
    let operands = (0..mapping.number()?).map(|_| Some([mapping.number()?, mapping.number()?]));
    let mut formulas = Formulas {
        operands: operands.collect::<Option<_>>()?,
        first_counter,
        known: HashMap::new(),
    };
    let mut records = Vec::new();
    for file in files {
        let mut line = 0;
        for _ in 0..mapping.number()? {
            let count = mapping.number()?;
            if count == BRANCH {
                mapping.number().and(mapping.number())?;
            }
            line += mapping.number()? as u32;
            let start = Position {
                line,
                column: mapping.number()? as u32,
            };
            let end = Position {
                line: line + mapping.number()? as u32,
                column: mapping.number()? as u32,
            };
            // Other kinds of region, for macros and skipped code, have a tag of 0 and more bits set.
            if count == 0 || count & 3 != 0 {
                records.push(Record {
                    file: file.clone(),
                    start,
                    end,
                    sum: formulas.sum(count)?,
                });
            }
        }
    }
    Some(records)
}

/// A function's counts are zero, a counter, or the difference or sum of two other counts.
struct Formulas {
    operands: Vec<[usize; 2]>,
    first_counter: Option<u32>,
    known: HashMap<usize, Sum>,
}

impl Formulas {
    fn sum(&mut self, count: usize) -> Option<Sum> {
        let (tag, index) = (count & 3, count >> 2);
        match (tag, self.first_counter, self.known.get(&count)) {
            (0, ..) | (_, None, _) => return Some(Sum::new()),
            (1, Some(first), _) => return Some(Sum::from([(first + index as u32, 1)])),
            (.., Some(known)) => return Some(known.clone()),
            _ => {}
        }
        let [left, right] = *self.operands.get(index)?;
        let mut sum = self.sum(left)?;
        for (counter, factor) in self.sum(right)? {
            let own = sum.entry(counter).or_default();
            *own = if tag == 2 {
                own.wrapping_sub(factor)
            } else {
                own.wrapping_add(factor)
            };
        }
        sum.retain(|_, factor| *factor != 0);
        self.known.insert(count, sum.clone());
        Some(sum)
    }
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn u32(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.take(4)?.try_into().ok()?))
    }

    fn u64(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.take(8)?.try_into().ok()?))
    }

    fn number(&mut self) -> Option<usize> {
        leb128::read::unsigned(&mut self.0).ok()?.try_into().ok()
    }

    /// Entries start at multiples of eight bytes into their section.
    fn align(&mut self, section: &'a [u8]) {
        let next = (section.len() - self.0.len()).next_multiple_of(8);
        self.0 = section.get(next..).unwrap_or_default();
    }
}
