//! Noticing a game that never begins, such as one that stays in its loading screen.

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy::ecs::change_detection::Tick;
use bevy::ecs::schedule::InternedScheduleLabel;
use bevy::prelude::*;
use driftless::hooks;

use super::changes::{self, Journal};
use super::loading;
use crate::state::{self, Shown};

/// What has been seen of a game, until it is seen to play.
pub(super) struct Idle {
    has_systems: bool,
    /// The game's own systems in a tick that have not run.
    waiting: BTreeSet<Arc<str>>,
    has_changed: bool,
    has_entities: bool,
}

impl Idle {
    /// For a tick of these schedules, which have not run.
    pub(super) fn new(world: &World, labels: &[InternedScheduleLabel]) -> Self {
        let schedules = world.resource::<Schedules>();
        let graphs = labels.iter().filter_map(|&it| schedules.get(it));
        let names = graphs.flat_map(|it| it.graph().systems.iter().map(|it| it.1.name()));
        let own = names.filter(|it| {
            !(changes::is_bookkeeping(it) || state::is_bevys(it) || state::is_physics(it))
        });
        let waiting = BTreeSet::from_iter(own.map(|it| it.to_string().into()));
        Self {
            has_systems: !waiting.is_empty(),
            waiting,
            has_changed: false,
            has_entities: false,
        }
    }

    /// None once the game plays.
    pub(super) fn after_tick(mut self, world: &World, began: Tick) -> Option<Self> {
        let shown = world.resource::<Shown>();
        for system in world.resource::<Journal>().systems() {
            self.waiting.remove(system);
        }
        self.has_changed |= !changes::since(world, began, |it| it.is_shown(shown)).is_empty();
        self.has_entities |= shown.entities(world).next().is_some();
        let why = self.reason(world).map(|why| {
            let help = loading::failure(world).unwrap_or_else(|| {
                "if the game begins in a menu or a lobby, put it in its playing state in `build`"
                    .to_owned()
            });
            format!("{why}; {help}")
        });
        let is_idle = why.is_some();
        hooks::idle(why);
        is_idle.then_some(self)
    }

    fn reason(&self, world: &World) -> Option<String> {
        // A counter of frames may well run behind a loading screen.
        let awaits_entities = || {
            world.resource::<Shown>().has_own_components(world)
                && changes::parts(world).any(|it| changes::is_states(&it.0.path(world)))
        };
        match (self.has_entities, self.has_changed, self.waiting.first()) {
            (_, false, _) if !self.has_systems => Some("a tick has no system of the game's".into()),
            (_, false, Some(system)) => Some(format!(
                "no tick changes the state, and `{system}` never runs"
            )),
            (false, false, None) => {
                Some("the state has no entities, and no tick changes it".into())
            }
            (false, true, _) if awaits_entities() => Some("the state never has an entity".into()),
            _ => None,
        }
    }
}
