//! The legs that have no second run to compare with: only one run saves, restores, rewinds or
//! presents between two steps. So these look for a field's writers.

use driftless::protocol::shim::{after, before};
use driftless::protocol::{Action, Phase};
use driftless_core::model::finding::{Role, TrailEntry};
use driftless_core::model::mode::Mode;
use driftless_core::passes::tries::FILLS;

use super::entries::{Goal, Leg};
use super::history::History;
use super::runs::Builds;
use super::tick::Tick;
use super::values::Value;
use crate::memory::Field;

/// What draws or saves is often far from the helper that does the harm.
const MAX_CALLERS: usize = 4;

/// The lines that made the goal differ after this tick's step, in the run that is not the baseline.
pub(super) fn leg(tick: &Tick<'_>, goal: &Goal, mode: Mode) -> Leg {
    let history = &tick.runs[1];
    let is_new_game = [Mode::Restored, Mode::Resumed].contains(&mode);
    let writer_of = |field| {
        let writer = match is_new_game {
            true => restorer(history, Some(field), &goal.values[1]),
            false => writer(
                history,
                field,
                1,
                &[Phase::Save, Phase::Detour, Phase::Restore],
            ),
        };
        Some((field, writer?))
    };
    let found = goal.fields.iter().find_map(writer_of);
    let field = found.map(|it| it.0).or(goal.fields.first());
    let writer = found
        .map(|it| it.1)
        .or_else(|| restorer(history, None, &goal.values[1]));

    let about = |index, role| {
        let entry = history.entry(index, role)?;
        let Some(field) = field else {
            return Some(entry);
        };
        let site = history.text.naming(&entry.site, &[field.name()]);
        let site = site.unwrap_or_else(|| entry.site.clone());
        Some(TrailEntry {
            site,
            ..entry.about(&field.path)
        })
    };
    let mut entries = Vec::new();
    if let Some(writer) = writer {
        let role = match (history.operation(writer).raw.phase, mode) {
            (Phase::Save, _) => Role::Save,
            (Phase::Detour, _) => Role::Detour,
            (_, Mode::Presented) => Role::Present,
            (_, Mode::Interleaved) => Role::Earlier,
            _ => Role::Restore,
        };
        entries.extend(about(writer, role));
        entries.extend(history.callers(writer, MAX_CALLERS));
    }
    // Where the value lay before, if this run has played the tick.
    let changed = tick.changed(1, [after(tick.number), before(tick.number + 1)]);
    let old = field.and_then(|field| changed.iter().find(|it| !it.keys.is_disjoint(&field.keys)));
    if let Some(old) = old.filter(|_| is_new_game || mode == Mode::Rollback) {
        entries.extend(saver(history, old).and_then(|it| about(it, Role::Save)));
        match step_writer(history, old, 0).filter(|_| is_new_game) {
            Some(played) => entries.extend(about(played, Role::Write)),
            None if is_new_game => entries.extend(writer.and_then(|it| stale(tick, it))),
            None => {}
        }
    }
    Leg::of(entries)
}

/// The step's last store into a field, whose addresses are those of its leaves on this side.
pub(super) fn step_writer(history: &History, field: &Field, side: usize) -> Option<usize> {
    let stores = history
        .during(Phase::Step)
        .filter(|&it| history.is(it, Action::Store));
    let in_place = stores.rev().find(|&it| history.touches(it, field, side));
    in_place.or_else(|| naming(history, field, Phase::Step).filter(|_| field.is_static))
}

/// Its last store in these phases. A large value is copied unseen, and then its name must do.
fn writer(history: &History, field: &Field, side: usize, phases: &[Phase]) -> Option<usize> {
    let all = phases.iter().flat_map(|&phase| history.during(phase));
    let stores =
        all.filter(|&it| history.is(it, Action::Store) && history.touches(it, field, side));
    let named = || {
        phases
            .iter()
            .filter_map(|&phase| naming(history, field, phase))
            .max()
    };
    stores.max().or_else(named)
}

/// The last line of a phase that changes the field by its name, or else that has its name.
fn naming(history: &History, field: &Field, phase: Phase) -> Option<usize> {
    let named = || history.during(phase).rfind(|&it| history.names(it, field));
    history.last_changing(phase, &[field.name()]).or_else(named)
}

