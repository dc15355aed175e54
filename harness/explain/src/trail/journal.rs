//! The trail of an engine in a runtime, whose expressions report their own values.
//!
//! Both runs note one tick. The first expression that differs is tried: it counts if giving one run the
//! other's values changes the state. What it has read leads to its writer, and so to an earlier tick.

use std::collections::{BTreeMap, BTreeSet};

use driftless::protocol::{
    During, Expression, ExpressionKind, Journal, JournalQuery, Note, Written,
};
use driftless_core::error::Result;
use driftless_core::faults::Kind;
use driftless_core::language::BuildKind;
use driftless_core::model::finding::{Role, Site, TrailEntry};
use driftless_core::model::mode::Mode;
use driftless_core::model::scenario::{Case, truncated};
use driftless_core::run::{Event, Side, Stream, Watch};

use super::{Hidden, Origin, Trail, last_names, runs, unable};
use crate::evidence::Evidence;
use crate::experiments::Experiments;

/// Each is a run, and so many are made for one tick.
const MAX_GIFTS: usize = 12;
const MAX_HOPS: usize = 4;
/// A skip changes many fields at once, and any may be the first to go wrong.
const MAX_SKIPPED_FIELDS: usize = 4;

/// One run, with the digests of the fault's tick: after its step, and then after a restore or the like.
struct Played {
    journal: Journal,
    digests: Vec<u64>,
}

/// The first evaluation of one expression that differs.
struct Difference<'a> {
    expression: &'a Expression,
    /// The baseline's, and the other run's if that has the expression at all.
    notes: (&'a Note, Option<&'a Note>),
}

struct Tracer<'a> {
    sides: [Side; 2],
    case: Case,
    experiments: &'a Experiments<'a>,
    /// The last names of the fields that differ.
    fields: Vec<String>,
    /// The expressions whose gifts have changed nothing.
    harmless: BTreeSet<u32>,
}

impl Experiments<'_> {
    pub(super) fn journal_trail(&self, evidence: &Evidence<'_>) -> Result<Trail> {
        let (baseline, fault) = (self.context.baseline, self.fault);
        let distance = |side: &&Side| {
            (
                side.mode() == Mode::Maths,
                side.traits() != baseline.traits(),
                side.traits().runner.len(),
            )
        };
        let others = fault.sides.iter().filter(|it| it.adapter().is_some());
        let other = others
            .min_by_key(distance)
            .ok_or_else(|| unable("a bundle cannot be traced"))?;
        let journaled = |side: &Side| {
            let adapter = side
                .adapter()
                .ok_or_else(|| unable("a bundle cannot be traced"))?;
            let adapter = adapter.built_as(BuildKind::JOURNALED, self.context.progress)?;
            Ok(runs::patient(Side::live(&adapter, side.spec.clone())))
        };
        let is_whole = other.mode().row().needs_later_ticks || other.saver().is_some();
        let script = truncated(
            &self.played.case.script,
            if is_whole { u64::MAX } else { fault.tick },
        );
        let paths = match &fault.kind {
            Kind::Drift(Ok(pair)) => Vec::from_iter(
                pair.differences
                    .iter()
                    .take(4)
                    .map(|it| it.path.to_string()),
            ),
            _ => Vec::new(),
        };
        let sides: [Result<Side>; 2] = [baseline, other].map(journaled);
        let [ours, theirs] = sides;
        let mut tracer = Tracer {
            sides: [ours?, theirs?],
            case: self.played.case.with(script),
            experiments: self,
            fields: paths.iter().flat_map(|it| last_names(it).take(2)).collect(),
            harmless: BTreeSet::new(),
        };
        let changes = evidence.change.iter().chain(&evidence.setting);
        let sites = [
            evidence.unsteady.as_ref().and_then(|it| it.site.as_ref()),
            evidence.maths_call.as_ref().and_then(|it| it.1.as_ref()),
        ];
        let mut sites = sites
            .into_iter()
            .flatten()
            .chain(changes.flat_map(|it| &it.trail).map(|it| &it.site));
        let trail = match sites.next() {
            Some(origin) => tracer.onwards_from(origin)?,
            None => tracer.trail()?,
        };
        match trail.entries.is_empty() {
            true => Err(unable(
                "no value or branch in the project's own code is seen to differ",
            )),
            false => Ok(trail),
        }
    }
}

