//! Playing both sides of a fault in their instrumented builds.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use driftless::protocol::{Capability, Log, Probe};
use driftless::state::State;

use super::align::{self, Kinship, Noise};
use super::program::Program;
use super::values::{self, Value};
use super::{Contrast, unable};
use crate::build::BuildKind;
use crate::check::accepted;
use crate::compare;
use crate::error::{Error, Result};
use crate::explain::Kind;
use crate::explain::backtrace::UserCode;
use crate::explain::experiments::Experiments;
use crate::explain::repetition::TRIES;
use crate::model::mode::Mode;
use crate::model::run::End;
use crate::model::scenario::truncated;
use crate::run::{Adapter, Event, Limits, ModeSpec, Side, Stream, Watch};

/// Unoptimised and instrumented code gets this many times the time limit.
const SLOWDOWN: u32 = 10;

/// Two runs that diverge in the fault's tick. Each pair has the baseline first.
pub(super) struct Logged {
    pub(super) logs: [Log; 2],
    pub(super) programs: [Rc<Program>; 2],
    pub(super) noise: [Noise; 2],
    /// Those of the fields that differ.
    pub(super) values: [Vec<Value>; 2],
    pub(super) kinship: Kinship,
}

#[derive(Default)]
struct LoggedRun {
    digests: BTreeMap<u64, u64>,
    state: Option<State>,
    log: Log,
}

