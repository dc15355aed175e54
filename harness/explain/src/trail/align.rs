//! Comparing two runs' logs. Instructions are paired by their place in the source, and their
//! executions by number, so the two may come from different builds.

use std::collections::{HashMap, HashSet};

use driftless::protocol::{Access, Action, Log, Phase};

use super::history::{History, Operation, Status};

/// How alike the two runs' code is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kinship {
    SameBinary,
    SameSource,
    /// Optimised, so that a line may have left no instruction.
    Optimized,
    /// Another revision, whose lines have moved.
    OtherSource,
}

/// Instructions that vary where the state does not, by their `place` and their `code`.
pub(super) type Noise = HashMap<(u64, u64), Varies>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Varies {
    Values,
    /// How often it runs, too.
    Count,
}

/// What differs between two runs that end in the same state.
pub(super) fn noise(one: &Log, other: &Log) -> Noise {
    let hashes = |log: &Log| -> HashMap<_, _> {
        let steps = log.instructions.iter().filter(|it| it.phase == Phase::Step);
        steps
            .map(|it| ((it.place, it.code), (it.count, it.hash)))
            .collect()
    };
    let (one, other) = (hashes(one), hashes(other));
    let varies = |(key, ours): (&(u64, u64), &(u64, u64))| match other.get(key) {
        Some(theirs) if theirs == ours => None,
        Some(theirs) if theirs.0 == ours.0 => Some((*key, Varies::Values)),
        _ => Some((*key, Varies::Count)),
    };
    one.iter().filter_map(varies).collect()
}

/// What identifies a line in both runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Line<'a> {
    /// A file, and the line's number.
    Numbered(&'a str, u32),
    /// Across revisions lines move, so this is a file, a function and the line's text.
    Moved(&'a str, Option<&'a str>, &'a str),
}

/// A line, its column, whether a function was inlined there, and what the instruction does.
type Spot<'a> = (Line<'a>, Option<u32>, bool, Action);

/// One run's step, for looking things up.
struct Index<'a> {
    history: &'a History,
    noise: &'a Noise,
    kinship: Kinship,
    lines: HashSet<Line<'a>>,
    /// The user's own instructions, in the order of their first execution.
    spots: HashMap<Spot<'a>, Vec<u32>>,
    values: HashMap<(u32, u64), u64>,
    /// What other code stored on behalf of each line, without pointers.
    stored: HashMap<Line<'a>, Vec<u64>>,
}

/// Gives each access of both steps its status.
pub(super) fn compare(runs: &mut [History; 2], noise: &[Noise; 2], kinship: Kinship) {
    let [one, other] = [0, 1].map(|side| Index::new(&runs[side], &noise[side], kinship));
    let statuses = [one.statuses(&other), other.statuses(&one)];
    for (run, statuses) in runs.iter_mut().zip(statuses) {
        run.statuses = statuses;
    }
}

impl<'a> Index<'a> {
    fn new(history: &'a History, noise: &'a Noise, kinship: Kinship) -> Self {
        let mut index = Self {
            history,
            noise,
            kinship,
            lines: HashSet::new(),
            spots: HashMap::new(),
            values: HashMap::new(),
            stored: HashMap::new(),
        };
        for (number, operation) in (0..).zip(&history.operations) {
            if let Some(spot) = index.spot(operation) {
                index.lines.insert(spot.0);
                if operation.is_own() {
                    index.spots.entry(spot).or_default().push(number);
                }
            }
        }
        for access in &history.accesses {
            let operation = &history.operations[access.instruction as usize];
            match index.spot(operation) {
                Some(_) if operation.is_own() => {
                    index
                        .values
                        .insert((access.instruction, access.nth), access.value);
                }
                Some((line, .., Action::Store)) if !history.is_pointer(access.value) => {
                    index.stored.entry(line).or_default().push(access.value);
                }
                _ => {}
            }
        }
        index
    }