impl Tracer<'_> {
    fn trail(&mut self) -> Result<Trail> {
        let (mut trail, mut tick) = (Trail::default(), self.experiments.fault.tick);
        let mut runs = self.both(&self.query(tick))?;
        if runs[0].digests.last() == runs[1].digests.last() {
            return Err(unable("the instrumented build does not show the drift"));
        }
        let mode = self.sides[1].mode();
        // A skip has no tick to compare with, and nor has what a restore or a rewind changes at once.
        let is_step =
            runs[0].digests.first() != runs[1].digests.first() && mode != Mode::FastForward;
        trail.entries = self.last_writes(&runs, is_step);
        for hop in (0..MAX_HOPS).filter(|_| is_step) {
            let Some((found, agrees)) = self.first_that_matters(&runs, tick)? else {
                // Equal values were then written to another object, as when a restore splits one in two.
                let writer = runs[1].journal.last_in_steps.first().filter(|_| hop == 0);
                let maker = writer.and_then(|it| runs[1].entry(it.maker?, Role::Restore, None));
                trail.entries.splice(0..0, maker);
                break;
            };
            trail.is_confirmed |= agrees && hop == 0;
            match self.follow(&mut trail, &runs, &found, tick)? {
                Some(earlier) => tick = earlier,
                None => break,
            }
            runs = self.both(&self.query(tick))?;
        }
        Ok(trail)
    }

    /// Puts a difference and its writer in front of the trail, and returns the earlier tick that it came from.
    fn follow(
        &self,
        trail: &mut Trail,
        runs: &[Played; 2],
        found: &Difference<'_>,
        tick: u64,
    ) -> Result<Option<u64>> {
        let (expression, (ours, theirs), mode) =
            (found.expression, found.notes, self.sides[1].mode());
        let writers = [
            ours.writer.as_ref(),
            theirs.and_then(|it| it.writer.as_ref()),
        ];
        let is_read = expression.kind == ExpressionKind::Read
            || writers.iter().flatten().any(|it| is_before(it, tick));
        let role = match expression.kind {
            _ if theirs.is_none() => Role::Change,
            _ if is_read => Role::Read,
            ExpressionKind::Call => Role::Source,
            ExpressionKind::Test => Role::Branch,
            _ => Role::Value,
        };
        let callee = (role == Role::Source).then(|| expression.name.clone());
        let own = runs[0]
            .entry(expression.key, role, Some(tick))
            .map(|it| TrailEntry { callee, ..it });
        trail
            .entries
            .splice(0..0, own.into_iter().chain(runs[0].callers(&ours.callers)));
        if role != Role::Read || self.experiments.fault.is_revision() {
            return Ok(None);
        }

        let name = match (expression.kind, expression.name.rsplit_once('.')) {
            (ExpressionKind::Call, Some((collection, _))) => collection,
            _ => &expression.name,
        };
        let told = |side: usize, role| {
            let mut entries = Vec::from_iter(
                writers[side]
                    .iter()
                    .flat_map(|it| runs[side].written(it, role)),
            );
            entries
                .iter_mut()
                .take(1)
                .for_each(|it| it.value = Some(name.to_owned()));
            entries
        };
        let origin = writers[1].and_then(|it| Some((role_of(it.during)?, it.during)));
        let earlier = writers
            .iter()
            .flatten()
            .filter(|it| it.during == During::Step && it.tick < tick);
        let since = match origin {
            None => self.first_difference(Vec::from_iter(earlier.map(|it| it.key)))?,
            Some(_) => None,
        };
        if origin.is_some() || since.is_some() || [Mode::Restored, Mode::Resumed].contains(&mode) {
            let written = writers[1].filter(|it| it.during != During::EarlierRun);
            trail.hidden.retain(|it| it.paths != [name]);
            trail.hidden.insert(
                0,
                Hidden {
                    paths: vec![name.to_owned()],
                    is_static: expression.is_shared,
                    since: since.or(written.map(|it| it.tick)),
                },
            );
        }
        if let Some((role, during)) = origin {
            trail.origin = Some(match during {
                During::EarlierRun => Origin::Earlier("the game".to_owned()),
                _ => Origin::Between(mode),
            });
            // What play had put there is what a restore has lost.
            let lost = told(0, Role::Write)
                .into_iter()
                .filter(|_| during == During::Restore);
            trail
                .entries
                .splice(0..0, told(1, role).into_iter().chain(lost));
        } else if since.is_some() {
            let later = writers[1].map(|it| it.tick) > writers[0].map(|it| it.tick);
            trail.entries.splice(0..0, told(later.into(), Role::Write));
        }
        Ok(since.filter(|it| *it < tick))
    }

    /// For an origin that an experiment has named: the calls that lead to it, and the write.
    fn onwards_from(&self, origin: &Site) -> Result<Trail> {
        let runs = self.both(&self.query(self.experiments.fault.tick))?;
        let is_there = |it: &Expression| {
            (&it.place.file, it.place.line) == (&origin.file, origin.line)
                && it.kind == ExpressionKind::Call
        };
        let differing = differences(&runs, false)
            .into_iter()
            .find(|it| is_there(it.expression));
        let callers = differing.map(|it| runs[0].callers(&it.notes.0.callers));
        Ok(Trail {
            entries: callers
                .into_iter()
                .flatten()
                .chain(self.last_writes(&runs, true))
                .collect(),
            ..Trail::default()
        })
    }

    /// Where the fields that differ got their values.
    fn last_writes(&self, runs: &[Played; 2], is_step: bool) -> Vec<TrailEntry> {
        let (fault, [ours, theirs]) = (self.experiments.fault, runs);
        if is_step {
            // Another revision's lines are not the working tree's.
            let sides = runs.iter().take(if fault.is_revision() { 1 } else { 2 });
            let last = sides.filter_map(|run| Some((run, run.journal.last_in_steps.first()?)));
            let last = last.into_iter().find(|it| it.1.tick == fault.tick);
            return Vec::from_iter(
                last.and_then(|(run, it)| run.entry(it.key, Role::Write, Some(it.tick))),
            );
        }
        let each = if self.sides[1].mode() == Mode::FastForward {
            MAX_SKIPPED_FIELDS
        } else {
            1
        };
        let others = theirs
            .journal
            .last_writers
            .iter()
            .take(each)
            .filter(|_| !fault.is_revision());
        let others =
            others.flat_map(|it| theirs.written(it, role_of(it.during).unwrap_or(Role::Write)));
        let own = ours
            .journal
            .last_writers
            .first()
            .and_then(|it| ours.entry(it.key, Role::Write, Some(it.tick)));
        others.chain(own).collect()
    }

    /// It also says whether the gift has made the two runs agree.
    fn first_that_matters<'a>(
        &mut self,
        runs: &'a [Played; 2],
        tick: u64,
    ) -> Result<Option<(Difference<'a>, bool)>> {
        let (mut untried, mut gifts) = (Vec::<Difference<'a>>::new(), 0);
        for found in differences(runs, self.experiments.fault.is_revision()) {
            let (key, (ours, theirs)) = (found.expression.key, found.notes);
            let Some(theirs) = theirs.filter(|it| !is_reordered(&ours.value, &it.value)) else {
                return Ok(Some((found, false)));
            };
            if self.harmless.contains(&key) {
                continue;
            } else if !ours.value.starts_with('=') || !theirs.value.starts_with('=') {
                untried.push(found);
            } else if gifts < MAX_GIFTS {
                gifts += 1;
                let values = found
                    .expression
                    .notes
                    .iter()
                    .map(|it| it.value.clone())
                    .collect();
                let query = JournalQuery {
                    gift: Some((key, values)),
                    ..self.query(tick)
                };
                let given = self.read(self.start(1, &query)?)?.digests;
                if given.first() != runs[1].digests.first() {
                    // An object cannot be given, but a test of what has just been looked up speaks for it.
                    let is_tested = |it: &Difference<'_>| {
                        found.expression.kind == ExpressionKind::Test
                            && it.notes.0.time + 1 == ours.time
                    };
                    let found = untried.pop().filter(is_tested).unwrap_or(found);
                    return Ok(Some((found, given.first() == runs[0].digests.first())));
                }
                self.harmless.insert(key);
            }
        }
        Ok(untried.into_iter().next().map(|it| (it, false)))
    }

    /// The first tick in which one of these expressions differs, or runs on one side only.
    fn first_difference(&self, watched: Vec<u32>) -> Result<Option<u64>> {
        if watched.is_empty() {
            return Ok(None);
        }
        let runs = self.both(&JournalQuery {
            watched,
            ..self.query(0)
        })?;
        let [ours, theirs] = runs.each_ref().map(|run| {
            let all = run.journal.expressions.iter();
            BTreeSet::from_iter(
                all.flat_map(|it| it.notes.iter().map(|note| (note.time, it.key, &note.value))),
            )
        });
        // A run that resumes from a save has no earlier ticks.
        let first = theirs
            .first()
            .filter(|_| self.sides[1].saver().is_some())
            .map_or(0, |it| it.0);
        let ticks = ours.symmetric_difference(&theirs).map(|it| it.0);
        Ok(ticks.into_iter().find(|it| *it >= first).map(u64::from))
    }

    fn query(&self, tick: u64) -> JournalQuery {
        JournalQuery {
            tick,
            fields: self.fields.clone(),
            ..JournalQuery::default()
        }
    }

    fn start(&self, side: usize, query: &JournalQuery) -> Result<Stream> {
        let watch = Watch {
            journal: Some(query),
            ..Watch::default()
        };
        Stream::open(&self.sides[side], &[&self.case], watch)
    }

    fn both(&self, query: &JournalQuery) -> Result<[Played; 2]> {
        let (ours, theirs) = (self.start(0, query)?, self.start(1, query)?);
        Ok([self.read(ours)?, self.read(theirs)?])
    }

    fn read(&self, mut stream: Stream) -> Result<Played> {
        let (mut journal, mut digests) = (Journal::default(), Vec::new());
        loop {
            match stream.event()? {
                Event::Digests(first, all) => {
                    let own = (first..)
                        .zip(all)
                        .filter(|it| it.0 == self.experiments.fault.tick);
                    digests.extend(own.map(|it| it.1));
                }
                Event::Journal(sent) => journal = sent,
                Event::End(_) => return Ok(Played { journal, digests }),
                _ => {}
            }
        }
    }
}

