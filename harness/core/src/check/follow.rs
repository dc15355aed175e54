//! One run with its states, for `replay`.

use std::sync::mpsc::sync_channel;
use std::thread;

use super::Checker;
use crate::compare::{self, Path};
use crate::error::{Error, Result};
use crate::model::scenario::Case;
use crate::passes::ticks::Points;
use crate::run::Side;
use crate::verdict::results::Replay;

const MAX_FOLLOWED: usize = 100_000;

/// Fills in the state at the replay's tick, and each change of the fields to follow.
/// There is nothing to show if the run ends before the tick.
/// What the engine prints meanwhile is passed on.
pub fn watch(
    follow: &[String],
    checker: &Checker<'_>,
    side: &Side,
    case: &Case,
    replay: Replay,
) -> Result<Option<Replay>> {
    let first = if follow.is_empty() { replay.tick } else { 0 };
    let progress = checker.progress;
    let (prints, printed) = sync_channel::<Vec<u8>>(16);
    thread::scope(|scope| {
        // This thread ends once the process has exited and its pipes are empty.
        scope.spawn(move || {
            printed
                .iter()
                .for_each(|it| progress.relay(&String::from_utf8_lossy(&it)))
        });
        let points = Points::printing(
            side,
            case,
            (first, replay.tick),
            Some(&prints),
            &checker.limits,
        );
        drop(prints);
        read(points?, first, follow, replay)
    })
}

fn read(
    mut points: Points,
    first: u64,
    follow: &[String],
    mut replay: Replay,
) -> Result<Option<Replay>> {
    let mut latest = vec![None; follow.len()];
    while let Some(point) = points.read()? {
        let state = match point.state {
            Some(state) => state,
            None if point.tick < first => continue,
            None => {
                return Err(Error::Unable(format!(
                    "the state at tick {} is past the limits",
                    point.tick
                )));
            }
        };
        for (path, latest) in follow.iter().zip(&mut latest) {
            let value = Path::find_text(path, &state);
            if value != latest.as_ref() {
                replay.followed.push((
                    point.tick,
                    path.clone(),
                    value.map_or("absent".into(), compare::show),
                ));
                *latest = value.cloned();
            }
        }
        if replay.followed.len() > MAX_FOLLOWED {
            let limit = format!("the followed fields change more than {MAX_FOLLOWED} times");
            return Err(Error::Input(format!(
                "{limit}; stop sooner with --tick {}",
                point.tick - 1
            )));
        }
        if point.tick == replay.tick {
            let unseen = follow
                .iter()
                .find(|path| !replay.followed.iter().any(|change| change.1 == **path));
            if let Some(path) = unseen {
                return Err(Error::Input(format!(
                    "no state has a field `{path}`; leave out --follow to see the fields"
                )));
            }
            return Ok(Some(Replay {
                state: compare::to_json(&state),
                ..replay
            }));
        }
    }
    Ok(None)
}
