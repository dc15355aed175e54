//! Telling working data from state that is not rolled back.
//!
//! A tick that is played, rewound and played again starts from what its first go has left. What it
//! writes before it reads ends the same both times. What it carries on, such as a counter, does not.

use std::hash::{DefaultHasher, Hasher};

use bevy::ecs::change_detection::Tick;
use bevy::prelude::*;

use super::changes::{self, Part, Writer};
use super::gaps::Gaps;
use crate::state;

/// What the first go at a tick has left outside the state.
pub(super) struct Rehearsal(Vec<(Part, Writer, u64)>);

impl Rehearsal {
    pub(super) fn of(world: &World, began: Tick, gaps: &Gaps) -> Self {
        let changed = changes::since(world, began, |part| gaps.is_open(world, part)).into_iter();
        let hashed = changed.filter_map(|(part, writer)| Some((part, writer, hash(world, part)?)));
        Self(hashed.collect())
    }

    /// Lists what the second go has left otherwise.
    pub(super) fn compare(self, world: &World, gaps: &mut Gaps) {
        for (part, writer, first) in self.0 {
            if hash(world, part).is_some_and(|second| second != first) {
                gaps.list(world, part, &writer);
            }
        }
    }
}

/// Of all its values, in any order. None if neither reflection nor its bytes show them.
fn hash(world: &World, part: Part) -> Option<u64> {
    let archetypes = changes::parts(world).filter(|it| it.0 == part);
    let mut holders = archetypes.flat_map(|it| it.1.entities());
    holders.try_fold(0u64, |sum, holder| {
        let holder = world.entity(holder.id());
        let reflected = state::digest_of(world, holder, part.id);
        Some(sum.wrapping_add(reflected.or_else(|| hash_bytes(world, holder, part))?))
    })
}

#[allow(unsafe_code)]
fn hash_bytes(world: &World, holder: EntityRef<'_>, part: Part) -> Option<u64> {
    // What has a destructor owns more than its bytes.
    let info = (world.components().get_info(part.id)).filter(|it| it.drop().is_none())?;
    let (start, mut hasher) = (
        holder.get_by_id(part.id).ok()?.as_ptr(),
        DefaultHasher::new(),
    );
    for offset in 0..info.layout().size() {
        // SAFETY: The byte lies within the value. It may be padding, which Rust gives no way to skip,
        // so the read is volatile and the compiler assumes nothing of it. At worst it lists a gap.
        hasher.write_u8(unsafe { start.add(offset).read_volatile() });
    }
    Some(hasher.finish())
}