/// In the order in which the baseline gets to them. Only in another revision may an expression be missing
/// for a reason of its own, and not because of a branch.
fn differences(runs: &[Played; 2], is_revision: bool) -> Vec<Difference<'_>> {
    let others = BTreeMap::from_iter(
        runs[1]
            .journal
            .expressions
            .iter()
            .map(|it| (it.key, &it.notes)),
    );
    let mut all = Vec::new();
    for expression in &runs[0].journal.expressions {
        let notes = match others.get(&expression.key) {
            Some(theirs) => {
                let mut both = expression.notes.iter().zip(*theirs);
                both.find(|(a, b)| differ(&a.value, &b.value))
                    .map(|(a, b)| (a, Some(b)))
            }
            None => expression
                .notes
                .first()
                .filter(|_| is_revision)
                .map(|it| (it, None)),
        };
        all.extend(notes.map(|notes| Difference { expression, notes }));
    }
    all.sort_by_key(|it| it.notes.0.time);
    all
}

/// Collections of one size whose elements differ do not count, since reading an element shows that better.
fn differ(ours: &str, theirs: &str) -> bool {
    let size = |it: &'_ str| {
        it.strip_prefix('#')
            .and_then(|it| it.split(' ').next())
            .map(str::to_owned)
    };
    match (size(ours), size(theirs)) {
        (Some(a), Some(b)) => a != b || is_reordered(ours, theirs),
        (None, None) => ours != theirs,
        _ => !ours.is_empty() && !theirs.is_empty(),
    }
}