/// Where a save or a checkpoint takes the field.
fn saver(history: &History, field: &Field) -> Option<usize> {
    let loads = |&it: &usize| history.is(it, Action::Load) && history.touches(it, field, 0);
    let read = history
        .during(Phase::Save)
        .find(|it| loads(it) && !history.is_derived(*it));
    read.or_else(|| naming(history, field, Phase::Save))
}

/// Where a restore made one of these values. It builds the game elsewhere and then moves it, so an
/// address says little.
fn restorer(history: &History, field: Option<&Field>, values: &[Value]) -> Option<usize> {
    let holds = |index: usize| {
        let (value, bytes) = (
            history.accesses[index].value,
            history.operation(index).raw.bytes,
        );
        history.is(index, Action::Store)
            && !history.operation(index).is_argument()
            && !history.is_derived(index)
            && values.iter().any(|it| it.is(value, bytes))
    };
    let stores = Vec::from_iter(history.during(Phase::Restore).filter(|&it| holds(it)));
    let latest = |fits: &dyn Fn(usize) -> bool| stores.iter().copied().rfind(|&it| fits(it));
    // A small number is stored all over.
    let is_rare = |index: usize| history.accesses[index].value > 1;
    let last = field
        .and_then(|field| {
            latest(&|it| history.touches(it, field, 1))
                .or_else(|| latest(&|it| history.names(it, field)))
        })
        .or_else(|| latest(&is_rare));
    let Some(last) = last else {
        return naming(history, field?, Phase::Restore);
    };
    let is_alike = |&&it: &&usize| {
        let [one, other] = [it, last].map(|it| &history.accesses[it]);
        (one.activation.began, one.value) == (other.activation.began, other.value) && is_rare(it)
    };
    let first = stores.iter().find(is_alike).map_or(last, |it| *it);
    // Code that also starts a game is right in itself. The fault is in calling it to restore one.
    let function = |index| history.site(index).map(|site| (&site.file, &site.function));
    let also_starts = history
        .during(Phase::Start)
        .any(|it| function(it) == function(first));
    history
        .caller(first)
        .filter(|_| also_starts)
        .or(Some(first))
}

/// For a value that this step left alone and that a restore now computes otherwise: the step's store
/// into something that the restore computes it from.
fn stale(tick: &Tick<'_>, restorer: usize) -> Option<TrailEntry> {
    let history = &tick.runs[1];
    let began = history.accesses[restorer].activation.began;
    let inside = history
        .during(Phase::Restore)
        .filter(|&it| history.accesses[it].activation.began == began);
    let lines = Vec::from_iter(inside.chain(history.caller(restorer)));
    let changed = tick.changed(1, [before(tick.number), after(tick.number)]);
    let mut used = changed
        .iter()
        .filter(|field| lines.iter().any(|&it| history.names(it, field)));
    used.find_map(|field| {
        Some(
            history
                .entry(step_writer(history, field, 1)?, Role::Stale)?
                .about(&field.path),
        )
    })
}

/// Where the memory was freed that a leg's step reads.
pub(super) fn freed(tick: &Tick<'_>, leg: &Leg, builds: &Builds<'_>) -> Option<TrailEntry> {
    let history = &tick.runs[leg.side];
    // Memory that has been handed out again holds another byte.
    let is_filled = |&index: &usize| {
        let bytes = history.accesses[index].value.to_le_bytes();
        let read = &bytes[..usize::from(history.operation(index).raw.bytes).min(8)];
        history.is(index, Action::Load)
            && history.differs(index)
            && read.iter().all(|it| *it == FILLS[leg.side])
    };
    let all = leg.chain.iter().copied().chain(history.during(Phase::Step));
    let free = all.filter(is_filled).find_map(|index| {
        let address = history.accesses[index].address;
        history
            .frees
            .iter()
            .rfind(|it| address.wrapping_sub(it.address) < it.bytes)
    })?;
    let site = builds.programs[leg.side].place(free.place)?.site;
    Some(TrailEntry {
        tick: Some(free.tick),
        ..TrailEntry::new(site, Role::Free)
    })
}
