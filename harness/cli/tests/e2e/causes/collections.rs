// An adapter over other crates' collections. It has a manifest of its own, so that their features
// reach neither the CLI nor the reference games.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use driftless::{state::State, Digester, Ordered};
use serde::Serialize;
use serde_with::{ser::SerializeAsWrap, Same};

/// The same members, in another order on each call.
fn set<C: FromIterator<u32>>() -> C {
    HashSet::<u32>::from_iter(0..40).into_iter().collect()
}

fn map<C: FromIterator<(String, V)>, V: From<u32>>() -> C {
    let keys = set::<Vec<_>>().into_iter();
    keys.map(|key| (key.to_string(), key.into())).collect()
}

#[track_caller]
fn assert_alike(a: impl Serialize, b: impl Serialize) {
    let mut digester = Digester::default();
    assert_eq!(digester.digest(&a).unwrap(), digester.digest(&b).unwrap());
    assert_eq!(State::capture(&a).unwrap(), State::capture(&b).unwrap());
}

fn hash_tables_equal_b_trees() {
    let (members, entries) = (&set::<BTreeSet<_>>(), &map::<BTreeMap<_, _>, u32>());
    assert_alike(set::<dashmap::DashSet<_>>(), members);
    assert_alike(Arc::new(Mutex::new(set::<dashmap::DashSet<_>>())), members);
    assert_alike(Some(Box::new(set::<imbl::HashSet<u32>>())), Some(members));
    assert_alike([set::<im::HashSet<u32>>()], [members]);
    assert_alike(set::<rpds::HashTrieSet<_>>(), members);
    assert_alike(set::<ahash::AHashSet<_>>(), members);
    assert_alike(set::<rustc_hash::FxHashSet<_>>(), members);
    assert_alike(map::<dashmap::DashMap<_, _>, u32>(), entries);
    assert_alike(map::<imbl::HashMap<_, _>, u32>(), entries);
    assert_alike(map::<im::HashMap<_, _>, u32>(), entries);
    assert_alike(map::<rpds::HashTrieMap<_, _>, u32>(), entries);
    let (hashed, table) = (&set::<HashSet<_>>(), &map::<HashMap<_, _>, u32>());
    assert_alike(SerializeAsWrap::<_, HashSet<Same>>::new(hashed), members);
    assert_alike(SerializeAsWrap::<_, HashMap<Same, Same>>::new(table), entries);
    assert_alike(SerializeAsWrap::<_, Vec<(Same, Same)>>::new(table), BTreeSet::from_iter(entries));
}

/// Their order was never arbitrary, so released goldens hold these digests.
fn sorted_collections_keep_their_digests() {
    let (members, entries) = (&set::<BTreeSet<_>>(), &map::<BTreeMap<_, _>, u32>());
    assert_alike(set::<imbl::OrdSet<u32>>(), Ordered(members));
    assert_alike(set::<rpds::RedBlackTreeSet<_>>(), Ordered(members));
    assert_alike(imbl::Vector::from_iter(members), Ordered(members));
    assert_alike(hashlink::LinkedHashSet::<_>::from_iter(members), Ordered(members));
    assert_alike(map::<imbl::OrdMap<String, u32>, u32>(), entries);
    assert_alike(SerializeAsWrap::<_, BTreeMap<Same, Same>>::new(entries), Ordered(entries));
    if !cfg!(feature = "preserve_order") {
        assert_alike(map::<serde_json::Map<_, _>, _>(), map::<BTreeMap<_, _>, u64>());
        assert_alike(map::<toml::Table, _>(), map::<BTreeMap<_, _>, i64>());
    }
}

game!(Alike "alike" rules 1 { members: imbl::HashSet<u32> } |game, _| {
    game.members = set();
    hash_tables_equal_b_trees();
    sorted_collections_keep_their_digests();
});

game!(Linked "linked" rules 1 { entries: Box<hashlink::LinkedHashMap<String, u32>> } |game, _| {
    *game.entries = map();
});

game!(Json "json" rules 1 { entries: serde_json::Value } |game, _| {
    game.entries = serde_json::Value::Object(map());
});

game!(Toml "toml" rules 1 { entries: toml::Table } |game, _| {
    game.entries = map();
});

driftless::main!(Alike, Linked, Json, Toml);