fn is_reordered(ours: &str, theirs: &str) -> bool {
    let contents = |it: &'_ str| it.rsplit_once(' ').map(|it| it.0.to_owned());
    ours.starts_with('#') && ours != theirs && contents(ours) == contents(theirs)
}

fn is_before(writer: &Written, tick: u64) -> bool {
    writer.tick < tick || writer.during != During::Step
}

/// None for what both runs do.
fn role_of(during: During) -> Option<Role> {
    Some(match during {
        During::Step => return None,
        During::Restore => Role::Restore,
        During::Save => Role::Save,
        During::Present => Role::Present,
        During::Detour => Role::Detour,
        During::Other | During::EarlierRun => Role::Earlier,
    })
}

impl Played {
    fn entry(&self, key: u32, role: Role, tick: Option<u64>) -> Option<TrailEntry> {
        let expression = self.journal.expressions.iter().find(|it| it.key == key)?;
        Some(TrailEntry {
            tick,
            ..TrailEntry::new(expression.place.clone().into(), role)
        })
    }

    fn callers(&self, keys: &[u32]) -> Vec<TrailEntry> {
        keys.iter()
            .filter_map(|&it| self.entry(it, Role::Caller, None))
            .collect()
    }

    /// The write, and what led to it.
    fn written(&self, writer: &Written, role: Role) -> Vec<TrailEntry> {
        let tick = Some(writer.tick).filter(|_| writer.during != During::EarlierRun);
        let source = writer.source.filter(|_| writer.during != During::Step);
        let around = [(source, Role::Through), (writer.saver, Role::Save)];
        let around = around
            .into_iter()
            .filter_map(|(key, role)| self.entry(key?, role, tick));
        let own = self.entry(writer.key, role, tick).into_iter();
        own.chain(self.callers(&writer.callers))
            .chain(around)
            .collect()
    }
}