    fn spot(&self, operation: &'a Operation) -> Option<Spot<'a>> {
        let place = operation.place.as_ref().filter(|_| {
            operation.raw.phase == Phase::Step && operation.raw.action != Action::Block
        })?;
        let site = &place.site;
        let line = match self.kinship {
            Kinship::OtherSource => {
                let text = self.history.text.line(site);
                Line::Moved(&site.file, site.function.as_deref(), text)
            }
            _ => Line::Numbered(&site.file, site.line),
        };
        Some((
            line,
            place.column,
            place.inlined.is_some(),
            operation.raw.action,
        ))
    }

    /// The other run's instruction that stands for this one.
    fn twin(&self, number: u32, other: &Self) -> Option<u32> {
        let operation = &self.history.operations[number as usize];
        let spot = self.spot(operation)?;
        let (ours, theirs) = (self.spots.get(&spot)?, other.spots.get(&spot)?);
        if self.kinship == Kinship::SameBinary {
            let raw = |number: &u32| other.history.operations[*number as usize].raw;
            let key = (operation.raw.place, operation.raw.code);
            return theirs
                .iter()
                .copied()
                .find(|it| (raw(it).place, raw(it).code) == key);
        }
        let position = ours.iter().position(|it| *it == number)?;
        (ours.len() == theirs.len()).then(|| theirs[position])
    }

    fn statuses(&self, other: &Self) -> Vec<Status> {
        let numbers = 0..self.history.operations.len() as u32;
        let twins: Vec<_> = numbers.map(|number| self.twin(number, other)).collect();
        let alike: HashSet<_> = (self.stored.iter())
            .filter(|(line, values)| other.stored.get(*line) == Some(values))
            .map(|(line, _)| line)
            .collect();
        let misses = self.kinship != Kinship::Optimized && !other.history.is_partial;
        let status = |(index, access): (usize, &Access)| {
            let operation = self.history.operation(index);
            let Some((line, ..)) = self.spot(operation) else {
                return Status::Unknown;
            };
            match twins[access.instruction as usize] {
                _ if misses && !other.lines.contains(&line) => Status::OnlyHere,
                _ if !operation.is_own() && alike.contains(&line) => Status::Same,
                _ if !operation.is_own() => Status::Unknown,
                Some(twin) => self.against(index, other, twin),
                None if misses && self.kinship == Kinship::SameBinary => Status::OnlyHere,
                None => Status::Unknown,
            }
        };
        self.history
            .accesses
            .iter()
            .enumerate()
            .map(status)
            .collect()
    }

    fn against(&self, index: usize, other: &Self, twin: u32) -> Status {
        let (access, ours) = (
            &self.history.accesses[index],
            self.history.operation(index).raw,
        );
        let theirs = other.history.operations[twin as usize].raw;
        let varies = self
            .noise
            .get(&(ours.place, ours.code))
            .max(other.noise.get(&(theirs.place, theirs.code)));
        let is_extra = access.nth >= theirs.count;
        if is_extra && self.kinship != Kinship::Optimized && varies != Some(&Varies::Count) {
            return Status::OnlyHere;
        } else if is_extra || varies.is_some() {
            return Status::Unknown;
        }
        let value = other.values.get(&(twin, access.nth)).copied();
        if self.history.is_pointer(access.value)
            && value.is_none_or(|it| other.history.is_pointer(it))
            || self.is_unset(index)
        {
            return Status::Unknown;
        }
        let is_equal =
            value.map(|value| are_equal((access.value, ours.bytes), (value, theirs.bytes)));
        // Executions that are not in the log show in the hash, which then counts for the last one.
        let has_gaps = access.nth > 0
            && !self
                .values
                .contains_key(&(access.instruction, access.nth - 1));
        let is_last = access.nth + 1 == ours.count && has_gaps && ours.bytes == theirs.bytes;
        match is_equal {
            Some(false) => Status::OtherValue,
            Some(true) if is_last && ours.hash != theirs.hash => Status::OtherValue,
            Some(true) => Status::Same,
            None if ours.hash == theirs.hash => Status::Same,
            // Only one run logged it, so it has a value of a field that differs.
            None if has_gaps => Status::OtherValue,
            None => Status::Unknown,
        }
    }

    /// Whether it is the second half of a pair such as `None`, which is copied though never set.
    fn is_unset(&self, index: usize) -> bool {
        let history = self.history;
        let Some(before) = index.checked_sub(1) else {
            return false;
        };
        let (tag, payload) = (&history.accesses[before], &history.accesses[index]);
        tag.value == 0
            && (1..=8).contains(&payload.address.wrapping_sub(tag.address))
            && self.spot(history.operation(before)) == self.spot(history.operation(index))
    }
}

/// Of two widths, `usize::MAX` is the same number, and so are the markers just past `isize::MAX`.
fn are_equal(one: (u64, u8), other: (u64, u8)) -> bool {
    let (((narrow, 4), (wide, 8)) | ((wide, 8), (narrow, 4))) = (one, other) else {
        return one.0 == other.0;
    };
    narrow == wide
        || narrow as i32 as u64 == wide
        || narrow.wrapping_sub(1 << 31) == wide.wrapping_sub(1 << 63)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usize_equals_its_wider_twin_unless_it_has_wrapped() {
        let same = |narrow: u32, wide| are_equal((narrow.into(), 4), (wide, 8));
        assert!(same(7, 7) && same(u32::MAX, u64::MAX) && same(1 << 31, 1 << 63));
        assert!(!same(7, 1 << 32 | 7));
    }
}
