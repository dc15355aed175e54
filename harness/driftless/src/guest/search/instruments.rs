//! What an explorer can observe of the engine's process. It copes with any of it missing.

use std::any::Any;
use std::time::Duration;

use crate::guest::game::{Explorable, Origin, Position};
use crate::guest::protocol::{Offer, Samples, Script};
use crate::json::Json;
use crate::state::State;
use crate::Result;

/// Each default is that of a process that has no such instrument.
pub trait Instruments {
    /// Whether there is nothing to choose cases by, not even a state.
    fn is_blind(&self) -> bool {
        false
    }

    /// How many regions of the source are counted.
    fn regions(&self) -> usize {
        0
    }

    /// How many blocks of code the engine has run so far, which measures cost alike on every machine.
    fn blocks(&self) -> u64 {
        0
    }

    /// How often a region has run since the counts were last taken or cleared.
    fn count(&self, _region: u32) -> u64 {
        0
    }

    fn take_counts(&self) -> Vec<(u32, u64)> {
        Vec::new()
    }

    fn clear_counts(&self) {}

    /// Notes comparisons under this number from now on, or none.
    fn listen(&self, _attempt: Option<u32>) {}

    /// The comparisons whose operands have come closer than ever, each with its attempt.
    fn take_closer(&self) -> Vec<(u32, Compare)> {
        Vec::new()
    }

    fn latest_compares(&self) -> Vec<Compare> {
        Vec::new()
    }

    /// Makes a call into the engine. If that outlasts `patience` or ends the process, `case` is reported.
    fn guard(&self, _case: &dyn Fn() -> Script, _patience: Duration, call: &mut dyn FnMut()) {
        call();
    }

    /// Where the last panic was.
    fn take_panic(&self) -> String {
        String::new()
    }

    /// A number that changes every few milliseconds, and is cheaper to read than a clock.
    fn pulse(&self) -> u64 {
        0
    }

    /// What `trial` returns in a copy of the process, or true if it does not. None if there is no copy.
    fn in_a_copy(&self, _patience: Duration, _trial: &mut dyn FnMut() -> bool) -> Option<bool> {
        None
    }
}

impl Instruments for () {}

/// Two integers that the engine compared.
#[derive(Clone, Copy, Debug)]
pub struct Compare {
    /// Three times the place, plus 0, 1 or 2 if `left` was less, equal or greater.
    pub slot: u32,
    pub bits: u8,
    pub left: u64,
    /// The constant, if there is one.
    pub right: u64,
}

impl Compare {
    /// `left - right`. Nothing says what is signed, so wide numbers are taken to be.
    #[inline(always)]
    pub fn difference(left: u64, right: u64, bits: u8) -> i64 {
        match bits {
            32 => i64::from((left as u32).wrapping_sub(right as u32) as i32),
            _ => left.wrapping_sub(right) as i64,
        }
    }
}

/// Stands in for an engine that cannot be explored. It accepts everything and shows nothing, so an
/// explorer of it only makes cases up.
pub struct Blind;

impl Instruments for Blind {
    fn is_blind(&self) -> bool {
        true
    }
}

impl Explorable for Blind {
    fn offer(&self) -> Offer {
        Offer::default()
    }

    fn invent(&self, _: u64, _: u32) -> Samples {
        Samples::default()
    }

    fn read(&self, _: &[Json]) -> Option<Box<dyn Any>> {
        Some(Box::new(()))
    }

    fn open(&self, _: Option<&Json>, _: Origin<'_>) -> Result<Box<dyn Position + '_>> {
        Ok(Box::new(Self))
    }
}

impl Position for Blind {
    fn step(&mut self, _: &dyn Any) -> Result<()> {
        Ok(())
    }

    fn invariants(&mut self) -> Result<()> {
        Ok(())
    }

    fn capture(&mut self) -> Result<State> {
        Ok(State::Unit)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
}
