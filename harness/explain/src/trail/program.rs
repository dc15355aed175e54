//! An instrumented binary: which of its functions are the user's, and the line of each instruction.

use std::collections::BTreeSet;
use std::error::Error as StdError;
use std::path::{Path, PathBuf};

use addr2line::{Loader, Location};
use driftless::protocol::Focus;
use driftless_core::error::{Error, Result};
use driftless_core::model::finding::Site;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};

use super::names;
use crate::backtrace::UserCode;
use crate::memory::Layout;
use crate::resolver::header_address;

pub(super) struct Program {
    binary: PathBuf,
    loader: Loader,
    header: u64,
    code: UserCode,
    /// The start and the end of each function that holds a line of the user's, in order.
    own_code: Vec<(u64, u64)>,
    pub(super) statics: (u64, u64),
    pub(super) layout: Layout,
}

/// Where an instruction is in the user's code.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) site: Site,
    /// None for the stores of a function's arguments, which count for its first line.
    pub(super) column: Option<u32>,
    /// The function of std or of a dependency that was inlined there.
    pub(super) inlined: Option<String>,
}

impl Program {
    pub(super) fn open(binary: &Path, code: UserCode, reads_memory: bool) -> Result<Self> {
        Self::read(binary, code, reads_memory).map_err(|error| {
            Error::Unable(format!("its debug information cannot be read: {error}"))
        })
    }

    fn read(
        binary: &Path,
        code: UserCode,
        reads_memory: bool,
    ) -> std::result::Result<Self, Box<dyn StdError>> {
        let bytes = ReadCache::new(std::fs::File::open(binary)?);
        let file = object::File::parse(&bytes)?;
        let (loader, header) = (Loader::new(binary)?, header_address(&file));
        let functions = file.symbols().filter(|it| it.kind() == SymbolKind::Text);
        let functions: BTreeSet<_> = functions
            .map(|it| (it.address(), it.address() + it.size()))
            .collect();
        let mut own_code = BTreeSet::new();
        let mut latest = ("", false);
        for (address, _, location) in loader.find_location_range(0, u64::MAX)? {
            let file = location.file.unwrap_or_default();
            if file != latest.0 {
                latest = (file, code.owns(file.as_ref()));
            }
            // Code of no line gets the crate's first file, whoever wrote it.
            if latest.1
                && location.line.is_some_and(|line| line > 0)
                && let Some(&(start, end)) = functions.range(..(address, u64::MAX)).next_back()
                && address < end
            {
                own_code.insert((start - header, end - header));
            }
        }
        let section = |name| file.section_by_name(name);
        let statics = section(".data")
            .zip(section(".bss"))
            .map_or((0, 0), |(data, bss)| {
                (data.address() - header, bss.address() + bss.size() - header)
            });
        let layout =
            reads_memory.then(|| Layout::read(&file, statics.0..statics.1, |it| code.owns(it)));
        Ok(Self {
            layout: layout.transpose()?.unwrap_or_default(),
            own_code: own_code.into_iter().collect(),
            binary: binary.to_owned(),
            loader,
            header,
            code,
            statics,
        })
    }

    /// What any log of this binary needs to know.
    pub(super) fn focus(&self) -> Focus {
        Focus {
            own_code: self.own_code.clone(),
            statics: self.statics,
            parts: self.layout.parts.clone(),
            ..Focus::default()
        }
    }

    pub(super) fn root(&self) -> &Path {
        &self.code.root
    }

    /// The full name of the function or the static that holds this offset.
    pub(super) fn symbol(&self, offset: u64) -> Option<String> {
        let name = self.loader.find_symbol(self.header.checked_add(offset)?)?;
        Some(names::without_signature(&addr2line::demangle_auto(
            name.into(),
            None,
        )))
    }

    /// The full names of the functions of this name that are not the user's, linked in or imported.
    pub(super) fn foreign_functions(&self, name: &str) -> Vec<String> {
        let read = || {
            let bytes = ReadCache::new(std::fs::File::open(&self.binary).ok()?);
            let file = object::File::parse(&bytes).ok()?;
            let is_own = |address: u64| {
                let start = address.wrapping_sub(self.header);
                (self.own_code.binary_search_by_key(&start, |it| it.0)).is_ok()
            };
            let foreign = (file.symbols())
                .filter(|it| it.kind() == SymbolKind::Text && !is_own(it.address()))
                // An import ends in its version.
                .filter_map(|it| it.name().ok()?.split('@').next())
                .filter(|it| it.contains(name))
                .map(|it| names::without_signature(&addr2line::demangle_auto(it.into(), None)))
                .filter(|it| names::Name::of(it).function == name);
            Some(foreign.collect())
        };
        read().unwrap_or_default()
    }

    /// The store that gives a variable its value may have no line. The code just before it made that
    /// value. Only a function's arguments come before all code that has a column.
    fn located(&self, address: u64) -> Option<u64> {
        let has_column = |at: &Location<'_>| at.line.unwrap_or(0) > 0 && at.column.unwrap_or(0) > 0;
        if self
            .loader
            .find_location(address)
            .ok()?
            .is_some_and(|at| has_column(&at))
        {
            return Some(address);
        }
        let start = self.loader.find_symbol_info(address)?.address();
        let rows = self.loader.find_location_range(start, address).ok()?;
        let last = rows.filter(|row| has_column(&row.2)).last();
        Some(last.map_or(address, |row| row.0))
    }

    /// The user's line that holds the call which returns to this offset.
    pub(super) fn place(&self, offset: u64) -> Option<Place> {
        let address = self.located(self.header.checked_add(offset)?.checked_sub(1)?)?;
        let mut frames = self.loader.find_frames(address).ok()?;
        let mut frames = std::iter::from_fn(|| frames.next().ok()?).peekable();
        let mut inlined = None;
        while let Some(frame) = frames.next() {
            let function = names::without_signature(&frame.function?.demangle().ok()?);
            let (location, column) = match frame.location {
                Some(at) if at.line.is_some_and(|line| line > 0) => {
                    let column = at.column.unwrap_or(0);
                    (at, Some(column))
                }
                // The arguments of an inlined function count for its call.
                _ if frames.peek().is_some() => {
                    inlined = Some(function);
                    continue;
                }
                _ => {
                    let start = self.loader.find_symbol_info(address)?.address();
                    (self.loader.find_location(start).ok()??, None)
                }
            };
            let file = Path::new(location.file?);
            if self.code.owns(file) {
                let site = Site {
                    file: self.code.name(file),
                    line: location.line.filter(|line| *line > 0)?,
                    function: Some(names::Name::of(&function).function),
                };
                return Some(Place {
                    site,
                    column,
                    inlined,
                });
            }
            inlined = Some(function);
        }
        None
    }
}