impl Experiments<'_> {
    /// None if this kind of build does not diverge in that tick.
    pub(super) fn log(
        &self,
        sides: &[Side; 2],
        kind: BuildKind,
        contrast: Contrast,
    ) -> Result<Option<Logged>> {
        // An old library lacks the feature, which is better found out before the other build.
        let theirs = self.instrumented(&sides[1], kind)?;
        let adapters = [self.instrumented(&sides[0], kind)?, theirs];
        let is_one_binary = adapters[0].engine.binary == adapters[1].engine.binary;
        let ours = Rc::new(program(&adapters[0])?);
        let programs = match is_one_binary {
            true => [Rc::clone(&ours), ours],
            false => [ours, Rc::new(program(&adapters[1])?)],
        };

        let (mut values, is_large) = self.plain_values();
        let wanted: Vec<_> = values.iter().flatten().map(|value| value.bits).collect();
        let schedules = Cell::new(0);
        let start = |index: usize, probe, with_state: bool| {
            let focus = programs[index].focus(self.fault.tick, wanted.clone());
            let watch = Watch {
                focus: Some(&focus),
                states: with_state.then_some((focus.tick, focus.tick)),
                probe,
                ..Watch::default()
            };
            let spec = match contrast {
                Contrast::Schedule => ModeSpec::Scheduling(schedules.replace(schedules.get() + 1)),
                _ => sides[index].spec.clone(),
            };
            self.start_logged(&Side::live(&adapters[index], spec), watch, focus.tick)
        };
        // Both are started before either is read, so that they run side by side.
        let play = |[one, other]: [usize; 2], probe, with_state| {
            let [one, other] = [
                start(one, probe, with_state)?,
                start(other, probe, with_state)?,
            ];
            Ok::<_, Error>([read(one, self.fault.tick)?, read(other, self.fault.tick)?])
        };
        let (probe, tries) = match contrast {
            Contrast::Source(source) => (Some(Probe::PinAllBut(source)), TRIES),
            Contrast::Schedule => (None, 4 * TRIES),
            Contrast::Chance => (None, TRIES),
            Contrast::Sides | Contrast::HeapContents => (None, 1),
        };
        // Another revision's layout may differ on every tick, and so may an accepted field.
        let differs_earlier = self.fault.is_revision()
            || !accepted::entries(&sides[1], &self.played.case, self.context.limits).is_empty();
        for _ in 0..tries {
            let [ours, theirs] = play([0, 1], probe, !is_large)?;
            if !self.diverge(&ours, &theirs, differs_earlier) {
                continue;
            }
            if let (Some(a), Some(b), false) = (&ours.state, &theirs.state, differs_earlier) {
                values = values::differing(&compare::differences(a, b));
            }
            let logs = [ours.log, theirs.log];
            let pinned = |index| {
                let [one, other] = play([index; 2], Some(Probe::PinAll), false)?;
                Ok::<_, Error>(align::noise(&one.log, &other.log))
            };
            let noise = match contrast {
                Contrast::Schedule | Contrast::Chance => [Noise::new(), Noise::new()],
                Contrast::Source(_) => [pinned(0)?, pinned(1)?],
                _ => {
                    let again = play([0, 1], None, false)?;
                    [0, 1].map(|index| align::noise(&logs[index], &again[index].log))
                }
            };
            let kinship = match kind {
                _ if is_one_binary && kind == BuildKind::Logged => Kinship::SameBinary,
                BuildKind::Logged if self.fault.is_revision() => Kinship::OtherSource,
                BuildKind::Logged => Kinship::SameSource,
                _ => Kinship::Optimized,
            };

            return Ok(Some(Logged {
                logs,
                programs,
                noise,
                values,
                kinship,
            }));
        }
        Ok(None)
    }

    pub(super) fn log_baseline(&self, tick: u64) -> Result<(Log, Program)> {
        let adapter = self.instrumented(self.context.baseline, BuildKind::Logged)?;
        let program = program(&adapter)?;
        let focus = program.focus(tick, Vec::new());
        let watch = Watch {
            focus: Some(&focus),
            ..Watch::default()
        };
        let stream = self.start_logged(&Side::plain(&adapter), watch, tick)?;
        Ok((read(stream, tick)?.log, program))
    }

    fn instrumented(&self, side: &Side, kind: BuildKind) -> Result<Arc<Adapter>> {
        let adapter = side
            .adapter()
            .ok_or_else(|| unable("a bundle cannot be traced"))?;
        let name = side.run().in_mode(Mode::Plain);
        if !adapter.has(Capability::Instrumentable) {
            return Err(unable(format!(
                "the driftless library of {name} is too old to trace"
            )));
        }
        match adapter.built_as(kind, self.context.limits, self.context.progress) {
            Ok(built) if built.has(Capability::Trail) => Ok(built),
            Err(Error::Interrupted) => Err(Error::Interrupted),
            other => {
                tracing::debug!(error = ?other.err(), "no instrumented build");
                Err(unable(format!(
                    "{name} does not build with instrumentation; --log has the error"
                )))
            }
        }
    }

    /// The values that differed in the plain runs, and whether their states are too large to fetch
    /// again.
    fn plain_values(&self) -> ([Vec<Value>; 2], bool) {
        let Kind::Drift(Ok(pair)) = &self.fault.kind else {
            return (Default::default(), true);
        };
        let mut values = values::differing(&pair.differences);
        if self.fault.is_revision() {
            values.reverse();
        }
        (values, pair.is_large)
    }

    /// Whether the two first differ in the fault's tick, or differ there at all if `differs_earlier`.
    fn diverge(&self, ours: &LoggedRun, theirs: &LoggedRun, differs_earlier: bool) -> bool {
        let tick = self.fault.tick;
        let differs =
            |(tick, digest): (&u64, &u64)| ours.digests.get(tick).is_some_and(|it| it != digest);
        theirs.digests.range(tick..=tick).any(differs)
            && (differs_earlier || !theirs.digests.range(..tick).any(differs))
    }

    fn start_logged(&self, side: &Side, watch: Watch<'_>, tick: u64) -> Result<Stream> {
        let (case, is_whole) = (&self.played.case, side.mode().needs_later_ticks());
        let case = case.with(truncated(
            &case.script,
            if is_whole { u64::MAX } else { tick },
        ));
        let limits = Limits {
            timeout: self.context.limits.timeout.saturating_mul(SLOWDOWN),
            ..self.context.limits.clone()
        };
        Stream::open(side, &[&case], watch, &limits)
    }
}

fn program(adapter: &Adapter) -> Result<Program> {
    Program::open(&adapter.engine.binary, UserCode::of(adapter)?)
}

fn read(mut stream: Stream, tick: u64) -> Result<LoggedRun> {
    let (mut played, mut is_logged) = (LoggedRun::default(), false);
    loop {
        match stream.event()? {
            Event::Digests(first, digests) => {
                let near = (first..)
                    .zip(digests)
                    .filter(|it| (tick.saturating_sub(1)..=tick).contains(&it.0));
                played.digests.extend(near);
            }
            Event::State(state) => played.state = state,
            Event::Log(log) => (played.log, is_logged) = (log, true),
            Event::End(ended) => {
                return match ended.end {
                    End::Failed(failure) if !is_logged => {
                        let message = failure.message.lines().next().unwrap_or_default();
                        Err(unable(format!("the instrumented run failed: {message}")))
                    }
                    _ => Ok(played),
                };
            }
            _ => {}
        }
    }
}
