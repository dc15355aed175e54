//! Playing both sides of a fault in their instrumented builds.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use driftless::protocol::{Capability, Log, Probe};
use driftless::state::State;
use driftless_core::compare;
use driftless_core::error::{Error, Result};
use driftless_core::faults::Kind;
use driftless_core::language::BuildKind;
use driftless_core::model::mode::Mode;
use driftless_core::model::run::End;
use driftless_core::model::scenario::truncated;
use driftless_core::passes::accepted;
use driftless_core::run::{Adapter, Event, ModeSpec, Side, Stream, Watch};

use super::align::{self, Kinship, Noise};
use super::program::Program;
use super::values::{self, Value};
use super::{Contrast, unable};
use crate::backtrace::UserCode;
use crate::experiments::Experiments;
use crate::repetition::TRIES;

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
        let (mut values, is_large) = self.plain_values();
        let builds = Builds::new(self, sides, kind, contrast, &values)?;
        let (probe, tries) = match contrast {
            Contrast::Source(source) => (Some(Probe::PinAllBut(source)), TRIES),
            Contrast::Schedule => (None, 4 * TRIES),
            Contrast::Chance => (None, TRIES),
            Contrast::Sides | Contrast::HeapContents => (None, 1),
        };
        // Another revision's layout may differ on every tick, and so may an accepted field.
        let differs_earlier =
            self.fault.is_revision() || !accepted::entries(&sides[1], &self.played.case).is_empty();
        for _ in 0..tries {
            let [ours, theirs] = builds.play([0, 1], probe, !is_large)?;
            if !self.diverge(&ours, &theirs, differs_earlier) {
                continue;
            }
            if let (Some(a), Some(b), false) = (&ours.state, &theirs.state, differs_earlier) {
                values = values::differing(&compare::differences(a, b));
            }
            let logs = [ours.log, theirs.log];
            return Ok(Some(Logged {
                noise: builds.noise(&logs)?,
                kinship: builds.kinship,
                programs: builds.programs,
                logs,
                values,
            }));
        }
        Ok(None)
    }

    pub(super) fn log_baseline(&self, tick: u64) -> Result<(Log, Program)> {
        let adapter = self.instrumented(self.context.baseline, BuildKind::LOGGED)?;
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
        match adapter.built_as(kind, self.context.progress) {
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
        let (case, is_whole) = (&self.played.case, side.mode().row().needs_later_ticks);
        let case = case.with(truncated(
            &case.script,
            if is_whole { u64::MAX } else { tick },
        ));
        let side = &side.clone().with_timeout(|it| it.saturating_mul(SLOWDOWN));
        Stream::open(side, &[&case], watch)
    }
}

/// The instrumented builds of a fault's two sides, ready to log its tick. The baseline is first.
struct Builds<'a> {
    experiments: &'a Experiments<'a>,
    sides: &'a [Side; 2],
    contrast: Contrast,
    adapters: [Arc<Adapter>; 2],
    programs: [Rc<Program>; 2],
    kinship: Kinship,
    /// The values to look out for.
    values: Vec<u64>,
    /// Under [`Contrast::Schedule`], each run takes another.
    next_schedule: Cell<u64>,
}

impl<'a> Builds<'a> {
    fn new(
        experiments: &'a Experiments<'a>,
        sides: &'a [Side; 2],
        kind: BuildKind,
        contrast: Contrast,
        values: &[Vec<Value>; 2],
    ) -> Result<Self> {
        // An old library lacks the feature, which is better found out before the other build.
        let theirs = experiments.instrumented(&sides[1], kind)?;
        let adapters = [experiments.instrumented(&sides[0], kind)?, theirs];
        let is_one_binary = adapters[0].engine.binary == adapters[1].engine.binary;
        let ours = Rc::new(program(&adapters[0])?);
        let programs = match is_one_binary {
            true => [Rc::clone(&ours), ours],
            false => [ours, Rc::new(program(&adapters[1])?)],
        };
        let kinship = match kind {
            BuildKind::LOGGED if is_one_binary => Kinship::SameBinary,
            BuildKind::LOGGED if experiments.fault.is_revision() => Kinship::OtherSource,
            BuildKind::LOGGED => Kinship::SameSource,
            _ => Kinship::Optimized,
        };
        Ok(Self {
            experiments,
            sides,
            contrast,
            adapters,
            programs,
            kinship,
            values: values.iter().flatten().map(|value| value.bits).collect(),
            next_schedule: Cell::new(0),
        })
    }

    /// Plays the sides with these indices. Both start before either is read, to run side by side.
    fn play(
        &self,
        indices: [usize; 2],
        probe: Option<Probe>,
        with_state: bool,
    ) -> Result<[LoggedRun; 2]> {
        let tick = self.experiments.fault.tick;
        let one = self.start(indices[0], probe, with_state)?;
        let other = self.start(indices[1], probe, with_state)?;
        Ok([read(one, tick)?, read(other, tick)?])
    }

    fn start(&self, index: usize, probe: Option<Probe>, with_state: bool) -> Result<Stream> {
        let focus = self.programs[index].focus(self.experiments.fault.tick, self.values.clone());
        let watch = Watch {
            focus: Some(&focus),
            states: with_state.then_some((focus.tick, focus.tick)),
            probe,
            ..Watch::default()
        };
        let next = &self.next_schedule;
        let spec = match self.contrast {
            Contrast::Schedule => ModeSpec::schedule(next.replace(next.get() + 1)),
            _ => self.sides[index].spec.clone(),
        };
        let side = Side::live(&self.adapters[index], spec);
        self.experiments.start_logged(&side, watch, focus.tick)
    }

    /// What differs between two runs of one side, and so says nothing about the fault.
    fn noise(&self, logs: &[Log; 2]) -> Result<[Noise; 2]> {
        let pinned = |index| {
            let [one, other] = self.play([index; 2], Some(Probe::PinAll), false)?;
            Ok::<_, Error>(align::noise(&one.log, &other.log))
        };
        Ok(match self.contrast {
            Contrast::Schedule | Contrast::Chance => [Noise::new(), Noise::new()],
            Contrast::Source(_) => [pinned(0)?, pinned(1)?],
            _ => {
                let again = self.play([0, 1], None, false)?;
                [0, 1].map(|index| align::noise(&logs[index], &again[index].log))
            }
        })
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
